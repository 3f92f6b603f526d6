// What inputs and their frames are called. A name is unique in its project, in any letter case, and
// stays with its input when that moves.
#pragma once

#include "capture/stages/extract/input.h"

// The names of the recorded inputs.
GPtrArray *gn_input_names(const gn_run *run);

// The name of the video that would have a frame of this stem, or NULL. To g_free().
char *gn_video_of_stem(const char *stem);

// The inputs that were on record when the run began, and those that it has gathered since.
typedef struct gn_roster gn_roster;

gn_roster *gn_roster_create(const gn_run *run, gn_error *err);
void gn_roster_free(gn_roster *roster); // Accepts NULL.

void gn_roster_gather(gn_roster *roster, const gn_input *input);
bool gn_roster_has_gathered_name(const gn_roster *roster, const char *name);
bool gn_roster_has_gathered_path(const gn_roster *roster, const char *path);

// The set of the recorded inputs that --forget means. Borrowed.
GHashTable *gn_roster_forgotten(const gn_roster *roster);

// The names and paths of inputs that were once forgotten, so that --forget can be repeated.
bool gn_mark_forgotten(gn_run *run, const char *word, gn_error *err);
bool gn_was_forgotten(const gn_run *run, const char *word);

// The name under which an absolute path is recorded, or NULL. Borrowed.
const char *gn_roster_recorded_name(const gn_roster *roster, const char *path, bool stills);

// The set of those of these absolute paths, up to NULL, that would be called like another.
GHashTable *gn_namesakes(const char *const *paths, bool stills);

// A name for a new input, to g_free().
char *gn_roster_new_name(gn_roster *roster, const char *path, bool stills, bool has_namesake);

// Whether a frame of some input has this stem or may come to have it, and claiming it for a still.
bool gn_roster_is_claimed(const gn_roster *roster, const char *stem);
void gn_roster_claim(gn_roster *roster, const char *stem);
