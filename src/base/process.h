// Running another program.
#pragma once

#include "base/export.h"

// Runs `argv`, found through PATH and without a shell, and hands each line that it prints on either
// stream to `on_line`. An exit code other than 0 is an error. A cancel ends the program, and so
// does the end of the calling thread.
GN_SHARED bool gn_process_run(const char *const *argv,
                              void (*on_line)(void *context, const char *line), void *context,
                              const gn_monitor *monitor, gn_error *err);
