// Reading textures. A vector of float texels holds one from each quad of lanes, so four of them
// serve all lanes, are blended as they lie, and become channels by a transposition within quads.
// Packed texels fit a lane each, and are channels from the start.
#include "shader/run/vector.h"

#include "shader/run/meaning.h"
#include "shader/run/raster.h"

// What is constant in each copy of the code.
typedef enum manner {
    EACH_LANE_ASKS,
    ALL_ASK_ALIKE, // Only the first of the four vectors counts.
    JOINING_SETS,
    PACKED,
} manner;

typedef struct texels {
    V of[4]; // The first lane of each quad, the second and so on. If PACKED, the channels.
} texels;

// The picture that each lane reads.
typedef struct picture {
    V width, height, pitch;
    V first; // Texel 0, 0.
} picture;

// The texels on either side of a coordinate, and how near the second is.
typedef struct span {
    V low, high, weight;
} span;

INLINE bool is_all(V mask)
{
    return set_of(mask) == (1u << WIDTH) - 1;
}

#define EACH_MEMBER(k) _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++)

INLINE V gather_member(const gn_texel *all, const uint32_t *index)
{
#if GN_VECTOR_BYTES == 64
    __m512 v = _mm512_broadcast_f32x4(all[index[0]]);
    v = _mm512_mask_broadcast_f32x4(v, 0x00f0, all[index[4]]);
    v = _mm512_mask_broadcast_f32x4(v, 0x0f00, all[index[8]]);
    return (V)_mm512_mask_broadcast_f32x4(v, 0xf000, all[index[12]]);
#elif GN_VECTOR_BYTES == 32
    return (V)_mm256_set_m128(all[index[4]], all[index[0]]);
#else
    return (V)all[index[0]];
#endif
}

// The rounded product is exactly the rounded quotient by 255.
INLINE texels unpack(V words)
{
    texels t;
    EACH_MEMBER (k) {
        const V byte = words >> 8 * (G_BYTE_ORDER == G_BIG_ENDIAN ? 3 - k : k) & 0xff;
        t.of[k] = mul(mul(to_float(byte), real(3)), real(1.f / (3 * 255)));
    }
    return t;
}

INLINE V gather_words(const uint32_t *words, V indices)
{
#if GN_VECTOR_BYTES == 64
    return (V)_mm512_i32gather_epi32((__m512i)indices, words, 4);
#else
    V result = indices;
#pragma GCC unroll 8
    for (int i = 0; i < WIDTH; i++)
        result[i] = words[indices[i]];
    return result;
#endif
}

INLINE texels gather(const gn_sampler *s, V indices, manner how)
{
    const gn_texel *all = s->texels;
    texels t = {0};
    if (how == PACKED)
        return unpack(gather_words(s->texels, indices));
    if (how == ALL_ASK_ALIKE) {
        t.of[0] = gather_member(all + indices[0], (const uint32_t[GN_GROUP]){0});
        return t;
    }
    _Alignas(64) uint32_t index[WIDTH];
    *(V *)index = indices;
    __asm__("" : "+m"(index)); // Lanes are read from memory faster than out of registers.
    EACH_MEMBER (k)
        t.of[k] = gather_member(all, index + k);
    return t;
}

// Whether texels lie as the lanes' pixels do, as when a pass reads a buffer.
INLINE bool is_block(V indices, V pitch, manner how)
{
    const V across = (LANE_NUMBERS & 1) | (LANE_NUMBERS >> 1 & 2);
    const V down = (LANE_NUMBERS >> 1 & 1) | (LANE_NUMBERS >> 2 & 2);
    return how == EACH_LANE_ASKS && is_all(iequal(indices, indices[0] + across + down * pitch[0]));
}

