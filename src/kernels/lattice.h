// Looking colours up in a 3D lattice, by tetrahedral interpolation in integers.
#pragma once

#include "kernels/planes.h"

enum { GN_LATTICE_BITS = 10, GN_LATTICE_MAX_SIZE = 129 };

typedef struct gn_lattice {
    // Red runs fastest. A node packs three results, each four times its 8-bit level.
    const uint32_t *nodes;
    int size;         // Nodes a side, from 2.
    gn_mix to_rgb[3]; // From the samples, whose depth beyond 8 bits is kept.
} gn_lattice;

typedef struct gn_lattice_kernels {
    // `deep` rows are 16-bit. If `halved`, a sample of the last two rows serves two of the first.
    void (*look_up)(uint8_t *const out[3], const void *const rows[3], bool deep, bool halved,
                    const gn_lattice *lattice, int width);
    // The mean of each 2x2 block of two rows of `width`.
    void (*halve)(uint8_t *out, const uint8_t *above, const uint8_t *below, int width);
} gn_lattice_kernels;

GN_ISA_DECLARE(gn_lattice_kernels, gn_lattice_rows);
