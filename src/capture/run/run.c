#include "capture/run/run.h"

#include "base/locale.h"
#include "base/memory.h"

enum { BYTES_PER_PIXEL = 12 }; // Of a panorama as read, as planes, turned, and as faces.

static gn_mutex summary_lock = GN_MUTEX_INIT;

static void add_line(GPtrArray *lines, const char *format, va_list args)
{
    GN_IN_C_LOCALE;
    GN_LOCKED(&summary_lock);
    g_ptr_array_add(lines, g_strdup_vprintf(format, args));
}

void gn_run_say(gn_run *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(run->lines, format, args);
    va_end(args);
}

void gn_run_note(gn_run *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(run->notes, format, args);
    va_end(args);
}

typedef struct watched {
    const gn_monitor *monitor;
    gn_task *task;
    void *context;
    gn_progress progress;
} watched;

static bool run_watched(void *context, size_t index, int worker, gn_error *err)
{
    watched *w = context;
    if (!gn_proceed(w->monitor, err) || !w->task(w->context, index, worker, err))
        return false;
    if (w->progress.task)
        gn_advance(w->monitor, &w->progress, 1);
    return true;
}

bool gn_run_each_panorama(gn_run *run, const char *task_name, const char *unit, size_t count,
                          int64_t pixels, gn_task *task, void *context, gn_error *err)
{
    watched w = {run->monitor, task, context, {task_name, unit, 0, (int64_t)count}};
    if (task_name && count)
        gn_advance(run->monitor, &w.progress, 0);
    const int workers = run->machine.workers;
    return gn_parallel_for(pixels ? gn_workers_within_memory(workers, pixels * BYTES_PER_PIXEL)
                                  : workers,
                           count, run_watched, &w, err);
}

bool gn_run_each(gn_run *run, const char *task_name, const char *unit, size_t count, gn_task *task,
                 void *context, gn_error *err)
{
    return gn_run_each_panorama(run, task_name, unit, count, 0, task, context, err);
}
