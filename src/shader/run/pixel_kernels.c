// Reading textures and writing pictures.
#include "shader/run/vector.h"

#include "shader/run/meaning.h"
#include "shader/run/raster.h"

typedef float texel __attribute__((vector_size(16)));
typedef float texel_pair __attribute__((vector_size(32), aligned(16)));

#define JOIN(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)
#if GN_VECTOR_BYTES == 64
#define JOIN_QUADS(q, c)                                                                           \
    (V) __builtin_shufflevector(JOIN((q)[0][c], (q)[1][c]), JOIN((q)[2][c], (q)[3][c]), 0, 1, 2,   \
                                3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#elif GN_VECTOR_BYTES == 32
#define JOIN_QUADS(q, c) (V) JOIN((q)[0][c], (q)[1][c])
#else
#define JOIN_QUADS(q, c) (V)(q)[0][c]
#endif

// One level of detail for each lane.
typedef struct level {
    V width, height, first;
} level;

// Where each lane of a group reads: the lower left of four texels, and the weights of the others.
typedef struct footprint {
    _Alignas(64) uint32_t corner[GN_GROUP], row[GN_GROUP];
    float x[GN_GROUP], y[GN_GROUP];
} footprint;

INLINE level find_level(const gn_sampler *s, const uint32_t *numbers)
{
    level l = {bits(s->width), bits(s->height), bits(0)};
    if (!numbers)
        return l;
    l.width >>= *(const V *)numbers;
    l.height >>= *(const V *)numbers;
    l.width -= iequal(l.width, bits(0));
    l.height -= iequal(l.height, bits(0));
    uint32_t first[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        first[i] = s->first[numbers[i]];
    memcpy(&l.first, first, sizeof first);
    return l;
}

// The texel before a coordinate, counting the border, and how near the next one is.
INLINE V find_texel(const gn_sampler *s, V u, V size, float *weight)
{
    if (s->wrap == GN_SHADER_REPEAT)
        u = sub(u, round_down(u));
    else if (s->wrap == GN_SHADER_MIRROR)
        u = absolute(sub(u, mul(real(2), round_even(mul(u, real(0.5f))))));
    u = lesser(greater(u, real(0)), real(1));
    V x = sub(mul(u, to_float(size)), real(s->filter == GN_SHADER_NEAREST ? 0 : 0.5f));
    *(V *)weight = sub(x, round_down(x));
    return to_int(round_down(x)) + 1;
}

#define BLEND(a, b, t) ((a) + ((b) - (a)) * (t))

// For the first `count` lanes. `numbers` is NULL for level 0.
INLINE void sample_level(const gn_sampler *s, const uint32_t *const from[3],
                         const uint32_t *numbers, unsigned count, texel *result)
{
    const texel *texels = (const texel *)s->texels;
    footprint f;
#pragma GCC unroll 4
    for (unsigned part = 0; part < count; part += WIDTH) {
        level l = find_level(s, numbers ? numbers + part : NULL);
        V x = find_texel(s, *(const V *)(from[0] + part), l.width, f.x + part);
        V y = find_texel(s, *(const V *)(from[1] + part), l.height, f.y + part);
        *(V *)(f.row + part) = l.width + 2;
        *(V *)(f.corner + part) = l.first + y * (l.width + 2) + x;
    }
    __asm__("" : "+m"(f)); // Lanes are read from memory faster than out of registers.
    if (s->filter == GN_SHADER_NEAREST) {
        for (unsigned i = 0; i < count; i++)
            result[i] = texels[f.corner[i]];
        return;
    }
#pragma GCC unroll 16
    for (unsigned i = 0; i < count; i++) {
        const texel *lower = texels + f.corner[i],
                    *upper = lower + (numbers ? f.row[i] : s->width + 2);
        texel_pair pair = BLEND(*(const texel_pair *)lower, *(const texel_pair *)upper, f.y[i]);
        texel left = {pair[0], pair[1], pair[2], pair[3]},
              right = {pair[4], pair[5], pair[6], pair[7]};
        result[i] = BLEND(left, right, f.x[i]);
    }
}

static void sample_mipmap(const gn_sampler *s, const uint32_t *const from[3], texel *result)
{
    _Alignas(64) uint32_t numbers[2][GN_GROUP], between[GN_GROUP];
    uint32_t blends = 0;
    EACH_PART (part) {
        V detail = lesser(greater(*(const V *)(from[2] + part), real(0)), real(s->levels - 1));
        *(V *)(numbers[0] + part) = to_int(detail);
        *(V *)(numbers[1] + part) = to_int(round_up(detail));
        *(V *)(between + part) = sub(detail, round_down(detail));
        blends |= set_of(below(round_down(detail), detail)) << part;
    }
    texel levels[2][GN_GROUP];
    for (int i = 0; i <= !!blends; i++)
        sample_level(s, from, numbers[i], GN_GROUP, levels[i]);
    for (int i = 0; i < GN_GROUP; i++)
        result[i] = blends >> i & 1 ? BLEND(levels[0][i], levels[1][i], gn_float(between[i]))
                                    : levels[0][i];
}

INLINE void fetch_texels(const gn_sampler *s, const uint32_t *const from[3], unsigned count,
                         texel *result)
{
    for (unsigned i = 0; i < count; i++) {
        uint32_t x = from[0][i], y = from[1][i], number = from[2][i];
        uint32_t width = MAX(s->width >> number % 32, 1), height = MAX(s->height >> number % 32, 1);
        bool inside = number < s->levels && x < width && y < height;
        result[i] =
            inside ? ((const texel *)s->texels)[s->first[number] + (y + 1) * (width + 2) + x + 1]
                   : (texel){0};
    }
}

INLINE void transpose(const texel in[4], texel out[4])
{
    texel pairs[4] = {
        __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
        __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5),
        __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
        __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7),
    };
    out[0] = __builtin_shufflevector(pairs[0], pairs[1], 0, 1, 4, 5);
    out[1] = __builtin_shufflevector(pairs[0], pairs[1], 2, 3, 6, 7);
    out[2] = __builtin_shufflevector(pairs[2], pairs[3], 0, 1, 4, 5);
    out[3] = __builtin_shufflevector(pairs[2], pairs[3], 2, 3, 6, 7);
}

