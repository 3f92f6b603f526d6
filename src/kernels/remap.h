// Resampling a plane through a table of coordinates. The table is fixed-point and the arithmetic
// is integer, so the result is the same on every device.
#pragma once

#include <gnomon/image.h>

#include "base/isa.h"
#include "kernels/pixels.h"

enum { GN_REMAP_MAX_SIZE = 1 << 18 };

// The plane is taken as a panorama: columns wrap, and the row past either pole is the pole's row,
// half a turn on.
typedef struct gn_remap_source {
    // GN_U8. Three bytes past its end may be read. On the CPU it may instead be packed RGB, as the
    // result then is, and nothing past it is read.
    gn_image plane;
    int32_t shift; // Added to every x. From 0 up to the width.
    bool nearest;
} gn_remap_source;

typedef struct gn_remap_kernels {
    // x is from 0 up to the width, and y from -1/2 to the height less 1/2.
    void (*sample)(uint8_t *out, const gn_remap_source *source, const int32_t *x, const int32_t *y,
                   int count);
    // atan2() to 1e-11, for building tables.
    void (*angles)(double *out, const double *y, const double *x, int count);
} gn_remap_kernels;

GN_ISA_DECLARE(gn_remap_kernels, gn_remap);
