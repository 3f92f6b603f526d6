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
    const char *size, *common, *attachment, *pass, *media;
    const char *const *settings, *const *textures, *const *include_folders, *const *defines;
    const char *const *filters, *const *wraps, *const *channels;
    double time, fps;
    int frame;
    gn_shader_dialect dialect;
    int workers;
    bool has_size, has_frame;
} cli_shader_values;

// Fills those values.
extern const gn_option_group cli_shader_options;

// An operand, compiled, with the options above applied.
typedef struct cli_shader {
    cli_shader_values values;
    const char *path;
    gn_shader *shader;
    gn_shader_state *state;
    bool moving;
} cli_shader;

typedef struct cli_shader_params {
    const char *path;          // NULL: the first operand.
    bool moving;               // Frames follow, so even the first has a rate.
    const char *expression;    // See gn_shader_params.
    const gn_image *size_from; // Gives the size, unless --size does.
} cli_shader_params;

// `params` may be NULL.
bool cli_shader_open(cli_shader *s, const cli_call *call, const cli_shader_params *params,
                     gn_error *err);
void cli_shader_close(cli_shader *s); // Also after a failure, or if it is zeroed.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_shader, cli_shader_close)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_image, gn_image_free)

// Moves to a frame, which counts from --frame.
void cli_shader_seek(const cli_shader *s, int frame);

// Runs an export's buffers, for a command that goes on to hold them fixed.
bool cli_shader_prepare(const cli_shader *s, const cli_call *call, gn_error *err);

// Says which those are: as a line of results, or as "fixed" in an object, which is returned.
void cli_shader_print_fixed(const cli_shader *s);
json_t *cli_shader_with_fixed(const cli_shader *s, json_t *object);

// What --channel says, and then what --texture, --filter and --wrap say.
bool cli_shader_read_channels(const cli_shader_values *values, gn_shader_sampler_kind kinds[4],
                              gn_error *err);
bool cli_shader_bind_textures(const cli_shader *s, gn_error *err);

// Runs a task for each operand, also after one has failed. Returns the gravest exit code.
int cli_shader_each(const cli_call *call, int (*task)(const cli_call *call, const char *path));

// `pattern` with `value` in place of each `field`, to g_free(). NULL for NULL.
char *cli_shader_fill(const char *pattern, const char *field, const char *value);

// That with the name of the shader's file, less its extension, in place of {name}.
char *cli_shader_path(const char *pattern, const char *shader);

// Refuses an option's file if two operands would write it. It may be NULL.
bool cli_shader_check_pattern(const cli_call *call, const char *option, const char *pattern,
                              gn_error *err);

json_t *cli_shader_finding_json(const cli_shader *s, const gn_shader_finding *finding);
void cli_shader_print_finding(const cli_shader *s, const gn_shader_finding *finding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_shader_report, gn_shader_report_free)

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
char *cli_shader_label(const cli_shader *s, const gn_shader_parameter *parameter);
