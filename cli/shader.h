// What the shader commands share.
#pragma once

#include <glib.h>
#include <gnomon/shader_analysis.h>

#include "console.h"
#include "json.h"

extern const cli_command cli_shader_render;
extern const cli_command cli_shader_probe;
extern const cli_command cli_shader_check;
extern const cli_command cli_shader_grad;
extern const cli_command cli_shader_fit;
extern const cli_command cli_shader_bounds;

typedef struct cli_shader_values {
    const char *size, *common;
    const char *const *settings, *const *textures, *const *include_folders, *const *defines;
    double time;
    gn_shader_filter filter;
    gn_shader_wrap wrap;
    gn_shader_dialect dialect;
    int workers;
    bool has_size;
} cli_shader_values;

// Fills those values.
extern const gn_option_group cli_shader_options;

// The command's operand, compiled, with the options above applied.
typedef struct cli_shader {
    cli_shader_values values;
    gn_shader *shader;
    gn_shader_state *state;
    int width, height;
} cli_shader;

typedef struct cli_shader_params {
    const char *expression;    // See gn_shader_params.
    const gn_image *size_from; // Gives the size, unless --size does.
} cli_shader_params;

// `params` may be NULL.
bool cli_shader_open(cli_shader *s, const cli_call *call, const cli_shader_params *params,
                     gn_error *err);
void cli_shader_close(cli_shader *s); // Also after a failure, or if it is zeroed.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_shader, cli_shader_close)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_image, gn_image_free)

// Reads an option's `text` as exactly `count` whole numbers; `form` shows how, such as "X,Y".
bool cli_shader_integers(const char *option, const char *text, const char *form, int *values,
                         int count, gn_error *err);

// Refuses a path that is the shader, its common source, a texture, or `other`, which may be NULL.
bool cli_shader_check_not_input(const cli_call *call, const char *path, const char *other,
                                gn_error *err);

// The same for a picture, which also needs a known format and must not replace a user's image.
bool cli_shader_check_output(const cli_call *call, const char *path, const char *other,
                             gn_error *err);

// Appends the shortest text that reads back as the same binary32, always with a point or exponent.
void cli_shader_append_float(GString *text, float value);

json_t *cli_shader_json_color(const float color[4]);

// Four floats with commas between them, to g_free().
char *cli_shader_color_text(const float color[4]);

// The parameters in `lists`, the values of --params, or all of `otherwise`, among `kinds`.
bool cli_shader_pick(const cli_shader *s, const char *const *lists, unsigned kinds,
                     unsigned otherwise, gn_shader_parameters *parameters, gn_error *err);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_shader_parameters, gn_shader_parameters_free)

// What --params would call it, to g_free().
char *cli_shader_label(const cli_call *call, const gn_shader_parameter *parameter);
