// Opening an input's video, and working out what it shows.
#pragma once

#include "capture/stages/extract/input.h"

// Sets `video`, `footage` and `findings`, unless that has been done. Needs the fingerprint.
bool gn_input_open(gn_run *run, gn_input *input, gn_error *err);

// The input's `look`, were it read as `footage`.
gn_hash gn_input_look(const gn_input *input, const gn_footage *footage);
