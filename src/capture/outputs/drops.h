// Frames that the user has dropped. The record has each one's input under "dropped", and under
// "shelved" where the files went that the user had edited for it, or that were the only copy.
#pragma once

#include "capture/run/run.h"

// Brings the record up to date with the folder, --drop and --restore. Adds the names of the inputs
// that get frames back to `restored`, unless that is NULL.
bool gn_update_drops(gn_run *run, GHashTable *restored, gn_error *err);

bool gn_is_dropped(gn_run *run, const char *stem);

// The stems of the dropped frames of the inputs in a set of names, and forgetting them.
GPtrArray *gn_dropped_from(gn_run *run, GHashTable *inputs);
bool gn_clear_drops(gn_run *run, GHashTable *inputs, gn_error *err);

// Once the inputs are on record, brings the shelved files of restored frames back from kept/, if
// they still fit.
bool gn_unshelve(gn_run *run, gn_error *err);
