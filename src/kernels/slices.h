// A faster way than count.h's to count bytes, on processors that count the bits of wide vectors.
#pragma once

#include "kernels/count.h"

// A thread's counters, which start zeroed: an aligned vector of them for each value.
typedef struct gn_slice_counts {
    uint8_t room[(256 + 1) * 64];
    uint32_t used; // A bit for each 16 values.
} gn_slice_counts;

typedef struct gn_slice_kernels {
    bool (*is_supported)(void);
    void (*count)(gn_slice_counts *counts, const uint8_t bytes[GN_BLOCK], gn_ahead ahead);
    void (*drain)(gn_slice_counts *counts, uint64_t totals[256]); // Adds, and zeroes the counters.
} gn_slice_kernels;

GN_ISA_DECLARE(gn_slice_kernels, gn_slice);

// NULL if this processor has none.
static inline const gn_slice_kernels *gn_slice_kernels_for(gn_isa isa)
{
    const gn_slice_kernels *kernels = GN_ISA_PICK(gn_slice, isa);
    return kernels->is_supported && kernels->is_supported() ? kernels : NULL;
}
