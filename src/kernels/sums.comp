// Sums a luma plane, its Laplacian, and their squares.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/pixels.h"
#define GN_PARAMS gn_sums_params
#include "device/kernel.glsl"

GN_BINDING(0, readonly, uint, plane);
GN_BINDING(1, , uint, totals);

shared uvec4 sums[GN_GROUP_SIZE];

int luma(int x, int y)
{
    return int(GN_BITS_AT(plane, y * gn_params.stride + x) & 255);
}

uvec4 terms(int x, int y)
{
    const int width = gn_params.width, height = gn_params.height, centre = luma(x, y);
    const int edge =
        GN_LAPLACIAN(centre, luma(x, gn_before(y, height)), luma(gn_before(x, width), y),
                     luma(gn_after(x, width), y), luma(x, gn_after(y, height)));
    return uvec4(centre, centre * centre, edge + GN_MAX_LAPLACIAN, edge * edge);
}

void add_wide(uint index, uint value)
{
    if (atomicAdd(GN_WORD(totals, 2 * index), value) > ~value)
        atomicAdd(GN_WORD(totals, 2 * index + 1), 1);
}

void gn_main()
{
    const uint width = gn_params.width, total = width * gn_params.height;
    for (uint first = gn_group * GN_SUM_RUN; first < total; first += gn_groups * GN_SUM_RUN) {
        uvec4 sum = uvec4(0);
        for (uint i = first + gn_lane; i < min(first + GN_SUM_RUN, total); i += GN_GROUP_SIZE)
            sum += terms(int(i % width), int(i / width));
        sums[gn_lane] = sum;
        for (uint left = GN_GROUP_SIZE / 2; left > 0; left /= 2) {
            barrier();
            if (gn_lane < left)
                sums[gn_lane] += sums[gn_lane + left];
        }
        barrier();
        if (gn_lane < 4)
            add_wide(gn_lane, sums[0][gn_lane]);
        barrier();
    }
}
