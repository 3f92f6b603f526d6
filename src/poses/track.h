// Following each walk from frame to frame.
#pragma once

#include "poses/locate.h"

// Makes a model of each run of frames that can be followed.
bool gn_track(gn_map *map, gn_error *err);

// Gives a frame the pose that it was located at. If that is far enough from the last key frame, and
// `may_grow`, it becomes one and adds points.
bool gn_add_frame(gn_map *map, int frame, int reference, const gn_location *location, bool may_grow,
                  gn_error *err);
