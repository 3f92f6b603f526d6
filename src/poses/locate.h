// Finding a frame's pose from another frame's. Where the scene repeats itself, several poses have
// many inliers. So each is tried by a guided search, and judged by how much of the sphere it
// explains, since the true one also explains what is not repeated, and by the camera's course.
#pragma once

#include "poses/map.h"

typedef struct gn_location {
    camera camera;
    GArray *matches;   // The inliers, from the frame's features. NULL if no pose was found.
    double coverage;   // The share of the sphere that they cover.
    double repetition; // That of the best other pose, over this one's.
    double rivalry;    // The same, but with all else weighed in. 1 is a tie.
    // Only where the frame has repeats: how many distinct features are inliers, and whether the
    // distinct points that the reference sees are missing though they should be in plain view.
    unsigned proof;
    enum { GN_UNDOUBTED, GN_DOUBTED, GN_REFUTED } doubt;
    gn_relief relief; // By any of the poses, since twins lie at the same depth.
} gn_location;

// Whether distinct features show that it is not the wrong one of several repeats.
static inline bool gn_is_proven(const gn_location *location)
{
    return !location->doubt && location->proof >= 5 + location->matches->len / 200;
}

void gn_location_clear(gn_location *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_location, gn_location_clear)

// Where the camera should be, and how far from there it may well be.
typedef struct gn_forecast {
    vec3 from, position;
    double radius;
} gn_forecast;

// How far a position is from the forecast, in radii.
double gn_surprise_of(const gn_forecast *forecast, vec3 position);

// Among the points around `reference`, which the result's matches lead to. `matches` lead from the
// frame to the reference. `forecast` may be NULL. It only reads the map.
gn_location gn_locate(const gn_map *map, int frame, int reference, const GArray *matches,
                      const gn_forecast *forecast);

// At a distance of 1 from a reference that has no points yet. The result's matches lead to its
// features, and are only those that show parallax.
gn_location gn_locate_relative(const gn_map *map, int frame, int reference, const GArray *matches);

// Whether a location is firm enough to build on.
bool gn_is_firm(const gn_location *location);

// How much of what the points of the two frames cover a location explains, if nothing else says
// that they are near each other. Among repeats it counts for less, since it may be of the wrong
// one.
double gn_strength_of(const gn_map *map, int frame, int reference, const gn_location *location);

// The strength that is enough to believe such a location.
#define GN_CONVINCING 0.6

// A frame's matches with the points around `reference`, from the pose that it has.
GArray *gn_match_points_around(const gn_map *map, int frame, int reference);

// The share of the sphere that a frame's matched features cover, and that its points do.
double gn_coverage_of_matches(const gn_map *map, int frame, const GArray *matches);
double gn_coverage_of_points(const gn_map *map, int frame);
