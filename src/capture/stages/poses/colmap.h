// The installed COLMAP, whose flags differ between versions.
#pragma once

#include <glib.h>
#include <gnomon/base.h>

typedef struct gn_colmap {
    const char *program, *log_path; // Borrowed, like the monitor.
    const gn_monitor *monitor;
    int workers;
    bool gpu;      // Is cleared unless there is one that it can use.
    bool required; // The built-in engine cannot take its place.
    char version[32];
    bool spoilt; // The last step met a fault of the disk, so nothing that it wrote can be trusted.
} gn_colmap;

// Fails with what to do if the program is missing, or too old for rigs.
bool gn_colmap_find(gn_colmap *colmap, gn_error *err);

// Runs a step with `arguments`, up to NULL, and with the flags for threads and GPU that its help
// lists. `frames` is the total for the mapper's progress. Finding no model is no error.
bool gn_colmap_step(gn_colmap *colmap, const char *step, const char *const *arguments, int frames,
                    gn_error *err);
