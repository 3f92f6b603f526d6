// Frames that the user has dropped. The record has each one's input under "dropped", and under
// "shelved" where the files went that the user had edited for it, or that were the only copy.
#pragma once

#include "capture/run/run.h"

// Brings the record up to date with the folder, --drop and --restore. Adds the names of the inputs
// that get frames back to `restored`, unless that is NULL.
bool gn_update_drops(gn_run *run, GHashTable *restored, gn_error *err);

bool gn_is_dropped(gn_run *run, const char *stem);

// Adds the stems of an input's dropped frames to a set.
void gn_dropped_stems(gn_run *run, const char *input, GHashTable *stems);

// Forgets that these frames were dropped. What was shelved for them stays in kept/.
bool gn_clear_drops(gn_run *run, GHashTable *stems, gn_error *err);

// Notes where the user's panorama masks of these frames are about to go, before the input's new
// rotation goes on record. gn_unshelve() then brings back turned copies.
bool gn_shelve_masks(gn_run *run, const char *input, GHashTable *stems, gn_error *err);

// Once the inputs are on record, brings the shelved files of restored frames back from kept/, if
// they still fit.
bool gn_unshelve(gn_run *run, gn_error *err);
