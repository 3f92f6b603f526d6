// Colour grades: tone mapping and LUTs.
#pragma once

#include "capture/media/hash.h"
#include "capture/media/pixels/planes.h"

// A lattice of colours, `size` to a side, in two spaces.
typedef struct gn_grade {
    int size;
    gn_hash hash;
    uint32_t *rgb, *ycbcr;
} gn_grade;

// From HLG or PQ, with the primaries of BT.2020 or else BT.709, to sRGB.
gn_grade *gn_grade_from_hdr(gn_transfer transfer, bool narrow_gamut, gn_error *err);

// From a .cube file with a 1D or a 3D table.
gn_grade *gn_grade_from_cube(const char *path, gn_error *err);

void gn_grade_free(gn_grade *grade); // Accepts NULL.

// Like gn_planes_convert(), into RGB or YCbCr.
void gn_grade_apply(const gn_machine *machine, const gn_grade *grade, const gn_picture *picture,
                    const gn_planes *planes);