// Stores whole vectors: loading one that was stored in pieces stalls.
INLINE void store_channels(const texel *texels, uint32_t *const rgba[4])
{
    EACH_PART (part) {
        texel quads[WIDTH / 4][4];
#pragma GCC unroll 4
        for (unsigned quad = 0; quad < WIDTH / 4; quad++)
            transpose(texels + part + 4 * quad, quads[quad]);
#pragma GCC unroll 4
        for (int c = 0; c < 4; c++)
            *(V *)(rgba[c] + part) = JOIN_QUADS(quads, c);
    }
}

INLINE void look_up(const gn_sampler *s, bool fetch, const uint32_t *const from[3], unsigned count,
                    texel result[GN_GROUP])
{
    if (fetch)
        fetch_texels(s, from, count, result);
    else if (s->levels > 1)
        sample_mipmap(s, from, result);
    else
        sample_level(s, from, NULL, count, result);
}

static void sample(const gn_sampler *s, bool fetch, const uint32_t *const from[3],
                   uint32_t *const rgba[4])
{
    texel result[GN_GROUP];
    look_up(s, fetch, from, GN_GROUP, result);
    store_channels(result, rgba);
}

static void sample_once(const gn_sampler *s, bool fetch, const uint32_t *const from[3],
                        uint32_t *const rgba[4])
{
    texel result[GN_GROUP];
    look_up(s, fetch, from, 1, result);
    for (int c = 0; c < 4; c++)
        EACH_PART (part)
            *(V *)(rgba[c] + part) = real(result[0][c]);
}

INLINE char *pixel_at(char *rows, ptrdiff_t stride, unsigned group, unsigned member, size_t size)
{
    rows += gn_lane_y(group * GN_GROUP) * stride + gn_lane_x(group * GN_GROUP) * size;
    return rows + gn_lane_y(member) * stride + gn_lane_x(member) * size;
}

static void to_floats(const gn_vm *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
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

static void to_bytes(const gn_vm *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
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

const gn_pixel_kernels GN_ISA_NAME(gn_shader_pixels) = {sample, sample_once, to_floats, to_bytes};
