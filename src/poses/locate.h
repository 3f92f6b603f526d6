// Finding a frame's pose from another frame's. Each pose that RANSAC proposes is tried by a guided
// search, and the evidence then chooses. These only read the map.
#pragma once

#include "poses/evidence.h"

// Among the points around `reference`, which the result's matches lead to. `matches` lead from the
// frame to the reference. `forecast` may be NULL.
gn_location gn_locate(const gn_map *map, int frame, int reference, const GArray *matches,
                      const gn_forecast *forecast);

// At a distance of 1 from a reference that has no points yet. The result's matches lead to its
// features, and are only those that show parallax.
gn_location gn_locate_relative(const gn_map *map, int frame, int reference, const GArray *matches);

// A frame's matches with the points around `reference`, from the pose that it has.
GArray *gn_match_points_around(const gn_map *map, int frame, int reference);

// How well a frame fits the points around a key frame, from about this pose.
gn_location gn_locate_at(const gn_map *map, int frame, int reference, camera pose);