// Also asks the cache for what the next tile will want.
INLINE texels read_block(const gn_sampler *s, uint32_t first, size_t pitch)
{
    const gn_texel *corner = (const gn_texel *)s->texels + first;
    texels t;
    for (unsigned y = 0; y <= gn_lane_y(WIDTH - 1); y++)
        __builtin_prefetch(corner + y * pitch + GN_TILE);
#if GN_VECTOR_BYTES == 64
    for (size_t y = 0; y < 2; y++) {
        const __m512 near = _mm512_loadu_ps(corner + y * pitch);
        const __m512 far = _mm512_loadu_ps(corner + (y + 2) * pitch);
        t.of[2 * y] = (V)_mm512_shuffle_f32x4(near, far, _MM_SHUFFLE(2, 0, 2, 0));
        t.of[2 * y + 1] = (V)_mm512_shuffle_f32x4(near, far, _MM_SHUFFLE(3, 1, 3, 1));
    }
#else
    EACH_MEMBER (k)
        t.of[k] = gather_member(corner + k / 2 * pitch + k % 2, (const uint32_t[]){0, [4] = 2});
#endif
    return t;
}

// A lane's value for each channel of its texel.
INLINE V spread_member(V x, int k)
{
    return k == 0   ? IN_QUADS(x, x, 0, 0, 0, 0)
           : k == 1 ? IN_QUADS(x, x, 1, 1, 1, 1)
           : k == 2 ? IN_QUADS(x, x, 2, 2, 2, 2)
                    : IN_QUADS(x, x, 3, 3, 3, 3);
}

// A texel without weight has no effect, even as a NaN, and so need not be read.
INLINE texels blend(texels a, texels b, V weight, manner how)
{
    EACH_MEMBER (k) {
        const V t = how == PACKED ? weight : spread_member(weight, k), x = a.of[k], y = b.of[k];
        const V mixed = how == JOINING_SETS ? bit_or(x, y) : add(x, mul(sub(y, x), t));
        a.of[k] = how == PACKED ? mixed : unless_zero(t, mixed, x);
    }
    return a;
}

INLINE bool any_positive(V x, S active)
{
    return set_of(below(real(0), x)) & active;
}

INLINE V side_at(uint32_t side, V level)
{
    return igreater(bits(side) >> level, bits(1));
}

INLINE V first_texel(const gn_sampler *s, V level)
{
#if GN_VECTOR_BYTES == 64
    return (V)_mm512_permutexvar_epi32((__m512i)level, _mm512_loadu_si512(s->first));
#else
    V first = level;
    for (int i = 0; i < WIDTH; i++)
        first[i] = s->first[level[i]];
    return first;
#endif
}

INLINE V count_layers(const gn_sampler *s, V level)
{
    return s->kind == GN_SHADER_3D ? side_at(s->layers, level) : bits(s->layers);
}

// A NULL `level` is the finest.
INLINE picture find_picture(const gn_sampler *s, const V *level, V layer)
{
    picture p = {bits(s->width), bits(s->height), bits(s->width), bits(0)};
    if (level)
        p = (picture){side_at(s->width, *level), side_at(s->height, *level),
                      side_at(s->width, *level), first_texel(s, *level)};
    if (s->kind == GN_SHADER_2D)
        return p;
    const uint32_t border = gn_sampler_border(s);
    layer = ilesser(layer, count_layers(s, level ? *level : bits(0)) - 1);
    p.pitch += 2 * border;
    p.first += (layer * (p.height + 2 * border) + border) * p.pitch + border;
    return p;
}

INLINE span find_span(const gn_sampler *s, V u, V size)
{
    const bool cube = s->kind == GN_SHADER_CUBE, repeats = !cube && s->wrap == GN_SHADER_REPEAT;
    if (repeats)
        u = sub(u, round_down(u));
    else if (!cube && s->wrap == GN_SHADER_MIRROR)
        u = absolute(sub(u, mul(real(2), round_even(mul(u, real(0.5f))))));
    V x = mul(lesser(greater(u, real(0)), real(1)), to_float(size));
    const V last = size - 1;
    if (s->filter == GN_SHADER_NEAREST) {
        x = to_int(x);
        x = repeats ? bit_and(x, ibelow(x, size)) : ilesser(x, last);
        return (span){x, x, real(0)};
    }
    x = sub(x, real(0.5f));
    if (s->snaps)
        x = pick(below(absolute(sub(x, round_even(x))), real(0x1p-9f)), round_even(x), x);
    span at = {to_int(round_down(x)), to_int(round_down(x)) + 1, sub(x, round_down(x))};
    if (repeats)
        return (span){pick(ibelow(at.low, bits(0)), last, at.low), at.high & ibelow(at.high, size),
                      at.weight};
    return cube ? at : (span){igreater(at.low, bits(0)), ilesser(at.high, last), at.weight};
}

