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
        {"time", GN_OPTION_REAL, "T", "0", "Seconds in frame 0, for iTime and u_time", TO(time)},
        {"frame", GN_OPTION_INT, "N", "0", "The frame to show. An export's buffers run up to it", 0,
         1000000, TO(frame), .given = GN_MEMBER(cli_shader_values, has_frame)},
        {"fps", GN_OPTION_REAL, "R", "30", "Frames a second", 1e-6, 1e6, TO(fps)},
        {"set", GN_OPTION_TEXT, "NAME=V,...", NULL,
         "Set a uniform, another global, or a part of one", .flags = GN_OPTION_REPEATS,
         TO(settings)},
        {"texture", GN_OPTION_TEXT, "NAME=FILE", NULL,
         "Bind a picture to a sampler. Repeat it for faces, slices or layers",
         .flags = GN_OPTION_REPEATS, TO(textures)},
        {"filter", GN_OPTION_TEXT, "[NAME=]linear|nearest|mipmap", NULL,
         "How one texture is filtered, or all", .flags = GN_OPTION_REPEATS, TO(filters)},
        {"wrap", GN_OPTION_TEXT, "[NAME=]repeat|clamp|mirror", NULL,
         "What lies outside one texture, or all", .flags = GN_OPTION_REPEATS, TO(wraps)},
        {"channel", GN_OPTION_TEXT, "NAME=2d|cube|3d|array", NULL,
         "The kind of an iChannel that the source does not declare", .flags = GN_OPTION_REPEATS,
         TO(channels)},
        {"attachment", GN_OPTION_TEXT, "NAME|LOCATION", NULL,
         "The output that is the colour, if not the first", TO(attachment)},
        {"pass", GN_OPTION_TEXT, "NAME", NULL,
         "Of a Shadertoy export: show 'Buffer A' and not the image", TO(pass)},
        {"media", GN_OPTION_FOLDER, "FOLDER", NULL, "Holds the files that an export names",
         TO(media)},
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
    bool is_input = is_same_file(path, v.common) || is_same_file(path, other);
    for (const char *const *operand = call->operands; *operand; operand++)
        is_input |= is_same_file(path, *operand);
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

char *cli_shader_fill(const char *pattern, const char *field, const char *value)
{
    g_auto(GStrv) parts = pattern ? g_strsplit(pattern, field, 0) : NULL;
    return parts ? g_strjoinv(value, parts) : NULL;
}

char *cli_shader_path(const char *pattern, const char *shader)
{
    g_autofree char *name = g_path_get_basename(shader);
    char *extension = strrchr(name + 1, '.');
    if (extension)
        *extension = '\0';
    return cli_shader_fill(pattern, "{name}", name);
}

bool cli_shader_check_pattern(const cli_call *call, const char *option, const char *pattern,
                              gn_error *err)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *const *operand = call->operands; pattern && *operand; operand++)
        if (!g_hash_table_add(paths, cli_shader_path(pattern, *operand)))
            return strstr(pattern, "{name}")
                       ? cli_fail(err,
                                  "%s: another shader has the same name, so --%s would be one file "
                                  "for both",
                                  *operand, option)
                       : cli_fail(err,
                                  "with several shaders, --%s needs {name} in it, as in {name}.png",
                                  option);
    return true;
}

int cli_shader_each(const cli_call *call, int (*task)(const cli_call *call, const char *path))
{
    int gravest = CLI_DONE;
    for (const char *const *path = call->operands; *path && gravest != CLI_CANCELLED; path++) {
        const int code = task(call, *path);
        if (code != CLI_DONE && (gravest != CLI_ERROR || code == CLI_CANCELLED))
            gravest = code;
    }
    return gravest;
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

void cli_shader_seek(const cli_shader *s, int frame)
{
    const cli_shader_values *v = &s->values;
    frame += v->frame;
    gn_shader_set_time(s->state, v->time + frame / v->fps, frame, s->moving ? v->fps : 0);
}

bool cli_shader_prepare(const cli_shader *s, const cli_call *call, gn_error *err)
{
    const gn_shader_render_params params = {.workers = s->values.workers, .monitor = call->monitor};
    return gn_shader_prepare(s->state, &params, err);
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
    s->path = params && params->path ? params->path : call->operands[0];
    gn_shader_params source = {
        .path = s->path,
        .common = v->common,
        .include_folders = v->include_folders,
        .expression = params ? params->expression : NULL,
        .dialect = v->dialect,
        .defines = v->defines,
        .pass = v->pass,
        .media = v->media,
    };
    if (!cli_shader_read_channels(v, source.channels, err) ||
        !(s->shader = gn_shader_compile(&source, err)))
        return false;
    if (gn_shader_warning(s->shader))
        call->monitor->log(call->monitor->user, GN_LOG_WARNING, gn_shader_warning(s->shader));
    s->state = gn_shader_state_create(s->shader);
    s->moving = (params && params->moving) || v->has_frame || gn_shader_pass(s->shader);
    cli_shader_seek(s, 0);
    bool ok = gn_shader_set_size(s->state, model ? model->width : size[0],
                                 model ? model->height : size[1], err);
    for (const char *const *text = v->settings; ok && *text; text++)
        ok = set_global(s, *text, err);
    return ok && cli_shader_bind_textures(s, err) &&
           (!v->attachment || gn_shader_set_output(s->state, v->attachment, err));
}

void cli_shader_close(cli_shader *s)
{
    g_clear_pointer(&s->state, gn_shader_state_free);
    g_clear_pointer(&s->shader, gn_shader_free);
}
