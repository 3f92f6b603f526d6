// Guessing each chunk's pick while the video is scored, so that it need not be decoded again.
// The selection has the last word: a wrong guess costs time, and changes no result.
#pragma once

#include "capture/stages/extract/select.h"

typedef struct gn_leaders gn_leaders;

gn_leaders *gn_leaders_create(const gn_selection *selection);
void gn_leaders_free(gn_leaders *leaders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_leaders, gn_leaders_free)

// Takes a frame, from any of `threads` threads, each of which may have two chunks unfinished. If
// that completes its chunk, returns the chunk's leader, if any.
gn_frame *gn_leaders_offer(gn_leaders *leaders, gn_frame *frame, const gn_score *score,
                           bool follows, int threads);

// Hands over that frame if it leads an unfinished chunk.
gn_frame *gn_leaders_take(gn_leaders *leaders, int64_t number);
