// Adds 8-bit colour pixels to a display histogram.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_display_params
#include "device/kernel.glsl"

#define GN_COUNTS GN_DISPLAY_WORDS
#include "kernels/counts.glsl"

GN_BINDING(0, readonly, uint, pixels);
GN_BINDING(1, , uint, histogram);

void gn_main()
{
    const gn_display_params p = gn_params;
    const uint lanes = gn_groups * GN_GROUP_SIZE;
    gn_counts_begin();
    for (uint i = gn_group * GN_GROUP_SIZE + gn_lane; i < p.rows * p.columns; i += lanes) {
        const uint at = i / p.columns * p.stride + i % p.columns * gn_variant;
        const uint red = GN_BITS_AT(pixels, at) & 255;
        const uint green = GN_BITS_AT(pixels, at + 1) & 255;
        const uint blue = GN_BITS_AT(pixels, at + 2) & 255;
        gn_count(red);
        gn_count(256 + green);
        gn_count(512 + blue);
        gn_count(GN_DISPLAY_LUMA + gn_luma(red, green, blue));
        if (gn_is_clipped(red, green, blue))
            gn_count(GN_DISPLAY_CLIPPED);
        if (gn_is_black(red, green, blue))
            gn_count(GN_DISPLAY_BLACK);
    }
    GN_COUNTS_MERGE(histogram, 0);
}
