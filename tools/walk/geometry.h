// Vectors and frames of axes, in metres. x is right, y down and z forward; the floor is y = 0.
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define DEGREE (M_PI / 180)

typedef struct vec {
    double x, y, z;
} vec;

// A frame's origin and unit axes, in the world.
typedef struct axes {
    vec origin, x, y, z;
} axes;

static inline vec add(vec a, vec b)
{
    return (vec){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline vec sub(vec a, vec b)
{
    return (vec){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline vec times(vec a, double k)
{
    return (vec){a.x * k, a.y * k, a.z * k};
}

static inline double dot(vec a, vec b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline vec cross(vec a, vec b)
{
    return (vec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double norm(vec a)
{
    return sqrt(dot(a, a));
}

static inline vec unit(vec a)
{
    return times(a, 1 / norm(a));
}

static inline vec direction_out(const axes *f, vec d)
{
    return add(add(times(f->x, d.x), times(f->y, d.y)), times(f->z, d.z));
}

static inline vec direction_in(const axes *f, vec d)
{
    return (vec){dot(f->x, d), dot(f->y, d), dot(f->z, d)};
}

static inline vec point_out(const axes *f, vec p)
{
    return add(f->origin, direction_out(f, p));
}

static inline axes upright(vec origin, double heading)
{
    const double s = sin(heading), c = cos(heading);
    return (axes){.origin = origin, .x = {c, 0, -s}, .y = {0, 1, 0}, .z = {s, 0, c}};
}

static inline axes moved(axes f, vec by)
{
    f.origin = point_out(&f, by);
    return f;
}

static inline vec rotate(vec v, vec axis, double angle)
{
    const vec along = times(axis, dot(axis, v));
    return add(along, add(times(sub(v, along), cos(angle)), times(cross(axis, v), sin(angle))));
}

// Turns a frame about a unit axis that is given in the frame itself.
static inline axes turned(axes f, vec axis, double angle)
{
    const vec a = direction_out(&f, axis);
    return (axes){.origin = f.origin,
                  .x = rotate(f.x, a, angle),
                  .y = rotate(f.y, a, angle),
                  .z = rotate(f.z, a, angle)};
}

// A stream of random numbers (SplitMix64). Streams with different seeds or purposes are unrelated.
typedef struct dice {
    uint64_t state;
} dice;

static inline uint64_t roll(dice *d)
{
    uint64_t z = d->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline dice dice_for(uint64_t seed, const char *purpose, uint64_t index)
{
    dice d = {seed};
    d.state = roll(&d) + g_str_hash(purpose);
    d.state = roll(&d) + index;
    return (dice){roll(&d)};
}

static inline double between(dice *d, double low, double high)
{
    return low + (high - low) * (double)(roll(d) >> 11) * 0x1p-53;
}

static inline int one_of(dice *d, int count)
{
    return (int)(roll(d) % count);
}

static inline bool chance(dice *d, double probability)
{
    return between(d, 0, 1) < probability;
}
