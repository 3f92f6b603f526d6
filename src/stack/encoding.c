#include "stack/encoding.h"

#include <float.h>
#include <glib.h>

#include "kernels/wide.h"

enum { RUN = 1024 }; // Samples recoded at a time, in the first-level cache.

typedef union run {
    uint8_t u8[RUN];
    int8_t i8[RUN];
    uint16_t u16[RUN];
    int16_t i16[RUN];
    uint32_t u32[RUN];
    int32_t i32[RUN];
    uint64_t u64[RUN];
    int64_t i64[RUN];
    float f32[RUN];
    double f64[RUN];
} run;

// clang-format off
#define EACH_C_TYPE(CASE)                                                                          \
    CASE(GN_U8, u8) CASE(GN_I8, i8) CASE(GN_U16, u16) CASE(GN_I16, i16)                            \
    CASE(GN_U32, u32) CASE(GN_I32, i32) CASE(GN_F32, f32) CASE(GN_F64, f64)
// clang-format on

static gn_stored_type unscaled_type(const gn_encoding *e)
{
    gn_stored_type type = e->stored;
    if (e->flip_sign)
        type.kind = type.kind == 'u' ? 'i' : 'u';
    else if (type.kind == 'b')
        type.kind = 'u';
    return type;
}

gn_stored_type gn_encoding_type(const gn_encoding *e)
{
    const gn_stored_type type = unscaled_type(e);
    return !e->scaled || type.kind == 'f' ? type : (gn_stored_type){'f', type.size <= 2 ? 4 : 8};
}

const char *gn_type_name(gn_stored_type type)
{
    gn_sample_type known;
    if (gn_sample_type_of(type, &known))
        return gn_sample_name(known);
    return type.kind == 'i' ? "i64" : "u64";
}

static gn_interval range_of(gn_stored_type type, int bits)
{
    if (type.kind == 'f') {
        const double most = type.size == 2 ? 65504 : type.size == 4 ? FLT_MAX : DBL_MAX;
        return (gn_interval){-most, most};
    }
    const double values = exp2(bits ? bits : 8 * type.size),
                 low = type.kind == 'i' ? -values / 2 : 0;
    return (gn_interval){low, low + values - 1};
}

// Single precision is scaled in single precision, as astropy does it.
static inline double scaled(const gn_encoding *e, bool single, double sample)
{
    return single ? (float)sample * (float)e->scale + (float)e->zero : sample * e->scale + e->zero;
}

double gn_encoding_ceiling(const gn_encoding *e)
{
    const gn_interval range = range_of(unscaled_type(e), e->bits);
    if (!e->scaled || e->stored.kind == 'f')
        return range.high;
    return scaled(e, gn_encoding_type(e).size == 4, e->scale < 0 ? range.low : range.high);
}

static double nearest_half(double value)
{
    const int place = MAX(ilogb(value), -14) - 10;
    return ldexp(rint(ldexp(value, -place)), place);
}

void gn_encoding_set_blank(gn_encoding *e, double value)
{
    // The greatest float or double is a common blank, and is written with any number of digits.
    // Rounded up, the double reads as infinity. A file converted to doubles keeps the float.
    static const gn_interval near_float = {3.4028e38, 3.4029e38},
                             near_double = {1.7976e308, DBL_MAX};
    const gn_stored_type type = unscaled_type(e);
    const gn_interval range = range_of(type, 0);
    const gn_interval most =
        type.size == 8 && fabs(value) > near_float.high ? near_double : near_float;
    const bool is_float = type.kind == 'f';
    if (is_float && type.size >= 4 && fabs(value) >= most.low) {
        e->has_blank = true;
        e->blank = value < 0 ? (gn_interval){-most.high, -most.low} : most;
    } else if (value >= range.low && value <= range.high && (is_float || value == floor(value))) {
        if (is_float && type.size < 8)
            value = type.size == 4 ? (float)value : nearest_half(value);
        e->has_blank = true;
        e->blank = (gn_interval){value, value};
    }
}

static bool needs_conversion(const gn_encoding *e, gn_sample_type type)
{
    gn_sample_type own;
    return e->scaled || !gn_sample_type_of(unscaled_type(e), &own) || own != type ||
           (e->has_blank && gn_type_is_float(type));
}

bool gn_encoding_is_plain(const gn_encoding *e, gn_sample_type type)
{
    return !e->flip_sign && !needs_conversion(e, type);
}

static void flip_signs(run *samples, size_t count, size_t size)
{
    uint64_t signs = 0;
    for (size_t bit = 8 * size - 1; bit < 64; bit += 8 * size)
        signs |= 1ull << bit;
    for (size_t i = 0; i < (count * size + 7) / 8; i++)
        samples->u64[i] ^= signs;
}

static void widen(gn_sample_type type, const run *restrict from, size_t n, double *restrict to)
{
    switch (type) {
#define CASE(T, member)                                                                            \
    case T:                                                                                        \
        for (size_t i = 0; i < n; i++)                                                             \
            to[i] = from->member[i];                                                               \
        break;
        EACH_C_TYPE(CASE)
#undef CASE
    default:
        for (size_t i = 0; i < n; i++)
            to[i] = gn_is_finite(GN_F16, from->u16[i]) ? gn_half_value(from->u16[i]) : NAN;
    }
}

