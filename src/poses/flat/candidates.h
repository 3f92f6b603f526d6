// The places that a picture of something repeated could have been taken at.
#pragma once

#include "poses/flat/search.h"

enum { GN_MAX_CANDIDATES = 64 };

// Returns gn_placement items, no two alike. Panoramas near the `hints`, a vec3 each, are tried
// first.
GArray *gn_find_candidates(const gn_landmarks *landmarks, const gn_lookup *lookup,
                           const gn_flat_lens *lens, const GArray *hints);

#define GN_CANDIDATE(candidates, i) (&g_array_index(candidates, gn_placement, i))
