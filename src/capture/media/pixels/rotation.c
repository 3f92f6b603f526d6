#include "capture/media/pixels/rotation.h"

#include <math.h>

gn_rotation gn_rotation_of(double yaw, double pitch, double roll)
{
    const double half = M_PI / 360;
    const gn_rotation turn = {cos(yaw * half), 0, sin(yaw * half), 0};
    const gn_rotation tilt = {cos(pitch * half), sin(pitch * half), 0, 0};
    const gn_rotation spin = {cos(roll * half), 0, 0, sin(roll * half)};
    return gn_rotation_times(turn, gn_rotation_times(tilt, spin));
}

gn_rotation gn_rotation_times(gn_rotation a, gn_rotation b)
{
    return (gn_rotation){
        a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
        a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
        a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
        a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
    };
}

gn_rotation gn_rotation_inverse(gn_rotation r)
{
    return (gn_rotation){r.w, -r.x, -r.y, -r.z};
}

gn_rotation gn_rotation_tidy(gn_rotation r)
{
    double q[4] = {r.w, r.x, r.y, r.z}, sign = 0;
    for (int i = 0; i < 4; i++) {
        const int is_zero = fabs(q[i]) < 1e-12;
        if (sign == 0 && !is_zero)
            sign = copysign(1, q[i]);
        q[i] = is_zero ? 0 : sign * q[i];
    }
    return (gn_rotation){q[0], q[1], q[2], q[3]};
}

void gn_rotation_matrix(gn_rotation r, double matrix[3][3])
{
    for (int i = 0; i < 3; i++) {
        const gn_rotation axis = {0, i == 0, i == 1, i == 2};
        const gn_rotation turned =
            gn_rotation_times(r, gn_rotation_times(axis, gn_rotation_inverse(r)));
        matrix[0][i] = turned.x;
        matrix[1][i] = turned.y;
        matrix[2][i] = turned.z;
    }
}

// Each row is the quaternion times one of its members; the largest is the most exact.
gn_rotation gn_rotation_from_matrix(const double m[3][3])
{
    const double wx = m[2][1] - m[1][2], wy = m[0][2] - m[2][0], wz = m[1][0] - m[0][1];
    const double xy = m[0][1] + m[1][0], xz = m[0][2] + m[2][0], yz = m[1][2] + m[2][1];
    const double rows[4][4] = {
        {1 + m[0][0] + m[1][1] + m[2][2], wx, wy, wz},
        {wx, 1 + m[0][0] - m[1][1] - m[2][2], xy, xz},
        {wy, xy, 1 - m[0][0] + m[1][1] - m[2][2], yz},
        {wz, xz, yz, 1 - m[0][0] - m[1][1] + m[2][2]},
    };
    int best = 0;
    for (int i = 1; i < 4; i++)
        if (rows[i][i] > rows[best][best])
            best = i;
    const double *q = rows[best], length = 2 * sqrt(q[best]);
    return (gn_rotation){q[0] / length, q[1] / length, q[2] / length, q[3] / length};
}

void gn_rotation_apply(gn_rotation r, const double vector[3], double out[3])
{
    const gn_rotation v = {0, vector[0], vector[1], vector[2]};
    const gn_rotation turned = gn_rotation_times(r, gn_rotation_times(v, gn_rotation_inverse(r)));
    out[0] = turned.x;
    out[1] = turned.y;
    out[2] = turned.z;
}
