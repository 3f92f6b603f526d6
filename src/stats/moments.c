// From the exact sums of kernels/moments.h to a summary's figures.
#include "stats/moments.h"

typedef __int128 i128;

void gn_sums_load(gn_sums *sums, const uint32_t *words)
{
    for (size_t i = 0; i < GN_SUMS; i++)
        for (size_t k = 0; k < GN_SUM_WORDS; k++)
            sums->of[i] += (gn_u128)*words++ << 32 * k;
}

void gn_sums_store(const gn_sums *sums, uint32_t *words)
{
    for (size_t i = 0; i < GN_SUMS; i++)
        for (size_t k = 0; k < GN_SUM_WORDS; k++)
            *words++ = (uint32_t)(sums->of[i] >> 32 * k);
}

// Running totals of running totals weigh the counts by i and by i(i + 1)/2, without a product or a
// branch. Over 64 keys they fit their words for up to 2^52 samples.
static void add_integers(gn_sums *sums, const uint64_t *counts, gn_extent keys)
{
    enum { RUN = 64 };
    for (uint64_t first = keys.low; first <= keys.high; first += RUN) {
        uint64_t count = 0, linear = 0, triangular = 0;
#pragma GCC unroll 8
        for (uint64_t i = MIN(RUN - 1, keys.high - first); i > 0; i--) {
            count += counts[first + i];
            linear += count;
            triangular += linear;
        }
        const gn_u128 whole = (gn_u128)(count + counts[first]) * first + linear;
        sums->of[GN_SUM_WHOLE] += whole;
        sums->of[GN_SUM_SQUARE] += (whole + linear) * first + 2 * (gn_u128)triangular - linear;
    }
}

static void add_floats(gn_sums *sums, gn_sample_type type, const uint64_t *counts, gn_extent keys)
{
    const gn_fixed_map map = gn_fixed_map_between(type, keys);
    for (uint32_t key = (uint32_t)keys.low; key <= keys.high; key++) {
        if (!counts[key])
            continue;
        const gn_u128 count = counts[key];
        const gn_fixed number = gn_fixed_of(map.kind, (float)map.factor, gn_bits_of_key(type, key));
        sums->of[GN_SUM_WHOLE] += count * number.whole;
        sums->of[GN_SUM_SQUARE] += count * ((uint64_t)number.whole * number.whole);
        sums->of[GN_SUM_FRACTION] += count * number.fraction;
        sums->of[GN_SUM_PRODUCT] += count * ((uint64_t)number.whole * number.fraction);
    }
}

void gn_sums_add_values(gn_sums *sums, gn_sample_type type, const uint64_t *counts, gn_extent keys)
{
    if (gn_type_is_float(type))
        add_floats(sums, type, counts, keys);
    else
        add_integers(sums, counts, keys);
    sums->of[GN_SUM_AT_HIGH] += counts[keys.high];
}

// The sum of (a - mean a)(b - mean b). All that cancels does so in integers.
static double centred(gn_u128 a, gn_u128 b, gn_u128 products, uint64_t count)
{
    const gn_u128 mean_a = (a + count / 2) / count, mean_b = (b + count / 2) / count;
    const i128 rest_a = (i128)(a - mean_a * count), rest_b = (i128)(b - mean_b * count);
    const i128 about_rounded_means =
        (i128)(products - mean_a * b - mean_b * a + mean_a * mean_b * count);
    return (double)about_rounded_means - (double)(rest_a * rest_b) / (double)count;
}

static void set_mean_and_std(gn_summary *s, const gn_u128 *of, gn_extent keys)
{
    const gn_sample_type type = s->axis.type;
    const double count = (double)s->count;
    double squares = centred(of[GN_SUM_WHOLE], of[GN_SUM_WHOLE], of[GN_SUM_SQUARE], s->count);
    if (!gn_type_is_float(type)) {
        s->mean = (double)((i128)of[GN_SUM_WHOLE] - (i128)gn_zero_key(type) * s->count) / count;
        s->std = sqrt(squares / count);
        return;
    }
    const gn_fixed_map map = gn_fixed_map_between(type, keys);
    const i128 bias = (i128)GN_FIXED_BIAS * s->count;
    const i128 total =
        ((i128)of[GN_SUM_WHOLE] - bias) * GN_FIXED_BIAS + ((i128)of[GN_SUM_FRACTION] - bias);
    squares +=
        0x1p-30 * centred(of[GN_SUM_WHOLE], of[GN_SUM_FRACTION], of[GN_SUM_PRODUCT], s->count);
    const double mean = (map.origin + (double)total / count * 0x1p-31 / map.factor) / map.unit;
    s->mean = CLAMP(mean, s->axis.range.low, s->axis.range.high);
    s->std = sqrt(fmax(squares, 0) / count) / map.factor / map.unit;
}

static uint64_t greatest_key(gn_sample_type type)
{
    const uint64_t infinity = type == GN_F64   ? 0x7ffull << 52
                              : type == GN_F32 ? 0xffu << 23
                                               : 31u << 10;
    return gn_type_is_float(type) ? gn_wide_key_of(type, infinity - 1) : gn_type_mask(type);
}

void gn_summary_set_moments(gn_summary *summary, const gn_sums *sums)
{
    const gn_axis *axis = &summary->axis;
    summary->mean = summary->std = NAN;
    summary->at_high = summary->saturated = 0;
    if (!sums || !summary->count)
        return;
    const gn_extent keys = {gn_nearest_key(axis->type, axis->range.low),
                            gn_nearest_key(axis->type, axis->range.high)};
    set_mean_and_std(summary, sums->of, keys);
    summary->at_high = (uint64_t)sums->of[GN_SUM_AT_HIGH];
    summary->saturated = keys.high == greatest_key(axis->type) ? summary->at_high : 0;
}
