// The site's export button, its list of a user's shaders and its API differ in a few names.
#include "shader/toy/export.h"

#include <jansson.h>
#include <string.h>

const char *const gn_pass_names[GN_PASSES] = {"Buffer A", "Buffer B", "Buffer C",
                                              "Buffer D", "Cube A",   "Image"};
const char *const gn_face_names[6] = {"Cube A +x", "Cube A -x", "Cube A +y",
                                      "Cube A -y", "Cube A +z", "Cube A -z"};

#define refuse(e, err, format, ...)                                                                \
    gn_fail(err, GN_ERROR_FORMAT, "%s: " format, (e)->path, ##__VA_ARGS__)

bool gn_is_export(const char *text)
{
    text += g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    return g_regex_match_simple("\\A\\s*(\\[\\s*)?\\{", text, G_REGEX_RAW, 0);
}

// A member under either of its names, or "".
static const char *text_of(const json_t *object, const char *name, const char *other)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : other ? text_of(object, other, NULL) : "";
}

static bool says(const json_t *object, const char *name, const char *word)
{
    return g_str_equal(text_of(object, name, NULL), word);
}

static bool is_on(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name)) || says(object, name, "true");
}

// The pass whose picture an input or output is, or -1.
static int pass_of(const json_t *port)
{
    static const struct {
        const char *id;
        int number;
    } ports[GN_PASS_IMAGE] = {
        {"4dXGR8", 257}, {"XsXGR8", 258}, {"4sXGR8", 259}, {"XdfGR8", 260}, {"4dX3Rr", 41}};
    for (int pass = 0; pass < GN_PASS_IMAGE; pass++)
        if (says(port, "id", ports[pass].id) ||
            json_integer_value(json_object_get(port, "id")) == ports[pass].number)
            return pass;
    return -1;
}

// A name in small letters without spaces, to g_free(). "Buffer A", "buffer-a" and "Buf A" are one.
static char *plain_name(const char *name)
{
    g_autoptr(GRegex) filler = g_regex_new("(?<=buf)fer|[ _]|-(?=[a-d])", G_REGEX_RAW, 0, NULL);
    g_autofree char *small = g_ascii_strdown(name, -1);
    return g_regex_replace_literal(filler, small, -1, 0, "", 0, NULL);
}

static bool is_named(const char *name, const char *wanted)
{
    g_autofree char *given = plain_name(name), *known = plain_name(wanted);
    return g_str_equal(given, known);
}

static int find_name(const char *name, const char *const *names, int count)
{
    while (count-- && !is_named(name, names[count]))
        continue;
    return count;
}

static bool read_channel(const gn_export *e, gn_export_pass *pass, const json_t *input,
                         gn_error *err)
{
    static const struct {
        const char *type;
        gn_feed feed;
        gn_shader_sampler_kind kind;
    } types[] = {
        {"buffer", GN_FEED_PASS},
        {"texture", GN_FEED_PICTURE},
        {"cubemap", GN_FEED_PICTURE, GN_SHADER_CUBE},
        {"volume", GN_FEED_PICTURE, GN_SHADER_3D},
        {"video", GN_FEED_VIDEO},
        {"webcam", GN_FEED_VIDEO},
        {"music", GN_FEED_SOUND},
        {"musicstream", GN_FEED_SOUND},
        {"mic", GN_FEED_SOUND},
        {"keyboard", GN_FEED_KEYBOARD},
    };
    const json_t *number = json_object_get(input, "channel"),
                 *sampler = json_object_get(input, "sampler");
    const char *type = text_of(input, "type", "ctype");
    size_t known = 0;
    while (known < G_N_ELEMENTS(types) && !g_str_equal(type, types[known].type))
        known++;
    if (!json_is_integer(number) || json_integer_value(number) < 0 ||
        json_integer_value(number) > 3)
        return refuse(e, err, "an input's \"channel\" is not from 0 to 3");
    if (known == G_N_ELEMENTS(types))
        return refuse(e, err, "an input has the unknown type '%.40s'", type);
    gn_channel c = {types[known].feed,
                    pass_of(input),
                    type,
                    text_of(input, "id", NULL),
                    text_of(input, "filepath", "src"),
                    types[known].kind};
    if (c.feed == GN_FEED_PASS && (c.pass < 0 || c.pass == GN_PASS_CUBE))
        return refuse(e, err, "an input is a buffer, but its \"id\" is none of Shadertoy's four");
    if (c.kind == GN_SHADER_CUBE && c.pass == GN_PASS_CUBE)
        c.feed = GN_FEED_PASS;
    c.usual = (gn_shader_texture){
        .filter = says(sampler, "filter", "nearest")  ? GN_SHADER_NEAREST
                  : says(sampler, "filter", "mipmap") ? GN_SHADER_MIPMAP
                                                      : GN_SHADER_LINEAR,
        .wrap = says(sampler, "wrap", "repeat") ? GN_SHADER_REPEAT : GN_SHADER_CLAMP,
        // The site's flip makes a picture upright, and a cube's faces are upright without it.
        .flip = c.feed != GN_FEED_SOUND && c.kind != GN_SHADER_3D &&
                is_on(sampler, "vflip") == (c.kind == GN_SHADER_CUBE),
        .srgb = is_on(sampler, "srgb"),
    };
    pass->channels[json_integer_value(number)] = c;
    return true;
}

