// Telling the features that exist once from those of a pattern that repeats, which have near twins
// in frames from elsewhere on the walk. A false pose can match any number of the latter, but only
// the true one matches the former.
#pragma once

#include "poses/map.h"

// Fills in each frame's `distinct`.
bool gn_find_distinct(gn_map *map, gn_error *err);
