// The poses stage: from the frames to poses.bin.
#pragma once

#include "capture/outputs/solution.h"

// Checks the options and that the engine can run. Changes nothing in the project.
bool gn_poses_prepare(gn_run *run, gn_error *err);

// Makes `run->solution` cover the frames, solving only if it must, and gives it its axes.
bool gn_poses_update(gn_run *run, const gn_walks *walks, gn_error *err);

// Sets `run->solution` from poses.bin, or else from a dataset that was made without one. That
// must be done while the rig still shows what the dataset was made from.
bool gn_poses_load(gn_run *run, gn_error *err);

// Puts the verdict on a scene of the walks, in the dataset's axes, into the summary.
gn_scene_verdict gn_poses_sum_up(gn_run *run, const gn_walks *walks, const gn_scene *scene);

// Fails if that verdict was "failed".
bool gn_poses_conclude(const gn_run *run, gn_error *err);

// The rest serves those.

// The engines. The scene has a pose for each shot, and the caller clears it.
bool gn_solve_builtin(gn_run *run, const gn_walks *walks, gn_scene *scene, gn_error *err);
bool gn_solve_with_colmap(gn_run *run, const gn_walks *walks, gn_scene *scene, gn_error *err);
bool gn_colmap_check(gn_run *run, gn_error *err);

// A gn_model_face for each face of the walks, by the name that `name_of` gives it.
GHashTable *gn_model_faces(const gn_run *run, const gn_walks *walks,
                           char *(*name_of)(const gn_run *, const gn_face_file *));

bool gn_adopt_dataset(gn_run *run, gn_error *err);

bool gn_world_check(gn_run *run, gn_error *err);
bool gn_world_update(gn_run *run, const gn_walks *walks, gn_error *err);
