// With the poses known, finding all the points and observations that tracking passed over.
#pragma once

#include "poses/graph.h"

// Matches each key pick of a model with those before it, and across its links.
bool gn_add_points(gn_map *map, int model, const GArray *links, gn_error *err);

// Looks in each key frame for the points of those around it, and across its links.
bool gn_extend_tracks(gn_map *map, int model, const GArray *links, gn_error *err);
