// Runs an export's passes, frame after frame, up to the one that is shown. A pass draws straight
// into the texels that the others then borrow.
#pragma once

#include "shader/state.h"

// A pass that is about to draw into a buffer.
typedef struct gn_pass_turn {
    gn_shader_state *state; // Its `faults` are those of the buffers that it reads.
    const char *name;
    int frame;
    gn_canvas faults; // For a set of faults in each channel of each pixel.
    bool *faulty;     // To be set if any of those has a member.
} gn_pass_turn;

// Lets a check follow faults from pass to pass.
typedef struct gn_pass_watcher {
    bool (*watch)(void *user, const gn_pass_turn *turn, gn_error *err);
    void *user;
} gn_pass_watcher;

// `shown` is the state that is to own the result.
gn_passes *gn_passes_create(gn_shader_state *shown, const gn_export *export);
void gn_passes_free(gn_passes *passes); // Accepts NULL.

// The state of a pass, or NULL if it does not run.
gn_shader_state *gn_pass_state(const gn_passes *passes, int pass);

// Hears that something was set. If it is the frame that has been run up to, that begins again.
void gn_passes_touch(gn_passes *passes);

// Hears that the caller has bound a sampler, which the export then no longer feeds.
void gn_passes_release(gn_passes *passes, int pass, const char *sampler);

// Starts again from frame 0, with `watcher` hearing of each pass. NULL ends that, and goes on.
void gn_passes_watch(gn_passes *passes, const gn_pass_watcher *watcher);

// gn_shader_prepare().
bool gn_passes_run(gn_passes *passes, const gn_shader_render_params *params, gn_error *err);
