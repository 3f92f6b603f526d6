#include "base/monitor.h"

#include <glib.h>

#include "base/error.h"
#include "base/locale.h"
#include "base/parallel.h"

static gn_mutex callback_lock = GN_MUTEX_INIT;

GN_AFTER_FORK(renew_lock)
{
    callback_lock = (gn_mutex)GN_MUTEX_INIT;
}

// A separate function, so that the callback runs in the host's own locale.
static char *format_message(const char *format, va_list args)
{
    GN_IN_C_LOCALE;
    return g_strdup_vprintf(format, args);
}

void gn_log(const gn_monitor *monitor, gn_log_level level, const char *format, ...)
{
    if (!monitor || !monitor->log || (level == GN_LOG_DEBUG && !monitor->verbose))
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *message = format_message(format, args);
    va_end(args);
    GN_LOCKED(&callback_lock);
    monitor->log(monitor->user, level, message);
}

void gn_advance(const gn_monitor *monitor, gn_progress *progress, int64_t steps)
{
    GN_LOCKED(&callback_lock);
    progress->done += steps;
    if (progress->total && progress->done > progress->total)
        progress->total = progress->done; // The total was an estimate.
    if (monitor && monitor->progress)
        monitor->progress(monitor->user, progress);
}

bool gn_proceed(const gn_monitor *monitor, gn_error *err)
{
    if (monitor && monitor->cancelled && monitor->cancelled(monitor->user))
        return gn_fail(err, GN_ERROR_CANCELLED, "cancelled");
    return true;
}
