// The features of frames and of bridges, each found once and kept in the cache.
#pragma once

#include "capture/outputs/walks.h"

#define GN_FEATURES_TOPIC "features"

// One frame for the solver.
typedef struct gn_feature_source {
    const char *name;    // In the cache.
    const gn_shot *shot; // For a bridge, the pick after it.
    int64_t bridge;      // Its number in the video, or -1 for the shot itself.
} gn_feature_source;

// Finds what the shots and the bridges between them lack. Returns the gn_feature_source of each, in
// their order. Bridges that a damaged or missing video cannot give are not in the cache.
GArray *gn_find_features(gn_context *ctx, const gn_walks *walks, bool bridges, gn_error *err);

// For gn_stage_type: takes the bridges while the video is scored.
void gn_add_bridge_hook(gn_context *ctx, const struct gn_input *input, GArray *hooks);

// A piece of the cache holds a bridge's time, and then the features.
typedef struct gn_feature_file {
    double time;
    uint8_t features[];
} gn_feature_file;
