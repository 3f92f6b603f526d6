// Pictures that someone takes with an ordinary camera at the place of a walk.
#pragma once

#include "motion.h"
#include "render.h"

typedef struct snap {
    const char *kind; // "level", "close", "above" or "video".
    axes camera;
    lens lens;
    int width, height;
} snap;

// The one of this number, taken near where the walk is at that time.
snap snap_at(const walk *w, const GArray *panels, int number, double time);
