// The scores of finished stretches, kept on disk until the CSV is written. They let a broken run go
// on where it stopped, and the shards of a video add up to its CSV.
#pragma once

#include "capture/stages/extract/input.h"
#include "capture/stages/extract/scorer.h"

typedef struct gn_block {
    int64_t first, end;
    int64_t count;           // Of scores: the clean frames'.
    bool whole;              // The stretch was not cut short by the end of the pass.
    gn_miniature head, tail; // Of the frames at either end, for the motion between blocks.
    gn_score scores[];
} gn_block;

typedef struct gn_checkpoint gn_checkpoint;

// Loads what earlier runs left for this recipe. The rest may be called from many threads.
gn_checkpoint *gn_checkpoint_open(gn_run *run, const gn_input *input, gn_hash recipe);
void gn_checkpoint_close(gn_checkpoint *checkpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_checkpoint, gn_checkpoint_close)

// How many frames from `first` on are scored, if that reaches `end` or the stretch's; or else 0.
int64_t gn_checkpoint_covers(gn_checkpoint *checkpoint, int64_t first, int64_t end);

bool gn_checkpoint_add(gn_checkpoint *checkpoint, const gn_block *block, gn_error *err);

// The gn_score of each frame from `first` up to `end`. `*reached` is where the video or that ends.
GArray *gn_checkpoint_scores(gn_checkpoint *checkpoint, int64_t first, int64_t end,
                             int64_t *reached);

// Deletes the checkpoints of the input of that name, of any recipe.
void gn_checkpoint_remove(gn_run *run, const char *name);
