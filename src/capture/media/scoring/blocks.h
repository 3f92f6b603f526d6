// A video's scores, in a block for each segment. A block is plain bytes, so a later pass can take
// over those that an earlier one finished.
#pragma once

#include "capture/media/scoring/scorer.h"
#include "capture/media/video/segment.h"

typedef struct gn_block {
    gn_frame_extent extent;
    int64_t count;           // Of scores: the clean frames'.
    gn_miniature head, tail; // Of the frames at either end, for the motion between blocks.
    gn_score scores[];
} gn_block;

static inline size_t gn_block_size(int64_t count)
{
    return sizeof(gn_block) + count * sizeof(gn_score);
}

// The gn_score of each frame from `first` up to `end`. Sorts the blocks. Adds a line to `damage` if
// frames are missing. `*reached` is where the blocks end.
GArray *gn_blocks_join(GPtrArray *blocks, int64_t first, int64_t end, GString *damage,
                       int64_t *reached);
