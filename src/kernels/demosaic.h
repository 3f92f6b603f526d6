// From photosites to the bins of the raw histogram. C and GLSL.
//
// Photosites are counted in codes above black rather than from 0 to 1. The demosaic's sums are then
// exact wherever the channels share a range, so a pixel that should be 0 is 0.
#ifndef GN_DEMOSAIC_H
#define GN_DEMOSAIC_H

#include "gnomon/raw_scale.h"
#include "kernels/portable.h"

// How a pixel gets its colours.
#define GN_DEMOSAIC_NONE   0u // It has them, or is grey.
#define GN_DEMOSAIC_MALVAR 1u
#define GN_DEMOSAIC_MEAN   2u // Of each colour's photosites among the nine around it.

#define GN_NO_COLOR   4u  // Of the unused fourth sample of a pixel.
#define GN_MAX_PERIOD 64u // Of the pattern of sites, in either direction.

// The words of a gn_raw_histogram.
#define GN_RAW_SATURATED 1024u
#define GN_RAW_AT_BLACK  1025u
#define GN_RAW_WORDS     1026u

// A place in the pattern that repeats over the sensor.
GN_STRUCT(gn_site)
{
    float black, range;
    float gain; // Takes this range to the frame's common one.
    uint32_t color;
};

GN_STRUCT(gn_mosaic_params)
{
    uint32_t width, height, stride; // In pixels, pixels and bytes.
    uint32_t samples;               // Of a pixel: 1, 3 or 4.
    uint32_t is_float;              // Or else 16-bit.
    uint32_t method, colors;
    uint32_t period_x, period_y; // Of the sites, in samples. 0: black is 0 and white is 1.
    uint32_t red_x, red_y;       // In a Bayer cell.
    float unit;                  // One over the common range.
    uint32_t first_row, end_row; // To be counted.
    uint32_t base_row;           // The first in the binding.
};

// NaN is black.
GN_FN float gn_site_value(float stored, float black, float range, float gain)
{
    float above = stored - black;
    return gn_fmin(above > 0.0f ? above : 0.0f, range) * gain;
}

// The row or column that stands in for one past the border. Mirroring keeps a Bayer pattern, and
// a step of one period keeps any other.
GN_FN int32_t gn_inside(int32_t at, int32_t size, uint32_t method, int32_t period)
{
    bool mirror = method == GN_DEMOSAIC_MALVAR;
    return at < 0       ? (mirror ? -at : at + period)
           : at >= size ? (mirror ? 2 * size - 2 - at : at - period)
                        : at;
}

// A photosite, and the sums of its neighbours at distances 1 and 2.
GN_STRUCT(gn_cross)
{
    float centre, across1, down1, across2, down2, diagonals;
};

// Malvar, He and Cutler, "High-quality linear interpolation for demosaicing of Bayer-patterned
// color images" (2004). The weights sum to GN_MALVAR_GAIN.
#define GN_MALVAR_GAIN 8.0f

GN_FN float gn_malvar_green(gn_cross n)
{
    GN_PRECISE float sum = 4.0f * n.centre + 2.0f * (n.across1 + n.down1) - (n.across2 + n.down2);
    return sum;
}

// Red at blue, or blue at red.
GN_FN float gn_malvar_opposite(gn_cross n)
{
    GN_PRECISE float sum = 6.0f * n.centre + 2.0f * n.diagonals - 1.5f * (n.across2 + n.down2);
    return sum;
}

// At green, the colour of the two neighbours whose sum is `along1`.
GN_FN float gn_malvar_at_green(gn_cross n, float along1, float along2, float other2)
{
    GN_PRECISE float sum =
        (5.0f * n.centre - n.diagonals) + (4.0f * along1 - along2) + 0.5f * other2;
    return sum;
}

// A value is scaled so that the power below stays among the normal numbers. The scale is a hair
// short, so that a value on an edge, such as 1/2, is in the bin below even after a few roundings.
#define GN_LEVEL_SCALE (GN_FLOAT(1 << (64 / GN_RAW_BINS_PER_STOP)) * 0.9999995f)

// The bits of a scaled value, which is not NaN. As integers they order like it.
GN_FN int32_t gn_level(float value, float unit)
{
    return GN_INT(gn_bits_of(value * (unit * GN_LEVEL_SCALE)));
}

// No logarithm is taken. Raised to the power of half the bins in a stop, a value has half its bin
// in its exponent, and the last bit is whether its mantissa has reached the root of 2.
GN_FN uint32_t gn_level_bin(int32_t level)
{
    const float darkest = (1.0f + 0.25f / GN_FLOAT(GN_RAW_BINS_PER_STOP)) /
                          GN_FLOAT(1 << (256 / GN_RAW_BINS_PER_STOP));
    GN_PRECISE float power = gn_float_of(
        GN_UINT(gn_imin(gn_imax(level, gn_level(darkest, 1.0f)), gn_level(1.0f, 1.0f))));
    power *= GN_RAW_BINS_PER_STOP > 2 ? power : 1.0f; // A loop would not be vectorised.
    power *= GN_RAW_BINS_PER_STOP > 4 ? power : 1.0f;
    power *= GN_RAW_BINS_PER_STOP > 8 ? power : 1.0f;
    uint32_t bits = gn_bits_of(power);
    return (bits >> 23) + ((bits + (0x800000u - 0x3504f4u)) >> 23) - (2u * 127u + 64u - 256u);
}

GN_STRUCT(gn_binned)
{
    uint32_t red, green, blue, brightest;
    uint32_t saturated, at_black; // 0 or 1.
};

// A pixel of three colours repeats one of them as the fourth.
GN_FN gn_binned gn_bin_pixel(float red, float green, float blue, float fourth, float unit)
{
    int32_t r = gn_level(red, unit), g = gn_level(green, unit), b = gn_level(blue, unit),
            e = gn_level(fourth, unit);
    gn_binned pixel;
    pixel.red = gn_level_bin(r);
    pixel.green = gn_level_bin(g);
    pixel.blue = gn_level_bin(b);
    pixel.brightest =
        gn_umax(gn_umax(pixel.red, pixel.green), gn_umax(pixel.blue, gn_level_bin(e)));
    pixel.saturated = GN_UINT(gn_imax(gn_imax(r, g), gn_imax(b, e)) >= gn_level(0.999f, 1.0f));
    pixel.at_black = GN_UINT(gn_imin(gn_imin(r, g), gn_imin(b, e)) <= 0);
    return pixel;
}

#endif
