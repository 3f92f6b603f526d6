// Builds the corridors, offices, cells or streets around a route.
#pragma once

#include "panel.h"
#include "route.h"

// Appends to an array of panels. `index` tells two places apart.
void place_build(GArray *panels, const plan *p, const route *r, int index);
