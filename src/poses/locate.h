// Finding a frame's pose from another frame's. Where the scene repeats itself, several poses have
// many inliers. So each is tried by a guided search, and judged by how much of the sphere it
// explains: the true one also explains whatever is not repeated.
#pragma once

#include "poses/map.h"

typedef struct gn_location {
    camera camera;
    GArray *matches; // The inliers, from the frame's features. NULL if no pose was found.
    double coverage; // A share of the sphere.
    double rival;    // That of the best other pose.
} gn_location;

void gn_location_clear(gn_location *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_location, gn_location_clear)

// Among the points around `reference`, which the result's matches lead to. `matches` lead from the
// frame to the reference. `expected`, unless NULL, is where the camera should be. Reads the map
// only.
gn_location gn_locate(const gn_map *map, int frame, int reference, const GArray *matches,
                      const vec3 *expected);

// At a distance of 1 from a reference that has no points yet. The result's matches lead to its
// features, and are only those that show parallax.
gn_location gn_locate_relative(const gn_map *map, int frame, int reference, const GArray *matches);

// A frame's matches with the points around `reference`, from the pose that it has.
GArray *gn_match_points_around(const gn_map *map, int frame, int reference);

// The share of the sphere that a frame's matched features cover, and that its points do.
double gn_coverage_of_matches(const gn_map *map, int frame, const GArray *matches);
double gn_coverage_of_points(const gn_map *map, int frame);
