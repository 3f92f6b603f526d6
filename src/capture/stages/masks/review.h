// What lets the user check masks: overlays, and the summary.
#pragma once

#include "capture/outputs/layers.h"

#define GN_PREVIEWS_FOLDER "mask_previews"

// Brings a frame's overlays into line with --mask-preview. They show its faces if `of_faces`.
bool gn_update_previews(gn_run *run, const gn_subject *subject, gn_layers *layers, bool of_faces,
                        gn_error *err);

// Gives the masked share, and names the frames in which much less was found than in those around.
// `repainted` says of each whether the user has seen to it already.
void gn_masks_sum_up(gn_run *run, const gn_subjects *subjects, const bool *repainted);
