// What lets the user check masks: overlays, and the summary.
#pragma once

#include "capture/outputs/layers.h"
#include "capture/run/stage.h"
#include "capture/stages/masks/params.h"

// Writes a frame's overlays if the options ask for them. They show its faces if those were
// searched.
bool gn_update_previews(gn_context *ctx, const gn_mask_params *params, const gn_frame_record *frame,
                        gn_layers *layers, gn_error *err);

// Gives the masked share, and names the frames in which much less was found than in those around.
// `mended` says of each whether that has already been corrected.
void gn_masks_sum_up(gn_context *ctx, const gn_mask_params *params, const GArray *frames,
                     const bool *mended);

// Notes face masks that the user has added. Unlike one in 02_masks, they are united with nothing.
bool gn_note_own_face_masks(gn_context *ctx, gn_error *err);
