// Lets per-sample maths be written once, in the subset that is both C and GLSL: 32-bit scalars and
// structs of them, passed by value. Keep it free of branches, and C compilers vectorise its loops.
// GLSL has no `#pragma once`, so such headers have guards.
#ifndef GN_PORTABLE_H
#define GN_PORTABLE_H

#ifdef VULKAN

#define uint32_t uint
#define int32_t  int
#define GN_FN
#define GN_PRECISE      precise // Neither fused nor reordered, as in C.
#define GN_STRUCT(name) struct name
#define GN_UINT(x)      uint(x)
#define GN_INT(x)       int(x)
#define GN_FLOAT(x)     float(x)

#define gn_float_of uintBitsToFloat
#define gn_bits_of  floatBitsToUint
#define gn_umin     min
#define gn_umax     max
#define gn_imin     min
#define gn_imax     max
#define gn_fmin     min
#define gn_fmax     max
#define gn_fabs     abs
#define gn_sqrt     sqrt

#else

#include <stdbool.h>
#include <stdint.h>

#define GN_FN static inline __attribute__((always_inline))
#define GN_PRECISE
#define GN_STRUCT(name)                                                                            \
    typedef struct name name;                                                                      \
    struct name
#define GN_UINT(x)  ((uint32_t)(x))
#define GN_INT(x)   ((int32_t)(x))
#define GN_FLOAT(x) ((float)(x))

typedef union gn_float_bits {
    uint32_t bits;
    float value;
} gn_float_bits;

GN_FN float gn_float_of(uint32_t bits)
{
    return (gn_float_bits){.bits = bits}.value;
}

GN_FN uint32_t gn_bits_of(float value)
{
    return (gn_float_bits){.value = value}.bits;
}

GN_FN uint32_t gn_umin(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

GN_FN uint32_t gn_umax(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

GN_FN int32_t gn_imin(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

GN_FN int32_t gn_imax(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

// In C, these two give `b` if `a` is NaN.
GN_FN float gn_fmin(float a, float b)
{
    return a < b ? a : b;
}

GN_FN float gn_fmax(float a, float b)
{
    return a > b ? a : b;
}

#define gn_fabs __builtin_fabsf
#define gn_sqrt __builtin_sqrtf

#endif

// Clamps to [0, top], and NaN to one of those. Compilers generate far more instructions for a clamp
// in floats.
GN_FN float gn_saturate(float value, float top)
{
    int32_t bits = gn_imin(gn_imax(GN_INT(gn_bits_of(value)), 0), GN_INT(gn_bits_of(top)));
    return gn_float_of(GN_UINT(bits));
}

#endif
