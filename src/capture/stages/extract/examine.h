// Finding out what a video is, from the record where that is still true, and opening it.
#pragma once

#include "capture/stages/extract/input.h"

// Fills in the input's settings and record, opening the video only if it must.
bool gn_video_examine(gn_context *ctx, gn_input *input, gn_error *err);

// A recorded video, examined. NULL unless it still shows what its frames were made from.
gn_input *gn_video_again(gn_context *ctx, const char *name);

// Sets `video`, `footage` and `findings`, unless that has been done. Needs the fingerprint.
bool gn_input_open(gn_context *ctx, gn_input *input, gn_error *err);

// Decodes what the hook's frames need, within the input's range. One that is damaged, or that the
// video lacks, is passed over. `picked` says that they are in the input's CSV.
bool gn_fetch_frames(gn_context *ctx, gn_input *input, const char *stage, const gn_frame_hook *hook,
                     bool picked, gn_error *err);
