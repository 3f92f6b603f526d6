// From --texture, --filter, --wrap and --channel to bound samplers.
#include <string.h>

#include "shader.h"

// An option whose values are WORD, for all samplers, or NAME=WORD.
typedef struct choice {
    const char *option, *words;
} choice;

static const choice filters = {"filter", "linear|nearest|mipmap"};
static const choice wraps = {"wrap", "repeat|clamp|mirror"};
static const choice kinds = {"channel", "2d|cube|3d|array"};

// What follows "NAME=" in a setting, or NULL if it names another.
static const char *value_for(const char *setting, const char *name)
{
    return g_str_has_prefix(setting, name) && setting[strlen(name)] == '='
               ? setting + strlen(name) + 1
               : NULL;
}

// Leaves `*index` as it is unless a setting applies. One by name comes before one for all.
static bool choose(const choice *c, const char *const *settings, const char *name, int *index,
                   gn_error *err)
{
    g_auto(GStrv) words = g_strsplit(c->words, "|", 0);
    for (bool named = false; *settings; settings++) {
        const char *equals = strchr(*settings, '='), *word = equals ? equals + 1 : *settings;
        int found = 0;
        while (words[found] && g_ascii_strcasecmp(words[found], word) != 0)
            found++;
        if (!words[found])
            return cli_fail(err, "--%s takes %s, not '%s'", c->option, c->words, word);
        if (equals ? value_for(*settings, name) != NULL : !named)
            *index = found, named = equals != NULL;
    }
    return true;
}

// Refuses a setting that is misspelt, or names none of `names`.
static bool check_settings(const choice *c, const char *const *settings, char **names,
                           const char *otherwise, gn_error *err)
{
    for (const char *const *setting = settings; *setting; setting++) {
        g_autofree char *name = g_strndup(*setting, strcspn(*setting, "="));
        if (strchr(*setting, '=') && !g_strv_contains((const char *const *)names, name))
            return cli_fail(err, "--%s %s: '%s' %s", c->option, *setting, name, otherwise);
    }
    return choose(c, settings, "", &(int){0}, err);
}

bool cli_shader_read_channels(const cli_shader_values *v, gn_shader_sampler_kind result[4],
                              gn_error *err)
{
    char *names[] = {"iChannel0", "iChannel1", "iChannel2", "iChannel3", NULL};
    bool ok = check_settings(&kinds, v->channels, names, "is none of iChannel0 to iChannel3", err);
    for (int i = 0; ok && i < 4; i++) {
        int kind = GN_SHADER_2D;
        ok = choose(&kinds, v->channels, names[i], &kind, err);
        result[i] = kind;
    }
    return ok;
}

// Copies part of a picture, from column `left` on, into a layer of `stack`.
static void put_layer(const gn_image *stack, int layer, const gn_image *from, int left)
{
    const size_t pixel = from->channels * gn_sample_size(from->type);
    for (int y = 0; y < from->height; y++)
        memcpy(gn_image_row(stack, layer * from->height + y),
               (char *)gn_image_row(from, y) + left * pixel, stack->width * pixel);
}

// One file holds square layers in a row or a column, or is the only layer.
static bool read_strip(const char *path, gn_image *stack, int *layers, gn_error *err)
{
    if (!gn_image_read(path, NULL, stack, err))
        return false;
    const int side = MIN(stack->width, stack->height), length = MAX(stack->width, stack->height);
    *layers = length % side ? 1 : length / side;
    if (*layers == 1 || stack->width == side)
        return true;
    g_auto(gn_image) row = *stack;
    *stack = (gn_image){side, length, row.channels, row.type};
    if (!gn_image_alloc(stack, err))
        return false;
    for (int layer = 0; layer < *layers; layer++)
        put_layer(stack, layer, &row, layer * side);
    return true;
}

static bool read_layers(const GPtrArray *paths, gn_image *stack, gn_error *err)
{
    for (int i = 0, count = (int)paths->len; i < count; i++) {
        g_auto(gn_image) stored = {0};
        g_auto(gn_image) layer = {.channels = 4, .type = GN_F32};
        if (!gn_image_read(paths->pdata[i], NULL, &stored, err) ||
            !gn_image_convert(&stored, &layer, err))
            return false;
        if (!i) {
            *stack = (gn_image){layer.width, (int)MIN((int64_t)layer.height * count, INT_MAX), 4,
                                GN_F32};
            if (!gn_image_alloc(stack, err))
                return false;
        }
        if (layer.width != stack->width || layer.height != stack->height / count)
            return cli_fail(err, "%s is %dx%d, and the layers before it %dx%d",
                            (char *)paths->pdata[i], layer.width, layer.height, stack->width,
                            stack->height / count);
        put_layer(stack, i, &layer, 0);
    }
    return true;
}

static bool bind_texture(const cli_shader *s, const char *name, gn_error *err)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (const char *const *binding = s->values.textures; *binding; binding++)
        if (value_for(*binding, name))
            g_ptr_array_add(paths, (void *)value_for(*binding, name));
    gn_shader_sampler_kind kind;
    gn_shader_texture texture;
    if (!gn_shader_describe(s->shader, name, &kind, &texture, err))
        return false;
    int filter = texture.filter, wrap = texture.wrap;
    if (!choose(&filters, s->values.filters, name, &filter, err) ||
        !choose(&wraps, s->values.wraps, name, &wrap, err))
        return false;
    g_auto(gn_image) image = {0};
    const char *last = paths->pdata[paths->len - 1];
    texture.image = &image;
    texture.filter = filter;
    texture.wrap = wrap;
    texture.layers = kind == GN_SHADER_2D ? 1 : (int)paths->len;
    return (kind == GN_SHADER_2D ? gn_image_read(last, NULL, &image, err)
            : paths->len == 1    ? read_strip(last, &image, &texture.layers, err)
                                 : read_layers(paths, &image, err)) &&
           gn_shader_bind(s->state, name, &texture, err);
}

bool cli_shader_bind_textures(const cli_shader *s, gn_error *err)
{
    const cli_shader_values *v = &s->values;
    g_auto(GStrv) names = g_new0(char *, g_strv_length((char **)v->textures) + 1);
    char **next = names;
    for (const char *const *binding = v->textures; *binding; binding++) {
        g_autofree char *name = g_strndup(*binding, strcspn(*binding, "="));
        if (!strchr(*binding, '='))
            return cli_fail(err, "--texture takes NAME=FILE, not '%s'", *binding);
        if (!g_strv_contains((const char *const *)names, name))
            *next++ = g_steal_pointer(&name);
    }
    bool ok = check_settings(&filters, v->filters, names, "has no --texture", err) &&
              check_settings(&wraps, v->wraps, names, "has no --texture", err);
    for (char **name = names; ok && *name; name++)
        ok = bind_texture(s, *name, err);
    return ok;
}
