#include "shader/run/sampler.h"

#include <glib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

static uint32_t side_at(uint32_t side, uint32_t level)
{
    return MAX(side >> level, 1);
}

static float *texel_at(const gn_sampler *s, uint32_t level, int x, int y)
{
    return s->texels +
           4 * (s->first[level] + (size_t)(y + 1) * (side_at(s->width, level) + 2) + x + 1);
}

static void fill_border(const gn_sampler *s, uint32_t level)
{
    const size_t size = 4 * sizeof(float);
    int width = side_at(s->width, level), height = side_at(s->height, level);
    bool repeats = s->wrap == GN_SHADER_REPEAT;
    for (int y = 0; y < height; y++) {
        memcpy(texel_at(s, level, -1, y), texel_at(s, level, repeats ? width - 1 : 0, y), size);
        memcpy(texel_at(s, level, width, y), texel_at(s, level, repeats ? 0 : width - 1, y), size);
    }
    memcpy(texel_at(s, level, -1, -1), texel_at(s, level, -1, repeats ? height - 1 : 0),
           (width + 2) * size);
    memcpy(texel_at(s, level, -1, height), texel_at(s, level, -1, repeats ? 0 : height - 1),
           (width + 2) * size);
}

static void shrink(const gn_sampler *s, uint32_t level)
{
    for (uint32_t y = 0; y < side_at(s->height, level); y++) {
        for (uint32_t x = 0; x < side_at(s->width, level); x++) {
            const float *from[4];
            for (uint32_t i = 0; i < 4; i++)
                from[i] = texel_at(s, level - 1, 2 * x + i % 2, 2 * y + i / 2);
            for (int c = 0; c < 4; c++)
                texel_at(s, level, x, y)[c] =
                    (from[0][c] + from[1][c] + from[2][c] + from[3][c]) / 4;
        }
    }
}

static bool copy_picture(gn_sampler *s, const gn_image *image, bool top_down, gn_error *err)
{
    size_t count = 0;
    s->levels = s->filter == GN_SHADER_MIPMAP ? g_bit_storage(MAX(s->width, s->height)) : 1;
    for (uint32_t level = 0; level < s->levels; level++) {
        s->first[level] = count;
        count += (size_t)(side_at(s->width, level) + 2) * (side_at(s->height, level) + 2);
    }
    s->texels = gn_alloc(count, 4 * sizeof(float), err);
    if (!s->texels)
        return false;
    for (int y = 0; y < image->height; y++) {
        gn_image row = *image, floats = {.channels = 4, .type = GN_F32};
        row.data = gn_image_row(image, top_down ? y : image->height - 1 - y);
        row.height = 1;
        if (!gn_image_convert(&row, &floats, err)) {
            gn_sampler_clear(s);
            return false;
        }
        memcpy(texel_at(s, 0, 0, y), floats.data, 4 * sizeof(float) * s->width);
        gn_image_free(&floats);
    }
    for (uint32_t level = 0; level < s->levels; level++) {
        if (level)
            shrink(s, level);
        fill_border(s, level);
    }
    return true;
}

bool gn_sampler_bind(gn_sampler *sampler, const gn_shader_texture *texture, bool top_down,
                     gn_error *err)
{
    const gn_image *image = texture->image;
    gn_sampler s = {
        sampler->name,
        image ? image->width : MAX(texture->width, 1),
        image ? image->height : MAX(texture->height, 1),
        .filter = texture->filter,
        .wrap = texture->wrap,
        .sample = texture->sample,
        .user = texture->user,
    };
    if (image ? !image->data || image->channels < 1 || image->channels > 4 : !s.sample)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s needs a picture of 1 to 4 channels, or a callback", s.name);
    if (!s.width || !s.height || s.width > GN_MAX_TEXTURE_SIDE || s.height > GN_MAX_TEXTURE_SIDE)
        return gn_fail(err, GN_ERROR_LIMIT, "%s: a texture's sides are from 1 to %d texels", s.name,
                       GN_MAX_TEXTURE_SIDE);
    s.levels = g_bit_storage(MAX(s.width, s.height));
    if (image && !copy_picture(&s, image, top_down, err))
        return false;
    gn_sampler_clear(sampler);
    *sampler = s;
    return true;
}

void gn_sampler_clear(gn_sampler *sampler)
{
    g_clear_pointer(&sampler->texels, free);
}
