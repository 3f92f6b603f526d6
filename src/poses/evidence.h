// Weighing a pose that was found for a frame. Where the scene repeats itself, several poses have
// many inliers. The true one also explains what is not repeated, and follows the camera's course.
#pragma once

#include "poses/map.h"

// Points that should be in plain view from the pose are missing: some that exist once, or so many
// that it cannot be true.
typedef enum gn_doubt { GN_UNDOUBTED, GN_DOUBTED, GN_REFUTED } gn_doubt;

typedef struct gn_location {
    camera camera;
    GArray *matches; // The inliers, from the frame's features. NULL if no pose was found.
    double coverage; // The share of the sphere that they cover.
    unsigned proof;  // How many are of distinct features, in a frame that has repeats.
    double recall; // How many of the reference's distinct points it finds, over how many it should.
    int gaps;      // Cells with points in plain view, of which it finds none.
    gn_doubt doubt;

    // Once it is chosen from several:
    double repetition; // The most that another covers, over its own coverage.
    double rivalry;    // The odds of the likeliest other, over its own.
    double odds;       // The logarithm of the odds that it is right, if the scene repeats itself.
    gn_relief relief;  // As the others see it, since twins lie at the same depth.
} gn_location;

void gn_location_clear(gn_location *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_location, gn_location_clear)

// Where the camera should have got to, and how far from there it may well be.
typedef struct gn_forecast {
    vec3 from, position;
    double radius;
    bool follows;  // The frame was taken just after the reference, or just before.
    double stride; // How far it gets at its usual pace, or 0 if that is unknown.
} gn_forecast;

// How far a position is from the forecast, in radii.
double gn_surprise_of(const gn_forecast *forecast, vec3 position);

// The share of the sphere that a frame's matched features cover, and that its points do.
double gn_coverage_of_matches(const gn_map *map, int frame, const GArray *matches);
double gn_coverage_of_points(const gn_map *map, int frame);

// The poses that were found for a frame from one reference. It starts zeroed but for its first
// five.
enum { GN_MAX_CANDIDATES = 12 };

typedef struct gn_candidates {
    const gn_map *map;
    int frame, reference;
    bool has_points;             // The matches lead to points, and not to the reference's features.
    const gn_forecast *forecast; // May be NULL.
    gn_location all[GN_MAX_CANDIDATES];
    int count;
} gn_candidates;

// Adds a pose, and takes its inliers.
gn_location *gn_candidates_add(gn_candidates *candidates, camera pose, GArray *inliers);

// Whether a pose has turned by more than a camera does from one frame to the next.
bool gn_has_turned_far(const gn_candidates *candidates, const camera *pose);

// Returns the best, and clears the others.
gn_location gn_candidates_choose(gn_candidates *candidates);

// Whether a location is firm enough to build on.
bool gn_is_firm(const gn_location *location);

// Whether a location may be that of one of several repeats.
bool gn_is_among_repeats(const gn_map *map, int frame, int reference, const gn_location *location);

// Whether distinct features show that it is not the wrong one of several repeats.
bool gn_is_proven(const gn_location *location);

// How far a location ties two frames of which nothing else says that they are near each other.
// Without repeats, that is the share that it covers of what their points do.
double gn_strength_of(const gn_map *map, int frame, int reference, const gn_location *location);

#define GN_CONVINCING 0.6 // A strength.

// Whether two cameras see a point from within about 25 degrees and at much the same size.
bool gn_see_alike(const camera *a, const camera *b, vec3 point);
