// The sums behind a mean and a standard deviation. C and GLSL.
//
// GPUs need not have doubles, and sums of floats depend on their order. So a sample becomes a
// fixed-point number of two words, scaled to the range, and the sums of those are exact integers:
// every device and any number of threads give the same bits.
#ifndef GN_MOMENTS_H
#define GN_MOMENTS_H

#include "kernels/mapping.h"

// An integer's `whole` is its key. A float's words are both signed numbers plus GN_FIXED_BIAS.
GN_STRUCT(gn_fixed)
{
    uint32_t whole;
    uint32_t fraction; // In units of 2^-31.
};

#define GN_FIXED_BIAS 0x80000000u

// What is summed. The fraction's square is too small to matter.
#define GN_SUM_WHOLE    0u
#define GN_SUM_SQUARE   1u
#define GN_SUM_FRACTION 2u
#define GN_SUM_PRODUCT  3u // Of the two words.
#define GN_SUM_AT_HIGH  4u // 1 for a sample at the top of the range.
#define GN_SUMS         5u

// In a buffer each sum has so many words, the lowest first.
#define GN_SUM_WORDS 3u

// The power of two that takes the scaled values of a range of floats to just under 2^31.
GN_FN float gn_fixed_factor(gn_map_kind kind, uint32_t low, uint32_t high)
{
    float reach = gn_fmax(gn_fabs(gn_scaled_value(kind, gn_bits_of_key(kind.type, low))),
                          gn_fabs(gn_scaled_value(kind, gn_bits_of_key(kind.type, high))));
    return GN_POW2(30 + 127 - gn_imax(GN_INT(gn_bits_of(reach) >> 23), 40));
}

// Of a sample in the range.
GN_FN gn_fixed gn_fixed_of(gn_map_kind kind, float factor, uint32_t bits)
{
    gn_fixed number;
    number.whole = gn_key_of(kind.type, bits);
    number.fraction = 0u;
    if (gn_type_is_float(kind.type)) {
        float value = gn_scaled_value(kind, bits) * factor;
        int32_t whole = GN_INT(value);
        number.whole = GN_UINT(whole) ^ GN_FIXED_BIAS;
        number.fraction = GN_UINT(GN_INT((value - GN_FLOAT(whole)) * GN_POW2(31))) ^ GN_FIXED_BIAS;
    }
    return number;
}

#endif
