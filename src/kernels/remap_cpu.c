#include <math.h>

#include "kernels/lanes.h"
#include "kernels/remap.h"

enum { ROWS_AHEAD = 4 };

#define INLINE static inline __attribute__((always_inline))

INLINE const uint8_t *pixel(const gn_image *plane, int channels, int x, int y)
{
    const size_t column = gn_sphere_offset(x, y, plane->width, plane->height, 0);
    const int row = y < 0 ? 0 : y < plane->height ? y : plane->height - 1;
    return (const uint8_t *)gn_image_row(plane, row) + channels * column;
}

INLINE void sample_anywhere(uint8_t *out, const gn_image *plane, int channels, int32_t x, int32_t y)
{
    const int i = x >> GN_REMAP_BITS, k = y >> GN_REMAP_BITS;
    const uint8_t *p00 = pixel(plane, channels, i, k), *p01 = pixel(plane, channels, i + 1, k);
    const uint8_t *p10 = pixel(plane, channels, i, k + 1);
    const uint8_t *p11 = pixel(plane, channels, i + 1, k + 1);
    for (int c = 0; c < channels; c++)
        out[c] = GN_BILINEAR(p00[c], p01[c], p10[c], p11[c], x, y);
}

INLINE void sample_grey(uint8_t *out, const gn_image *plane, lanes offsets, lanes x, lanes y)
{
    const lanes top = gather_pairs(plane->data, offsets);
    const lanes bottom = gather_pairs(gn_image_row(plane, 1), offsets);
    const lanes p00 = top & 255, p01 = top >> 8 & 255;
    const lanes p10 = bottom & 255, p11 = bottom >> 8 & 255;
    store_bytes(out, GN_BILINEAR(p00, p01, p10, p11, x, y));
}

// Byte `n` of eight.
INLINE lanes byte_of(const lanes halves[2], int n)
{
    return halves[n / 4] >> n % 4 * 8 & 255;
}

// The lower pair of pixels is read from two bytes early, so that nothing past the last is touched.
INLINE void sample_rgb(uint8_t *out, const gn_image *plane, lanes offsets, lanes x, lanes y)
{
    int32_t at[LANES];
    memcpy(at, &offsets, sizeof at);
    lanes top[2], bottom[2], rgb = {0};
    gather_eights(plane->data, at, 1, top);
    gather_eights((const char *)gn_image_row(plane, 1) - 2, at, 1, bottom);
#pragma GCC unroll 3
    for (int c = 0; c < 3; c++)
        rgb |= GN_BILINEAR(byte_of(top, c), byte_of(top, c + 3), byte_of(bottom, c + 2),
                           byte_of(bottom, c + 5), x, y)
               << 8 * c;
    store_triples(out, rgb);
}

INLINE void sample_as(uint8_t *restrict out, const gn_remap_source *source, int channels,
                      const int32_t *xs, const int32_t *ys, int count)
{
    const gn_image plane = source->plane;
    const int32_t turn = plane.width << GN_REMAP_BITS;
    const int32_t shift = source->shift, nearest = source->nearest;
    const uintptr_t ahead = (uintptr_t)plane.data + ROWS_AHEAD * plane.stride;
    int n = 0;
    for (; n + LANES <= count; n += LANES, out += channels * LANES) {
        lanes x = GN_SNAP(load_lanes(xs + n) + shift, nearest);
        const lanes y = GN_SNAP(load_lanes(ys + n), nearest);
        x -= (x >= turn) & turn;
        const lanes i = x >> GN_REMAP_BITS, k = y >> GN_REMAP_BITS;
        if (any_negative(k | (plane.height - 2 - k) | (plane.width - 2 - i))) {
            for (int lane = 0; lane < LANES; lane++)
                sample_anywhere(out + channels * lane, &plane, channels, x[lane], y[lane]);
            continue;
        }
        const lanes offsets = k * (int32_t)plane.stride + i * channels;
        // The next rows of a view lie a little further down, along a curve that no prefetcher sees.
        __builtin_prefetch((const void *)(ahead + (uint32_t)offsets[0]));
        if (channels == 1)
            sample_grey(out, &plane, offsets, x, y);
        else
            sample_rgb(out, &plane, offsets, x, y);
    }
    for (; n < count; n++, out += channels)
        sample_anywhere(out, &plane, channels, GN_SNAP(xs[n] + shift, nearest),
                        GN_SNAP(ys[n], nearest));
}

static void sample(uint8_t *out, const gn_remap_source *source, const int32_t *xs,
                   const int32_t *ys, int count)
{
    if (source->plane.channels == 3)
        sample_as(out, source, 3, xs, ys, count);
    else
        sample_as(out, source, 1, xs, ys, count);
}

// Ours and not the C library's, because it vectorises and rounds alike on every system. The
// series is a Chebyshev fit of atan(t) / t in t squared, up to tan(pi / 8).
static inline double angle(double y, double x)
{
    static const double series[] = {
        0.04707349829793937, -0.08456193752147842, 0.11040489394326297, -0.14281588787648272,
        0.1999988385716759,  -0.33333332097619023, 0.9999999999783992};
    const double across = fabs(x), up = fabs(y);
    const double small = up < across ? up : across, large = up < across ? across : up;
    const double fold = small > large * (M_SQRT2 - 1) ? 1 : 0;
    const double t = (small - fold * large) / (large + fold * small + 1e-300);
    double sum = 0;
    for (size_t i = 0; i < sizeof series / sizeof *series; i++)
        sum = sum * (t * t) + series[i];
    const double in_octant = sum * t + fold * M_PI_4;
    const double in_quadrant = fabs((up > across ? M_PI_2 : 0) - in_octant);
    return copysign((x < 0 ? M_PI : 0) - in_quadrant, y);
}

static void angles(double *restrict out, const double *y, const double *x, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = angle(y[i], x[i]);
}

const gn_remap_kernels GN_ISA_NAME(gn_remap) = {sample, angles};
