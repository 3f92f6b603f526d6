// Following each walk from frame to frame.
#pragma once

#include "poses/map.h"

// Makes a model of each run of frames that can be followed.
bool gn_track(gn_map *map, gn_error *err);
