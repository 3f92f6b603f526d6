// Colours samples through limits, a scale and a palette.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_colors_params
#include "device/kernel.glsl"

const uint TYPE = gn_variant & GN_VARIANT_TYPE;

GN_BINDING(0, readonly, uint, samples);
GN_BINDING(1, writeonly, uint, pixels);
GN_BINDING(2, readonly, uint, palette);
GN_BINDING(3, readonly, uint, limits);

shared uint colors[257];

void gn_main()
{
    const gn_colors_params p = gn_params;
    colors[gn_lane] = GN_WORD(palette, gn_lane ^ p.reversal);
    if (gn_lane == 0)
        colors[256] = p.nonfinite;
    barrier();

    const uint size = gn_type_bits(TYPE) / 8, mask = gn_type_mask(TYPE);
    uint low = p.low, high = p.high;
    if (p.limits_bound != 0) {
        low = gn_key_of(TYPE, GN_BITS_AT(limits, 0) & mask);
        high = gn_key_of(TYPE, GN_BITS_AT(limits, size) & mask);
    }
    const gn_map_kind kind = gn_map_kind(TYPE, 255, GN_SCALE_OF(gn_variant),
                                         gn_range_is_tiny(TYPE, low, high));
    const gn_map map = gn_map_between(kind, low, high);

    const uint lanes = gn_groups * GN_GROUP_SIZE;
    for (uint i = gn_group * GN_GROUP_SIZE + gn_lane; i < p.rows * p.columns; i += lanes) {
        uint row = 0;
        [[dont_flatten]] if (p.rows > 1)
            row = i / p.columns;
        const uint column = i - row * p.columns;
        const uint bits = GN_BITS_AT(samples, row * p.stride + column * size) & mask;
        const bool blank = p.has_nodata != 0 && bits == p.nodata;
        GN_WORD(pixels, row * (p.pixel_stride / 4) + column) =
            colors[blank ? 256 : min(gn_color_index(kind, map, bits), 256)];
    }
}
