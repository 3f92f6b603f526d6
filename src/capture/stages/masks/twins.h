// Without detections, all frames of an input have the same masks. Each is made once, and copied.
#pragma once

#include "base/parallel.h"
#include "capture/store/project.h"

// What this run has made, by a hash of all that decides it. Threads may share it.
typedef struct gn_twins {
    gn_mutex lock;
    GHashTable *names;
} gn_twins;

// These two accept NULL, which remembers nothing. The name is the project's string, or NULL.
void gn_twins_add(gn_twins *twins, gn_hash key, const char *name);
const char *gn_twins_find(gn_twins *twins, gn_hash key);
void gn_twins_clear(gn_twins *twins);

// Writes the output with the content and the share of the file at `twin`.
bool gn_twin_copy(gn_project *project, const char *twin, gn_output output, gn_error *err);
