// The project's frames in the order in which they were taken.
#pragma once

#include <gnomon/poses.h>

#include "capture/run/stage.h"

typedef struct gn_shot {
    const char *stem;
    const gn_frame_record *frame;
    const char *input; // Its name, or "" for a frame that the user has put there.
    int64_t number;    // In its video, or -1.
    gn_moment moment;
    gn_hash view; // Changes with what the picture shows.
} gn_shot;

typedef struct gn_walks {
    GArray *frames;
    gn_shot *shots; // Each walk's together, and a recording's chapters one after another.
    size_t count;
    size_t panoramas; // They come first. Each flat still is a walk of its own.
} gn_walks;

// Borrows those that an engine solves: the panoramas or, if there are none, the flat frames.
static inline gn_walks gn_walks_backbone(const gn_walks *walks)
{
    return (gn_walks){walks->frames, walks->shots,
                      walks->panoramas ? walks->panoramas : walks->count, walks->panoramas};
}

// Of all the frames, or of a list that it takes and that may be NULL after a failure.
bool gn_walks_list(gn_context *ctx, gn_walks *walks, gn_error *err);
bool gn_walks_arrange(gn_context *ctx, GArray *frames, gn_walks *walks, gn_error *err);
void gn_walks_clear(gn_walks *walks); // Accepts zeroed ones.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_walks, gn_walks_clear)

// Latitude, longitude and altitude, from the frame's file. NaN for what it lacks.
void gn_shot_place(const gn_project *project, const gn_shot *shot, double place[3]);

// Natural order, but for the names that GoPro's cameras give to chapters.
int gn_compare_recordings(const char *a, const char *b);
