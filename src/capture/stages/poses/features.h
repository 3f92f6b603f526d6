// The features of frames and of bridges, each found once and kept in a file of .gnomon/features.
// A file's name is the hash of all that decides it. They only save time, and may be deleted.
#pragma once

#include "base/file.h"
#include "capture/outputs/walks.h"

// One frame for the solver.
typedef struct gn_feature_source {
    gn_hash recipe;
    const gn_shot *shot; // For a bridge, the pick after it.
    int64_t bridge;      // Its number in the video, or -1 for the shot itself.
} gn_feature_source;

// Finds what the shots and the bridges between them lack. Returns the gn_feature_source of each, in
// their order. Bridges that a damaged or missing video cannot give have no file.
GArray *gn_find_features(gn_context *ctx, const gn_walks *walks, bool bridges, gn_error *err);

// For gn_stage_type: takes the bridges while the video is scored.
void gn_add_bridge_hook(gn_context *ctx, const struct gn_input *input, GArray *hooks);

// A file holds a bridge's time, and then the features.
typedef struct gn_feature_file {
    double time;
    uint8_t features[];
} gn_feature_file;

// False unless the file is there and whole. Either way the caller unmaps it.
bool gn_map_features(const gn_project *project, gn_hash recipe, gn_mapped *file);

// Whether it is there at all. One that is there and cannot be mapped must not be passed over.
bool gn_has_features(const gn_project *project, gn_hash recipe);

// Deletes the files of all but these sources, which may be NULL.
void gn_sweep_features(const gn_project *project, const GArray *sources);
