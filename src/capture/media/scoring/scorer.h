// Measuring frames where the decoder left them. Each value is rounded as the CSV has it, so that
// picks made from a CSV are those made while it was written.
#pragma once

#include "capture/media/footage/footage.h"
#include "kernels/luma.h"

enum { GN_MINIATURE_WIDTH = 64, GN_MINIATURE_HEIGHT = 32 };

typedef struct gn_miniature {
    uint8_t luma[GN_MINIATURE_WIDTH * GN_MINIATURE_HEIGHT];
} gn_miniature;

// Orders anything that begins with a frame's number, as a score and a pick do.
static inline int gn_by_frame(const void *a, const void *b)
{
    const int64_t p = *(const int64_t *)a, q = *(const int64_t *)b;
    return p < q ? -1 : p > q;
}

// For one thread at a time. Starts zeroed, but for the first two members.
typedef struct gn_scorer {
    const gn_machine *machine;
    int scale; // The width at which to score; 0 for full size.
    int width, height, tracks;
    gn_shrinker shrinker, miniaturiser;
} gn_scorer;

void gn_scorer_clear(gn_scorer *scorer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_scorer, gn_scorer_clear)

typedef struct gn_scoring {
    const gn_picture *pictures;
    gn_score *score;
    gn_miniature *miniature;
} gn_scoring;

// Fills in all of each score but `frame` and `motion`. Two tracks count as lying side by side. On a
// GPU the frames share a submission.
bool gn_scorer_measure(gn_scorer *scorer, const gn_footage *footage, const gn_scoring *frames,
                       size_t count, int tracks, gn_error *err);

static inline int gn_scaled(int size, double factor)
{
    return MAX((int)(size * factor + 0.5), 1);
}

// Allocates the full-range luma of a picture on the host, averaged by area down by `factor`.
bool gn_shrink_luma(const gn_machine *machine, const gn_picture *picture, double factor,
                    gn_image *luma, gn_error *err);

double gn_motion(const gn_miniature *before, const gn_miniature *after);
