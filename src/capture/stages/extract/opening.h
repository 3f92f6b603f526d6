// Opening an input's video, and fetching frames from it.
#pragma once

#include "capture/stages/extract/input.h"

// Sets `video`, `footage` and `findings`, unless that has been done. Needs the fingerprint.
bool gn_input_open(gn_context *ctx, gn_input *input, gn_error *err);

// The input's `look`, were it read as `footage`.
gn_hash gn_input_look(const gn_input *input, const gn_footage *footage);

// Decodes what the hook's frames need, within the input's range. One that is damaged, or that the
// video lacks, is passed over. `picked` says that they are in the input's CSV.
bool gn_fetch_frames(gn_context *ctx, gn_input *input, const char *stage, const gn_frame_hook *hook,
                     bool picked, gn_error *err);
