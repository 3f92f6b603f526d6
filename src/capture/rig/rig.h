// The rig stage: from 03_cubemap to 04_colmap.
#pragma once

#include "capture/run.h"

// Checks that the reference camera will have faces.
bool gn_rig_check(gn_run *run, gn_error *err);

bool gn_rig(gn_run *run, gn_error *err);

// COLMAP's rig config for the cameras that have a bit in `present`, the reference among them.
json_t *gn_rig_config(const gn_cameras *cameras, unsigned present, int size);

// The shell commands that reconstruct the project, up to NULL.
char **gn_colmap_commands(const gn_run *run, bool masked);
