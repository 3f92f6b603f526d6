// Detection all around: upright views that overlap, united on the sphere.
#pragma once

#include "capture/outputs/region.h"
#include "capture/stages/masks/detector.h"

typedef enum gn_view_set {
    GN_VIEWS_STANDARD,
    GN_VIEWS_DENSE,
    GN_VIEWS_UPWARD, // The standard ones, and those that a face which looks up needs.
} gn_view_set;

typedef struct gn_sphere gn_sphere;

int gn_view_count(gn_view_set set);

// `size` is the side of a view.
gn_sphere *gn_sphere_create(gn_view_set set, int size, gn_error *err);
void gn_sphere_free(gn_sphere *sphere); // Accepts NULL.

// What the views show, with small holes filled. They are checked against each other if there is a
// place for what stays `doubtful`. May be called from many threads.
bool gn_sphere_detect(const gn_sphere *sphere, gn_detector *detector, const gn_machine *machine,
                      const gn_planes *panorama, gn_region *found, gn_region *doubtful,
                      gn_error *err);

// The directions that are nearer to the axis of some other camera than to any of `chosen`, which
// has a bit for each.
bool gn_sphere_outside(const gn_cameras *cameras, unsigned chosen, gn_region *outside,
                       gn_error *err);
