// The per-sample maths of capture, for C and for GLSL, and the parameters of its shaders. All of it
// is integer, so every device gives the same bytes.
#ifndef GN_PIXELS_H
#define GN_PIXELS_H

#include "kernels/portable.h"

// Telling a C compiler that a value fits 16 bits doubles its lanes.
#ifdef VULKAN
#define gn_short uint
#else
typedef uint16_t gn_short;
#endif

// Takes stored samples to the scale of 0 to 255. All members are on a scale of 16 bits.
GN_STRUCT(gn_levels)
{
    gn_short scale; // Multiplies a sample up to that.
    gn_short black, span;
    gn_short gain; // 255 * 2^23 / span.
};

GN_FN gn_short gn_luma_level(gn_short stored, gn_levels levels)
{
    const gn_short wide = stored * levels.scale & 0xFFFF;
    const gn_short lifted = (wide > levels.black ? wide : levels.black) - levels.black;
    const gn_short held = lifted < levels.span ? lifted : levels.span;
    const gn_short fine = GN_UINT(held) * levels.gain >> 16;
    const gn_short rounded = fine + 64;
    return rounded >> 7;
}

#define GN_AREA_BITS 23 // The weights of a pixel's area sum to 2 to this power.

// For one sample or for lanes.
#define GN_AREA_MEAN(sum)                           (((sum) + (1 << (GN_AREA_BITS - 1))) >> GN_AREA_BITS)
#define GN_LAPLACIAN(centre, up, left, right, down) ((up) + (left) + (right) + (down)-4 * (centre))

#define GN_MAX_LAPLACIAN 1020
#define GN_SUM_RUN       2048 // So many pixels' squared Laplacians still fit 31 bits.

// The neighbours of sample `i`, mirrored at the border without repeating it.
GN_FN int32_t gn_before(int32_t i, int32_t size)
{
    return i > 0 ? i - 1 : size > 1 ? 1 : 0;
}

GN_FN int32_t gn_after(int32_t i, int32_t size)
{
    return i + 1 < size ? i + 1 : gn_before(i, size);
}

// One row of a colour matrix on three samples. `m` is a gn_mix or a gn_mix_params.
#define GN_MIX(m, a, b, c)                                                                         \
    gn_clamp_byte(                                                                                 \
        ((m).bias + (m).weights[1] * (b) + (m).weights[2] * (c) + (m).weights[0] * (a)) >>         \
        (m).shift)

GN_FN int32_t gn_clamp_byte(int32_t value)
{
    const int32_t lifted = value < 0 ? 0 : value;
    return lifted > 255 ? 255 : lifted;
}

// Coordinates have 11 fractional bits: a sample is then within 1/8 of a level of the exact one,
// and its two weighings still fit 31 bits. Pixel centres are at integers.
#define GN_REMAP_BITS 11
#define GN_REMAP_ONE  (1 << GN_REMAP_BITS)

// For one sample or for lanes. The nearest sample is the bilinear one at a snapped coordinate.
#define GN_SNAP(x, nearest)                                                                        \
    (((x) + (nearest) * (GN_REMAP_ONE / 2)) & ~((nearest) * (GN_REMAP_ONE - 1)))
#define GN_LERP(a, b, t) (((a) << GN_REMAP_BITS) + ((b) - (a)) * ((t) & (GN_REMAP_ONE - 1)))
#define GN_BILINEAR(p00, p01, p10, p11, x, y)                                                      \
    ((GN_LERP(GN_LERP(p00, p01, x), GN_LERP(p10, p11, x), y) + GN_REMAP_ONE * GN_REMAP_ONE / 2) >> \
     2 * GN_REMAP_BITS)

// The byte that holds a panorama's pixel. Columns wrap, and the row past either pole is the pole's
// row, half a turn on. `x` is not negative.
GN_FN uint32_t gn_sphere_offset(int32_t x, int32_t y, int32_t width, int32_t height,
                                uint32_t stride)
{
    const int32_t row = y < 0 ? 0 : y < height ? y : height - 1;
    const int32_t column = (row == y ? x : x + width - width / 2) % width;
    return GN_UINT(row) * stride + GN_UINT(column);
}

// Strides are in bytes. The rows that shaders write are padded to whole words.

// Bindings: the plane, the axes across and down as gn_area_axis has them, and the result.
// The variant is the bytes of a sample.
GN_STRUCT(gn_shrink_params)
{
    uint32_t scale, black, span, gain;
    uint32_t from_stride, width, height;
    uint32_t taps_across, taps_down;
    uint32_t team; // The lanes that share a pixel: a power of 2 up to 64.
};

// Bindings: a plane of bytes, and four 64-bit sums to add to: of luma, its squares, the Laplacian
// plus GN_MAX_LAPLACIAN, and the Laplacian's squares. A group does GN_SUM_RUN pixels at a time.
GN_STRUCT(gn_sums_params)
{
    int32_t width, height;
    uint32_t stride;
};

// Bindings: three planes, and the result. The variant is the bytes of a sample.
GN_STRUCT(gn_mix_params)
{
#ifdef VULKAN
    ivec3 weights;
#else
    int32_t weights[3];
#endif
    int32_t bias, shift;
    uint32_t width, height;
    uint32_t first_stride, other_stride;
    uint32_t shift_x, shift_y; // From the result's pixels to those of the last two planes.
};

// Bindings: the plane, a table's x and y, and the result.
GN_STRUCT(gn_remap_params)
{
    int32_t from_width, from_height;
    uint32_t from_stride;
    int32_t shift, nearest;
    uint32_t width, height;
};

#endif
