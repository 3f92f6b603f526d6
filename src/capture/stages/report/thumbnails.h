// Small copies of the faces and masks of a sample of the frames, for the report. Decoding the files
// again would cost a tenth of a run, so the stages offer each picture while it is in memory.
#pragma once

#include "capture/run/stage.h"

enum { GN_SAMPLED_FRAMES = 60, GN_THUMBNAIL_SIDE = 96 };

// The sample is the frames of lowest rank. It is known in part while frames still arrive, and a
// frame more or less changes one of its members.
gn_hash gn_thumbnail_rank(const char *stem);

// The report stage's state. It starts zeroed.
typedef struct gn_thumbnails {
    gn_mutex lock;
    GHashTable *by_path;
    gn_hash ranks[GN_SAMPLED_FRAMES]; // Of the frames that have any.
    size_t rank_count;
} gn_thumbnails;

bool gn_thumbnails_prepare(gn_context *ctx, gn_error *err);
void gn_thumbnails_clear(void *thumbnails);

// Takes a thumbnail of a face or of a face's mask, if the report may show it.
void gn_thumbnails_offer(gn_context *ctx, const gn_output *output, const gn_planes *planes);

// By the file's whole path, once the offers have ended. RGB for a face, grey for a mask, or NULL.
const gn_image *gn_thumbnails_find(const gn_thumbnails *thumbnails, const char *path);
