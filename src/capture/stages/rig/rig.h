// The rig stage: from 03_cubemap to 04_colmap.
#pragma once

#include "capture/run/run.h"

// Checks that the reference camera will have faces.
bool gn_rig_check(gn_run *run, gn_error *err);

bool gn_rig(gn_run *run, gn_error *err);

// COLMAP's rig config for the cameras that have a bit in `present`, the reference among them.
json_t *gn_rig_config(const gn_cameras *cameras, unsigned present, int size);

// What keeps COLMAP's mapper from refining the rig and the intrinsics, which are exact.
#define GN_MAPPER_FLAGS                                                                            \
    "--Mapper.ba_refine_sensor_from_rig", "0", "--Mapper.ba_refine_focal_length", "0",             \
        "--Mapper.ba_refine_extra_params", "0"

// The shell commands that reconstruct the project, up to NULL.
char **gn_colmap_commands(const gn_run *run, bool masked);
