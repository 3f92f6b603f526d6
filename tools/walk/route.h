// A way through a grid of squares, each as wide as the corridor or street.
#pragma once

#include "geometry.h"
#include "plan.h"

typedef struct square {
    int x, z;
} square;

typedef struct route {
    axes grid;
    double side;     // Of a square, in metres.
    GArray *squares; // In the order of walking.
    bool closed;
    double length; // What the first walk covers of it, which closes a loop.
} route;

// `index` tells two places apart.
void route_lay(route *r, const plan *p, int index);
void route_clear(route *r);

// Where one stands after `distance`, `aside` metres right of the middle, facing along the route.
// Corners are rounded.
axes route_at(const route *r, double distance, double aside);
