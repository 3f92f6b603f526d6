#include "capture/store/names.h"

#include <gnomon/image.h>
#include <string.h>

// A file system allows 255 bytes. An input's name leaves room for a frame's number, and a frame's
// stem for a camera and extensions.
enum { MAX_NAME_BYTES = 200, MAX_STEM_BYTES = 230 };

static char *make_safe(const char *name, size_t max_bytes)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    GString *safe = g_string_new(NULL);
    for (const char *p = valid; *p && safe->len < max_bytes; p = g_utf8_next_char(p)) {
        const gunichar c = g_utf8_get_char(p);
        const bool unsafe = g_unichar_isspace(c) || g_unichar_iscntrl(c) || c == '/' || c == '\\' ||
                            c == 0xFFFD || (c == '.' && !safe->len);
        g_string_append_unichar(safe, unsafe ? '_' : c);
    }
    return g_string_free(safe->len ? safe : g_string_append_c(safe, '_'), false);
}

static char *stem_of(const char *path, size_t max_bytes)
{
    g_autofree char *name = g_path_get_basename(path);
    char *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    return make_safe(name, max_bytes);
}

char *gn_safe_name(const char *name)
{
    return make_safe(name, MAX_STEM_BYTES);
}

char *gn_safe_stem(const char *path)
{
    return stem_of(path, MAX_STEM_BYTES);
}

char *gn_short_name(const char *name)
{
    return make_safe(name, MAX_NAME_BYTES);
}

const char *gn_frame_extension(const char *path)
{
    static const char *const extensions[] = {"jpg", "jpeg", "png", "bmp", "tif", "tiff", "webp"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < G_N_ELEMENTS(extensions); i++)
        if (g_ascii_strcasecmp(dot + 1, extensions[i]) == 0)
            return extensions[i];
    return NULL;
}

char *gn_mask_stem(const char *name)
{
    if (gn_image_format_of(name) != GN_FORMAT_PNG)
        return NULL;
    g_autofree char *image = stem_of(name, SIZE_MAX);
    return gn_frame_extension(image) ? stem_of(image, SIZE_MAX) : g_steal_pointer(&image);
}

char *gn_free_name(const char *stem, const char *suffix, gn_name_test *is_taken, void *context)
{
    char *name = g_strconcat(stem, suffix, NULL);
    for (int n = 2; is_taken(context, name); n++) {
        g_free(name);
        name = g_strdup_printf("%s-%d%s", stem, n, suffix);
    }
    return name;
}

GHashTable *gn_string_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void gn_set_add(GHashTable *set, const char *string)
{
    g_hash_table_add(set, g_strdup(string));
}

GHashTable *gn_string_lists(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

void gn_string_lists_add(GHashTable *lists, const char *key, const char *string)
{
    GPtrArray *list = g_hash_table_lookup(lists, key);
    if (!list)
        g_hash_table_insert(lists, g_strdup(key), list = g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(list, g_strdup(string));
}
