// A solved scene as flat pictures look for it: its points, how well each is known, and the features
// that show them.
#pragma once

#include "poses/flat/index.h"
#include "poses/match.h"

static inline mat3 inverse(const mat3 *m)
{
    return (mat3){
        {solve3(m, (vec3){1, 0, 0}), solve3(m, (vec3){0, 1, 0}), solve3(m, (vec3){0, 0, 1})}};
}

static inline mat3 outer(vec3 v)
{
    return (mat3){{scaled(v, v.x), scaled(v, v.y), scaled(v, v.z)}};
}

typedef struct gn_landmarks {
    const gn_scene *scene;
    // One for each observation. The descriptor is NULL if no feature is there.
    gn_landmark *all;
    mat3 *covariances;  // Of each point.
    uint32_t *by_frame; // Observations that have a descriptor; a frame's are from its start on.
    size_t *starts;     // For each frame, and the end.
    double noise;       // An observation's deviation along one axis, over its keypoint's noise.
    gn_index index;     // Labelled with their observations.
} gn_landmarks;

bool gn_landmarks_init(gn_landmarks *landmarks, const gn_flat_params *params, gn_error *err);
void gn_landmarks_clear(gn_landmarks *landmarks); // Accepts a zeroed one.

// Distances are in lengths of a descriptor. Nothing is looked for beyond 0.3.
typedef struct gn_hit {
    const gn_landmark *landmark; // The nearest, or NULL.
    float distance;
    float elsewhere; // That of the nearest which lies apart from it.
} gn_hit;

gn_hit gn_find_landmark(const gn_landmarks *landmarks, const gn_descriptor *descriptor);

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

// Takes the one with the most votes out of the running, and returns it, or -1.
static inline int gn_elect(float *votes, size_t count)
{
    int best = 0;
    for (size_t i = 1; i < count; i++)
        best = votes[i] > votes[best] ? (int)i : best;
    if (!(votes[best] > 0))
        return -1;
    votes[best] = 0;
    return best;
}
