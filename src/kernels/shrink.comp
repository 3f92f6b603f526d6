// Averages a luma plane by area. A team of lanes shares the rows under each pixel.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/pixels.h"
#define GN_PARAMS gn_shrink_params
#include "device/kernel.glsl"

GN_BINDING(0, readonly, uint, plane);
GN_BINDING(1, readonly, uint, across);
GN_BINDING(2, readonly, uint, down);
GN_BINDING(3, writeonly, uint, result);

shared uint sums[GN_GROUP_SIZE];

// Taps past the plane's end have no weight, and are not read.
uint weigh_row(uint x, uint row)
{
    const gn_shrink_params p = gn_params;
    const gn_levels levels = gn_levels(p.scale, p.black, p.span, p.gain);
    const uint start = row * p.from_stride + GN_WORD(across, x) * gn_variant;
    uint sum = 0;
    for (uint t = 0; t < p.taps_across; t++) {
        const uint weight = GN_WORD(across, (t + 1) * p.width + x);
        if (weight != 0) {
            const uint bits = GN_BITS_AT(plane, start + t * gn_variant);
            sum += weight * gn_luma_level(bits & (1 << 8 * gn_variant) - 1, levels);
        }
    }
    return sum;
}

uint weigh_share(uint x, uint y)
{
    const gn_shrink_params p = gn_params;
    uint sum = 0;
    for (uint t = gn_lane % p.team; t < p.taps_down; t += p.team) {
        const uint weight = GN_WORD(down, (t + 1) * p.height + y);
        if (weight != 0)
            sum += weight * weigh_row(x, GN_WORD(down, y) + t);
    }
    return sum;
}

uint pack_word(uint word)
{
    const uint team = gn_params.team;
    uint bytes = 0;
    for (uint k = 0; k < 4; k++) {
        uint sum = 0;
        for (uint lane = 0; lane < team; lane++)
            sum += sums[(word * 4 + k) * team + lane];
        bytes |= GN_AREA_MEAN(sum) << 8 * k;
    }
    return bytes;
}

void gn_main()
{
    const gn_shrink_params p = gn_params;
    const uint stride = (p.width + 3) / 4 * 4, total = stride * p.height;
    const uint tile = GN_GROUP_SIZE / p.team;
    for (uint first = gn_group * tile; first < total; first += gn_groups * tile) {
        const uint i = first + gn_lane / p.team;
        sums[gn_lane] = i < total && i % stride < p.width ? weigh_share(i % stride, i / stride) : 0;
        barrier();
        if (gn_lane * 4 < min(tile, total - first))
            GN_WORD(result, first / 4 + gn_lane) = pack_word(gn_lane);
        barrier();
    }
}