static void narrow(gn_sample_type type, const double *restrict from, size_t n, run *restrict to)
{
    switch (type) {
#define CASE(T, member)                                                                            \
    case T:                                                                                        \
        for (size_t i = 0; i < n; i++)                                                             \
            to->member[i] = (__typeof__(*to->member))from[i];                                      \
        break;
        EACH_C_TYPE(CASE)
#undef CASE
    default: g_assert_not_reached();
    }
}

static void to_values(gn_encoding e, const run *restrict from, size_t n, double *restrict values)
{
    const gn_stored_type stored = unscaled_type(&e);
    gn_sample_type type;
    const bool wide = !gn_sample_type_of(stored, &type), is_signed = stored.kind == 'i';
    if (!wide)
        widen(type, from, n, values);
    for (size_t i = 0; wide && i < n; i++)
        values[i] = is_signed ? (double)from->i64[i] : (double)from->u64[i];
    for (size_t i = 0; e.has_blank && i < n; i++)
        values[i] = ((values[i] >= e.blank.low) & (values[i] <= e.blank.high)) ? NAN : values[i];
    for (size_t i = 0; wide && !e.scaled && i < n; i++)
        if ((from->u64[i] + ((uint64_t)is_signed << 53)) >> (53 + is_signed))
            values[i] += INFINITY;
    const bool single = gn_encoding_type(&e).size == 4;
    for (size_t i = 0; e.scaled && i < n; i++)
        values[i] = scaled(&e, single, values[i]);
}

// The common scaled FITS image, without the way through doubles.
static void scale_shorts(gn_encoding e, const run *restrict from, size_t n, run *restrict to)
{
    const float scale = (float)e.scale, zero = (float)e.zero;
    for (size_t i = 0; i < n; i++)
        to->f32[i] = (float)from->i16[i] * scale + zero;
}

void gn_recode(const gn_encoding *e, gn_sample_type type, uint8_t *to, size_t to_step,
               const uint8_t *from, size_t from_step, size_t count, bool swap)
{
    const size_t in = e->stored.size, out = gn_sample_size(type);
    if (gn_encoding_is_plain(e, type)) {
        gn_copy_samples(to, to_step, from, from_step, count, in, swap);
        return;
    }
    const bool converts = needs_conversion(e, type);
    const bool scales_shorts = e->scaled && !e->has_blank && in == 2 && type == GN_F32;
    for (size_t done = 0; done < count; done += RUN) {
        const size_t n = MIN(RUN, count - done);
        run samples, values;
        gn_copy_samples(&samples, 1, from + done * from_step * in, from_step, n, in, swap);
        if (e->flip_sign)
            flip_signs(&samples, n, in);
        if (scales_shorts) {
            scale_shorts(*e, &samples, n, &values);
        } else if (converts) {
            to_values(*e, &samples, n, values.f64);
            narrow(type, values.f64, n, &samples);
        }
        gn_copy_samples(to + done * to_step * out, to_step, scales_shorts ? &values : &samples, 1,
                        n, out, false);
    }
}

void gn_to_doubles(gn_sample_type type, const void *samples, size_t count, double *values)
{
    const size_t size = gn_sample_size(type);
    for (size_t done = 0; done < count; done += RUN) {
        const size_t n = MIN(RUN, count - done);
        run aligned;
        memcpy(&aligned, (const char *)samples + done * size, n * size);
        widen(type, &aligned, n, values + done);
    }
}

// Blanks come in patches, so most blocks have none or nothing else.
GN_FN size_t copy_others(gn_sample_type type, uint32_t bits, char *restrict to,
                         const char *restrict from, size_t count)
{
    enum { BLOCK = 128 };
    const size_t size = gn_type_size(type);
    size_t kept = 0;
    for (size_t done = 0; done < count; done += BLOCK, from += BLOCK * size) {
        const size_t n = MIN(BLOCK, count - done);
        uint8_t others = 0;
        for (size_t i = 0; i < n; i++)
            others += (uint32_t)gn_load(type, from, i) != bits;
        if (others == n) {
            memcpy(to + kept * size, from, n * size);
            kept += n;
            continue;
        }
        for (size_t i = 0; others && i < n; i++) {
            memcpy(to + kept * size, from + i * size, size);
            kept += gn_load(type, from, i) != bits;
        }
    }
    return kept;
}

size_t gn_copy_others(gn_sample_type type, double value, void *to, const void *from, size_t count)
{
    const uint32_t bits = (uint32_t)(int64_t)value & gn_type_mask(type);
    switch (gn_type_size(type)) {
    case 1: return copy_others(GN_U8, bits, to, from, count);
    case 2: return copy_others(GN_U16, bits, to, from, count);
    default: return copy_others(GN_U32, bits, to, from, count);
    }
}
