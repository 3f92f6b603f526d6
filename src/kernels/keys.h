// Samples of up to 32 bits as keys: unsigned integers in the order of their values. Both zeros
// have one key. NaN and the infinities have key 0, which no finite float has. C and GLSL.
#ifndef GN_KEYS_H
#define GN_KEYS_H

#include "kernels/portable.h"

#ifdef VULKAN
const uint GN_U8 = 0, GN_I8 = 1, GN_U16 = 2, GN_I16 = 3, GN_U32 = 4, GN_I32 = 5, GN_F16 = 6;
const uint GN_F32 = 7;
#else
#include <gnomon/image.h>
_Static_assert(GN_I8 == 1 && GN_I16 == 3 && GN_I32 == 5 && GN_F16 == 6 && GN_F32 == 7, "as above");
#endif

GN_FN uint32_t gn_type_bits(uint32_t type)
{
    return type <= GN_I8 ? 8u : type <= GN_I16 || type == GN_F16 ? 16u : 32u;
}

GN_FN uint32_t gn_type_mask(uint32_t type)
{
    return 0xffffffffu >> (32u - gn_type_bits(type));
}

GN_FN bool gn_type_is_float(uint32_t type)
{
    return type >= GN_F16;
}

// The key of the value 0. For a type with a sign, this is also the sign bit.
GN_FN uint32_t gn_zero_key(uint32_t type)
{
    return type == GN_U8 || type == GN_U16 || type == GN_U32 ? 0u : 1u << (gn_type_bits(type) - 1u);
}

GN_FN bool gn_is_finite(uint32_t type, uint32_t bits)
{
    return type == GN_F32   ? GN_INT(bits & 0x7fffffffu) < 0x7f800000
           : type == GN_F16 ? GN_INT(bits & 0x7fffu) < 0x7c00
                            : true;
}

GN_FN uint32_t gn_key_of(uint32_t type, uint32_t bits)
{
    uint32_t zero = gn_zero_key(type);
    if (!gn_type_is_float(type))
        return bits ^ zero;
    uint32_t negative = GN_UINT(GN_INT(bits << (32u - gn_type_bits(type))) >> 31);
    uint32_t key = zero + (((bits & (zero - 1u)) ^ negative) - negative);
    return key & (0u - GN_UINT(gn_is_finite(type, bits)));
}

GN_FN uint32_t gn_bits_of_key(uint32_t type, uint32_t key)
{
    uint32_t zero = gn_zero_key(type);
    return gn_type_is_float(type) && key < zero ? zero | (zero - key) : key ^ zero;
}

// A finite half, without passing through the denormals that GPUs flush.
GN_FN float gn_half_value(uint32_t bits)
{
    uint32_t magnitude = bits & 0x7fffu;
    float value = magnitude < 0x400u ? GN_FLOAT(GN_INT(magnitude)) * (1.0f / 16777216.0f)
                                     : gn_float_of((magnitude << 13) + (112u << 23));
    return gn_float_of(gn_bits_of(value) | (bits & 0x8000u) << 16);
}

#endif
