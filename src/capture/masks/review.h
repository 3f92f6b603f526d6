// What lets the user check masks: overlays, and the summary.
#pragma once

#include "capture/masks/layers.h"

#define GN_PREVIEWS_FOLDER "mask_previews"

// Tints an 8-bit RGB picture where a mask, of any size, excludes it.
void gn_mask_tint(const gn_image *picture, const gn_image *mask);

// Allocates an overlay of at most `max_side` pixels: of the frame and its layers, or of the face
// and its mask unless `face` is NULL.
bool gn_mask_overlay(gn_run *run, const gn_subject *subject, gn_layers *layers,
                     const gn_face_file *face, int max_side, gn_image *overlay, gn_error *err);

// Brings a frame's overlays into line with --mask-preview. They show its faces if `of_faces`.
bool gn_update_previews(gn_run *run, const gn_subject *subject, gn_layers *layers, bool of_faces,
                        gn_error *err);

// Gives the masked share, and names the frames in which much less was found than in those around.
// `repainted` says of each whether the user has seen to it already.
void gn_masks_sum_up(gn_run *run, const gn_subjects *subjects, const bool *repainted);
