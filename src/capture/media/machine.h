// Starting and naming what a run's pixel work and decoding are on.
#pragma once

#include <gnomon/options.h>

#include "capture/media/pixels/planes.h"

// `decoder` and the device may be NULL for "auto". Close the machine after a failure too, and after
// all of its videos and frames.
bool gn_machine_open(gn_machine *machine, const gn_machine_params *params, const char *decoder,
                     const gn_monitor *monitor, gn_error *err);
void gn_machine_close(gn_machine *machine); // Accepts a zeroed one.

// For a summary: the decoders that were used, if any, and the device. To g_free().
char *gn_machine_describe(const gn_machine *machine, bool *decoded);

// What the user should know, such as why "auto" gave hardware up. To g_strfreev().
char **gn_machine_caveats(const gn_machine *machine);
