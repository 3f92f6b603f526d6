// The poses stage: from the frames to poses.bin.
#pragma once

#include "capture/outputs/solution.h"

// The state of the poses stage, and of the dataset stage, which takes it over.
typedef struct gn_poses_state {
    gn_solution *solution; // NULL if the project has none.
} gn_poses_state;

static inline gn_poses_state *gn_poses_of(const gn_context *ctx)
{
    return ctx->state;
}

void gn_poses_state_clear(void *state);

// Sets the solution from poses.bin, or else from a dataset that was made without one. That
// must be done while the rig still shows what the dataset was made from.
bool gn_poses_load(gn_context *ctx, gn_error *err);

// Puts the verdict on a scene of the walks, in the dataset's axes, into the summary.
gn_scene_verdict gn_poses_sum_up(gn_context *ctx, const gn_walks *walks, const gn_scene *scene);

// Fails if that verdict was "failed".
bool gn_poses_conclude(gn_context *ctx, gn_error *err);

// The rest serves those.

// The engines. The scene has a pose for each shot, and the caller clears it.
bool gn_solve_builtin(gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err);
bool gn_solve_with_colmap(gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err);
bool gn_colmap_check(gn_context *ctx, gn_error *err);

// A gn_model_face for each face of the walks, by the name that `name_of` gives it.
GHashTable *gn_model_faces(const gn_context *ctx, const gn_walks *walks,
                           const char *(*name_of)(const gn_project *, const gn_face *));

bool gn_adopt_dataset(gn_context *ctx, gn_error *err);

bool gn_world_check(gn_context *ctx, gn_error *err);
bool gn_world_update(gn_context *ctx, const gn_walks *walks, gn_error *err);
