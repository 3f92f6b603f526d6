// The measures of a luma plane that score a frame. All are integer sums, and so the same on every
// device.
#pragma once

#include <gnomon/image.h>

#include "base/isa.h"
#include "kernels/pixels.h"

GN_SHARED gn_levels gn_levels_of(int depth, bool full_range);

// One direction of an average by area: output `i` is the sum over `t` of
// `weights[t * size + i]` times input `first[i] + t`. Taps past the input's end have no weight.
typedef struct gn_area_axis {
    int size;
    int taps;  // Even.
    int ratio; // Of the sizes, if that is whole and the same in both directions; or else 0.
    int32_t *first, *weights; // One block, in that order.
} gn_area_axis;

// Resizes planes of one size by area. For one thread at a time.
typedef struct gn_shrinker {
    gn_area_axis across, down;
    uint16_t *column_sums;
    gn_image result;
} gn_shrinker;

GN_SHARED bool gn_shrinker_init(gn_shrinker *shrinker, int from_width, int from_height, int width,
                                int height, gn_error *err);
GN_SHARED void gn_shrinker_clear(gn_shrinker *shrinker); // Accepts a zeroed one.

// Fills `shrinker->result` from a plane of GN_U8 or GN_U16.
GN_SHARED void gn_shrink(gn_shrinker *shrinker, gn_isa isa, const gn_image *plane,
                         gn_levels levels);

// The Laplacian has four neighbours, mirrored at the border without repeating it.
typedef struct gn_luma_sums {
    int64_t count, luma, luma_squared, laplacian, laplacian_squared;
} gn_luma_sums;

// Adds a plane of GN_U8 to the sums.
GN_SHARED void gn_luma_add(gn_luma_sums *sums, gn_isa isa, const gn_image *plane);

static inline double gn_variance(int64_t count, int64_t sum, int64_t squares)
{
    return (double)((__int128)count * squares - (__int128)sum * sum) / (double)count /
           (double)count;
}

static inline double gn_sharpness(const gn_luma_sums *sums)
{
    return gn_variance(sums->count, sums->laplacian, sums->laplacian_squared);
}

typedef struct gn_luma_kernels {
    // sums += weight * level(row), or = if `first`. `deep` rows are 16-bit.
    void (*add_row)(uint16_t *sums, const void *row, bool deep, int width, gn_levels levels,
                    uint16_t weight, bool first);
    void (*narrow)(uint8_t *out, const uint16_t *sums, const gn_area_axis *axis);
    void (*measure_row)(gn_luma_sums *sums, const uint8_t *above, const uint8_t *row,
                        const uint8_t *below, int width);
} gn_luma_kernels;

GN_ISA_DECLARE(gn_luma_kernels, gn_luma);
