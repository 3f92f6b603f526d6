// Ghosts that outlast tracking. Even steps along a pattern pair the same twins in every frame, and
// so build a larger copy of the place around the true one.
#pragma once

#include "poses/map.h"

// Deletes the points of such copies from a model.
void gn_delete_shells(gn_map *map, int model);
