// Dot products of descriptors and of signatures, in integers.
#pragma once

#include "base/isa.h"
#include "poses/keypoints.h"

typedef struct gn_nearest {
    uint16_t best, second; // The two largest products.
    uint16_t index;        // Of the best.
} gn_nearest;

typedef struct gn_product_kernels {
    // Compares each of `a` with all of `b`. `b_best`, unless NULL, gets the largest product of each
    // of `b`.
    void (*nearest)(const gn_descriptor *a, int a_count, const gn_descriptor *b, int b_count,
                    gn_nearest *nearest, uint16_t *b_best);
    int (*squared_distance)(const gn_descriptor *a, const gn_descriptor *b);
    void (*squared_distances)(const gn_descriptor *a, const gn_descriptor *b, int b_count,
                              int *distances);
    int (*dot)(const int8_t *a, const int8_t *b, size_t count);
} gn_product_kernels;

GN_ISA_DECLARE(gn_product_kernels, gn_products);
