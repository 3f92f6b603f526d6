#include "shader/run/sampler.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

typedef int32_t texel_bits __attribute__((vector_size(16)));

const gn_cube_face gn_cube_faces[6] = {
    {{2, 1}, {-1, -1}}, {{2, 1}, {1, -1}}, {{0, 2}, {1, 1}},
    {{0, 2}, {1, -1}},  {{0, 1}, {1, -1}}, {{0, 1}, {-1, -1}},
};

// These two count a packed channel from 0 to 255.
static inline gn_texel get(const gn_sampler *s, size_t index)
{
    if (!s->packed)
        return ((gn_texel *)s->texels)[index];
    const gn_texel_bytes bytes = ((gn_texel_bytes *)s->texels)[index];
    return __builtin_convertvector((texel_bits){bytes[0], bytes[1], bytes[2], bytes[3]}, gn_texel);
}

static inline void put(const gn_sampler *s, size_t index, gn_texel texel)
{
    if (s->packed)
        ((gn_texel_bytes *)s->texels)[index] =
            __builtin_convertvector((texel_bits)(texel + 0x1p23f), gn_texel_bytes);
    else
        ((gn_texel *)s->texels)[index] = texel;
}

gn_texel gn_sampler_read(const gn_sampler *s, size_t index)
{
    return s->packed ? get(s, index) / 255 : get(s, index);
}

static gn_texel mean_of_four(const gn_sampler *s, gn_texel a, gn_texel b, gn_texel c, gn_texel d)
{
    return s->sets ? (gn_texel)((texel_bits)a | (texel_bits)b | (texel_bits)c | (texel_bits)d)
                   : (a + b + c + d) / 4;
}

// The texel of a cube that lies in the direction of a place just outside one face.
static gn_texel beyond_edge(const gn_sampler *s, uint32_t level, int face, int x, int y)
{
    const int side = (int)gn_side_at(s->width, level), place[2] = {x, y};
    int direction[3], major = 0, at[2]; // In half texels.
    direction[face / 2] = face % 2 ? -side : side;
    for (int i = 0; i < 2; i++)
        direction[gn_cube_faces[face].axis[i]] =
            gn_cube_faces[face].sign[i] * (2 * place[i] + 1 - side);
    while (abs(direction[major]) <= side && major < 2)
        major++;
    face = 2 * major + (direction[major] < 0);
    for (int i = 0; i < 2; i++)
        at[i] =
            MIN((gn_cube_faces[face].sign[i] * direction[gn_cube_faces[face].axis[i]] + side) / 2,
                side - 1);
    return get(s, gn_sampler_row(s, level, face, at[1]) + at[0]);
}

// A corner, where three faces meet, is the mean of their texels.
static void fill_border(const gn_sampler *s, uint32_t level, int face)
{
    const int side = (int)gn_side_at(s->width, level), outside[2] = {-1, side};
    for (int i = 0; i < 2 * side; i++) {
        const int along = i / 2, edge = outside[i % 2];
        put(s, gn_sampler_row(s, level, face, along) + edge,
            beyond_edge(s, level, face, edge, along));
        put(s, gn_sampler_row(s, level, face, edge) + along,
            beyond_edge(s, level, face, along, edge));
    }
    for (int i = 0; i < 4; i++) {
        const int x = outside[i % 2], y = outside[i / 2], inner_x = CLAMP(x, 0, side - 1);
        const size_t outer = gn_sampler_row(s, level, face, y);
        const size_t inner = gn_sampler_row(s, level, face, CLAMP(y, 0, side - 1));
        const gn_texel mean = mean_of_four(s, get(s, outer + inner_x), get(s, inner + x),
                                           get(s, inner + inner_x), (gn_texel){0});
        put(s, outer + x, s->sets ? mean : mean * 4 / 3);
    }
}

static void shrink_row(const gn_sampler *sampler, uint32_t level, uint32_t layer, uint32_t y)
{
    const gn_sampler own = *sampler, *s = &own; // Which the stores cannot change.
    const uint32_t finer = level - 1, right = gn_side_at(s->width, finer) > 1;
    const bool deep = s->kind == GN_SHADER_3D && gn_sampler_layers(s, finer) > 1;
    const size_t row = gn_sampler_row(s, level, layer, (int)y);
    for (uint32_t slice = 0; slice <= deep; slice++) {
        const size_t lower = gn_sampler_row(s, finer, deep ? 2 * layer + slice : layer, 2 * (int)y);
        const size_t upper =
            lower + (gn_side_at(s->height, finer) > 1) * gn_sampler_pitch(s, finer);
        for (size_t x = 0, width = gn_side_at(s->width, level); x < width; x++) {
            const gn_texel mean =
                mean_of_four(s, get(s, lower + 2 * x), get(s, lower + 2 * x + right),
                             get(s, upper + 2 * x), get(s, upper + 2 * x + right));
            put(s, row + x, slice ? (get(s, row + x) + mean) / 2 : mean);
        }
    }
}

void gn_sampler_finish(const gn_sampler *s)
{
    for (uint32_t level = 0; level < s->levels; level++) {
        for (uint32_t layer = 0; level && layer < gn_sampler_layers(s, level); layer++)
            for (uint32_t y = 0; y < gn_side_at(s->height, level); y++)
                shrink_row(s, level, layer, y);
        for (int face = 0; s->kind == GN_SHADER_CUBE && face < 6; face++)
            fill_border(s, level, face);
    }
}

static uint32_t count_levels(const gn_sampler *s)
{
    return g_bit_storage(MAX(MAX(s->width, s->height), s->kind == GN_SHADER_3D ? s->layers : 1));
}