#if GN_VECTOR_BYTES == 64
// Four corners' packed texels out of 8x8 that hold them all, as they do unless the lanes lie far
// apart. Slack after the texels makes the last row safe to read.
INLINE bool read_window(const gn_sampler *s, picture p, span x, span y, texels corners[4])
{
#define LEAST(v) MIN(MIN((int)(v)[0], (int)(v)[5]), MIN((int)(v)[10], (int)(v)[15]))
    const int left = LEAST(x.low), bottom = LEAST(y.low), last = (int)p.height[0] - 1;
    const V across[] = {x.low - left, x.high - left}, down[] = {y.low - bottom, y.high - bottom};
    if (!is_all(iequal(((across[0] | across[1] | down[0] | down[1]) & ~7) | (p.first ^ p.first[0]),
                       bits(0))))
        return false;
    const int *first = (const int *)s->texels + p.first[0] + left;
    __m512i rows[4];
    EACH_MEMBER (k) {
        const int top = last + (int)gn_sampler_border(s);
        const void *even = first + MIN(bottom + 2 * k, top) * (ptrdiff_t)p.pitch[0];
        const void *odd = first + MIN(bottom + 2 * k + 1, top) * (ptrdiff_t)p.pitch[0];
        rows[k] = _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(even)),
                                     _mm256_loadu_si256(odd), 1);
    }
    EACH_MEMBER (k) {
        const __m512i at = (__m512i)(down[k % 2] * 8 + across[k / 2]);
        corners[k] =
            unpack(unless_zero((V)at & 32, (V)_mm512_permutex2var_epi32(rows[2], at, rows[3]),
                               (V)_mm512_permutex2var_epi32(rows[0], at, rows[1])));
    }
    return true;
}
#else
#define read_window(...) false
#endif

// The left two come first, and of each two the lower.
INLINE texels blend_corners(const texels corners[4], span x, span y, manner how)
{
    return blend(blend(corners[0], corners[1], y.weight, how),
                 blend(corners[2], corners[3], y.weight, how), x.weight, how);
}

INLINE texels read_texels(const gn_sampler *s, V indices, V pitch, manner how)
{
    return is_block(indices, pitch, how) ? read_block(s, indices[0], pitch[0])
                                         : gather(s, indices, how);
}

// Cubes count from within their border, so indices are summed modulo 2^32.
INLINE texels sample_picture(const gn_sampler *s, picture p, V u, V v, S active, manner how)
{
    const span x = find_span(s, u, p.width), y = find_span(s, v, p.height);
    const V lower = p.first + y.low * p.pitch, first = lower + x.low;
    if (!any_positive(greater(x.weight, y.weight), active))
        return read_texels(s, first, p.pitch, how);
    const V upper = p.first + y.high * p.pitch;
    const V indices[] = {first, upper + x.low, lower + x.high, upper + x.high};
    texels corners[4];
    if (how == PACKED && read_window(s, p, x, y, corners))
        return blend_corners(corners, x, y, how);
    if (is_block(first, p.pitch, how) &&
        is_all(iequal(x.high, x.low + 1) & iequal(upper, lower + p.pitch[0]))) {
        EACH_MEMBER (k)
            corners[k] = read_block(s, first[0] + k % 2 * p.pitch[0] + k / 2, p.pitch[0]);
        return blend_corners(corners, x, y, how);
    }
    EACH_MEMBER (k)
        corners[k] = gather(s, indices[k], how);
    return blend_corners(corners, x, y, how);
}

