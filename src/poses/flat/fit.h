// Least squares for a flat picture's pose and lens, against points that are themselves uncertain.
#pragma once

#include "poses/flat/landmarks.h"
#include "poses/sparse.h"

// A feature of a flat picture, taken for a point in space.
typedef struct gn_tie {
    const gn_keypoint *keypoint;
    const gn_landmark *landmark; // NULL if the point is none of the scene's.
    vec3 position;
    mat3 covariance;
    float noise;     // The deviation of the keypoint's place, in half diagonals.
    float radius;    // As for a landmark.
    bool in_pattern; // If it has no landmark: as for gn_lookup, in either picture.
} gn_tie;

static inline gn_tie gn_tie_to(const gn_landmarks *l, const gn_keypoint *k, const gn_landmark *to)
{
    return (gn_tie){
        k, to, to->position, l->covariances[to->point], (float)l->noise * k->noise, to->radius};
}

static inline GArray *gn_ties_new(void)
{
    return g_array_new(false, false, sizeof(gn_tie));
}

#define GN_TIE(ties, i) (&g_array_index(ties, gn_tie, i))

typedef struct gn_flat_view {
    camera camera;
    gn_flat_lens lens;
} gn_flat_view;

static inline vec3 gn_lens_ray(const gn_flat_lens *lens, const gn_keypoint *k)
{
    const vec3 p = gn_flat_place(k);
    return (vec3){p.x, p.y, gn_flat_lens_depth(lens, p.x, p.y)};
}

// The angle that a short length at that ray of a lens covers, about.
static inline double gn_lens_scale(vec3 ray)
{
    return sqrt(fabs(ray.z) / length(ray)) / length(ray);
}

// A lens has three unknowns: the logarithm of its focal length, k1 and k2. These are their normal
// equations, with any poses eliminated.
typedef struct gn_lens_system {
    mat3 information;
    vec3 pull;
} gn_lens_system;

// What is believed of any lens, and of one whose focal length has a guess.
gn_lens_system gn_lens_prior(const gn_flat_lens *lens, double guess);
void gn_lens_system_add(gn_lens_system *sum, const gn_lens_system *part);
gn_flat_lens gn_lens_moved(const gn_flat_lens *lens, vec3 step);

// A row has the derivatives by the pose's turn and shift and by the lens, and then the error.
enum { GN_POSE_UNKNOWNS = 6, GN_VIEW_UNKNOWNS = GN_POSE_UNKNOWNS + 3 };
typedef double gn_fit_row[GN_VIEW_UNKNOWNS + 1];

#define GN_MAX_MISFIT 14 // The squared error of an inlier, in deviations.

// A tie's error along two axes, each over its deviation. Returns its square. `slack` is an error in
// radians that the tie may have besides its own.
double gn_fit_rows(const gn_tie *tie, const gn_flat_view *view, double slack, gn_fit_row rows[2]);

// Cauchy's, cut off far out.
static inline double gn_fit_weight(double misfit)
{
    return misfit < 20 * GN_MAX_MISFIT ? 1 / (1 + misfit / 5) : 0;
}

// These add the normal equations of two rows, and of ties.
void gn_fit_add_rows(gn_fit_row normal[GN_VIEW_UNKNOWNS], gn_fit_row rows[2], double weight);
void gn_fit_accumulate(const GArray *ties, const gn_flat_view *view, double slack,
                       gn_fit_row normal[GN_VIEW_UNKNOWNS]);

typedef struct gn_fit {
    gn_lens_system system;
    double step[6];  // Of the pose, if the lens stays,
    vec3 by_lens[6]; // and what each of the lens's unknowns takes off that.
} gn_fit;

// One step of Gauss and Newton. False if the ties do not hold the pose.
bool gn_fit_linearise(const GArray *ties, const gn_flat_view *view, double slack, gn_fit *fit);
camera gn_fit_camera(const gn_fit *fit, const camera *from, vec3 lens_step);

// Moves the pose, and the lens unless `fixed`. False if they are not held, or the lens is absurd.
bool gn_fit_view(const GArray *ties, gn_flat_view *view, bool fixed, double slack);

// Removes the ties that do not fit.
void gn_fit_sift(GArray *ties, const gn_flat_view *view, double slack);

// On a wall seen squarely, one false tie off it decides the focal length, and no other can
// contradict it. Removes a tie that has so much say, and returns whether there was one.
bool gn_fit_drop_lone_witness(GArray *ties, const gn_flat_view *view);
