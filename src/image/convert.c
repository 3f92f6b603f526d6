#include <math.h>
#include <string.h>

#include "image/codec.h"

enum { RUN = 256 }; // Pixels converted at a time.

// The sample that stands for white.
static double white_of(gn_sample_type type)
{
    static const double whites[] = {UINT8_MAX, INT8_MAX,   UINT16_MAX,
                                    INT16_MAX, UINT32_MAX, INT32_MAX};
    return type < GN_F16 ? whites[type] : 1;
}

static double from_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                        : exponent     ? (1024 + fraction) * 0x1p-25 * (1 << exponent)
                                       : fraction * 0x1p-24;
    return bits >> 15 ? -size : size;
}

static uint16_t to_half(double value)
{
    const double size = fabs(value);
    const int sign = signbit(value) ? 0x8000 : 0;
    if (!(size < 65520))
        return sign | (isnan(size) ? 0x7E00 : 0x7C00);
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    return sign | (((exponent + 14) << 10) + (int)rint(ldexp(size, 10 - exponent)));
}

#define EACH_TYPE(DO, integer, half, real)                                                         \
    switch (type) {                                                                                \
    case GN_U8: DO(uint8_t, integer); break;                                                       \
    case GN_I8: DO(int8_t, integer); break;                                                        \
    case GN_U16: DO(uint16_t, integer); break;                                                     \
    case GN_I16: DO(int16_t, integer); break;                                                      \
    case GN_U32: DO(uint32_t, integer); break;                                                     \
    case GN_I32: DO(int32_t, integer); break;                                                      \
    case GN_F16: DO(uint16_t, half); break;                                                        \
    case GN_F32: DO(float, real); break;                                                           \
    case GN_F64: DO(double, real); break;                                                          \
    }

static void load(double *to, const void *from, size_t count, gn_sample_type type)
{
    const double white = white_of(type);
#define LOAD(T, decode)                                                                            \
    for (size_t i = 0; i < count; i++)                                                             \
    to[i] = decode(((const T *)from)[i]) / white
    EACH_TYPE(LOAD, +, from_half, +)
}

static void store(void *to, const double *from, size_t count, gn_sample_type type)
{
    const double white = white_of(type);
#define ROUNDED(value) ((value) > 0 ? MIN(value, 1) * white + 0.5 : 0)
#define STORE(T, encode)                                                                           \
    for (size_t i = 0; i < count; i++)                                                             \
    ((T *)to)[i] = (T)encode(from[i])
    EACH_TYPE(STORE, ROUNDED, to_half, +)
}

// Grey is BT.601 luma, as in JPEG. The weights add up to 65536.
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in them.
#define DEFINE_REMIX(name, T, white, half)                                                         \
    static void name(T *to, int to_channels, const T *from, int channels, size_t count)            \
    {                                                                                              \
        const int step = channels >= 3;                                                            \
        for (; count--; to += to_channels, from += channels) {                                     \
            const T r = from[0], g = from[step], b = from[2 * step];                               \
            if (to_channels >= 3)                                                                  \
                to[0] = r, to[1] = g, to[2] = b;                                                   \
            else                                                                                   \
                to[0] = step ? (19595 * r + 38470 * g + 7471 * b + (half)) / 65536 : r;            \
            if (to_channels % 2 == 0)                                                              \
                to[to_channels - 1] = channels % 2 ? (white) : from[channels - 1];                 \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_REMIX(remix_bytes, uint8_t, 255, 32768)
DEFINE_REMIX(remix_reals, double, 1, 0)

// IEC 61966-2-1, for all but alpha.
static void encode_srgb(double *pixels, size_t count, int channels)
{
    for (double *pixel = pixels; count--; pixel += channels)
        for (int c = 0; c < (channels < 3 ? 1 : 3); c++)
            pixel[c] = pixel[c] > 0.0031308
                           ? 1.055 * powf((float)fmin(pixel[c], 1), 1 / 2.4f) - 0.055
                           : 12.92 * pixel[c];
}

static void convert_row(const gn_image *from, bool linear, const gn_image *to, int y)
{
    const uint8_t *in = gn_image_row(from, y);
    uint8_t *out = gn_image_row(to, y);
    if (!linear && from->type == to->type && from->channels == to->channels) {
        memcpy(out, in, gn_row_bytes(to));
        return;
    }
    if (!linear && from->type == GN_U8 && to->type == GN_U8) {
        remix_bytes(out, to->channels, in, from->channels, to->width);
        return;
    }
    double loaded[4 * RUN] = {0}, mixed[4 * RUN] = {0};
    for (size_t x = 0; x < (size_t)to->width; x += RUN) {
        const size_t count = MIN(RUN, to->width - x);
        load(loaded, in + x * from->channels * gn_sample_size(from->type), count * from->channels,
             from->type);
        remix_reals(mixed, to->channels, loaded, from->channels, count);
        if (linear)
            encode_srgb(mixed, count, to->channels);
        store(out + x * to->channels * gn_sample_size(to->type), mixed, count * to->channels,
              to->type);
    }
}

bool gn_image_convert_light(const gn_image *from, bool linear, gn_image *to, gn_error *err)
{
    to->width = from->width;
    to->height = from->height;
    if (!gn_image_alloc(to, err))
        return false;
    for (int y = 0; y < to->height; y++)
        convert_row(from, linear, to, y);
    return true;
}

bool gn_image_convert(const gn_image *from, gn_image *to, gn_error *err)
{
    return gn_image_convert_light(from, false, to, err);
}
