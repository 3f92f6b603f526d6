// The inner loops of bundle adjustment and of the sparse factorisation.
#pragma once

#include "base/isa.h"
#include "poses/geometry.h"
#include "poses/sparse.h"

// An observation's residual, which is the chord from its ray to its point's, and its derivatives.
// A camera's six unknowns are a turn about the world's axes and a shift.
typedef struct gn_residual {
    vec3 towards; // The unit vector from the camera to the point.
    vec3 error;   // In the world's axes, and at right angles to that.
    double nearness, weight, cost;
} gn_residual;

// The loss is Cauchy's, which halves the weight of an error of `noise`.
static inline gn_residual gn_residual_of(const camera *c, vec3 point, vec3 ray, double noise)
{
    const vec3 offset = sub(point, c->position), seen = to_world(c, ray);
    const double nearness = 1 / sqrt(squared(offset) + 1e-200);
    const vec3 u = scaled(offset, nearness);
    const double cosine = dot(u, seen), variance = noise * noise;
    const double weight = 1 / (variance + squared(sub(u, seen)));
    return (gn_residual){u, sub(scaled(u, cosine), seen), nearness, weight,
                         1 / (weight * variance)};
}

// Adds to a camera's own block, whose right-hand side is the way down.
static inline void gn_add_camera_terms(gn_row *block, const gn_residual *r)
{
    const double w = r->weight, wn = w * r->nearness;
    const mat3 p = rejection(r->towards), k = cross_matrix(r->towards);
    const vec3 turn = scaled(cross(r->towards, r->error), w), shift = scaled(r->error, wn);
    for (int i = 0; i < 3; i++) {
        const vec3 pi = p.row[i], ki = k.row[i];
        const double wnn = wn * r->nearness;
        const gn_row upper = {w * pi.x,  w * pi.y,  w * pi.z, wn * ki.x,
                              wn * ki.y, wn * ki.z, 0,        (&turn.x)[i]};
        const gn_row lower = {-wn * ki.x, -wn * ki.y, -wn * ki.z, wnn * pi.x,
                              wnn * pi.y, wnn * pi.z, 0,          (&shift.x)[i]};
        for (int j = 0; j < GN_ROW; j++) {
            block[i][j] += upper[j];
            block[3 + i][j] += lower[j];
        }
    }
}

// What an observation leaves once its point is eliminated.
typedef struct gn_coupling {
    gn_row rows[3];
    gn_residual residual;
} gn_coupling;

// Some consecutive points of a scene, on their way into the cameras' system.
typedef struct gn_schur {
    const gn_scene *scene;
    const gn_sparse *system; // With a node for each frame that may move, which are the first.
    double damping;
    gn_coupling *couplings; // Of the observations from `first` on.
    size_t first;
} gn_schur;

// One of a frame's observations.
typedef struct gn_frame_sighting {
    uint32_t point, observation;
} gn_frame_sighting;

typedef struct gn_schur_kernels {
    void (*eliminate)(const gn_schur *schur, size_t first_point, size_t end_point);
    // Adds to one node's row. `blocks` is room for an index for each node.
    void (*reduce)(const gn_schur *schur, int node, const gn_frame_sighting *sightings,
                   size_t count, size_t *blocks);
    // Fills `moved` for these points, from the cameras' solution. Returns their cost after that.
    double (*substitute)(const gn_schur *schur, const camera *moved_cameras, vec3 *moved,
                         size_t first_point, size_t end_point);
    // Takes one block of a finished row of the factor, times those after it, off the row that its
    // column stands for.
    void (*update)(const gn_sparse *system, size_t block, size_t end);
} gn_schur_kernels;

GN_ISA_DECLARE(gn_schur_kernels, gn_schur_loops);
