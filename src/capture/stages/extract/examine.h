// Finding out what a video is, from the record where that is still true.
#pragma once

#include "capture/stages/extract/input.h"

// Fills in the input's settings and record, opening the video only if it must.
bool gn_video_examine(gn_context *ctx, gn_input *input, gn_error *err);

// A recorded video, examined. NULL unless it still shows what its frames were made from.
gn_input *gn_video_again(gn_context *ctx, const char *name);
