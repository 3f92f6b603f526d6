// moments.h on the host and the CPU device, for samples of any type.
#pragma once

#include "kernels/moments.h"
#include "kernels/stats.h"

typedef unsigned __int128 gn_u128;

typedef struct gn_sums {
    gn_u128 of[GN_SUMS];
} gn_sums;

static inline void gn_sums_include(gn_sums *sums, const gn_sums *more)
{
    for (size_t i = 0; i < GN_SUMS; i++)
        sums->of[i] += more->of[i];
}

// A float's fixed-point number is (x * unit - origin) * factor.
typedef struct gn_fixed_map {
    gn_map_kind kind;
    uint64_t high; // A key.
    double unit, origin, factor;
} gn_fixed_map;

static inline gn_fixed_map gn_fixed_map_between(gn_sample_type type, gn_extent ends)
{
    const uint32_t low = (uint32_t)ends.low, high = (uint32_t)ends.high;
    gn_fixed_map map = {.kind = {.type = type, .tiny = gn_range_is_tiny(type, low, high)},
                        .high = ends.high};
    if (type != GN_F64) {
        map.unit =
            gn_scaled_value((gn_map_kind){.type = GN_F32, .tiny = map.kind.tiny}, gn_bits_of(1));
        map.factor = gn_fixed_factor(map.kind, low, high);
        return map;
    }
    // A double has more digits than the upper word, so a range away from zero is moved there.
    const double least = gn_key_value(type, ends.low), most = gn_key_value(type, ends.high);
    map.unit = gn_wide_map_between(least, most, GN_MAP_LINEAR).unit;
    map.origin = fmin(fmax(0, least), most) * map.unit;
    const double reach = fmax(most * map.unit - map.origin, map.origin - least * map.unit);
    map.factor = reach > 0 ? ldexp(1, 30 - ilogb(reach)) : 1;
    return map;
}

GN_FN gn_fixed gn_wide_fixed_of(const gn_fixed_map *map, double sample)
{
    const double value = (sample * map->unit - map->origin) * map->factor;
    const int32_t whole = (int32_t)value;
    return (gn_fixed){(uint32_t)whole ^ GN_FIXED_BIAS,
                      (uint32_t)(int32_t)((value - whole) * 0x1p31) ^ GN_FIXED_BIAS};
}

// Adds at most GN_BLOCK samples, at any alignment. Those that are not finite add nothing.
typedef struct gn_sum_kernels {
    void (*add)(const gn_fixed_map *map, const void *samples, size_t n, gn_sums *sums);
} gn_sum_kernels;

GN_ISA_DECLARE(gn_sum_kernels, gn_sum);
