// Small squares from all over a frame, which tell what counts of codes cannot: how noisy the
// sensor is, and what the other colours do where one stands still.
#pragma once

#include "raw/raw.h"

// For each colour of the mosaic, above black. A colour that it lacks has zeros.
typedef struct gn_mosaic_patch {
    double mean[GN_RAW_MAX_CHANNELS], peak[GN_RAW_MAX_CHANNELS];
    double noise[GN_RAW_MAX_CHANNELS]; // A variance.
} gn_mosaic_patch;

GArray *gn_patches_take(const gn_raw *raw, size_t side);

// The standard deviation that light would have at `level`, judging by the smoothest patches well
// below it, and by the other colours where `color` is at `level`. 0 if there are none.
double gn_patches_noise_at(const GArray *patches, int color, double level);

// Where `color` is at `level` or above: by what share the others brighten and darken together.
double gn_patches_variation_beside(const GArray *patches, int color, double level);
