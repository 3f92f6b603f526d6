// Where a pattern repeats along the camera's path, a feature's twins lie on its epipolar curve too.
// After a step of about one period a twin is seen from nearly the same angle, matches best, and
// makes a ghost of the surface far behind it.
#pragma once

#include <stdint.h>

// Two features that may see one point.
typedef struct gn_pairing {
    int32_t a, b;
    int32_t distance; // Of their descriptors, squared.
    float azimuth;    // Around the baseline, -pi to pi.
    float disparity;  // The baseline's length over the point's distance from its line.
} gn_pairing;

// Moves the pairings that make ghosts to the end, and returns the number of the others. Those of
// one `a` must be adjacent.
int gn_set_ghosts_aside(gn_pairing *pairings, int count);
