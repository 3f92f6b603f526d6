// Choosing frames by their scores.
#pragma once

#include "capture/media/scoring/scorer.h"

typedef struct gn_selection {
    enum { GN_SELECT_CHUNK, GN_SELECT_SPREAD, GN_SELECT_MOTION } mode;
    enum { GN_BAD_SKIP, GN_BAD_KEEP, GN_BAD_WARN } bad_frame_action;
    int64_t first; // The frame at which the first chunk starts.
    int64_t chunk_size, min_gap;
    int64_t target_count; // 0 in motion mode: as many as there would be chunks.
    // NaN where there is no filter.
    double min_sharpness, min_exposure, max_exposure, min_contrast, min_motion, max_motion;
} gn_selection;

bool gn_selection_filters(const gn_selection *selection);

// Why the filters reject a frame, as a word such as "blurred", or NULL. A frame that does not
// `follow` another has no motion to judge.
const char *gn_rejection(const gn_selection *selection, const gn_score *score, bool follows);

typedef struct gn_pick {
    int64_t frame;
    bool rejected; // Taken as the best of a chunk in which no frame passed.
} gn_pick;

// The picks in order, from scores in order. Frames without a score are lost, and never picked.
GArray *gn_select(const gn_selection *selection, const gn_score *scores, size_t count);
