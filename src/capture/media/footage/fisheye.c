// Two fisheye lenses, back to back.
#include <math.h>

#include "capture/media/footage/layout.h"

// Half the cross-fade, in degrees. A wider one only doubles more of what is near.
#define MAX_FEATHER 3.0
#define MIN_FEATHER 0.25

gn_rotation gn_lens_rotation(int index, double yaw, double pitch, double roll)
{
    return gn_rotation_of(180 * index + yaw, pitch, roll);
}

void gn_lens_set_fov(gn_lens *lens, double aspect, double fov)
{
    const double focal = 180 / (fov * M_PI);
    *lens = (gn_lens){lens->rotation,
                      {lens->centre[0], lens->centre[1]},
                      {focal / fmax(aspect, 1), focal * fmin(aspect, 1)}};
}

static inline double radial_gain(const double k[5], double r2)
{
    return 1 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * (k[3] + r2 * k[4]))));
}

double gn_lens_fov(const gn_lens *lens, double aspect)
{
    const double r = lens->mirror > 0 ? 1 / lens->mirror : M_PI_2;
    return 90 / (r * radial_gain(lens->radial, r * r) * lens->focal[aspect > 1]);
}

void gn_lens_project(const gn_lens *lens, gn_isa isa, const gn_rays *rays, int first, int count,
                     gn_spots *spots)
{
    const gn_lens l = *lens;
    const double *dx = rays->x + first, *dy = rays->y + first, *dz = rays->z + first;
    double m[3][3], x[GN_TABLE_RUN], y[GN_TABLE_RUN], z[GN_TABLE_RUN];
    double sine[GN_TABLE_RUN], scales[GN_TABLE_RUN];
    if (count <= 0)
        return;
    gn_rotation_matrix(l.rotation, m);
    for (int i = 0; i < count; i++) {
        x[i] = m[0][0] * dx[i] + m[1][0] * dy[i] + m[2][0] * dz[i];
        y[i] = m[0][1] * dx[i] + m[1][1] * dy[i] + m[2][1] * dz[i];
        z[i] = m[0][2] * dx[i] + m[1][2] * dy[i] + m[2][2] * dz[i];
        sine[i] = sqrt(x[i] * x[i] + y[i] * y[i]);
    }
    if (l.mirror > 0) {
        for (int i = 0; i < count; i++)
            scales[i] = 1 / (z[i] + l.mirror);
    } else {
        GN_ISA_PICK(gn_remap, isa)->angles(scales, sine, z, count);
        for (int i = 0; i < count; i++)
            scales[i] /= sine[i] + 1e-300;
    }
    for (int i = 0; i < count; i++) {
        const double a = x[i] * scales[i], b = y[i] * scales[i], r2 = a * a + b * b;
        const double gain =
            radial_gain(l.radial, r2) + 2 * (l.tangential[0] * b + l.tangential[1] * a);
        spots->u[first + i] = l.centre[0] + l.focal[0] * (a * gain + l.tangential[1] * r2);
        spots->v[first + i] = l.centre[1] + l.focal[1] * (b * gain + l.tangential[0] * r2);
    }
}

// The seam is the plane that halves the angle between the axes. This is the sine of each ray's
// angle from it, positive on the first lens's side, times `scale`.
static void sides_of(const gn_layout *layout, const gn_rays *rays, double scale, double *sides)
{
    double a[3][3], b[3][3];
    gn_rotation_matrix(layout->lenses[0].rotation, a);
    gn_rotation_matrix(layout->lenses[1].rotation, b);
    const double x = a[0][2] - b[0][2], y = a[1][2] - b[1][2], z = a[2][2] - b[2][2];
    scale /= sqrt(x * x + y * y + z * z) + 1e-9;
    for (int i = 0; i < rays->count; i++)
        sides[i] = (x * rays->x[i] + y * rays->y[i] + z * rays->z[i]) * scale;
}

void gn_fisheye_locate(const gn_layout *layout, gn_isa isa, const gn_rays *rays, bool second,
                       gn_spots *spots)
{
    double sides[GN_TABLE_RUN];
    sides_of(layout, rays, 1, sides);
    for (int first = 0, end; first < rays->count; first = end) {
        const bool behind = sides[first] < 0;
        for (end = first + 1; end < rays->count && (sides[end] < 0) == behind;)
            end++;
        memset(spots->cell + first, behind != second, end - first);
        gn_lens_project(&layout->lenses[behind != second], isa, rays, first, end - first, spots);
    }
}

void gn_fisheye_depths(const gn_layout *layout, const gn_rays *rays, double *depths)
{
    const double fov = fmin(gn_lens_fov(&layout->lenses[0], layout->aspect),
                            gn_lens_fov(&layout->lenses[1], layout->aspect));
    const double feather = CLAMP(fov / 2 - 91, MIN_FEATHER, MAX_FEATHER); // The rim is dark.
    sides_of(layout, rays, 1 / sin(feather * M_PI / 180), depths);
    for (int i = 0; i < rays->count; i++)
        depths[i] = fabs(depths[i]);
}
