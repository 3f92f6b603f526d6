// The files in 03_cubemap/masks.
#pragma once

#include "capture/outputs/layers.h"

// Gives each face the projection of the frame's layers, with what was detected on the face itself,
// and puts the frame's masked share on record.
bool gn_mask_faces(gn_run *run, gn_subject *subject, gn_layers *layers, gn_error *err);

// After that has been done for all, removes the masks of faces that have none now.
bool gn_sweep_face_masks(gn_run *run, const gn_subjects *subjects, gn_error *err);

char *gn_face_mask_path(const gn_run *run, const gn_face_file *face); // To g_free().

// The share of a frame that its masks exclude, from 0 to 1: of the sphere, or of its faces where
// those were searched. NaN if it has no mask.
double gn_masked_share(gn_run *run, const char *stem);

// Gives each face that is there the projection of its frame's masks. For a run that only lays out
// the rig, just those faces whose frame's masks have changed since they were last projected.
bool gn_project_masks(gn_run *run, gn_error *err);
