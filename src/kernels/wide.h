// keys.h and mapping.h carried on to doubles, for the host and the CPU device.
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/mapping.h"

#define GN_SIGN64 ((uint64_t)1 << 63)

typedef union gn_double_bits {
    uint64_t bits;
    double value;
} gn_double_bits;

GN_FN double gn_double_of(uint64_t bits)
{
    return (gn_double_bits){.bits = bits}.value;
}

GN_FN uint64_t gn_bits_of_double(double value)
{
    return (gn_double_bits){.value = value}.bits;
}

GN_FN size_t gn_type_size(gn_sample_type type)
{
    return type == GN_F64 ? 8 : gn_type_bits(type) / 8;
}

// The bits of sample `i`, at any alignment.
GN_FN uint64_t gn_load(gn_sample_type type, const void *samples, size_t i)
{
    typedef uint16_t loose16 __attribute__((aligned(1), may_alias));
    typedef uint32_t loose32 __attribute__((aligned(1), may_alias));
    typedef uint64_t loose64 __attribute__((aligned(1), may_alias));
    switch (gn_type_size(type)) {
    case 1: return ((const uint8_t *)samples)[i];
    case 2: return ((const loose16 *)samples)[i];
    case 4: return ((const loose32 *)samples)[i];
    default: return ((const loose64 *)samples)[i];
    }
}

GN_FN uint64_t gn_wide_key_of(gn_sample_type type, uint64_t bits)
{
    if (type != GN_F64)
        return gn_key_of(type, (uint32_t)bits);
    const int64_t magnitude = (int64_t)(bits & ~GN_SIGN64);
    const uint64_t key = GN_SIGN64 + (uint64_t)((int64_t)bits < 0 ? -magnitude : magnitude);
    return key & -(uint64_t)(magnitude < 0x7ff0000000000000);
}

static inline uint64_t gn_wide_bits_of_key(gn_sample_type type, uint64_t key)
{
    if (type != GN_F64)
        return gn_bits_of_key(type, (uint32_t)key);
    return key < GN_SIGN64 ? GN_SIGN64 | (GN_SIGN64 - key) : key ^ GN_SIGN64;
}

// `samples` is aligned to its type.
static inline void gn_store_key(gn_sample_type type, void *samples, size_t i, uint64_t key)
{
    const uint64_t bits = gn_wide_bits_of_key(type, key);
    const uint8_t *low_bytes = (const uint8_t *)&bits;
    const size_t size = gn_type_size(type);
    memcpy((char *)samples + i * size,
           __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? low_bytes + 8 - size : low_bytes, size);
}

static inline double gn_key_value(gn_sample_type type, uint64_t key)
{
    const uint64_t bits = gn_wide_bits_of_key(type, key);
    switch (type) {
    case GN_F64: return gn_double_of(bits);
    case GN_F32: return gn_float_of((uint32_t)bits);
    case GN_F16: return gn_half_value((uint32_t)bits);
    default: return (double)key - gn_zero_key(type);
    }
}

typedef struct gn_wide_map {
    uint32_t scale;
    double unit;   // The power of two that values are scaled by.
    double origin; // The pivot, scaled.
    double gain;
    double start, span; // In heights.
} gn_wide_map;

GN_FN double gn_wide_distance(gn_wide_map map, double value)
{
    return value * map.unit - map.origin;
}

static inline double gn_wide_height(gn_wide_map map, double value)
{
    const double offset = gn_wide_distance(map, value);
    return map.scale == GN_MAP_LOG ? copysign(log1p(fabs(offset) * map.gain), offset) : offset;
}

static inline gn_wide_map gn_wide_map_between(double low, double high, uint32_t scale)
{
    const double reach = fmax(fabs(low), fabs(high));
    gn_wide_map map = {
        .scale = scale == GN_MAP_LOG && reach < 0x1p-60 ? GN_MAP_LINEAR : scale,
        .unit = reach < 0x1p-500   ? 0x1p600
                : reach > 0x1p1000 ? 0x1p-8
                                   : 1,
    };
    map.origin = (map.scale == GN_MAP_LOG ? fmin(fmax(0, low), high) : low) * map.unit;
    map.gain = 1 / (map.unit + fabs(map.origin));
    map.start = gn_wide_height(map, low);
    map.span = gn_wide_height(map, high) - map.start;
    return map;
}

// gn_log1p() with a double's range.
GN_FN float gn_wide_log1p(double w)
{
    const uint64_t bits = gn_bits_of_double(1 + w);
    const uint64_t exponent = (bits - gn_bits_of_double(M_SQRT1_2)) >> 52;
    const double f = 1 + w < M_SQRT2 ? w : gn_double_of(bits - (exponent << 52)) - 1;
    return gn_log1p_near_zero((float)f) + (float)(int32_t)exponent * (float)M_LN2;
}

// gn_step() for a double. `scale` is the map's, as a constant.
GN_FN uint32_t gn_wide_step(gn_wide_map map, uint32_t scale, double steps, double value)
{
    const bool logarithmic = scale == GN_MAP_LOG;
    const double offset = gn_wide_distance(map, value);
    const double height =
        logarithmic ? copysign(gn_wide_log1p(fabs(offset) * map.gain), offset) : offset;
    const double factor = map.span > 0 ? steps / map.span : 0;
    const double bias = map.span > 0 ? (scale != GN_MAP_LINEAR ? GN_EDGE_GUARD : 0x1p-40) : 128;
    const double place = (height - map.start) * factor;
    const double step =
        floor((gn_is_curve(scale) ? gn_bend(scale, (float)steps, (float)place) : place) + bias);
    return (uint32_t)(int32_t)gn_saturate((float)step, 255);
}
