// The masks that the user has drawn or repainted.
#pragma once

#include "capture/run/run.h"

// Reads each that is new, so that a damaged one stops the run before it begins.
bool gn_drawn_masks_check(gn_run *run, gn_error *err);

// Adds to a set the stem of each frame that has a mask in 02_masks or 03_cubemap/masks.
bool gn_masked_stems(gn_run *run, GHashTable *stems, gn_error *err);

// Discards every mask of the frames with these stems, even those that are not on record.
bool gn_drawn_masks_retire(gn_run *run, GHashTable *stems, gn_error *err);
