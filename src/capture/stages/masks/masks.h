// The masks stage.
#pragma once

#include "capture/run/run.h"

// Checks the options and makes `run->masker`, before any long work.
bool gn_masks_prepare(gn_run *run, gn_error *err);
void gn_masker_free(struct gn_masker *masker); // Accepts NULL.

bool gn_masks(gn_run *run, gn_error *err);
