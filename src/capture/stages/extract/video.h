// Extracting from a video. One pass scores the frames and writes the likely picks; a second fetches
// whatever the selection wants and the first did not write.
#pragma once

#include "capture/stages/extract/input.h"

// Writes the picked frames and lists them in the input. Work that cannot be split is done only if
// `whole_share`.
bool gn_extract_video(gn_context *ctx, gn_input *input, bool whole_share, gn_error *err);
