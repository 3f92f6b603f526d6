// Sorting and medians, in linear time and with the same result everywhere.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/export.h"

typedef struct gn_ranked {
    float key;
    int32_t index;
} gn_ranked;

// By rising key; equal ones keep their order. `spare` is room for as many.
GN_SHARED void gn_sort(gn_ranked *items, size_t count, gn_ranked *spare);

// The value that this share of them lie below, or 0 if there are none. Reorders them.
GN_SHARED float gn_quantile(float *values, size_t count, double share);

static inline float gn_median(float *values, size_t count)
{
    return gn_quantile(values, count, 0.5);
}
