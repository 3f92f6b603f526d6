// The scores of finished segments, kept on disk until the CSV is whole. They let a broken run go on
// where it stopped, and the shards of a video add up to its CSV.
#pragma once

#include "capture/media/pass.h"
#include "capture/stages/extract/input.h"

// Runs a pass whose scan goes on from what earlier runs left for this recipe.
bool gn_checkpoint_scan(gn_run *run, const char *name, gn_hash recipe, const gn_pass *pass,
                        gn_error *err);

// Deletes the checkpoints of the input of that name, of any recipe.
void gn_checkpoint_remove(gn_run *run, const char *name);
