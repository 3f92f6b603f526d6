// How the camera and the people move. Times are in seconds from the start of the walk.
#pragma once

#include "panel.h"
#include "route.h"

typedef struct walk {
    const plan *plan;
    const route *route;
    int index;
} walk;

axes walk_camera(const walk *w, double time);

// Appends the operator and the passers-by to an array of panels.
void walk_people(const walk *w, double time, GArray *panels);

// A smooth, irregular swing within -1 and 1, one for each purpose, of about this period.
double walk_swing(const walk *w, const char *purpose, double period, double time);
