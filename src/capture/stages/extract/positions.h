// Giving a video's frames their positions, and taking positions out of a project.
#pragma once

#include "capture/stages/extract/input.h"

// Fills in a video's `telemetry` and its record's `track`, once its `look` is known.
bool gn_input_read_track(const gn_context *ctx, gn_input *input, gn_error *err);

// Says where the positions of each gn_input come from.
void gn_tracks_tell(gn_context *ctx, const GPtrArray *inputs);

// Takes the tags out of our frames that were not made again, in kept/ too, and discards faces that
// hold a position and that this run will not cut again. Notes the user's pictures that hold one.
bool gn_remove_positions(gn_context *ctx, gn_error *err);
