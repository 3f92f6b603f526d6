// Vectors, rotations and cameras, in double precision.
#pragma once

#include <gnomon/poses.h>
#include <math.h>
#include <string.h>

#define GN_DEGREE (M_PI / 180)

typedef struct vec3 {
    double x, y, z;
} vec3;

typedef struct mat3 {
    vec3 row[3];
} mat3;

#define MAT3_IDENTITY ((mat3){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}})

static inline vec3 vec_of(const double v[3])
{
    return (vec3){v[0], v[1], v[2]};
}

static inline vec3 vec_of_floats(const float v[3])
{
    return (vec3){v[0], v[1], v[2]};
}

static inline void vec_store(double to[3], vec3 v)
{
    memcpy(to, &v, sizeof v);
}

static inline vec3 add(vec3 a, vec3 b)
{
    return (vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline vec3 sub(vec3 a, vec3 b)
{
    return (vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline vec3 scaled(vec3 v, double k)
{
    return (vec3){k * v.x, k * v.y, k * v.z};
}

static inline double dot(vec3 a, vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline vec3 cross(vec3 a, vec3 b)
{
    return (vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double squared(vec3 v)
{
    return dot(v, v);
}

static inline double length(vec3 v)
{
    return sqrt(squared(v));
}

static inline double distance(vec3 a, vec3 b)
{
    return length(sub(a, b));
}

// The zero vector stays as it is.
static inline vec3 unit(vec3 v)
{
    return scaled(v, 1 / (length(v) + 1e-300));
}

// A unit vector at right angles to `v`.
static inline vec3 perpendicular(vec3 v)
{
    return unit(cross(v, fabs(v.x) < fabs(v.y) ? (vec3){1, 0, 0} : (vec3){0, 1, 0}));
}

static inline vec3 times(const mat3 *m, vec3 v)
{
    return (vec3){dot(m->row[0], v), dot(m->row[1], v), dot(m->row[2], v)};
}

static inline vec3 transposed_times(const mat3 *m, vec3 v)
{
    return add(add(scaled(m->row[0], v.x), scaled(m->row[1], v.y)), scaled(m->row[2], v.z));
}

static inline mat3 transposed(mat3 m)
{
    const vec3 a = m.row[0], b = m.row[1], c = m.row[2];
    return (mat3){{{a.x, b.x, c.x}, {a.y, b.y, c.y}, {a.z, b.z, c.z}}};
}

static inline mat3 product(mat3 a, mat3 b)
{
    return (mat3){{transposed_times(&b, a.row[0]), transposed_times(&b, a.row[1]),
                   transposed_times(&b, a.row[2])}};
}

// The matrix that takes w to cross(v, w).
static inline mat3 cross_matrix(vec3 v)
{
    return (mat3){{{0, -v.z, v.y}, {v.z, 0, -v.x}, {-v.y, v.x, 0}}};
}

// The matrix that takes away a vector's part along the unit vector `u`.
static inline mat3 rejection(vec3 u)
{
    return (mat3){{{1 - u.x * u.x, -u.x * u.y, -u.x * u.z},
                   {-u.x * u.y, 1 - u.y * u.y, -u.y * u.z},
                   {-u.x * u.z, -u.y * u.z, 1 - u.z * u.z}}};
}

static inline void add_scaled_matrix(mat3 *sum, mat3 m, double k)
{
    for (int i = 0; i < 3; i++)
        sum->row[i] = add(sum->row[i], scaled(m.row[i], k));
}

// Solves m x = b. The result is not finite if `m` is singular.
static inline vec3 solve3(const mat3 *m, vec3 b)
{
    const mat3 cofactors = {
        {cross(m->row[1], m->row[2]), cross(m->row[2], m->row[0]), cross(m->row[0], m->row[1])}};
    return scaled(transposed_times(&cofactors, b), 1 / dot(m->row[0], cofactors.row[0]));
}

// The rotation about `v` by its length, to second order (Cayley's map).
static inline mat3 rotation_by(vec3 v)
{
    const mat3 k = cross_matrix(v);
    const double share = 1 / (1 + squared(v) / 4);
    mat3 r = MAT3_IDENTITY;
    add_scaled_matrix(&r, k, share);
    add_scaled_matrix(&r, product(k, k), share / 2);
    return r;
}

// The inverse of rotation_by().
static inline vec3 rotation_vector(mat3 r)
{
    const vec3 v = {r.row[2].y - r.row[1].z, r.row[0].z - r.row[2].x, r.row[1].x - r.row[0].y};
    return scaled(v, 2 / fmax(1 + r.row[0].x + r.row[1].y + r.row[2].z, 1e-12));
}

// The rotation whose first row points along `a`, and whose third is at right angles to `b` too.
static inline mat3 basis_of(vec3 a, vec3 b)
{
    const vec3 x = unit(a), z = unit(cross(a, b));
    return (mat3){{x, cross(z, x), z}};
}

typedef struct camera {
    mat3 rotation; // From the world to the panorama.
    vec3 position;
} camera;

static inline camera camera_of(const gn_pose *pose)
{
    camera c = {.position = vec_of(pose->position)};
    memcpy(&c.rotation, pose->rotation, sizeof c.rotation);
    return c;
}

static inline void camera_store(gn_pose *pose, const camera *c)
{
    memcpy(pose->rotation, &c->rotation, sizeof pose->rotation);
    vec_store(pose->position, c->position);
}

static inline vec3 to_world(const camera *c, vec3 ray)
{
    return transposed_times(&c->rotation, ray);
}

// The ray on which the camera sees a point.
static inline vec3 ray_to(const camera *c, vec3 point)
{
    return unit(times(&c->rotation, sub(point, c->position)));
}

// Turns a camera about an axis of the world, and shifts it.
static inline camera camera_moved(const camera *c, vec3 turn, vec3 shift)
{
    const mat3 r = product(c->rotation, rotation_by(scaled(turn, -1)));
    return (camera){basis_of(r.row[0], r.row[1]), add(c->position, shift)};
}

// How far one camera is turned against another: twice the tangent of half the angle.
static inline double angle_between(const camera *a, const camera *b)
{
    return length(rotation_vector(product(transposed(a->rotation), b->rotation)));
}

// Takes p to scale * rotation * p + shift.
typedef struct similarity {
    mat3 rotation;
    vec3 shift;
    double scale;
} similarity;

static inline vec3 map_point(const similarity *s, vec3 p)
{
    return add(scaled(times(&s->rotation, p), s->scale), s->shift);
}

static inline camera map_camera(const similarity *s, const camera *c)
{
    return (camera){product(c->rotation, transposed(s->rotation)), map_point(s, c->position)};
}

// The similarity of that scale which takes one camera to the other.
static inline similarity similarity_between(const camera *from, const camera *to, double scale)
{
    similarity s = {.rotation = product(transposed(to->rotation), from->rotation), .scale = scale};
    s.shift = sub(to->position, map_point(&s, from->position));
    return s;
}
