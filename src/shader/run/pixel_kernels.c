// Reading textures and writing pictures.
#include "shader/run/vector.h"

#include "shader/run/meaning.h"
#include "shader/run/raster.h"

typedef float texel __attribute__((vector_size(16)));

// One level of detail for each lane.
typedef struct level {
    V width, height, first;
} level;

INLINE V clamp_int(V x, V last)
{
    return meaning(GN_OP_SMIN, meaning(GN_OP_SMAX, x, bits(0), x, 0), last, x, 0);
}

INLINE level find_level(const gn_sampler *s, V number)
{
    level l = {bits(s->width) >> number, bits(s->height) >> number, bits(0)};
    l.width -= iequal(l.width, bits(0));
    l.height -= iequal(l.height, bits(0));
    for (int i = 0; s->levels > 1 && i < WIDTH; i++)
        l.first[i] = s->first[number[i]];
    return l;
}

// The two texels on either side of a coordinate, and how near it is to the second.
INLINE V find_texels(const gn_sampler *s, V u, V size, V *low, V *high)
{
    if (s->wrap == GN_SHADER_REPEAT)
        u = sub(u, round_down(u));
    if (s->wrap == GN_SHADER_MIRROR)
        u = absolute(sub(u, mul(real(2), round_even(mul(u, real(0.5f))))));
    u = lesser(greater(u, real(0)), real(1));
    bool nearest = s->filter == GN_SHADER_NEAREST;
    V x = sub(mul(u, to_float(size)), real(nearest ? 0 : 0.5f)), whole = round_down(x);
    V first = to_int(whole), second = first + 1, last = size - 1;
    if (s->wrap == GN_SHADER_REPEAT) {
        first += ibelow(first, bits(0)) & size;
        second &= ibelow(second, size);
    }
    *low = clamp_int(first, last);
    *high = clamp_int(second, last);
    return sub(x, whole);
}

INLINE texel blend(texel a, texel b, float t)
{
    return a + (b - a) * t;
}

INLINE void sample_level(const gn_sampler *s, V u, V v, V number, texel *result)
{
    const texel *texels = (const texel *)s->texels;
    level l = find_level(s, number);
    V left, right, lower, upper;
    V x = find_texels(s, u, l.width, &left, &right),
      y = find_texels(s, v, l.height, &lower, &upper);
    lower = l.first + lower * l.width;
    upper = l.first + upper * l.width;
    V corners[4] = {lower + left, lower + right, upper + left, upper + right};
    for (int i = 0; i < WIDTH; i++) {
        result[i] = texels[corners[0][i]];
        if (s->filter != GN_SHADER_NEAREST)
            result[i] =
                blend(blend(result[i], texels[corners[1][i]], F(x)[i]),
                      blend(texels[corners[2][i]], texels[corners[3][i]], F(x)[i]), F(y)[i]);
    }
}

static void sample_vector(const gn_sampler *s, V u, V v, V detail, texel *result)
{
    detail = lesser(greater(detail, real(0)), real(s->levels - 1));
    V number = to_int(detail), between = sub(detail, to_float(number));
    V blended = below(real(0), between);
    sample_level(s, u, v, number, result);
    if (!set_of(blended))
        return;
    texel coarser[WIDTH];
    sample_level(s, u, v, number - blended, coarser);
    for (int i = 0; i < WIDTH; i++)
        result[i] = blended[i] ? blend(result[i], coarser[i], F(between)[i]) : result[i];
}

static void fetch_vector(const gn_sampler *s, V x, V y, V number, texel *result)
{
    V known = (V)(number < s->levels);
    level l = find_level(s, number & known);
    V inside = known & (V)(x < l.width) & (V)(y < l.height), index = l.first + y * l.width + x;
    for (int i = 0; i < WIDTH; i++)
        result[i] = inside[i] ? ((const texel *)s->texels)[index[i]] : (texel){0};
}

INLINE void transpose(const texel in[4], texel out[4])
{
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        out[i] = (texel){in[0][i], in[1][i], in[2][i], in[3][i]};
}

static void sample(const gn_sampler *s, bool fetch, const uint32_t *const from[3],
                   uint32_t *const rgba[4])
{
    texel result[GN_GROUP], channels[4];
    for (unsigned part = 0; part < GN_GROUP; part += WIDTH)
        (fetch ? fetch_vector : sample_vector)(s, *(const V *)(from[0] + part),
                                               *(const V *)(from[1] + part),
                                               *(const V *)(from[2] + part), result + part);
    for (unsigned lane = 0; lane < GN_GROUP; lane += 4) {
        transpose(result + lane, channels);
        for (int c = 0; c < 4; c++)
            memcpy(rgba[c] + lane, &channels[c], sizeof(texel));
    }
}

INLINE char *pixel_at(char *rows, ptrdiff_t stride, unsigned group, unsigned member, size_t size)
{
    rows += gn_lane_y(group * GN_GROUP) * stride + gn_lane_x(group * GN_GROUP) * size;
    return rows + gn_lane_y(member) * stride + gn_lane_x(member) * size;
}

static void to_floats(const gn_machine *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
                      ptrdiff_t stride, bool opaque)
{
    for (unsigned group = 0; group < GN_GROUPS; group++) {
        union {
            V vectors[GN_GROUP / WIDTH];
            texel quads[4];
        } channel[4];
        for (int c = 0; c < 4; c++)
            EACH_PART (part)
                channel[c].vectors[part / WIDTH] =
                    (opaque && c == 3 ? real(1) : one_nan(*at(plane, rgba[c], group, part))) &
                    mask_of(m->active.group[group] >> part);
#pragma GCC unroll 4
        for (unsigned quad = 0; quad < 4; quad++) {
            texel pixels[4];
            transpose((texel[]){channel[0].quads[quad], channel[1].quads[quad],
                                channel[2].quads[quad], channel[3].quads[quad]},
                      pixels);
            for (unsigned i = 0; i < 4; i++)
                memcpy(pixel_at(rows, stride, group, 4 * quad + i, sizeof(texel)), &pixels[i],
                       sizeof(texel));
        }
    }
}

INLINE V to_byte(V x, int channel)
{
    V rounded = fused(lesser(greater(x, real(0)), real(1)), real(255), real(ROUNDER));
    return (rounded & 0xff) << 8 * (G_BYTE_ORDER == G_BIG_ENDIAN ? 3 - channel : channel);
}

static void to_bytes(const gn_machine *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
                     ptrdiff_t stride, bool opaque)
{
    const gn_slot red = rgba[0], green = rgba[1], blue = rgba[2], alpha = rgba[3];
    for (unsigned group = 0; group < GN_GROUPS; group++) {
        V packed[GN_GROUP / WIDTH];
        EACH_PART (part)
            packed[part / WIDTH] = (to_byte(*at(plane, red, group, part), 0) |
                                    to_byte(*at(plane, green, group, part), 1) |
                                    to_byte(*at(plane, blue, group, part), 2) |
                                    to_byte(opaque ? real(1) : *at(plane, alpha, group, part), 3)) &
                                   mask_of(m->active.group[group] >> part);
#pragma GCC unroll 8
        for (unsigned member = 0; member < GN_GROUP; member += 2)
            memcpy(pixel_at(rows, stride, group, member, 4), (char *)packed + 4 * member, 8);
    }
}

const gn_pixel_kernels GN_ISA_NAME(gn_shader_pixels) = {sample, to_floats, to_bytes};
