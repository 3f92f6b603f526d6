// A solved scene as flat pictures look for it: its points, how well each is known, and the features
// that show them.
#pragma once

#include "poses/match.h"

typedef struct gn_landmarks {
    const gn_scene *scene;
    // One for each observation. The descriptor is NULL if no feature is there.
    gn_landmark *all;
    mat3 *covariances;  // Of each point.
    uint32_t *by_frame; // Observations that have a descriptor; a frame's are from its start on.
    size_t *starts;     // For each frame, and the end.
    double noise;       // An observation's deviation along one axis, over its keypoint's noise.
} gn_landmarks;

bool gn_landmarks_init(gn_landmarks *landmarks, const gn_flat_params *params, gn_error *err);
void gn_landmarks_clear(gn_landmarks *landmarks); // Accepts a zeroed one.

// Whether two are too far apart to be one thing, whose track may have broken in two.
static inline bool gn_lie_apart(const gn_landmarks *landmarks, const gn_landmark *a,
                                const gn_landmark *b)
{
    if (a->point == b->point)
        return false;
    const vec3 way = sub(a->position, b->position), u = unit(way);
    const double variance = dot(u, add(times(&landmarks->covariances[a->point], u),
                                       times(&landmarks->covariances[b->point], u)));
    return length(way) > 6 * MAX(a->radius, b->radius) + 3 * sqrt(variance);
}
