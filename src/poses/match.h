// Matching features: by their looks alone, or where poses say that they must be.
#pragma once

#include <glib.h>

#include "poses/keypoints.h"

// Each function returns an array of these, by rising `a`, in which no feature comes twice.
typedef struct gn_match {
    int32_t a, b;
    float ratio; // Of the descriptors' distance to that of the runner-up.
} gn_match;

#define GN_MATCH(matches, i) (&g_array_index(matches, gn_match, i))

// Mutual nearest neighbours among the first `most` features of each.
GArray *gn_match_all(const gn_features *a, const gn_features *b, int most);

// How far a ray may lie from where it should.
typedef struct gn_tolerance {
    double floor;  // In radians, for the faults of the lens and the stitch.
    double factor; // Of a keypoint's noise.
} gn_tolerance;

static inline double gn_squared_tolerance(gn_tolerance t, const gn_keypoint *k)
{
    return t.floor * t.floor + t.factor * t.factor * k->noise * k->noise;
}

typedef struct gn_view {
    const gn_features *features;
    camera camera;
} gn_view;

// Along the epipolar curves of two views. `ghosts`, unless NULL, gets the pairs that were found to
// be twins (ghosts.h), in any order.
GArray *gn_match_epipolar(const gn_view *a, const gn_view *b, gn_tolerance tolerance,
                          GArray *ghosts);

// A point in space, as some other view saw it.
typedef struct gn_landmark {
    vec3 position;
    const gn_descriptor *descriptor;
    float radius; // The blob's size, in the world's units.
    int32_t point;
} gn_landmark;

// Around where the view sees each landmark. A match's `a` is the feature.
GArray *gn_match_projected(const gn_view *view, const gn_landmark *landmarks, int count,
                           gn_tolerance tolerance);
