// A descriptor survives a turn and a zoom, but not a surface seen from 50 degrees aside. So the
// picture is searched again, squeezed in several directions (Morel and Yu, "ASIFT", 2009).
#pragma once

#include "poses/blobs.h"
#include "poses/flat/fit.h"

enum { GN_MAX_ADOPTED = 256 };

// A picture's own features, and after them those of its squeezed copies. To free().
gn_features *gn_add_slanted(const gn_features *own, const gn_pyramid *pyramid, gn_error *err);

// The first `own` of those, and up to GN_MAX_ADOPTED others that the ties have. The ties then point
// into the result, which is to free().
gn_features *gn_adopt_slanted(const gn_features *all, int own, GArray *ties, gn_error *err);
