#include "capture/stages/reconstruct/model.h"

#include <string.h>

#include "base/error.h"

// The file is a count and then, for each image: its id, pose and camera, its name, a count, and
// that many features. A feature is two coordinates and the id of its point, or all ones.
enum { POSE_BYTES = 4 + 7 * 8 + 4, FEATURE_BYTES = 3 * 8 };

static uint64_t read_u64(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT64_FROM_LE(value);
}

static const uint8_t *read_image(const uint8_t *at, const uint8_t *end, gn_model_image *image)
{
    const uint8_t *zero =
        end - at > POSE_BYTES ? memchr(at + POSE_BYTES, 0, end - at - POSE_BYTES) : NULL;
    if (!zero || end - zero < 9 || read_u64(zero + 1) > (uint64_t)(end - zero - 9) / FEATURE_BYTES)
        return NULL;
    *image = (gn_model_image){(const char *)at + POSE_BYTES};
    at = zero + 9;
    for (uint64_t left = read_u64(zero + 1); left; left--, at += FEATURE_BYTES)
        image->points += read_u64(at + 16) != UINT64_MAX;
    return at;
}

GArray *gn_model_images(const uint8_t *file, size_t size, gn_error *err)
{
    g_autoptr(GArray) images = g_array_new(false, false, sizeof(gn_model_image));
    const uint8_t *at = size >= 8 ? file + 8 : NULL;
    gn_model_image image;
    while (at && images->len < read_u64(file) && (at = read_image(at, file + size, &image)))
        g_array_append_val(images, image);
    if (at == file + size && at)
        return g_steal_pointer(&images);
    gn_error_set(err, GN_ERROR_FORMAT, "not a list of images as COLMAP writes it");
    return NULL;
}

char *gn_flat_name(const char *name)
{
    const char *slash = strchr(name, '/'), *dot = strrchr(name, '.');
    if (!slash || !dot || dot < slash)
        return g_strdup(name);
    return g_strdup_printf("%.*s_%.*s%s", (int)(dot - slash - 1), slash + 1, (int)(slash - name),
                           name, dot);
}

GString *gn_model_flatten(const uint8_t *file, size_t size, const GArray *images)
{
    GString *flat = g_string_new_len((const char *)file, (gssize)size);
    for (unsigned i = 0; i < images->len; i++) {
        const char *name = g_array_index(images, gn_model_image, i).name;
        g_autofree char *new_name = gn_flat_name(name); // Of the same length.
        memcpy(flat->str + (name - (const char *)file), new_name, strlen(name) + 1);
    }
    return flat;
}
