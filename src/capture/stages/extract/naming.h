// What inputs and their frames are called. A name is unique in its project, in any letter case, and
// stays with its input when that moves.
#pragma once

#include "capture/media/footage/pairs.h"
#include "capture/stages/extract/input.h"

// The name of the video that would have a frame of this stem, or NULL.
const char *gn_video_of_stem(const gn_project *project, const char *stem);

// Knows the inputs that were on record when the run began, and those that the run has added.
typedef struct gn_namer gn_namer;

// The names in the set `freed` are being forgotten, and may go to new inputs.
gn_namer *gn_namer_create(const gn_project *project, GHashTable *freed);
void gn_namer_free(gn_namer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_namer, gn_namer_free)

void gn_namer_add(gn_namer *namer, const gn_input *input);
bool gn_namer_has_added(const gn_namer *namer, const char *name_or_path);

// The name under which an absolute path is recorded, or NULL.
const char *gn_namer_find(const gn_namer *namer, const char *path, bool stills);

// The first paths of those gn_pairs that would be called like another, as a set.
GHashTable *gn_namesakes(const gn_namer *namer, const GArray *pairs, bool stills);

const char *gn_namer_new_name(gn_namer *namer, const char *path, bool stills, bool has_namesake);

// Whether a frame of some input has this stem or may come to have it, and claiming it for a still.
bool gn_namer_is_claimed(const gn_namer *namer, const char *stem);
void gn_namer_claim(gn_namer *namer, const char *stem);
