// Looking for patches of flat pictures in the panoramas' files, each of which is read once.
#pragma once

#include "base/memory.h"
#include "base/parallel.h"
#include "poses/flat/fit.h"
#include "poses/flat/patches.h"

// The square grid around a place of a flat picture, in the camera's axes.
gn_grid gn_grid_at(const gn_flat_lens *lens, vec3 place, double spacing);

// The same as another camera sees it, if it lies on a plane such as gn_plane_at() gives. False if
// that sees it from behind or nearly edge on.
bool gn_grid_transfer(const gn_grid *grid, const camera *from, vec3 plane, const camera *to,
                      gn_grid *seen);

// The panoramas with a file that see most of the ties from nearby. Returns how many, up to `most`.
int gn_choose_panoramas(const gn_flat_params *params, const GArray *ties, int most, int *frames);

// The angle of the finest detail that a panorama has, which is about its pixel's.
double gn_panorama_pixel(const gn_flat_params *params, int frame);

// As many as can each hold a large picture.
static inline int gn_picture_workers(const gn_flat_params *params)
{
    return gn_workers_within_memory(gn_workers(params->workers), 256 << 20);
}

// One of many things to look for in a panorama.
typedef struct gn_probe {
    int frame;
    void *what;
    int which;
} gn_probe;

typedef void gn_prober(const gn_pyramid *sphere, const camera *panorama, const gn_probe *probe);

// Sorts the probes, and calls `prober` for each. Those of several panoramas run side by side.
bool gn_run_probes(const gn_flat_params *params, GArray *probes, gn_prober *prober, gn_error *err);
