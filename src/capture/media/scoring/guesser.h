// Guessing each chunk's pick while the video is scored, so that it need not be decoded again.
// The selection has the last word: a wrong guess costs time, and changes no result.
#pragma once

#include "capture/media/scoring/select.h"
#include "capture/media/video/frame.h"

typedef struct gn_guesser gn_guesser;

gn_guesser *gn_guesser_create(const gn_selection *selection);
void gn_guesser_free(gn_guesser *guesser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_guesser, gn_guesser_free)

// Takes a frame, from any of `threads` threads, each of which may have two chunks unfinished. If
// that completes its chunk, returns the chunk's best frame, if any.
gn_frame *gn_guesser_offer(gn_guesser *guesser, gn_frame *frame, const gn_score *score,
                           bool follows, int threads);

// Hands over that frame if it is the best so far of an unfinished chunk.
gn_frame *gn_guesser_take(gn_guesser *guesser, int64_t number);
