// A first pose and focal length from ties with outliers.
#pragma once

#include "poses/flat/fit.h"

// The share of the half diagonal by which such a view may be off.
#define GN_ROUGH 0.03

// The likeliest ties come first. With a `lens` that is not NULL, only that is tried. Returns the
// ties that agree with the view, or NULL if too few agree on any.
GArray *gn_resect(const GArray *ties, const gn_flat_lens *lens, gn_flat_view *view);
