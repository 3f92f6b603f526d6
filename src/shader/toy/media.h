// The pictures for an export's inputs: the user's files, or else stand-ins that we generate.
#pragma once

#include "shader/toy/export.h"

typedef struct gn_medium {
    gn_image image; // As gn_shader_texture has it.
    int layers;
    bool stands_in;
} gn_medium;

// `folder` may be NULL. Free the image also after a failure.
bool gn_medium_load(gn_medium *medium, const gn_channel *channel, const char *folder,
                    gn_error *err);
