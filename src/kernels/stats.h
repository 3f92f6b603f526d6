// The statistics kernels, as the host sees them.
#pragma once

#include "device/kernel.h"
#include "kernels/count.h"
#include "kernels/stats_params.h"
#include "kernels/wide.h"

// Expands `CASE(type)` in a switch over the types of up to 32 bits.
// clang-format off
#define EACH_NARROW_TYPE(CASE)                                                                     \
    CASE(GN_U8) CASE(GN_I8) CASE(GN_U16) CASE(GN_I16)                                              \
    CASE(GN_U32) CASE(GN_I32) CASE(GN_F16) CASE(GN_F32)
// clang-format on

// Keys. With `low` above `high` there are no finite samples.
typedef struct gn_extent {
    uint64_t low, high;
} gn_extent;
#define GN_NO_EXTENT ((gn_extent){UINT64_MAX, 0})

// The keys of two values.
static inline gn_extent gn_load_extent(gn_sample_type type, const void *values)
{
    return (gn_extent){gn_wide_key_of(type, gn_load(type, values, 0)),
                       gn_wide_key_of(type, gn_load(type, values, 1))};
}

static inline void gn_extent_include(gn_extent *extent, gn_extent other)
{
    if (other.low > other.high)
        return;
    extent->low = other.low < extent->low ? other.low : extent->low;
    extent->high = other.high > extent->high ? other.high : extent->high;
}

// The mapping for samples of any type.
typedef struct gn_any_map {
    gn_map_kind kind;
    gn_extent ends;
    gn_map narrow;
    gn_wide_map wide; // For GN_F64.
    bool holds_all;   // Set if all samples are known to be finite and between the ends.
} gn_any_map;

static inline gn_any_map gn_any_map_between(gn_sample_type type, uint32_t scale, uint32_t steps,
                                            gn_extent ends)
{
    const uint32_t low = (uint32_t)ends.low, high = (uint32_t)ends.high;
    gn_any_map map = {{type, steps, scale, gn_range_is_tiny(type, low, high)}, ends};
    if (type == GN_F64)
        map.wide =
            gn_wide_map_between(gn_key_value(type, ends.low), gn_key_value(type, ends.high), scale);
    else
        map.narrow = gn_map_between(map.kind, low, high);
    return map;
}

// Some bits of the keys whose higher bits are those of `prefix`. A key of 16 bits is one digit.
typedef struct gn_digit {
    uint64_t prefix;
    int shift, bits;
} gn_digit;

// How samples lie around an extent of finite keys.
typedef struct gn_tail_counts {
    uint64_t nonfinite, below; // Neither includes the other.
    uint64_t at_low, at_high;
} gn_tail_counts;

// All but the first take at most GN_BLOCK samples. Any alignment will do. Those that return a count
// return that of the samples that are not finite.
typedef struct gn_scan_kernels {
    size_t (*extent)(gn_sample_type type, const void *samples, size_t n, gn_extent *extent);
    // Samples that are not finite get bin 0. May fetch some of what lies ahead.
    size_t (*bins)(const gn_any_map *map, const void *samples, size_t n, uint8_t *bins,
                   gn_ahead *ahead);
    // Finds and counts them in one go, or returns false if it has no faster way for these.
    bool (*count_bins)(const gn_any_map *map, const void *samples, size_t n,
                       gn_byte_counts *counts);
    // Keys with another prefix get digit 0.
    void (*digits)(gn_sample_type type, const void *samples, size_t n, gn_digit at,
                   uint16_t *digits);
    // For types of 32 bits or more: copies to `kept` the samples whose keys are in either extent,
    // and perhaps some others. Returns their number. No extent has values of both signs.
    size_t (*sift)(gn_sample_type type, const void *samples, size_t n, const gn_extent wanted[2],
                   void *kept);
    // For the same types: copies to `kept` exactly the samples outside `body`, and returns their
    // number. Adds to the counts.
    size_t (*tails)(gn_sample_type type, const void *samples, size_t n, gn_extent body,
                    gn_tail_counts *counts, void *kept);
    void (*color_indices)(const gn_any_map *map, const void *samples, size_t n, uint32_t *indices);
} gn_scan_kernels;

GN_ISA_DECLARE(gn_scan_kernels, gn_scan);
GN_ISA_DECLARE(gn_kernel, gn_colors_kernel);
GN_ISA_DECLARE(gn_kernel, gn_display_kernel);

GN_SHARED const gn_spirv gn_stats_open_shader, gn_stats_scan_shader, gn_stats_narrow_shader,
    gn_stats_publish_shader, gn_colors_shader, gn_display_shader;

// Walks a range of an image's samples, counted row by row, in blocks that stay within a row.
typedef struct gn_walk {
    size_t columns, block;
    size_t row, column, count; // The current block.
    size_t left;               // Samples after it.
} gn_walk;

static inline gn_walk gn_walk_start(size_t columns, size_t begin, size_t end)
{
    return (gn_walk){columns, GN_BLOCK, begin / columns, begin % columns, 0, end - begin};
}

static inline bool gn_walk_next(gn_walk *walk)
{
    walk->column += walk->count;
    if (walk->column == walk->columns) {
        walk->column = 0;
        walk->row++;
    }
    const size_t in_row = walk->columns - walk->column;
    walk->count = in_row < walk->left ? in_row : walk->left;
    walk->count = walk->count < walk->block ? walk->count : walk->block;
    walk->left -= walk->count;
    return walk->count;
}

static inline gn_walk gn_walk_share(const gn_group *group, size_t rows, size_t columns)
{
    return gn_walk_start(columns, gn_share_start(rows * columns, group->index, group->count),
                         gn_share_start(rows * columns, group->index + 1, group->count));
}
