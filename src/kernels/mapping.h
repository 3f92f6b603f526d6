// From a sample to its step on an axis: its bin of 256, or its colour of 255. C and GLSL.
//
// Subtracting logarithms of close values loses every digit, so the log scale is measured from a
// pivot p, the point of the range nearest to 0:
//
//     S(x) - S(p) = sign(x - p) ln(1 + |x - p| / (1 + |p|))
//
// The other scales are measured from the low end. Either way the one subtraction comes first.
#ifndef GN_MAPPING_H
#define GN_MAPPING_H

#include "kernels/keys.h"

// The scales, numbered as gn_scale.
#define GN_MAP_LINEAR 0u
#define GN_MAP_LOG    1u
#define GN_MAP_ASINH  2u
#define GN_MAP_SQRT   3u

#define GN_ASINH_GAIN 10.0f

#define GN_POW2(exponent) gn_float_of(GN_UINT(127 + (exponent)) << 23)

// Added before rounding down, so that a sample exactly on an edge stays above it.
#define GN_EDGE_GUARD GN_POW2(-13)

// What a mapping's code depends on. With constants here, all other cases compile away.
GN_STRUCT(gn_map_kind)
{
    uint32_t type;
    uint32_t steps;
    uint32_t scale;
    bool tiny; // Floats so small that they are scaled up by hand, and that ln(1 + x) is x.
};

GN_STRUCT(gn_map)
{
    uint32_t low, high, pivot; // Keys.
    float origin;              // The pivot's scaled value.
    float gain;                // 1 / (1 + |p|), scaled.
    float start, factor, bias; // step = (height - start) * factor + bias
};

// ln(1 + f) for f from sqrt(1/2) - 1 to sqrt(2) - 1, by a fit to 2 atanh(f / (2 + f)).
GN_FN float gn_log1p_near_zero(float f)
{
    float s = f / (2.0f + f), z = s * s;
    return s * (2.0f + z * (0.66666755f + z * (0.39980326f + z * 0.29793256f)));
}

// For w >= 0, to a few units in the last place. GPUs promise far less of their own logarithm.
GN_FN float gn_log1p(float w)
{
    uint32_t bits = gn_bits_of(1.0f + w);
    uint32_t exponent = (bits - 0x3f3504f3u) >> 23;
    float f = exponent == 0u ? w : gn_float_of(bits - (exponent << 23)) - 1.0f;
    return gn_log1p_near_zero(f) + GN_FLOAT(GN_INT(exponent)) * 0.69314718f;
}

GN_FN bool gn_is_curve(uint32_t scale)
{
    return scale >= GN_MAP_ASINH;
}

GN_FN float gn_asinh(float w)
{
    return gn_log1p(w + (gn_sqrt(1.0f + w * w) - 1.0f));
}

// Moves a place on a linear axis of so many steps to where a curve has it.
GN_FN float gn_bend(uint32_t scale, float steps, float place)
{
    float t = gn_saturate(place * (1.0f / steps), 1.0f);
    if (scale == GN_MAP_SQRT)
        return gn_sqrt(t) * steps;
    return gn_asinh(GN_ASINH_GAIN * t) * (steps / gn_asinh(GN_ASINH_GAIN));
}

GN_FN bool gn_range_is_tiny(uint32_t type, uint32_t low, uint32_t high)
{
    uint32_t reach = gn_bits_of(GN_POW2(-60));
    return type == GN_F32 && low > 0x80000000u - reach && high < 0x80000000u + reach;
}

// A float times a power of two that keeps differences and their inverses normal numbers.
GN_FN float gn_scaled_value(gn_map_kind kind, uint32_t bits)
{
    if (!kind.tiny)
        return (kind.type == GN_F16 ? gn_half_value(bits) : gn_float_of(bits)) * GN_POW2(-8);
    int32_t magnitude = GN_INT(bits & 0x7fffffffu);
    float denormal = GN_FLOAT(GN_INT(bits) < 0 ? -magnitude : magnitude) * GN_POW2(-49);
    return magnitude < 0x800000 ? denormal : gn_float_of(bits) * GN_POW2(100);
}

GN_FN uint32_t gn_clamped_key(gn_map_kind kind, gn_map map, uint32_t bits)
{
    return gn_umin(gn_umax(gn_key_of(kind.type, bits), map.low), map.high);
}

