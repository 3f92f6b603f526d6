// Spells a preprocessed shader out as the desktop GLSL that glslang is given.
#pragma once

#include "shader/front/front.h"
#include "shader/front/outline.h"
#include "shader/front/preprocess.h"

typedef struct gn_spelling {
    int version;
    bool lifted; // Otherwise literals and `const` stay as they are.
} gn_spelling;

// Fills in `translation->literals` and `translation->places`, and returns text to g_free().
char *gn_rewrite(gn_translation *translation, const gn_preprocessor *pp, const gn_outline *outline,
                 gn_spelling spelling);
