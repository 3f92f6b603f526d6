// What the rig stage tells COLMAP.
#pragma once

#include "capture/outputs/walks.h"

// COLMAP's rig config for the cameras that have a bit in `present`, the reference among them.
json_t *gn_rig_config(const gn_cameras *cameras, unsigned present, int size);

#define GN_FLAT_PREFIX "flat_" // Of the folders of flat frames.

// What keeps COLMAP's mapper from refining the rig and the intrinsics, which are exact.
#define GN_MAPPER_FLAGS                                                                            \
    "--Mapper.ba_refine_sensor_from_rig", "0", "--Mapper.ba_refine_focal_length", "0",             \
        "--Mapper.ba_refine_extra_params", "0"

// What COLMAP calls a flat frame, which lies in a folder of its camera's, and its paths.
const char *gn_rig_flat_name(const gn_project *project, const gn_frame_record *frame);
const char *gn_rig_flat_path(const gn_project *project, const gn_frame_record *frame);
const char *gn_rig_flat_mask_path(const gn_project *project, const gn_frame_record *frame);

// What COLMAP calls a face, such as "F/STEM.jpg", and the paths that go with that.
const char *gn_rig_name(const gn_project *project, const gn_face *face);
const char *gn_rig_image_path(const gn_project *project, const gn_face *face);
const char *gn_rig_mask_path(const gn_project *project, const gn_face *face);

// COLMAP's list of the pairs of images to match.
GString *gn_rig_pairs(const gn_project *project, const gn_walks *walks);

// Writes that list if COLMAP's sequential matcher would get the frames' order wrong.
bool gn_rig_write_pairs(gn_context *ctx, const GArray *frames, gn_error *err);

// A path in a project's folder as one word of a shell command, to g_free().
char *gn_shell_path(const char *folder, const char *name);

// What 04_colmap holds.
typedef struct gn_rig_contents {
    bool faces, flat_frames, masks, pairs;
} gn_rig_contents;

gn_rig_contents gn_rig_contents_of(const gn_project *project);

// The shell commands that reconstruct the project in that folder, up to NULL.
char **gn_colmap_commands(const char *folder, gn_rig_contents has);
