// Robust bundle adjustment on angular error. An observation's noise is the error, in radians, at
// which its weight is halved. The points' observations must lie in the points' order.
#pragma once

#include "poses/geometry.h"

typedef struct gn_bundle {
    gn_scene *scene;
    int moving; // The frames from this one on stay where they are.
    int workers;
    const gn_monitor *monitor;
} gn_bundle;

// Stops sooner once the cost has stopped falling.
bool gn_bundle_adjust(const gn_bundle *bundle, int iterations, gn_error *err);

// A camera's turn about the world's axes, and its shift.
typedef struct gn_drift {
    vec3 turn, shift;
} gn_drift;

// Draws `count` times the errors that the cameras would have if each observation were off by its
// noise; `draws` gets all of one frame's together. Each includes a huge motion of the whole.
bool gn_bundle_draw_errors(const gn_bundle *bundle, int count, gn_drift *draws, gn_error *err);