INLINE texels sample_texels(const gn_sampler *s, V u, V v, V detail, S active, manner how)
{
    V layer = bits(0);
    detail = greater(detail, real(0));
    if (s->kind != GN_SHADER_2D) {
        layer = round_down(mul(lesser(detail, real(0x1p20f)), real(1.f / GN_MAX_LEVELS)));
        detail = sub(detail, mul(layer, real(GN_MAX_LEVELS)));
        layer = to_int(layer);
    }
    if (s->levels == 1 || !any_positive(detail, active))
        return sample_picture(s, find_picture(s, NULL, layer), u, v, active, how);
    detail = lesser(detail, real((float)s->levels - 1));
    const V levels[] = {to_int(detail), to_int(round_up(detail))};
    const V between = sub(detail, round_down(detail));
    const texels finer = sample_picture(s, find_picture(s, &levels[0], layer), u, v, active, how);
    if (!any_positive(between, active))
        return finer;
    return blend(finer, sample_picture(s, find_picture(s, &levels[1], layer), u, v, active, how),
                 between, how);
}

INLINE V is_under(V x, V limit)
{
    return (V)(x < limit);
}

INLINE texels fetch_texels(const gn_sampler *s, V x, V y, V level, manner how)
{
    V layer = bits(0);
    if (s->kind != GN_SHADER_2D)
        layer = level / GN_MAX_LEVELS, level %= GN_MAX_LEVELS;
    V inside = is_under(level, bits(s->levels));
    level &= inside;
    const picture p = s->levels > 1 ? find_picture(s, &level, layer) : find_picture(s, NULL, layer);
    inside &=
        is_under(x, p.width) & is_under(y, p.height) & is_under(layer, count_layers(s, level));
    texels t = read_texels(s, (p.first + y * p.pitch + x) & inside, p.pitch, how);
    EACH_MEMBER (k)
        t.of[k] &= how == PACKED ? inside : spread_member(inside, k);
    return t;
}

INLINE void look_up(const gn_sampler *s, bool fetch, uint32_t active, const uint32_t *from[3],
                    uint32_t *to, size_t step, manner how)
{
    const unsigned end = how == ALL_ASK_ALIKE ? 1 : active >> GN_GROUP ? 2 * GN_GROUP : GN_GROUP;
    for (unsigned part = 0; part < end; part += WIDTH) {
        const S lanes = how == ALL_ASK_ALIKE ? 1 : active >> part & ((1u << WIDTH) - 1);
        const V a = *(V *)(from[0] + part), b = *(V *)(from[1] + part), c = *(V *)(from[2] + part);
        if (!lanes)
            continue;
        texels t = fetch ? fetch_texels(s, a, b, c, how) : sample_texels(s, a, b, c, lanes, how);
        if (how != ALL_ASK_ALIKE && how != PACKED)
            transpose_quads(t.of);
#pragma GCC unroll 4
        for (int channel = 0; channel < 4; channel++) {
            if (how != ALL_ASK_ALIKE)
                *(V *)(to + channel * step + part) = t.of[channel];
            for (unsigned lane = 0; how == ALL_ASK_ALIKE && lane < GN_GROUP; lane += WIDTH)
                *(V *)(to + channel * step + lane) = spread_member(t.of[0], channel);
        }
    }
}

static void look_up_packed(const gn_sampler *s, bool fetch, uint32_t active,
                           const uint32_t *from[3], uint32_t *to, size_t step)
{
    look_up(s, fetch, active, from, to, step, PACKED);
}

// Where all ask alike, the first group's lanes all hold the question.
#define DEFINE_KERNEL(name, fetch, how)                                                            \
    static void name(const gn_sampler *s, uint32_t active, const uint32_t *from[3], uint32_t *to,  \
                     size_t step)                                                                  \
    {                                                                                              \
        if ((how) == JOINING_SETS || !s->packed)                                                   \
            look_up(s, fetch, active, from, to, step, how);                                        \
        else                                                                                       \
            look_up_packed(s, fetch, (how) == ALL_ASK_ALIKE ? 0xffff : active, from, to, step);    \
    }
DEFINE_KERNEL(sample, false, EACH_LANE_ASKS)
DEFINE_KERNEL(sample_once, false, ALL_ASK_ALIKE)
DEFINE_KERNEL(sample_sets, false, JOINING_SETS)
DEFINE_KERNEL(fetch, true, EACH_LANE_ASKS)
DEFINE_KERNEL(fetch_once, true, ALL_ASK_ALIKE)

const gn_texture_kernels GN_ISA_NAME(gn_shader_textures) = {
    {sample, sample_once}, {fetch, fetch_once}, sample_sets};
