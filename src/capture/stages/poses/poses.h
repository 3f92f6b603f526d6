// The poses stage: from the frames to poses.bin.
#pragma once

#include "capture/outputs/solution.h"

// From gn_reconstruct_options.
typedef struct gn_poses_params {
    gn_engine engine;
    bool has_engine, solve_again;
    const char *colmap, *distance;
    double camera_height; // Or NaN.
    enum { GN_EXPORT_NONE, GN_EXPORT_PANORAMAS } export;
} gn_poses_params;

// The state of the poses stage, and of the dataset stage, which takes the solution over.
typedef struct gn_poses_state {
    gn_poses_params params;
    gn_solution *solution;     // NULL if the project has none.
    const json_t *old_options; // Those that were on record when the run began.
    void *bridging;            // For the hook of the pass that is under way.
} gn_poses_state;

static inline gn_poses_state *gn_poses_of(const gn_context *ctx)
{
    return ctx->state;
}

void gn_poses_state_clear(void *state);

// Sets the solution from poses.bin, or else from a dataset that was made without one. That
// must be done while the faces still show what the dataset was made from.
bool gn_poses_load(gn_context *ctx, gn_error *err);

// Brings the solution's list of frames up to date with what the earlier stages have done.
bool gn_poses_refresh(gn_context *ctx, const gn_walks *walks, gn_error *err);

// Removes our database of COLMAP's, which holds the positions that the faces had.
bool gn_colmap_forget(gn_project *project, gn_error *err);

// Puts the verdict into the summary.
gn_scene_verdict gn_poses_sum_up(gn_context *ctx, const gn_placed *placed);

// Fails if that verdict was "failed".
bool gn_poses_conclude(gn_context *ctx, gn_error *err);

// The rest serves those.

// The engines. The scene has a pose for each shot, and the caller clears it.
bool gn_solve_builtin(gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err);
bool gn_solve_with_colmap(gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err);
bool gn_colmap_check(gn_context *ctx, gn_error *err);

// Adds the walks' flat frames to the solution of their panoramas, whichever engine made that.
bool gn_place_flat_frames(gn_context *ctx, const gn_walks *walks, gn_error *err);

// A gn_model_face for each face of the walks, by the name that `name_of` gives it.
GHashTable *gn_model_faces(const gn_context *ctx, const gn_walks *walks,
                           const char *(*name_of)(const gn_project *, const gn_face *));

bool gn_prune_scene(const gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err);

// The second takes back the frames that the run has made anew with the same pixels.
bool gn_adopt_dataset(gn_context *ctx, gn_error *err);
void gn_adopt_remade_frames(gn_context *ctx, const gn_walks *walks);

bool gn_axes_check(gn_context *ctx, gn_error *err);
bool gn_axes_update(gn_context *ctx, const gn_walks *walks, gn_error *err);
