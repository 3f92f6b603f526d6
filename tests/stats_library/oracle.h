// The numerical rules, done slowly: 64-bit integers, long doubles and sorting.
#pragma once

#include <float.h>
#include <gnomon/stats.h>
#include <math.h>

#include "support.h"

static inline bool is_integer(gn_sample_type type)
{
    return type != GN_F16 && type != GN_F32 && type != GN_F64;
}

static inline double half_value(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                             : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                            : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

// The least half that is at least as large as `value`.
static inline uint16_t half_bits(double value)
{
    uint16_t bits = 0;
    for (uint16_t step = 1 << 14; step; step /= 2)
        if (half_value(bits + step - 1) < fabs(value))
            bits += step;
    return isnan(value) ? 0x7e00 : bits | (signbit(value) ? 0x8000 : 0);
}

// clang-format off
#define EACH_PLAIN_TYPE(X)                                                                         \
    X(GN_U8, uint8_t) X(GN_I8, int8_t) X(GN_U16, uint16_t) X(GN_I16, int16_t)                      \
    X(GN_U32, uint32_t) X(GN_I32, int32_t) X(GN_F32, float) X(GN_F64, double)
// clang-format on

static inline double get_sample(gn_sample_type type, const void *data, size_t i)
{
    switch (type) {
#define CASE(name, c_type)                                                                         \
    case name: return ((const c_type *)data)[i];
        EACH_PLAIN_TYPE(CASE)
#undef CASE
    default: return half_value(((const uint16_t *)data)[i]);
    }
}

static inline void set_sample(gn_sample_type type, void *data, size_t i, double value)
{
    switch (type) {
#define CASE(name, c_type)                                                                         \
    case name: ((c_type *)data)[i] = (c_type)value; break;
        EACH_PLAIN_TYPE(CASE)
#undef CASE
    default: ((uint16_t *)data)[i] = half_bits(value);
    }
}

static inline long double scaled(gn_scale scale, double x)
{
    return scale == GN_SCALE_LOG ? copysignl(log1pl(fabsl(x)), x) : x;
}

static inline long double bent(gn_scale scale, long double t)
{
    return scale == GN_SCALE_SQRT    ? sqrtl(t)
           : scale == GN_SCALE_ASINH ? asinhl(10 * t) / asinhl(10)
                                     : t;
}

// A GPU compiles a pipeline for each type and scale, so the curves are tried on some types only.
static inline int scales_to_try(gn_sample_type type)
{
    return type == GN_I32 || type >= GN_F32 ? GN_SCALE_SQRT + 1 : GN_SCALE_LOG + 1;
}

// The steps that a sample may be on: one, or two if it is close to an edge.
typedef struct steps {
    int least, most;
} steps;

static inline steps allowed_steps(const gn_axis *axis, int count, double x)
{
    const double low = axis->range.low, high = axis->range.high;
    if (x == low && x == high)
        return (steps){128, 128};
    if (x <= low || x >= high)
        return x <= low ? (steps){0, 0} : (steps){255, 255};
    if (is_integer(axis->type) && axis->scale == GN_SCALE_LINEAR) {
        const int step =
            (int)(count * ((int64_t)x - (int64_t)low) / ((int64_t)high - (int64_t)low));
        return (steps){step, step};
    }
    const long double start = scaled(axis->scale, low);
    const long double t = (scaled(axis->scale, x) - start) / (scaled(axis->scale, high) - start);
    const long double at = count * bent(axis->scale, t);
    return (steps){MIN((int)(at - 0.001L), 255), MIN((int)(at + 0.001L), 255)};
}

static inline int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline void assert_interval(gn_interval got, double low, double high)
{
    if (got.low != low || got.high != high)
        fail_msg("got %.17g to %.17g, not %.17g to %.17g", got.low, got.high, low, high);
}

// Checks all of a summary but its window. `fractions` needs no clamping.
static inline void assert_summary(const gn_summary *got, const void *data, size_t count,
                                  gn_interval fractions)
{
    g_autofree double *sorted = g_new(double, count + 1);
    size_t n = 0;
    for (size_t i = 0; i < count; i++)
        n += isfinite(sorted[n] = get_sample(got->axis.type, data, i)) != 0;
    qsort(sorted, n, sizeof *sorted, compare_doubles);
    assert_int_equal(got->count, n);
    assert_int_equal(got->nonfinite, count - n);

    const size_t last = n ? n - 1 : 0;
    sorted[n] = 0;
    const double low = sorted[(size_t)((double)last * fractions.low)];
    const double high = sorted[(size_t)((double)last * fractions.high)];
    assert_interval(got->axis.range, sorted[0], sorted[last]);
    assert_interval(got->limits, low < high ? low : sorted[0], low < high ? high : sorted[last]);

    uint64_t at_least[GN_BINS] = {0}, at_most[GN_BINS] = {0};
    steps allowed = {0};
    for (size_t i = 0; i < n; i++) {
        if (i == 0 || sorted[i] != sorted[i - 1])
            allowed = allowed_steps(&got->axis, GN_BINS, sorted[i]);
        at_least[allowed.most]++;
        at_most[allowed.least]++;
    }
    uint64_t through = 0, least = 0, most = 0;
    for (int bin = 0; bin < GN_BINS; bin++) {
        through += got->bins[bin];
        least += at_least[bin];
        most += at_most[bin];
        if (through < least || through > most)
            fail_msg(
                "type %d, scale %d, %.17g to %.17g: %zu samples through bin %d, not %zu to %zu",
                got->axis.type, got->axis.scale, sorted[0], sorted[last], (size_t)through, bin,
                (size_t)least, (size_t)most);
    }
}

static inline gn_interval type_range(gn_sample_type type)
{
    static const gn_interval ranges[] = {
        {0, UINT8_MAX},         {INT8_MIN, INT8_MAX}, {0, UINT16_MAX},
        {INT16_MIN, INT16_MAX}, {0, UINT32_MAX},      {INT32_MIN, INT32_MAX},
        {-65504, 65504},        {-FLT_MAX, FLT_MAX},  {-DBL_MAX, DBL_MAX},
    };
    return ranges[type];
}

// `got` has the right range and count.
static inline void assert_moments(const gn_summary *got, const void *data, size_t count)
{
    const gn_interval range = got->axis.range;
    long double sum = 0, squares = 0;
    uint64_t at_high = 0;
    for (size_t i = 0; i < count; i++) {
        const long double x = get_sample(got->axis.type, data, i);
        sum += isfinite(x) ? x - range.low : 0;
        at_high += x == range.high;
    }
    for (size_t i = 0; i < count; i++) {
        const long double x = get_sample(got->axis.type, data, i);
        const long double deviation = x - range.low - sum / got->count;
        squares += isfinite(x) ? deviation * deviation : 0;
    }
    assert_int_equal(got->at_high, at_high);
    assert_int_equal(got->saturated, range.high == type_range(got->axis.type).high ? at_high : 0);
    const long double mean = range.low + sum / got->count, std = sqrtl(squares / got->count);
    const double reach = fmax(-range.low, range.high);
    if (got->count ? !(fabsl(got->mean - mean) <= 1e-15 * reach + DBL_TRUE_MIN &&
                       fabsl(got->std - std) <= 1e-12 * std + DBL_TRUE_MIN)
                   : !isnan(got->mean))
        fail_msg("type %d, %g to %g: mean %.17g and std %.17g, not %.17Lg and %.17Lg",
                 got->axis.type, range.low, range.high, got->mean, got->std, mean, std);
}

// Samples around a random centre with a random spread, both of any magnitude that the type has, in
// one of several textures. Floats may get values that are not finite. Release with g_free().
static inline void *random_samples(GRand *rng, gn_sample_type type, size_t count)
{
    const gn_interval range = type_range(type);
    const int top = ilogb(range.high) + 1;
    const int bottom = type == GN_F64 ? -1074 : type == GN_F32 ? -149 : type == GN_F16 ? -24 : 0;
    const int size = g_rand_boolean(rng) ? g_rand_int_range(rng, bottom, top + 1)
                                         : g_rand_int_range(rng, MAX(bottom, -4), MIN(top, 12));
    const double reach = fmin(ldexp(1, size), DBL_MAX);
    const double centre = reach * g_rand_double_range(rng, range.low < 0 ? -1 : 0, 1);
    const int narrowing = g_rand_int_range(rng, 0, is_integer(type) ? size + 1 : 25);
    const double spread = g_rand_boolean(rng) ? reach : ldexp(reach, -narrowing);
    const int texture = g_rand_int_range(rng, 0, 4);
    const bool holes = !is_integer(type) && g_rand_boolean(rng);

    void *data = g_malloc(count * gn_sample_size(type) + 1);
    for (size_t i = 0; i < count; i++) {
        const double noise = g_rand_double_range(rng, -1, 1);
        const double shapes[] = {noise, sin((double)i / 300) + noise / 50, i % 41 ? 0 : noise,
                                 round(noise * 2) / 2};
        const double value = CLAMP(centre + spread * shapes[texture], range.low, range.high);
        const double odd[] = {NAN, INFINITY, -INFINITY, -NAN};
        set_sample(type, data, i, holes && i % 13 == 5 ? odd[i % 4] : value);
    }
    return data;
}
