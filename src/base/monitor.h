// Talking to the caller's gn_monitor, which may be NULL, from any thread.
#pragma once

#include "base/export.h"

GN_SHARED void gn_log(const gn_monitor *monitor, gn_log_level level, const char *format, ...)
    GN_PRINTF(3, 4);

// Adds `steps` to `progress->done` and reports it. Threads may share one gn_progress.
GN_SHARED void gn_advance(const gn_monitor *monitor, gn_progress *progress, int64_t steps);

// True unless the caller has cancelled, which is then the error.
GN_SHARED bool gn_proceed(const gn_monitor *monitor, gn_error *err);
