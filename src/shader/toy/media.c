#include "shader/toy/media.h"

#include <string.h>

#include "base/file.h"
#include "shader/run/sampler.h"
#include "shader/toy/stand_in.h"

// The file in `folder` with the input's name, or that and ".png", to g_free(), or NULL. The further
// faces of a cube have "_1" to "_5" before the extension.
static char *find_file(const gn_channel *channel, const char *folder, int face)
{
    g_autofree char *base = g_path_get_basename(channel->file);
    g_autoptr(GString) name = g_string_new(base);
    const char *extension = strrchr(base, '.');
    if (face)
        g_string_insert_len(name, extension ? extension - base : -1,
                            (char[]){'_', (char)('0' + face)}, 2);
    for (int attempt = 0; attempt < 2; attempt++, g_string_append(name, ".png")) {
        g_autofree char *path = g_build_filename(folder, name->str, NULL);
        if ((channel->kind == GN_SHADER_3D ? !attempt : gn_image_format_of(path)) &&
            g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static bool read_picture(const char *path, gn_image *image, gn_error *err)
{
    return gn_image_read(path, &(gn_image_read_params){.channels = 4, .to_u8 = true}, image, err);
}

static bool read_face(gn_medium *m, const char *path, int face, gn_error *err)
{
    gn_image picture = {0};
    bool ok = read_picture(path, &picture, err);
    if (ok && !m->image.data) {
        m->image = (gn_image){picture.width, 6 * MIN(picture.width, GN_MAX_TEXTURE_SIDE), 4, GN_U8};
        ok = gn_image_alloc(&m->image, err);
    }
    if (ok && (picture.width != m->image.width || picture.height != m->image.height / 6))
        ok = gn_fail(err, GN_ERROR_FORMAT, "%s: a cube's faces are square, and of one size", path);
    if (ok)
        memcpy(gn_image_row(&m->image, face * picture.height), picture.data,
               picture.stride * picture.height);
    gn_image_free(&picture);
    return ok;
}

// Where it flips the faces, the site also exchanges top and bottom.
static bool read_cube(gn_medium *m, const gn_channel *channel, const char *folder, gn_error *err)
{
    m->layers = 6;
    for (int face = 0; face < 6; face++) {
        g_autofree char *path = find_file(channel, folder, face);
        if (!path)
            return gn_fail(err, GN_ERROR_FORMAT, "%s: face _%d of the cube %s is missing", folder,
                           face, channel->file);
        if (!read_face(m, path, channel->usual.flip && face / 2 == 1 ? face ^ 1 : face, err))
            return false;
    }
    return true;
}

// The site's own format: "BIN", three sizes, the number of channels and a format, then bytes.
static bool read_volume(gn_medium *m, const char *path, gn_error *err)
{
    enum { HEADER_BYTES = 20 };
    g_auto(gn_mapped) file = {0};
    uint32_t header[HEADER_BYTES / 4] = {0};
    if (!gn_file_map(path, &file, err))
        return false;
    if (file.size >= HEADER_BYTES && memcmp(file.data, "BIN", 3) == 0)
        memcpy(header, file.data, HEADER_BYTES);
    const size_t width = GUINT32_FROM_LE(header[1]), height = GUINT32_FROM_LE(header[2]);
    const size_t depth = GUINT32_FROM_LE(header[3]), channels = GUINT32_FROM_LE(header[4]);
    if (!width || !height || !depth || MAX(MAX(width, height), depth) > GN_MAX_TEXTURE_LAYERS ||
        (channels != 1 && channels != 4) ||
        width * height * depth * channels > file.size - HEADER_BYTES)
        return gn_fail(err, GN_ERROR_FORMAT, "%s: is no whole Shadertoy volume of bytes", path);
    *m = (gn_medium){{(int)width, (int)(height * depth), 4, GN_U8}, (int)depth};
    if (!gn_image_alloc(&m->image, err))
        return false;
    const uint8_t *from = file.data + HEADER_BYTES;
    for (size_t row = 0; row < height * depth; row++) { // The file's rows run upwards.
        uint8_t *to =
            gn_image_row(&m->image, (int)(row / height * height + height - 1 - row % height));
        for (size_t i = 0; i < 4 * width; i++)
            to[i] = i % 4 < channels ? *from++ : i % 4 == 3 ? 255 : 0;
    }
    return true;
}

bool gn_medium_load(gn_medium *m, const gn_channel *channel, const char *folder, gn_error *err)
{
    const bool has_file =
        folder && channel->feed != GN_FEED_NONE && channel->feed != GN_FEED_KEYBOARD;
    g_autofree char *path = has_file ? find_file(channel, folder, 0) : NULL;
    *m = (gn_medium){.layers = 1};
    if (!(!path                             ? gn_stand_in(m, channel, err)
          : channel->kind == GN_SHADER_CUBE ? read_cube(m, channel, folder, err)
          : channel->kind == GN_SHADER_3D   ? read_volume(m, path, err)
                                            : read_picture(path, &m->image, err)))
        return false;
    uint8_t(*texels)[4] = m->image.data;
    const size_t count = gn_is_red_only(channel) ? (size_t)m->image.width * m->image.height : 0;
    for (size_t i = 0; i < count; i++)
        memcpy(texels[i] + 1, (uint8_t[]){0, 0, 255}, 3);
    return true;
}
