// The masks that the user has drawn or repainted.
#pragma once

#include "capture/run/run.h"

// Reads each that is new, so that a damaged one stops the run before it begins.
bool gn_drawn_masks_check(gn_run *run, gn_error *err);

// Discards every mask of the frames with these stems, even those that are not on record.
bool gn_drawn_masks_retire(gn_run *run, GHashTable *stems, gn_error *err);
