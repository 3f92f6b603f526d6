// Reading textures. A vector of texels holds one from each quad of lanes, so four of them serve all
// lanes, are blended as they lie, and become channels by a transposition within quads.
#include "shader/run/vector.h"

#include "shader/run/meaning.h"

// What is constant in each copy of the code.
typedef enum manner {
    EACH_LANE_ASKS,
    ALL_ASK_ALIKE, // Only the first of the four vectors counts.
    JOINING_SETS,
} manner;

typedef struct texels {
    V of[4]; // The first lane of each quad, the second and so on.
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

INLINE texels gather(const gn_sampler *s, V indices, manner how)
{
    texels t = {0};
    if (how == ALL_ASK_ALIKE) {
        t.of[0] = gather_member(s->texels + indices[0], (const uint32_t[GN_GROUP]){0});
        return t;
    }
    _Alignas(64) uint32_t index[WIDTH];
    *(V *)index = indices;
    __asm__("" : "+m"(index)); // Lanes are read from memory faster than out of registers.
    EACH_MEMBER (k)
        t.of[k] = gather_member(s->texels, index + k);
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
        const V t = spread_member(weight, k), x = a.of[k], y = b.of[k];
        a.of[k] = unless_zero(t, how == JOINING_SETS ? bit_or(x, y) : add(x, mul(sub(y, x), t)), x);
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

// Cubes count from within their border, so indices are summed modulo 2^32.
INLINE texels sample_picture(const gn_sampler *s, picture p, V u, V v, S active, manner how)
{
    const span x = find_span(s, u, p.width), y = find_span(s, v, p.height);
    const V lower = p.first + y.low * p.pitch;
    const texels corner = gather(s, lower + x.low, how);
    if (!any_positive(greater(x.weight, y.weight), active))
        return corner;
    const V upper = p.first + y.high * p.pitch;
    const texels left = blend(corner, gather(s, upper + x.low, how), y.weight, how);
    const texels right =
        blend(gather(s, lower + x.high, how), gather(s, upper + x.high, how), y.weight, how);
    return blend(left, right, x.weight, how);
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
    texels t = gather(s, (p.first + y * p.pitch + x) & inside, how);
    EACH_MEMBER (k)
        t.of[k] &= spread_member(inside, k);
    return t;
}

INLINE void look_up(const gn_sampler *s, bool fetch, uint32_t active, const uint32_t *from[3],
                    uint32_t *to, size_t step, manner how)
{
    for (unsigned part = 0; part < (how == ALL_ASK_ALIKE ? 1 : GN_GROUP); part += WIDTH) {
        const S lanes = how == ALL_ASK_ALIKE ? 1 : active >> part & ((1u << WIDTH) - 1);
        const V a = *(V *)(from[0] + part), b = *(V *)(from[1] + part), c = *(V *)(from[2] + part);
        if (!lanes)
            continue;
        texels t = fetch ? fetch_texels(s, a, b, c, how) : sample_texels(s, a, b, c, lanes, how);
        if (how != ALL_ASK_ALIKE)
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

#define DEFINE_KERNEL(name, fetch, how)                                                            \
    static void name(const gn_sampler *s, uint32_t active, const uint32_t *from[3], uint32_t *to,  \
                     size_t step)                                                                  \
    {                                                                                              \
        look_up(s, fetch, active, from, to, step, how);                                            \
    }
DEFINE_KERNEL(sample, false, EACH_LANE_ASKS)
DEFINE_KERNEL(sample_once, false, ALL_ASK_ALIKE)
DEFINE_KERNEL(sample_sets, false, JOINING_SETS)
DEFINE_KERNEL(fetch, true, EACH_LANE_ASKS)
DEFINE_KERNEL(fetch_once, true, ALL_ASK_ALIKE)

const gn_texture_kernels GN_ISA_NAME(gn_shader_textures) = {
    {sample, sample_once}, {fetch, fetch_once}, sample_sets};
