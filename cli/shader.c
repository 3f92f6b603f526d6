// From the options that all shader commands take to a shader that is ready to run.
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "shader.h"

#define TO(member) .to = GN_MEMBER(cli_shader_values, member)

const gn_option_group cli_shader_options = {
    "Shader",
    (const gn_option[]){
        {"size", GN_OPTION_TEXT, "WxH", "640x360", "The picture's size", TO(size),
         .given = GN_MEMBER(cli_shader_values, has_size)},
        {"time", GN_OPTION_REAL, "T", "0", "Seconds, for iTime and u_time", TO(time)},
        {"set", GN_OPTION_TEXT, "NAME=V,...", NULL,
         "Set a uniform, another global, or a part of one", .flags = GN_OPTION_REPEATS,
         TO(settings)},
        {"texture", GN_OPTION_TEXT, "NAME=FILE", NULL, "Bind a picture to a sampler",
         .flags = GN_OPTION_REPEATS, TO(textures)},
        {"filter", GN_OPTION_CHOICE, "linear|nearest|mipmap", "linear", "How textures are filtered",
         TO(filter)},
        {"wrap", GN_OPTION_CHOICE, "repeat|clamp|mirror", "repeat", "What lies outside a texture",
         TO(wrap)},
        {"common", GN_OPTION_FILE, "FILE", NULL, "Source that comes first, as in a Common tab",
         TO(common)},
        {"include", GN_OPTION_FOLDER, "FOLDER", NULL, "Another folder for #include",
         .flags = GN_OPTION_REPEATS, .letter = 'I', TO(include_folders)},
        {"define", GN_OPTION_TEXT, "NAME[=TEXT]", NULL, "Define a macro",
         .flags = GN_OPTION_REPEATS, .letter = 'D', TO(defines)},
        {"dialect", GN_OPTION_CHOICE, "auto|shadertoy|opengl|vulkan", "auto",
         "Where the source leaves it open", TO(dialect)},
        {"workers", GN_OPTION_INT, "N", "0", "Threads; 0 for every core that the process may use",
         0, 1024, TO(workers)},
        {0},
    },
};

bool cli_shader_integers(const char *option, const char *text, const char *form, int *values,
                         int count, gn_error *err)
{
    if (!text)
        return cli_fail(err, "--%s %s is needed", option, form);
    g_auto(GStrv) parts = g_strsplit_set(text, ",xX:", 0);
    bool ok = g_strv_length(parts) == (guint)count;
    for (int i = 0; ok && i < count; i++) {
        gint64 value = 0;
        ok = g_ascii_string_to_signed(g_strstrip(parts[i]), 10, INT_MIN, INT_MAX, &value, NULL);
        values[i] = (int)value;
    }
    return ok || cli_fail(err, "--%s takes %s in whole numbers, not '%s'", option, form, text);
}

void cli_shader_append_float(GString *text, float value)
{
    char digits[GN_SHADER_FLOAT_SIZE];
    g_string_append(text, gn_shader_format(value, digits));
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool cli_shader_check_not_input(const cli_call *call, const char *path, const char *other,
                                gn_error *err)
{
    cli_shader_values v;
    gn_options_fill(call->options, &cli_shader_options, &v);
    bool is_input = is_same_file(path, call->operands[0]) || is_same_file(path, v.common) ||
                    is_same_file(path, other);
    for (const char *const *t = v.textures; *t; t++)
        is_input |= strchr(*t, '=') && is_same_file(path, strchr(*t, '=') + 1);
    return !is_input || cli_fail(err, "%s is also an input; write to another file", path);
}

bool cli_shader_check_output(const cli_call *call, const char *path, const char *other,
                             gn_error *err)
{
    if (!gn_image_format_of(path))
        return cli_fail(err, "%s: the name must end in .png, .jpg, .tif or .npy", path);
    return cli_shader_check_not_input(call, path, other, err) && gn_image_may_replace(path, err);
}

static bool parse_number(const char *text, double *value)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    if (end > text)
        return !*end || g_str_equal(end, "f") || g_str_equal(end, "u");
    *value = g_str_equal(text, "true");
    return *value || g_str_equal(text, "false");
}

static bool set_global(cli_shader *s, const char *setting, gn_error *err)
{
    g_auto(GStrv) sides = g_strsplit(setting, "=", 2);
    if (g_strv_length(sides) != 2)
        return cli_fail(err, "--set takes NAME=V,..., not '%s'", setting);
    g_auto(GStrv) parts = g_strsplit(sides[1], ",", 0);
    guint count = g_strv_length(parts);
    g_autofree double *values = g_new(double, count);
    for (guint i = 0; i < count; i++)
        if (!parse_number(g_strstrip(parts[i]), &values[i]))
            return cli_fail(err, "--set %s: '%s' is not a number", sides[0], parts[i]);
    return gn_shader_set(s->state, g_strstrip(sides[0]), values, count, err);
}

static bool bind_texture(cli_shader *s, const char *binding, gn_error *err)
{
    g_auto(GStrv) sides = g_strsplit(binding, "=", 2);
    if (g_strv_length(sides) != 2)
        return cli_fail(err, "--texture takes NAME=FILE, not '%s'", binding);
    g_auto(gn_image) image = {0};
    gn_shader_texture texture = {&image, s->values.filter, s->values.wrap};
    return gn_image_read(sides[1], NULL, &image, err) &&
           gn_shader_bind(s->state, sides[0], &texture, err);
}

bool cli_shader_open(cli_shader *s, const cli_call *call, const cli_shader_params *params,
                     gn_error *err)
{
    int size[2] = {0};
    *s = (cli_shader){0};
    gn_options_fill(call->options, &cli_shader_options, &s->values);
    const cli_shader_values *v = &s->values;
    if (!cli_shader_integers("size", v->size, "WxH", size, 2, err))
        return false;
    const gn_image *model = params && !v->has_size ? params->size_from : NULL;
    s->width = model ? model->width : size[0];
    s->height = model ? model->height : size[1];
    s->shader = gn_shader_compile(
        &(gn_shader_params){
            .path = call->operands[0],
            .common = v->common,
            .include_folders = v->include_folders,
            .expression = params ? params->expression : NULL,
            .dialect = v->dialect,
            .defines = v->defines,
        },
        err);
    if (!s->shader)
        return false;
    if (gn_shader_warning(s->shader))
        call->monitor->log(call->monitor->user, GN_LOG_WARNING, gn_shader_warning(s->shader));
    s->state = gn_shader_state_create(s->shader);
    gn_shader_set_time(s->state, v->time, 0, 0);
    bool ok = gn_shader_set_size(s->state, s->width, s->height, err);
    for (const char *const *text = v->settings; ok && *text; text++)
        ok = set_global(s, *text, err);
    for (const char *const *text = v->textures; ok && *text; text++)
        ok = bind_texture(s, *text, err);
    return ok;
}

void cli_shader_close(cli_shader *s)
{
    g_clear_pointer(&s->state, gn_shader_state_free);
    g_clear_pointer(&s->shader, gn_shader_free);
}
