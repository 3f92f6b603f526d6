// From the map to the caller's scene.
#pragma once

#include "poses/map.h"

// Makes a scene of the picks of one model, or of none, with the likely cause of each loss.
bool gn_make_result(gn_map *map, int model, gn_scene *scene, gn_error *err);
