// Where a camera stores each direction of the sphere. Directions are in the axes of the camera's
// body, and of unit length.
#pragma once

#include <gnomon/media.h>

#include "capture/media/pixels/rotation.h"
#include "capture/media/pixels/table.h"

// A ray first lands at its angle from the axis or, if `mirror` is set, at sin / (cos + mirror) of
// that angle (Mei and Rives, 2007). Brown's distortion follows. With no terms that is the
// equidistant fisheye, and with radial ones only it is Kannala and Brandt's.
typedef struct gn_lens {
    gn_rotation rotation;       // Takes the lens's directions to the body's.
    double centre[2], focal[2]; // In shares of the cell's width and height.
    double mirror, radial[5], tangential[2];
} gn_lens;

// The rectangle that holds one lens or strip, in shares of a displayed picture.
typedef struct gn_cell {
    int picture;
    double left, top, width, height;
} gn_cell;

typedef struct gn_layout {
    gn_projection projection;
    gn_cell cells[2];
    double aspect; // A cell's width over its height.
    gn_lens lenses[2];
} gn_layout;

// Where some rays land, in shares of their cells.
typedef struct gn_spots {
    double u[GN_TABLE_RUN], v[GN_TABLE_RUN];
    uint8_t cell[GN_TABLE_RUN];
} gn_spots;

// Near a seam a direction is stored twice. These give the copy that is further from its edge or,
// if `second`, the other one.
void gn_fisheye_locate(const gn_layout *layout, gn_isa isa, const gn_rays *rays, bool second,
                       gn_spots *spots);
void gn_eac_locate(const gn_layout *layout, gn_isa isa, const gn_rays *rays, bool second,
                   gn_spots *spots);

// How far each ray is from the seam's middle, where 1 is the end of the cross-fade.
void gn_fisheye_depths(const gn_layout *layout, const gn_rays *rays, double *depths);
void gn_eac_depths(const gn_layout *layout, const gn_rays *rays, double *depths);

// Projects `count` rays, from `first` on.
void gn_lens_project(const gn_lens *lens, gn_isa isa, const gn_rays *rays, int first, int count,
                     gn_spots *spots);

// The rotation of lens 0 or 1, turned by these degrees from looking straight ahead or back.
gn_rotation gn_lens_rotation(int index, double yaw, double pitch, double roll);

// Makes the lens equidistant, with `fov` degrees across the shorter side of its cell.
void gn_lens_set_fov(gn_lens *lens, double aspect, double fov);

// The field of the equidistant lens that has its seam in the same place.
double gn_lens_fov(const gn_lens *lens, double aspect);

// Whether a picture of this aspect can be one lens's, or one of GoPro's strips.
static inline bool gn_is_lens_shaped(double aspect)
{
    return aspect > 0.7 && aspect < 1.4;
}

static inline bool gn_is_strip_shaped(double aspect)
{
    return aspect >= 3 && aspect < 3.3;
}
