// Features as a walk down a street would give them, without pictures.
#pragma once

#include <glib.h>
#include <gnomon/poses.h>

typedef struct street_params {
    unsigned seed; // Of the place.
    double period; // In metres, after which all but some posters repeat. 0: nothing does.
    bool carried;  // A third of the features travel with the camera.
} street_params;

typedef struct film {
    GArray *frames; // Of gn_solver_frame.
    GArray *truths; // Of gn_pose, for those that are no bridges.
    GRand *random;
    int walk, shots; // The walk that is being filmed, and its frames so far.
} film;

film film_start(unsigned seed);
void film_clear(film *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(film, film_clear)

// Adds a frame from x across the street and z along it, turned at random. A NULL place is dark.
void film_shoot(film *f, const street_params *place, double x, double z, double time, bool bridge);

// The largest error of a distance between two posed frames, at the best scale, over the longest.
double worst_distance_error(const film *f, const gn_scene *scene);

// The largest error in degrees of the rotation between the first posed frame and another.
double worst_turn_error(const film *f, const gn_scene *scene);
