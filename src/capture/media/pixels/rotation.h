// Rotations in COLMAP's axes: x right, y down, z forward.
#pragma once

typedef struct gn_rotation {
    double w, x, y, z;
} gn_rotation;

// Takes directions from a camera to the world, for a camera that has turned right by `yaw`, then
// up by `pitch`, then clockwise by `roll`. In degrees.
gn_rotation gn_rotation_of(double yaw, double pitch, double roll);

// Rotates by `b` and then by `a`.
gn_rotation gn_rotation_times(gn_rotation a, gn_rotation b);
gn_rotation gn_rotation_inverse(gn_rotation r);

// Of the two quaternions of a rotation, the one whose first non-zero member is positive, with
// rounding dust swept to zero.
gn_rotation gn_rotation_tidy(gn_rotation r);

void gn_rotation_matrix(gn_rotation r, double matrix[3][3]);
gn_rotation gn_rotation_from_matrix(const double matrix[3][3]);

// `out` may be `vector`.
void gn_rotation_apply(gn_rotation r, const double vector[3], double out[3]);
