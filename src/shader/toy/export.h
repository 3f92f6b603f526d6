// A Shadertoy export: its passes, and what each of them reads.
#pragma once

#include "shader/front/front.h"

// In the order in which they run. Buffers A to D come first.
enum { GN_PASS_CUBE = 4, GN_PASS_IMAGE, GN_PASSES };

// The kinds of input.
typedef enum gn_feed {
    GN_FEED_NONE,
    GN_FEED_PASS,
    GN_FEED_PICTURE, // Also a cube map or a volume.
    GN_FEED_VIDEO,
    GN_FEED_SOUND,
    GN_FEED_KEYBOARD,
} gn_feed;

typedef struct gn_channel {
    gn_feed feed;
    int pass;                     // For GN_FEED_PASS.
    const char *type, *id, *file; // As the export has them. Never NULL.
    gn_shader_sampler_kind kind;
    gn_shader_texture usual; // Its filter, wrap, flip and srgb.
} gn_channel;

typedef struct gn_export_pass {
    struct json_t *json; // NULL if the export lacks this pass.
    gn_channel channels[4];
    gn_shader *shader; // NULL unless it is the one that is shown, or leads to that.
} gn_export_pass;

typedef struct gn_export {
    struct json_t *root;
    char *path, *media;
    const char *common; // Or NULL.
    gn_export_pass passes[GN_PASSES];
    int shown, face; // The pass that the gn_shader stands for, and for a cube its face.
} gn_export;

extern const char *const gn_pass_names[GN_PASSES];
extern const char *const gn_face_names[6]; // Of the cube's pass.

bool gn_is_export(const char *text);

// Reads `params->source`, and compiles nothing. Free the result also after a failure.
bool gn_export_read(gn_export *export, const gn_shader_params *params, gn_error *err);
void gn_export_clear(gn_export *export);

const char *gn_export_shown(const gn_export *export); // The pass's name. NULL for NULL.
const char *gn_pass_code(const gn_export_pass *pass);

// The export with other code for the pass that is shown, to g_free().
char *gn_export_with_code(const gn_export *export, const char *code);

// The pass that a name such as "Buffer A/iChannel0" begins with, or else the one that is shown.
// `*name` moves past it.
int gn_export_find_pass(const gn_export *export, const char **name);
