// All that the masks stage masks by, checked before any work.
#pragma once

#include "capture/stages/masks/masks.h"
#include "capture/stages/masks/rule.h"
#include "capture/stages/masks/sphere.h"

typedef enum gn_mask_projection {
    GN_MASK_SPHERE,
    GN_MASK_CUBEMAP,
    GN_MASK_EQUIRECT,
} gn_mask_projection;

typedef struct gn_masker {
    gn_mask_projection projection;
    gn_detector *detector; // NULL without a model.
    gn_sphere *sphere;     // For that projection, with a model.
    gn_hash search;        // Of all that decides what is found in a picture.
    unsigned faces;        // A bit for each camera in whose view to search.
    gn_region outside;     // The rest of the sphere.

    // The sources that need no model.
    double cap; // Its angle from straight down, in degrees, or 0.
    gn_region fixed;
    gn_rule rule;
    gn_hash extras; // Of all those sources, or 0 if there are none.
} gn_masker;

// Excludes from a panorama's mask what the cap and the static mask exclude.
void gn_masker_paint_extras(const gn_masker *masker, const gn_image *mask);
