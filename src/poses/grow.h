// Adding frames to a model, and the points that they bring.
#pragma once

#include "poses/evidence.h"

// Makes a model of two frames, the second of which was located relative to the first.
bool gn_found_model(gn_map *map, int first, int second, const gn_location *location, gn_error *err);

// Undoes that.
void gn_dissolve_model(gn_map *map, int first, int second);

// Gives a frame the pose that it was located at. If that is far enough from the last key frame, and
// `may_grow`, it becomes one and adds points.
bool gn_add_frame(gn_map *map, int frame, int reference, const gn_location *location, bool may_grow,
                  gn_error *err);
