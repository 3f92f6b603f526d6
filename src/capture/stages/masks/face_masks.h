// The files in 03_cubemap/masks.
#pragma once

#include "capture/outputs/layers.h"
#include "capture/run/stage.h"
#include "capture/stages/masks/params.h"
#include "capture/stages/masks/twins.h"

const char *gn_face_mask_path(const gn_project *project, const gn_face *face);

// Gives each face the projection of the frame's layers, with what was detected on the face itself,
// and puts the frame's masked share on record. A frame without any mask has a share only if it
// `counts_as_masked`.
bool gn_mask_faces(gn_context *ctx, const gn_mask_params *params, gn_twins *twins,
                   const gn_frame_record *frame, gn_layers *layers, bool counts_as_masked,
                   gn_error *err);

// Whether the faces' masks may not be the projection of these layers.
bool gn_face_masks_lag(gn_context *ctx, const gn_mask_params *params, const gn_frame_record *frame,
                       const gn_layers *layers);
