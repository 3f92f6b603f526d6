// What the reading of FITS headers and of tile-compressed images share.
#pragma once

#include "stack/stack.h"

// As a header gives it. What it leaves out is NaN.
typedef struct gn_fits_array {
    double bits, axes;
    double lengths[GN_STACK_MAX_AXES]; // The fastest axis first.
} gn_fits_array;

// Replaces the source by the stored samples of a tile-compressed image, packed and in the
// machine's byte order. `unit` counts from 1, and `tile` has a tile's lengths.
bool gn_fits_unpack_tiles(gn_source *source, int unit, const gn_fits_array *image,
                          const double *tile, gn_error *err);
