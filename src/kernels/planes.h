// Rows of colour planes: matrices between colour spaces, and packing to and from RGB.
#pragma once

#include "base/isa.h"
#include "kernels/pixels.h"

// One row of a colour matrix. The result is the weighted sum of three samples, plus `bias`,
// shifted right by `shift` and clamped to 8 bits.
typedef struct gn_mix {
    int32_t weights[3], bias;
    int shift;
} gn_mix;

typedef struct gn_plane_kernels {
    // `deep` rows are 16-bit. If `halved`, a sample of the last two rows serves two of the first.
    void (*mix)(uint8_t *out, const void *const rows[3], bool deep, bool halved, const gn_mix *mix,
                int width);
    void (*pack)(uint8_t *rgb, uint8_t *const rows[3], int width);
    void (*unpack)(uint8_t *const rows[3], const uint8_t *rgb, int width);
} gn_plane_kernels;

GN_ISA_DECLARE(gn_plane_kernels, gn_plane_rows);
