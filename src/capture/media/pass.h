// One pass through a video. Each worker takes a segment, and takes each of its frames from the
// decoder through scoring to the hooks.
#pragma once

#include "capture/media/scoring/blocks.h"
#include "capture/media/scoring/guesser.h"

// What makes a pass score every frame.
typedef struct gn_scan {
    int scale;
    int batch;            // How many frames share a submission to a GPU.
    bool with_previous;   // Also scores the frame before the first, for the first's motion.
    gn_guesser *guesser;  // NULL, or is offered each frame,
    gn_frame_hook likely; // and its likely picks go to this hook.

    // A segment whose block `load` gives, to g_free(), is not decoded, not for hooks either. The
    // block of any other without damage goes to `save`. Both may be NULL, and are called on any
    // thread.
    gn_block *(*load)(void *user, gn_hash key);
    bool (*save)(void *user, gn_hash key, const gn_block *block, gn_error *err);
    // NULL, or hears of each clean frame before the hooks do, on any thread. It has no motion yet.
    void (*scored)(void *user, gn_score score, const gn_miniature *miniature);
    void *user;

    GArray *scores;  // Is set to the gn_score of each clean frame. The caller frees it.
    GString *damage; // Gets a line for each loss, to follow the video's path and "is".
} gn_scan;

typedef struct gn_pass {
    gn_video *video;
    const char *task;   // For progress.
    int64_t first, end; // GN_NO_END for all.
    const gn_frame_hook *hooks;
    size_t hook_count;
    gn_scan *scan;    // Without one, only what the hooks want is decoded.
    bool found_clean; // An earlier scan has found the hooks' frames so.
} gn_pass;

bool gn_pass_run(const gn_pass *pass, gn_error *err);

// The same pass on the caller's thread, a frame or so at a time, and therefore in order.
typedef struct gn_stepper gn_stepper;
gn_stepper *gn_stepper_open(const gn_pass *pass, gn_error *err);
void gn_stepper_close(gn_stepper *stepper); // Accepts NULL.
bool gn_stepper_step(gn_stepper *stepper, bool *ended, gn_error *err);