static bool check_size(const gn_sampler *s, gn_error *err)
{
    if (!s->width || !s->height || s->width > GN_MAX_TEXTURE_SIDE ||
        s->height > GN_MAX_TEXTURE_SIDE || s->layers > GN_MAX_TEXTURE_LAYERS)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "%s: a texture's sides are from 1 to %d texels, and its layers at most %d",
                       s->name, GN_MAX_TEXTURE_SIDE, GN_MAX_TEXTURE_LAYERS);
    if (s->kind == GN_SHADER_CUBE && (s->layers != 6 || s->width != s->height))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s is a cube, and takes 6 square faces, not %u of %ux%u", s->name,
                       s->layers, s->width, s->height);
    return s->kind != GN_SHADER_2D || s->layers == 1 ||
           gn_fail(err, GN_ERROR_ARGUMENT, "%s is a sampler2D, and has no layers", s->name);
}

// Those of one level and all finer ones.
static size_t count_texels(const gn_sampler *s, uint32_t level)
{
    return s->first[level] + gn_sampler_pitch(s, level) * gn_sampler_layers(s, level) *
                                 (gn_side_at(s->height, level) + 2 * gn_sampler_border(s));
}

void gn_sampler_zero(const gn_sampler *s)
{
    gn_zero_lazily(s->texels, count_texels(s, s->levels - 1) * gn_texel_size(s));
}

bool gn_sampler_alloc(gn_sampler *s, gn_error *err)
{
    if (!check_size(s, err))
        return false;
    s->levels = s->filter == GN_SHADER_MIPMAP ? count_levels(s) : 1;
    for (uint32_t level = 0; level < s->levels; level++)
        s->first[level] = level ? count_texels(s, level - 1) : 0;
    s->texels = gn_alloc(count_texels(s, s->levels - 1), gn_texel_size(s), err);
    return s->texels != NULL;
}

static float from_srgb(float value)
{
    return (float)(value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4));
}

static bool copy_row(const gn_sampler *s, const gn_shader_texture *texture, int y, void *to,
                     gn_error *err)
{
    gn_image row = *texture->image, rgba = {.channels = 4, .type = s->packed ? GN_U8 : GN_F32};
    row.data = gn_image_row(&row, y);
    row.height = 1;
    if (!gn_image_convert(&row, &rgba, err))
        return false;
    memcpy(to, rgba.data, row.width * gn_texel_size(s));
    gn_image_free(&rgba);
    gn_texel *floats = to;
    for (int i = 0; texture->srgb && i < 3 * row.width; i++)
        floats[i / 3][i % 3] = from_srgb(floats[i / 3][i % 3]);
    return true;
}

// A cube's faces have their top rows first in every dialect.
static bool copy_picture(gn_sampler *s, const gn_shader_texture *texture, bool top_down,
                         gn_error *err)
{
    const bool top_first = (top_down || s->kind == GN_SHADER_CUBE) != texture->flip;
    const int height = (int)s->height;
    const bool has_means = s->filter == GN_SHADER_MIPMAP || s->kind == GN_SHADER_CUBE;
    s->packed = texture->image->type == GN_U8 && !texture->srgb && (s->may_round || !has_means);
    if (!gn_sampler_alloc(s, err))
        return false;
    for (int row = 0; row < texture->image->height; row++) {
        const int y = top_first ? row % height : height - 1 - row % height;
        if (!copy_row(s, texture, row, gn_texel_at(s, gn_sampler_row(s, 0, row / height, y)),
                      err)) {
            gn_sampler_clear(s);
            return false;
        }
    }
    gn_sampler_finish(s);
    return true;
}

bool gn_sampler_bind(gn_sampler *sampler, const gn_shader_texture *texture, bool top_down,
                     gn_error *err)
{
    const gn_image *image = texture->image;
    const int layers = texture->layers > 0               ? texture->layers
                       : sampler->kind == GN_SHADER_CUBE ? 6
                                                         : 1;
    gn_sampler s = {
        .name = sampler->name,
        .kind = sampler->kind,
        .width = image ? image->width : MAX(texture->width, 1),
        .height = image ? image->height / layers : MAX(texture->height, 1),
        .layers = layers,
        .filter = texture->filter,
        .wrap = texture->wrap,
        .may_round = sampler->may_round,
        .sample = texture->sample,
        .user = texture->user,
    };
    if (image ? !image->data || image->channels < 1 || image->channels > 4 : !s.sample)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s needs a picture of 1 to 4 channels, or a callback", s.name);
    if (image && image->height % layers)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: %d rows do not divide into %d layers", s.name,
                       image->height, layers);
    s.levels = count_levels(&s);
    if (image ? !copy_picture(&s, texture, top_down, err) : !check_size(&s, err))
        return false;
    gn_sampler_clear(sampler);
    *sampler = s;
    return true;
}

void gn_sampler_borrow(gn_sampler *sampler, const gn_sampler *owner, gn_shader_filter filter,
                       gn_shader_wrap wrap)
{
    gn_sampler s = *owner;
    s.name = sampler->name;
    s.filter = filter;
    s.wrap = wrap;
    s.levels = filter == GN_SHADER_MIPMAP ? s.levels : 1;
    s.borrowed = true;
    gn_sampler_clear(sampler);
    *sampler = s;
}

void gn_sampler_clear(gn_sampler *sampler)
{
    if (!sampler->borrowed)
        free(sampler->texels);
    sampler->texels = NULL;
}