// x - p
GN_FN float gn_distance(gn_map_kind kind, gn_map map, uint32_t bits)
{
    if (gn_type_is_float(kind.type))
        return gn_scaled_value(kind, bits) - map.origin;
    uint32_t key = gn_clamped_key(kind, map, bits);
    // Only unsigned 32-bit samples can be 2^31 above their pivot, or any from their low end.
    bool wide = kind.type == GN_U32 || (kind.type == GN_I32 && kind.scale != GN_MAP_LOG);
    return wide ? GN_FLOAT(key - map.pivot) : GN_FLOAT(GN_INT(key - map.pivot));
}

// S(x) - S(p), in some unit.
GN_FN float gn_height(gn_map_kind kind, gn_map map, uint32_t bits)
{
    float offset = gn_distance(kind, map, bits);
    if (kind.scale != GN_MAP_LOG || kind.tiny)
        return offset;
    float height = gn_log1p(gn_fabs(offset) * map.gain);
    return gn_float_of(gn_bits_of(height) | (gn_bits_of(offset) & 0x80000000u));
}

GN_FN gn_map gn_map_between(gn_map_kind kind, uint32_t low, uint32_t high)
{
    uint32_t zero = gn_zero_key(kind.type);
    bool is_float = gn_type_is_float(kind.type);
    gn_map map;
    map.low = low;
    map.high = high;
    map.pivot = kind.scale == GN_MAP_LOG ? gn_umin(gn_umax(zero, low), high) : low;
    map.origin = is_float ? gn_scaled_value(kind, gn_bits_of_key(kind.type, map.pivot))
                          : GN_FLOAT(gn_umax(map.pivot, zero) - gn_umin(map.pivot, zero));
    map.gain = 1.0f / ((is_float ? GN_POW2(-8) : 1.0f) + gn_fabs(map.origin));
    map.start = map.factor = map.bias = 0.0f;
    map.start = gn_height(kind, map, gn_bits_of_key(kind.type, low));
    float span = gn_height(kind, map, gn_bits_of_key(kind.type, high)) - map.start;
    map.factor = low < high ? GN_FLOAT(kind.steps) / span : 0.0f;
    map.bias = low < high ? GN_EDGE_GUARD : 128.0f;
    return map;
}

// Integers on the linear scale are exact: binary32 finds the nearest edge, and integer arithmetic
// says which side of it the sample is on.
GN_FN uint32_t gn_exact_step(gn_map_kind kind, gn_map map, uint32_t bits)
{
    uint32_t span = map.high - map.low;
    float estimate = gn_distance(kind, map, bits) * map.factor + (map.bias + 0.5f);
    uint32_t nearest = GN_UINT(GN_INT(estimate));
    uint32_t edge = nearest * (span / kind.steps) +
                    (nearest * (span % kind.steps) + kind.steps - 1u) / kind.steps;
    bool below = gn_clamped_key(kind, map, bits) - map.low < edge;
    return gn_umin(below ? nearest - 1u : nearest, 255u);
}

GN_FN uint32_t gn_float_step(gn_map_kind kind, gn_map map, uint32_t bits)
{
    float height = gn_height(kind, map, bits);
    float place = (kind.scale == GN_MAP_LOG ? height - map.start : height) * map.factor;
    if (gn_is_curve(kind.scale))
        place = gn_bend(kind.scale, GN_FLOAT(kind.steps), place);
    return GN_UINT(GN_INT(gn_saturate(place + map.bias, 255.0f)));
}

// From 0 to 255 for any bits, and 128 if the range is one value.
GN_FN uint32_t gn_step(gn_map_kind kind, gn_map map, uint32_t bits)
{
    if (!gn_type_is_float(kind.type) && kind.scale == GN_MAP_LINEAR)
        return gn_exact_step(kind, map, bits);
    return gn_float_step(kind, map, bits);
}

// A palette's index: 0 to 255, or 256 for a sample that is not finite.
GN_FN uint32_t gn_color_index(gn_map_kind kind, gn_map map, uint32_t bits)
{
    uint32_t key = gn_key_of(kind.type, bits), index = gn_step(kind, map, bits);
    index = key < map.low ? 0u : index;
    index = key > gn_umax(map.low, gn_umax(map.high, 1u) - 1u) ? 255u : index;
    return gn_is_finite(kind.type, bits) ? index : 256u;
}

#endif
