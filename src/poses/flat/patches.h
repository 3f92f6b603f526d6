// Small patches of a flat picture, and where a panorama has them, to a few hundredths of a pixel.
#pragma once

#include "poses/blobs.h"

enum { GN_PATCH_SIDE = 16, GN_PATCH_AREA = GN_PATCH_SIDE * GN_PATCH_SIDE };

// The sample x columns and y rows from the middle is on the ray centre + x right + y down.
typedef struct gn_grid {
    vec3 centre, right, down;
} gn_grid;

// The angle from one sample to the next, as the mean of both axes.
static inline double gn_grid_angle(const gn_grid *g)
{
    return sqrt(fabs(dot(cross(g->right, g->down), unit(g->centre))) / squared(g->centre));
}

typedef struct gn_patch {
    float levels[GN_PATCH_AREA];
} gn_patch;

typedef struct gn_alignment {
    gn_grid grid;
    double likeness;  // The share of the panorama's variance there that the patch explains.
    double deviation; // Of the centre along either axis, in samples.
} gn_alignment;

typedef struct gn_patch_kernels {
    // The grid's rays all have the z of the lens at its centre. False if it leaves the picture.
    bool (*cut)(const gn_pyramid *flat, const gn_flat_lens *lens, const gn_grid *grid,
                gn_patch *patch);
    // Fills a grey picture, whose width is a multiple of the side, from a grid of places.
    void (*draw)(const gn_pyramid *flat, const gn_grid *grid, const gn_image *picture);
    // Starts from `grid`. The likeness is 0 if it finds nothing within a few samples.
    gn_alignment (*align)(const gn_pyramid *sphere, const gn_patch *patch, const gn_grid *grid);
    // From -1 to 1, without the slope that each has.
    double (*correlate)(const gn_pyramid *sphere, const gn_patch *patch, const gn_grid *grid);
} gn_patch_kernels;

GN_ISA_DECLARE(gn_patch_kernels, gn_patcher);
