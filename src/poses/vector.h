// Float lanes, for the sources that are built once per instruction set. No result may depend on
// the number of lanes, so nothing is summed across them.
#pragma once

#include <math.h>

#include "kernels/lanes.h"

typedef float floats __attribute__((vector_size(GN_VECTOR_BYTES)));

static inline floats load(const float *from)
{
    floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void store(float *to, floats v)
{
    memcpy(to, &v, sizeof v);
}

static inline floats choose(lanes condition, floats yes, floats no)
{
    return (floats)((condition & (lanes)yes) | (~condition & (lanes)no));
}

static inline floats larger(floats a, floats b)
{
#if GN_VECTOR_BYTES == 64
    return _mm512_max_ps(a, b);
#elif GN_VECTOR_BYTES == 32
    return _mm256_max_ps(a, b);
#else
    return choose(a > b, a, b);
#endif
}

static inline floats smaller(floats a, floats b)
{
    return -larger(-a, -b);
}

static inline floats magnitude(floats v)
{
    return (floats)((lanes)v & INT32_MAX);
}

static inline floats square_root(floats v)
{
    for (int i = 0; i < LANES; i++)
        v[i] = sqrtf(v[i]);
    return v;
}

// atan2(), to 1e-5 (Abramowitz and Stegun, 4.4.47).
static inline floats arc_tangent(floats y, floats x)
{
    const floats ax = magnitude(x), ay = magnitude(y);
    const floats t = smaller(ax, ay) / (larger(ax, ay) + 1e-30f), s = t * t;
    floats a =
        t * (0.999866f + s * (-0.3302995f + s * (0.180141f + s * (-0.085133f + s * 0.0208351f))));
    a = choose(ay > ax, (float)M_PI_2 - a, a);
    a = choose(x < 0, (float)M_PI - a, a);
    return choose(y < 0, -a, a);
}
