// Percentiles, windows and limits, in double precision.
#include "base/error.h"
#include "stats/stats.h"

static const double MIN_WINDOW = 0.01, ASINH_GAIN = GN_ASINH_GAIN;

// NaN becomes the low end.
static double clamp(double value, double low, double high)
{
    return fmin(fmax(value, low), high);
}

gn_interval gn_fractions_clamp(const gn_interval *fractions)
{
    if (!fractions)
        return (gn_interval){0.01, 0.99};
    const double low = clamp(fractions->low, 0, 0.999);
    return (gn_interval){low, clamp(fractions->high, low + 0.001, 1)};
}

static uint64_t sum(const uint64_t *bins, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += bins[i];
    return total;
}

static double position_of_rank(const uint64_t *bins, size_t count, uint64_t rank)
{
    size_t bin = 0;
    for (uint64_t through = bins[0]; through <= rank; through += bins[bin])
        bin++;
    return (double)bin / (double)(count - 1);
}

gn_interval gn_bins_window(const uint64_t *bins, size_t count, const gn_interval *fractions)
{
    const gn_interval p = gn_fractions_clamp(fractions);
    const uint64_t total = sum(bins, count);
    if (total == 0 || count < 2 || (p.low == 0 && p.high == 1))
        return (gn_interval){0, 1};
    const gn_interval window = {position_of_rank(bins, count, gn_rank(total, p.low)),
                                position_of_rank(bins, count, gn_rank(total, p.high))};
    if (window.high - window.low >= MIN_WINDOW)
        return window;
    const double low = clamp((window.low + window.high) / 2 - MIN_WINDOW / 2, 0, 1 - MIN_WINDOW);
    return (gn_interval){low, low + MIN_WINDOW};
}

double gn_bins_share(const uint64_t *bins, size_t count, double position)
{
    const uint64_t total = sum(bins, count);
    if (position >= 1)
        return 1;
    if (!(position > 0) || total == 0)
        return 0;
    const double z = position * (double)(count - 1);
    const size_t bin = (size_t)z;
    return ((double)sum(bins, bin) + (double)bins[bin] * (z - (double)bin)) / (double)total;
}

static gn_wide_map map_of(const gn_axis *axis)
{
    return gn_wide_map_between(axis->range.low, axis->range.high, axis->scale);
}

static double bend(gn_scale scale, double t)
{
    return scale == GN_SCALE_SQRT    ? sqrt(t)
           : scale == GN_SCALE_ASINH ? asinh(ASINH_GAIN * t) / asinh(ASINH_GAIN)
                                     : t;
}

static double straighten(gn_scale scale, double position)
{
    return scale == GN_SCALE_SQRT    ? position * position
           : scale == GN_SCALE_ASINH ? sinh(position * asinh(ASINH_GAIN)) / ASINH_GAIN
                                     : position;
}

double gn_axis_position(const gn_axis *axis, double value)
{
    const gn_wide_map map = map_of(axis);
    const double height = gn_wide_height(map, clamp(value, axis->range.low, axis->range.high));
    return map.span > 0 ? bend(map.scale, clamp((height - map.start) / map.span, 0, 1)) : 0.5;
}

double gn_axis_value(const gn_axis *axis, double position)
{
    if (!(position > 0) || position >= 1)
        return position >= 1 ? axis->range.high : axis->range.low;
    const gn_wide_map map = map_of(axis);
    const double height = map.start + straighten(map.scale, position) * map.span;
    const double offset =
        map.scale == GN_SCALE_LOG ? copysign(expm1(fabs(height)), height) / map.gain : height;
    return clamp((map.origin + offset) / map.unit, axis->range.low, axis->range.high);
}

gn_interval gn_window_to_limits(const gn_axis *axis, gn_interval window)
{
    gn_interval limits = {gn_axis_value(axis, window.low), gn_axis_value(axis, window.high)};
    if (gn_type_is_float(axis->type))
        return limits;
    // Adding 0 turns a -0 from rounding into 0.
    limits = (gn_interval){round(limits.low) + 0.0, round(limits.high) + 0.0};
    if (limits.low != limits.high || axis->range.low == axis->range.high)
        return limits;
    return limits.high < axis->range.high ? (gn_interval){limits.low, limits.high + 1}
                                          : (gn_interval){limits.low - 1, limits.high};
}

gn_interval gn_limits_to_window(const gn_axis *axis, gn_interval limits)
{
    return (gn_interval){gn_axis_position(axis, limits.low), gn_axis_position(axis, limits.high)};
}

static uint32_t nearest_half(double value)
{
    // Counting in units of the last place carries into the exponent just as the format does.
    const int exponent = MAX(ilogb(value), -14);
    const double units = rint(ldexp(fabs(value), 10 - exponent)) + 1024.0 * (exponent + 14);
    return (signbit(value) ? 0x8000 : 0) | (uint32_t)fmin(units, 0x7c00);
}

uint64_t gn_nearest_key(gn_sample_type type, double value)
{
    switch (type) {
    case GN_F64: return gn_wide_key_of(type, gn_bits_of_double(value));
    case GN_F32: return gn_key_of(type, gn_bits_of((float)value));
    case GN_F16: return gn_key_of(type, nearest_half(value));
    default: return (uint64_t)clamp(round(value) + gn_zero_key(type), 0, gn_type_mask(type));
    }
}

bool gn_limits_fit(gn_sample_type type, gn_interval *limits, gn_error *err)
{
    if (!gn_stats_check_type(type, err))
        return false;
    const gn_interval given = *limits;
    if (!isfinite(given.low) || !isfinite(given.high))
        return gn_fail(err, GN_ERROR_ARGUMENT, "the limits %g and %g must be finite", given.low,
                       given.high);
    const gn_extent keys = {gn_nearest_key(type, given.low), gn_nearest_key(type, given.high)};
    if (gn_type_is_float(type) && (!keys.low || !keys.high))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "the limits %g and %g must be finite in the samples' type", given.low,
                       given.high);
    if (keys.low >= keys.high)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "the limits %.15g and %.15g must increase in the samples' type", given.low,
                       given.high);
    *limits = gn_extent_values(type, keys);
    return true;
}
