// Least squares for a flat picture's pose and lens, against points that are themselves uncertain.
#pragma once

#include "poses/flat/landmarks.h"
#include "poses/sparse.h"

// A feature of a flat picture, taken for a landmark.
typedef struct gn_tie {
    const gn_keypoint *keypoint;
    const gn_landmark *landmark;
} gn_tie;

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

typedef struct gn_fit {
    gn_lens_system system;
    double step[6];  // Of the pose, if the lens stays,
    vec3 by_lens[6]; // and what each of the lens's unknowns takes off that.
    double variance; // Of the position with that lens, summed over the axes.
} gn_fit;

// One step of Gauss and Newton. `slack` is an error in radians that every tie may have besides its
// own. False if the ties do not hold the pose.
bool gn_fit_linearise(const gn_landmarks *landmarks, const GArray *ties, const gn_flat_view *view,
                      double slack, gn_fit *fit);
camera gn_fit_camera(const gn_fit *fit, const camera *from, vec3 lens_step);

// The deviation of the position, if the lens is known as well as `information` says.
double gn_fit_uncertainty(const gn_fit *fit, const mat3 *information);

// Moves the pose, and the lens unless `fixed`. False if they are not held, or the lens is absurd.
bool gn_fit_view(const gn_landmarks *landmarks, const GArray *ties, gn_flat_view *view, bool fixed,
                 double slack);

// Removes the ties that do not fit.
void gn_fit_sift(const gn_landmarks *landmarks, GArray *ties, const gn_flat_view *view,
                 double slack);
