// What inputs and their frames are called. A name is unique in its project, and stays with its
// input when that moves.
#pragma once

#include "capture/extract/input.h"

// The names of the recorded inputs.
GPtrArray *gn_input_names(const gn_run *run);

// The input in `run->inputs` of that name or, without one, of that path. NULL if there is none.
const gn_input *gn_find_gathered(const gn_run *run, const char *name, const char *path);

// Whether --forget means this recorded input.
bool gn_is_forgotten(const gn_run *run, const char *name);

// The name under which an absolute path is recorded, or NULL. To g_free(), like the next.
char *gn_recorded_name(const gn_run *run, const char *path, bool stills);

// A name for a new input, one of the list `given`.
char *gn_new_name(const gn_run *run, const char *path, const char *const *given, bool stills);

// The stems that the frames of all inputs have or may come to have.
GHashTable *gn_claimed_stems(const gn_run *run);

// Claims a stem for a still, unless it is taken.
bool gn_claim_stem(GHashTable *claims, const char *stem);
