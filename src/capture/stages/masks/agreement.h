// Checks what was found in each of a panorama's views against the views that overlap it.
#pragma once

#include "capture/stages/masks/detector.h"

typedef struct gn_searched_view {
    gn_pinhole camera;
    GArray *findings; // Of gn_finding.
} gn_searched_view;

// Gives each finding its final role: GN_WANTED, GN_DOUBTFUL or GN_REJECTED.
bool gn_check_views(const gn_searched_view *views, int count, gn_error *err);
