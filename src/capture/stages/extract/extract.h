// The extract stage: from inputs to 01_frames. These are its state and its parts.
#pragma once

#include "capture/stages/extract/naming.h"

typedef struct gn_extraction {
    GPtrArray *inputs;     // The gn_input to extract from.
    GHashTable *forgotten; // The names of the recorded inputs that are to be forgotten.
} gn_extraction;

// Fills in the state with the inputs that were given, or else with all that are recorded, and
// examines each.
bool gn_gather_inputs(gn_context *ctx, gn_error *err);

// Refuses new inputs, and new options of the footage.
bool gn_require_no_extraction(gn_context *ctx, gn_error *err);

// Refuses new options that frames of the user's cannot follow.
bool gn_check_own_frames(gn_context *ctx, gn_error *err);

// Whether some of an input's files have to go before any is made.
bool gn_has_changed(const gn_project *project, const gn_input *input);

// Removes what is forgotten or no longer fits, and records the inputs.
bool gn_apply_changes(gn_context *ctx, gn_error *err);

// Says where the positions of each gn_input come from.
void gn_tracks_tell(gn_context *ctx, const GPtrArray *inputs);

// Takes the tags out of our frames that were not made again, in kept/ too, and discards faces that
// hold a position and that this run will not cut again. Notes the user's pictures that hold one.
bool gn_remove_positions(gn_context *ctx, gn_error *err);

// The folder itself or, if it holds a camera's second lens, that of the first. To g_free().
char *gn_stills_home(const char *path, gn_projection asked);

bool gn_stills_examine(gn_context *ctx, gn_input *input, gn_namer *namer, gn_error *err);

// Into how many parts an input's work falls: stills or chunks, unless one's pick depends on others.
int64_t gn_stills_parts(const gn_input *input);
int64_t gn_video_parts(const gn_input *input);

// Write the frames that are picked in the parts of the input's `work`, and list them in the input.
bool gn_extract_stills(gn_context *ctx, gn_input *input, gn_error *err);
bool gn_extract_video(gn_context *ctx, gn_input *input, gn_error *err);
