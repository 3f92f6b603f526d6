// The extract stage: from inputs to 01_frames. These are its state and its parts.
#pragma once

#include "capture/stages/extract/naming.h"

typedef struct gn_extraction {
    gn_input_lists lists;
    GPtrArray *inputs;     // The gn_input to extract from.
    GHashTable *forgotten; // The names of the recorded inputs that are to be forgotten.
} gn_extraction;

// Fills in the state with the inputs that were given, or else with all that are recorded, and
// examines each.
bool gn_gather_inputs(gn_context *ctx, gn_error *err);

// Refuses new options that frames of the user's cannot follow.
bool gn_check_own_frames(gn_context *ctx, gn_error *err);

// Refuses inputs whose old files would have to go first.
bool gn_require_unchanged(gn_context *ctx, gn_error *err);

// Removes what is forgotten or no longer fits, and records the inputs.
bool gn_apply_changes(gn_context *ctx, gn_error *err);

// The folder itself or, if it holds a camera's second lens, that of the first. To g_free().
char *gn_stills_home(const char *path, gn_projection asked);

bool gn_stills_examine(gn_context *ctx, gn_input *input, gn_namer *namer, gn_error *err);

// Writes the picked stills and lists them in the input. Work that cannot be split is done only
// if `whole_share`.
bool gn_extract_stills(gn_context *ctx, gn_input *input, bool whole_share, gn_error *err);
