// Detection all around: upright views that overlap, united on the sphere.
#pragma once

#include "capture/stages/masks/views.h"

typedef struct gn_sphere gn_sphere;

gn_sphere *gn_sphere_create(gn_view_set set, int size); // Of a sheet's side.
void gn_sphere_free(gn_sphere *sphere);                 // Accepts NULL.

// What the views show, with small holes filled. They are checked against each other if there is a
// place for what stays `doubtful`. May be called from many threads.
bool gn_sphere_detect(gn_sphere *sphere, gn_detector *detector, const gn_machine *machine,
                      const gn_planes *panorama, gn_region *found, gn_region *doubtful,
                      gn_error *err);

// The directions that are nearer to the axis of some other camera than to any of `chosen`, which
// has a bit for each.
bool gn_sphere_outside(const gn_cameras *cameras, unsigned chosen, gn_region *outside,
                       gn_error *err);
