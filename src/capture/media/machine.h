// Starting and naming what a run's pixel work and decoding are on.
#pragma once

#include <gnomon/options.h>

#include "capture/media/pixels/planes.h"

// `decoder` and the device may be NULL for "auto". Close the machine after a failure too, and after
// all of its videos and frames.
bool gn_machine_open(gn_machine *machine, const gn_machine_params *params, const char *decoder,
                     const gn_monitor *monitor, gn_error *err);
void gn_machine_close(gn_machine *machine); // Accepts a zeroed one.

// Adds to a summary's lines which decoders and device were used, if anything was decoded or the
// device `has_worked`, and to its notes why "auto" gave hardware up.
void gn_machine_sum_up(const gn_machine *machine, bool has_worked, GPtrArray *lines,
                       GPtrArray *notes);
