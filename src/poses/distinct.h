// Telling the features that exist once from those of a pattern that repeats, which have near twins
// in frames from elsewhere on the walk. A false pose can match any number of the latter, but only
// the true one matches the former.
#pragma once

#include "poses/map.h"

// Fills in each frame's `distinct`.
bool gn_find_distinct(gn_map *map, gn_error *err);

// Those of a frame's matches whose features are marked as distinct; none if it has no repeats.
GArray *gn_distinct_matches(const gn_map *map, int frame, const GArray *matches);
