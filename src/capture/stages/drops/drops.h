// Frames that the user has dropped. The record has each one's source under "dropped".
#pragma once

#include "capture/run/stage.h"

// Adds to a set the names of the inputs that get frames back if `words` are restored.
void gn_restored_inputs(const gn_project *project, const char *const *words, GHashTable *inputs);

// The shelf has files of the user's that have moved to kept/ but may come back: the edits of a
// dropped frame, and the masks of a frame that is being turned. The record lists them under
// "shelved".

// Notes where a file for a frame of `input` is about to go.
bool gn_shelve(gn_project *project, const char *path, const char *input, gn_error *err);

// Leaves the shelved files of the frames in a set of stems in kept/ for good.
bool gn_shelf_forget(gn_project *project, GHashTable *stems, gn_error *err);

// Brings back the files whose frames are not dropped, if they still fit. If only the rotation of
// its input has changed, a panorama mask comes back as a turned copy.
bool gn_unshelve(gn_context *ctx, gn_error *err);
