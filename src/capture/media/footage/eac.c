// GoPro's equi-angular cube: two strips of three faces. The lenses meet in the middle of the four
// outer faces, and there each lens's half runs on a little, which makes those slots wider.
#include <math.h>

#include "capture/media/footage/layout.h"

// By how much an outer slot is wider than its face, in faces.
static double overlap_of(const gn_layout *layout)
{
    return (layout->aspect - 3) / 2;
}

void gn_eac_locate(const gn_layout *layout, gn_isa isa, const gn_rays *rays, bool second,
                   gn_spots *spots)
{
    double right[GN_TABLE_RUN], down[GN_TABLE_RUN], forward[GN_TABLE_RUN];
    uint8_t slots[GN_TABLE_RUN];
    const int count = rays->count;
    if (count <= 0)
        return;
    for (int i = 0; i < count; i++) {
        const double x = rays->x[i], y = rays->y[i], z = rays->z[i];
        const double outward = fabs(x) >= fabs(y) ? x : -y;
        const bool middle = fabs(z) >= fabs(outward);
        const bool lower = middle ? z < 0 : fabs(x) < fabs(y); // Down, back or up.
        spots->cell[i] = lower;
        slots[i] = middle ? 1 : outward < 0 ? 0 : 2;
        forward[i] = fabs(middle ? z : outward);
        right[i] = middle ? (lower ? -y : x) : (outward < 0) != lower ? z : -z;
        down[i] = lower ? -x : y;
    }
    const gn_remap_kernels *kernels = GN_ISA_PICK(gn_remap, isa);
    kernels->angles(spots->u, right, forward, count);
    kernels->angles(spots->v, down, forward, count);
    const double overlap = overlap_of(layout), share = 1 / layout->aspect;
    for (int i = 0; i < count; i++) {
        const int later_half = slots[i] != 1 && (right[i] >= 0) != second;
        const double start = slots[i] + ((slots[i] > 0) + later_half) * overlap;
        spots->u[i] = (start + spots->u[i] * M_2_PI + 0.5) * share;
        spots->v[i] = spots->v[i] * M_2_PI + 0.5;
    }
}

void gn_eac_depths(const gn_layout *layout, const gn_rays *rays, double *depths)
{
    const double reach = tan(overlap_of(layout) * M_PI_4);
    for (int i = 0; i < rays->count; i++) {
        const double x = fabs(rays->x[i]), y = fabs(rays->y[i]);
        depths[i] = (fabs(rays->z[i]) + 1e-30) / ((x > y ? x : y) * reach + 1e-30);
    }
}
