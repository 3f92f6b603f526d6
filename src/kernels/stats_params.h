// What the host and the statistics kernels agree on. C and GLSL.
#ifndef GN_STATS_PARAMS_H
#define GN_STATS_PARAMS_H

#include "kernels/moments.h"

// A kernel's variant is a sample type, plus a scale times GN_VARIANT_SCALE, plus a step of the
// scan.
#define GN_VARIANT_TYPE  15u
#define GN_VARIANT_SCALE 16u
#define GN_SCAN_RANGE    64u
#define GN_SCAN_BINS     128u
#define GN_SCAN_DIGITS   256u
#define GN_SCAN_SUMS     512u // Goes with GN_SCAN_BINS.

#define GN_SCALE_OF(variant) ((variant) / GN_VARIANT_SCALE % 4u)

// A GPU keeps a request's progress in a state: an array of words that starts zeroed. Exact limits
// are found from the top of their keys down, by two probes that each settle one byte in a pass.
#define GN_STATE_NOT_LOW 0u // The complement of the least key.
#define GN_STATE_HIGH    1u
#define GN_STATE_PREFIX  2u // Per probe: the bytes that are settled.
#define GN_STATE_RANK    4u // Per probe: its rank among the keys with that prefix.
#define GN_STATE_BINS    8u
#define GN_STATE_DIGITS  264u // Per probe: 256 counts. Equal prefixes share the first probe's.
#define GN_STATE_SUMS    776u
#define GN_STATE_WORDS   (GN_STATE_SUMS + GN_SUMS * GN_SUM_WORDS)

GN_STRUCT(gn_scan_params)
{
    uint32_t rows, columns, stride; // Strides are in bytes.
    uint32_t shift;                 // Of the byte that GN_SCAN_DIGITS counts.
};

// For the kernels that initialise a state and write outputs from it.
GN_STRUCT(gn_state_params)
{
    uint32_t type;
    uint32_t reuse_range, has_bins, has_limits, has_sums;
};

GN_STRUCT(gn_narrow_params)
{
    uint32_t shift;
    uint32_t first_pass;
    // The two fractions in fixed point, each with its units and then three words after the point.
    uint32_t low_0, low_1, low_2, low_3;
    uint32_t high_0, high_1, high_2, high_3;
};

GN_STRUCT(gn_colors_params)
{
    uint32_t rows, columns, stride;
    uint32_t pixel_stride;
    uint32_t limits_bound;          // The limits are in a binding, and not below.
    uint32_t low, high;             // Keys.
    uint32_t low_upper, high_upper; // Their upper halves, for doubles.
    uint32_t nonfinite;             // A gn_rgba.
    uint32_t has_nodata, nodata;    // An integer's bits.
    uint32_t reversal;              // 255 reverses the palette.
};

// The variant is the number of channels.
GN_STRUCT(gn_display_params)
{
    uint32_t rows, columns, stride; // The columns are pixels.
};

// The words of a gn_display_histogram.
#define GN_DISPLAY_LUMA    768u
#define GN_DISPLAY_CLIPPED 1024u
#define GN_DISPLAY_BLACK   1025u
#define GN_DISPLAY_WORDS   1026u

GN_FN uint32_t gn_luma(uint32_t red, uint32_t green, uint32_t blue)
{
    return (2126u * red + 7152u * green + 722u * blue + 5000u) / 10000u;
}

GN_FN bool gn_is_clipped(uint32_t red, uint32_t green, uint32_t blue)
{
    return gn_umax(red, gn_umax(green, blue)) == 255u;
}

GN_FN bool gn_is_black(uint32_t red, uint32_t green, uint32_t blue)
{
    return gn_umin(red, gn_umin(green, blue)) == 0u;
}

#endif
