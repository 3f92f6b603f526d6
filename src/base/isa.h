// Kernels are one source, compiled once per instruction set with GN_ISA (its name) and
// GN_VECTOR_BYTES (16, 32 or 64) defined, and chosen at run time:
//
//     blur.h     GN_ISA_DECLARE(blur_kernels, gn_blur);
//     blur.c     const blur_kernels GN_ISA_NAME(gn_blur) = {.row = blur_row};
//     a caller   GN_ISA_PICK(gn_blur, gn_isa_best())->row(...);
#pragma once

#include "base/export.h"

typedef enum gn_isa { GN_ISA_BASELINE, GN_ISA_AVX2, GN_ISA_AVX512, GN_ISA_COUNT } gn_isa;

// The widest set that this CPU runs; it runs all those before it too. The environment variable
// GNOMON_ISA, set to a name, lowers it.
GN_SHARED gn_isa gn_isa_best(void);
GN_SHARED const char *gn_isa_name(gn_isa isa);

#define GN_PASTE_(a, b)   a##_##b
#define GN_PASTE(a, b)    GN_PASTE_(a, b)
#define GN_ISA_NAME(name) GN_PASTE(name, GN_ISA)

#ifdef __x86_64__
#define GN_ISA_DECLARE(type, name) GN_SHARED const type name##_baseline, name##_avx2, name##_avx512
#define GN_ISA_PICK(name, isa)                                                                     \
    ((isa) == GN_ISA_AVX512 ? &name##_avx512                                                       \
     : (isa) == GN_ISA_AVX2 ? &name##_avx2                                                         \
                            : &name##_baseline)
#else
#define GN_ISA_DECLARE(type, name) GN_SHARED const type name##_baseline
#define GN_ISA_PICK(name, isa)     ((void)(isa), &name##_baseline)
#endif
