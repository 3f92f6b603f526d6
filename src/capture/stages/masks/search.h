// Bringing a frame's detections up to date.
#pragma once

#include "capture/stages/masks/masker.h"

// Lists the pictures of an identified frame that are to be searched, and removes detections that no
// longer belong.
GArray *gn_search_plan(gn_context *ctx, const gn_frame_record *frame, gn_error *err);

bool gn_search_frames(gn_context *ctx, const GArray *plan, gn_error *err);
