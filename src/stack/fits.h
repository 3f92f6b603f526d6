// What the reading of FITS headers and of tile-compressed images share.
#pragma once

#include "stack/stack.h"

// As a header gives it. What it leaves out is NaN.
typedef struct gn_fits_array {
    double bits, axes;
    double lengths[GN_STACK_MAX_AXES]; // The fastest axis first.
} gn_fits_array;

// Gives the stored samples of a tile-compressed image, packed and in the machine's byte order, to
// free() after a failure too. `unit` counts from 1, and `tile` has a tile's lengths.
bool gn_fits_unpack_tiles(gn_source *source, int unit, const gn_fits_array *image,
                          const double *tile, uint8_t **samples, gn_error *err);
