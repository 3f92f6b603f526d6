// Makes one plane from three, by a row of a colour matrix.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/pixels.h"
#define GN_PARAMS gn_mix_params
#include "device/kernel.glsl"

GN_BINDING(0, readonly, uint, first);
GN_BINDING(1, readonly, uint, second);
GN_BINDING(2, readonly, uint, third);
GN_BINDING(3, writeonly, uint, result);

#include "kernels/rows.glsl"

uint gn_pixel(uint x, uint y)
{
    const gn_mix_params p = gn_params;
    const uint mask = (1 << 8 * gn_variant) - 1;
    const uint at = y * p.first_stride + x * gn_variant;
    const uint other = (y >> p.shift_y) * p.other_stride + (x >> p.shift_x) * gn_variant;
    return GN_MIX(p, int(GN_BITS_AT(first, at) & mask), int(GN_BITS_AT(second, other) & mask),
                  int(GN_BITS_AT(third, other) & mask));
}