static bool read_pass(gn_export *e, json_t *json, gn_error *err)
{
    const char *type = text_of(json, "type", NULL);
    int index = g_str_equal(type, "image") ? GN_PASS_IMAGE : GN_PASS_CUBE;
    if (!json_is_string(json_object_get(json, "code")))
        return refuse(e, err, "a pass has no \"code\"");
    if (g_str_equal(type, "common"))
        e->common = text_of(json, "code", NULL);
    if (g_str_equal(type, "common") || g_str_equal(type, "sound"))
        return true;
    if (g_str_equal(type, "buffer")) {
        index = pass_of(json_array_get(json_object_get(json, "outputs"), 0));
        index =
            index < 0 ? find_name(text_of(json, "name", NULL), gn_pass_names, GN_PASS_CUBE) : index;
        if (index < 0 || index == GN_PASS_CUBE)
            return refuse(e, err, "a buffer's pass is none of A to D");
    } else if (!g_str_equal(type, "image") && !g_str_equal(type, "cubemap")) {
        return refuse(e, err, "a pass has the unknown type '%.40s'", type);
    }
    gn_export_pass *pass = &e->passes[index];
    if (pass->json)
        return refuse(e, err, "%s is there twice", gn_pass_names[index]);
    pass->json = json;
    const json_t *inputs = json_object_get(json, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (!read_channel(e, pass, json_array_get(inputs, i), err))
            return false;
    return true;
}

// The list of passes, from within whatever is wrapped around the one shader.
static json_t *find_passes(const gn_export *e, json_t *root, gn_error *err)
{
    json_t *list = json_is_array(root) ? root : json_object_get(root, "shaders");
    if (list && json_array_size(list) != 1) {
        refuse(e, err, "holds %zu shaders; export one at a time", json_array_size(list));
        return NULL;
    }
    root = list ? json_array_get(list, 0) : root;
    root = json_object_get(root, "Shader") ? json_object_get(root, "Shader") : root;
    json_t *passes = json_object_get(root, "renderpass");
    if (json_is_array(passes))
        return passes;
    refuse(e, err, "this is JSON, but no Shadertoy export: it has no \"renderpass\"");
    return NULL;
}

static bool choose_shown(gn_export *e, const char *name, gn_error *err)
{
    const int face = find_name(name, gn_face_names, 6);
    e->shown = face < 0 ? find_name(name, gn_pass_names, GN_PASSES) : GN_PASS_CUBE;
    e->face = MAX(face, 0);
    if (e->shown >= 0 && e->passes[e->shown].json)
        return true;
    g_autoptr(GString) all = g_string_new(NULL);
    for (int i = 0; i < GN_PASSES; i++)
        if (e->passes[i].json)
            g_string_append_printf(all, "%s%s", all->len ? ", " : "; it has ", gn_pass_names[i]);
    return refuse(e, err, "there is no pass '%s'%s", name, all->str);
}

bool gn_export_read(gn_export *e, const gn_shader_params *params, gn_error *err)
{
    json_error_t error;
    *e = (gn_export){
        json_loads(strpbrk(params->source, "[{"), 0, &error),
        g_strdup(params->path ? params->path : "export"),
        g_strdup(params->media),
    };
    if (!e->root)
        return gn_fail(err, GN_ERROR_FORMAT, "%s:%d: the JSON is damaged: %s", e->path, error.line,
                       error.text);
    json_t *passes = find_passes(e, e->root, err);
    for (size_t i = 0; i < json_array_size(passes); i++)
        if (!read_pass(e, json_array_get(passes, i), err))
            return false;
    for (int i = 0; i < 4 * GN_PASSES; i++) { // The site lets a channel outlive its buffer.
        gn_channel *c = &e->passes[i / 4].channels[i % 4];
        if (c->feed == GN_FEED_PASS && !e->passes[c->pass].json)
            c->feed = GN_FEED_NONE;
    }
    return passes && choose_shown(e, params->pass ? params->pass : "Image", err);
}

void gn_export_clear(gn_export *e)
{
    json_decref(e->root);
    g_free(e->path);
    g_free(e->media);
}

const char *gn_export_shown(const gn_export *e)
{
    return !e ? NULL : e->shown == GN_PASS_CUBE ? gn_face_names[e->face] : gn_pass_names[e->shown];
}

const char *gn_pass_code(const gn_export_pass *pass)
{
    return text_of(pass->json, "code", NULL);
}

char *gn_export_with_code(const gn_export *e, const char *code)
{
    json_auto_t *root = json_deep_copy(e->root);
    const json_t *old = find_passes(e, e->root, NULL), *passes = find_passes(e, root, NULL);
    for (size_t i = 0; i < json_array_size(old); i++)
        if (json_array_get(old, i) == e->passes[e->shown].json)
            json_object_set_new(json_array_get(passes, i), "code", json_string(code));
    return json_dumps(root, JSON_INDENT(1));
}

int gn_export_find_pass(const gn_export *e, const char **name)
{
    const char *slash = strchr(*name, '/');
    g_autofree char *prefix = g_strndup(*name, slash ? slash - *name : 0);
    const int pass = find_name(prefix, gn_pass_names, GN_PASSES);
    if (!slash || pass < 0 || !e->passes[pass].shader)
        return e->shown;
    *name = slash + 1;
    return pass;
}
