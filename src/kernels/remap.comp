// Resamples a plane through a table of coordinates.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/pixels.h"
#define GN_PARAMS gn_remap_params
#include "device/kernel.glsl"

GN_BINDING(0, readonly, uint, plane);
GN_BINDING(1, readonly, int, xs);
GN_BINDING(2, readonly, int, ys);
GN_BINDING(3, writeonly, uint, result);

#include "kernels/rows.glsl"

int stored(int x, int y)
{
    const gn_remap_params p = gn_params;
    const uint at = gn_sphere_offset(x, y, p.from_width, p.from_height, p.from_stride);
    return int(GN_BITS_AT(plane, at) & 255);
}

uint gn_pixel(uint column, uint row)
{
    const gn_remap_params p = gn_params;
    const int x = GN_SNAP(GN_WORD(xs, row * p.width + column) + p.shift, p.nearest);
    const int y = GN_SNAP(GN_WORD(ys, row * p.width + column), p.nearest);
    const int i = x >> GN_REMAP_BITS, k = y >> GN_REMAP_BITS;
    const int p00 = stored(i, k), p01 = stored(i + 1, k);
    const int p10 = stored(i, k + 1), p11 = stored(i + 1, k + 1);
    return GN_BILINEAR(p00, p01, p10, p11, x, y);
}
