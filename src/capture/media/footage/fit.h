// Adjusting two lenses until they agree on what both see.
#pragma once

#include "capture/media/footage/footage.h"

// The parts of the lenses' geometry.
enum { GN_FIT_FOV = 1 << 0, GN_FIT_ROTATION = 1 << 1, GN_FIT_CENTRES = 1 << 2, GN_FIT_ALL = 7 };

// How the lenses agree, once they are adjusted.
typedef struct gn_seam {
    double match;     // The correlation of their views.
    bool matched;     // It is too good to be chance.
    bool mismatched;  // They see detail and disagree on it, or other lenses would agree far better.
    double overruled; // The factor by which a known scale had to be changed, or 0.
} gn_seam;

// Adjusts the `unknown` parts of the footage's lenses, if the seam has the detail for that. A known
// field or rotation is adjusted only if the seam plainly contradicts it, and `pinned` parts never.
bool gn_fit_lenses(const gn_machine *machine, gn_footage *footage, const gn_picture *pictures,
                   unsigned unknown, unsigned pinned, gn_seam *seam, gn_error *err);
