// --mask-shader: the user's `bool keep(vec3 direction, vec3 color)`, asked of each pixel of a
// panorama. The shader library is loaded only when there is one.
#pragma once

#include <gnomon/image.h>

#include "capture/media/hash.h"

typedef struct gn_rule {
    struct gn_shader *shader; // NULL if there is no rule.
    gn_hash text;             // Of all its files.
    bool reads_color;
} gn_rule;

bool gn_rule_load(gn_rule *rule, const char *path, gn_error *err);
void gn_rule_clear(gn_rule *rule); // Also after a failure, or if it is zeroed.

// Excludes what the rule does not keep. `frame` is the path of a picture of the mask's size, and
// may be NULL unless the rule reads colours. May be called from many threads.
bool gn_rule_paint(const gn_rule *rule, const char *frame, const gn_image *mask,
                   const gn_monitor *monitor, gn_error *err);
