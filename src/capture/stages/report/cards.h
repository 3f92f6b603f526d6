// The report's pictures: for a sample of the frames, a card of the faces with their masks. Decoding
// the files again would cost a tenth of a run, so the stages offer each picture while it is in
// memory. A card whose files have not changed is taken from the last report.
#pragma once

#include <gnomon/overview.h>

#include "capture/run/stage.h"

enum { GN_SAMPLED_FRAMES = 60, GN_THUMBNAIL_SIDE = 96 };

// The sample is the frames of lowest rank. It is known in part while frames still arrive, and a
// frame more or less changes one of its members.
static inline gn_hash gn_thumbnail_rank(const char *stem)
{
    return gn_hash_bytes(stem, strlen(stem));
}

typedef struct gn_thumbnail {
    gn_image image; // RGB for a face, grey for a mask.
    gn_hash rank;
} gn_thumbnail;

// The report stage's state. It starts zeroed.
typedef struct gn_thumbnails {
    gn_mutex lock;
    GHashTable *by_path;              // Each gn_thumbnail, by its file's whole path.
    gn_hash ranks[GN_SAMPLED_FRAMES]; // Of the frames that have any.
    size_t rank_count;
} gn_thumbnails;

bool gn_thumbnails_prepare(gn_context *ctx, gn_error *err);
void gn_thumbnails_clear(void *thumbnails);

// Takes a thumbnail of a face or of a face's mask, if the report may show it.
void gn_thumbnails_offer(gn_context *ctx, const gn_output *output, const gn_planes *planes);

// Adds the cards to a page, in at most `max_bytes`. `last_report` is its text, or "".
bool gn_add_cards(GString *page, gn_context *ctx, const gn_overview *overview,
                  const char *last_report, size_t max_bytes, gn_error *err);
