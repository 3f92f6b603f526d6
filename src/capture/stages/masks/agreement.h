// Checks what was found in each of a panorama's views against the views that overlap it.
#pragma once

#include "capture/stages/masks/views.h"

// Takes an array of gn_finding for each view, and leaves none with the role GN_LUGGAGE.
bool gn_check_views(const gn_views *views, GArray *const *findings, gn_error *err);
