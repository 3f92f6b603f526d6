// The rig stage: from 03_cubemap to 04_colmap.
#pragma once

#include "capture/outputs/walks.h"

// Checks that the reference camera will have faces.
bool gn_rig_check(gn_run *run, gn_error *err);

bool gn_rig(gn_run *run, gn_error *err);

// COLMAP's rig config for the cameras that have a bit in `present`, the reference among them.
json_t *gn_rig_config(const gn_cameras *cameras, unsigned present, int size);

// What keeps COLMAP's mapper from refining the rig and the intrinsics, which are exact.
#define GN_MAPPER_FLAGS                                                                            \
    "--Mapper.ba_refine_sensor_from_rig", "0", "--Mapper.ba_refine_focal_length", "0",             \
        "--Mapper.ba_refine_extra_params", "0"

// What COLMAP calls a face, such as "F/STEM.jpg", and the paths that go with that. To g_free().
char *gn_rig_name(const gn_run *run, const gn_face_file *face);
char *gn_rig_image_path(const char *name);
char *gn_rig_mask_path(const char *name);

// COLMAP's list of the pairs of images to match.
GString *gn_rig_pairs(const gn_run *run, const gn_walks *walks);

// Writes that list if COLMAP's sequential matcher would get the frames' order wrong.
bool gn_rig_write_pairs(gn_run *run, const GArray *faces, gn_error *err);

// A path in the project as one word of a shell command, to g_free().
char *gn_shell_path(const gn_run *run, const char *path);

// The shell commands that reconstruct the project, up to NULL.
char **gn_colmap_commands(const gn_run *run, bool masked, bool lists_pairs);
