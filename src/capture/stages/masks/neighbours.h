// Fills in someone whom the model missed in one frame, from the frames before and after it.
#pragma once

#include "capture/stages/masks/masker.h"

// Frames of the user's count as one sequence if their stems differ only in a final number.
bool gn_in_sequence(const gn_frame_record *one, const gn_frame_record *other);

// All frames must have been searched. `filled` stays zeroed unless someone was missed, and always
// without `frames` or for a detection that was made without the checks.
bool gn_fill_in(gn_context *ctx, const GArray *frames, size_t index, gn_region *filled,
                gn_error *err);
