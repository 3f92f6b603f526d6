// The two ways through a video: scoring every frame, and fetching a few.
#pragma once

#include "capture/stages/extract/input.h"
#include "capture/stages/extract/leaders.h"

// Is lent frames, on many threads.
typedef struct gn_frame_sink {
    bool (*take)(void *context, const gn_frame *frame, gn_error *err);
    void *context;
} gn_frame_sink;

typedef struct gn_scan {
    gn_hash recipe;      // Of the scores.
    int64_t first, end;  // The frames to score. The one before counts for motion, if in range.
    gn_leaders *leaders; // NULL, or is offered each frame; the chunks' leaders go to the sink.
    gn_frame_sink sink;
    GString *damage; // Gets a line for each loss, to follow the video's path and "is".
} gn_scan;

// Returns the gn_score of each clean frame.
GArray *gn_scan_video(gn_run *run, gn_input *input, const gn_scan *scan, gn_error *err);

// Decodes no further into each stretch than the last of the frames that it holds of `numbers`,
// which are int64_t and in order. One that the video lacks is passed over.
bool gn_fetch_frames(gn_run *run, gn_input *input, const char *stage, const GArray *numbers,
                     const gn_frame_sink *sink, gn_error *err);
