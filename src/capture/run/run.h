// What the stages of one run share.
#pragma once

#include <gnomon/capture.h>

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "capture/run/cameras.h"
#include "capture/store/options.h"
#include "capture/store/project.h"

typedef struct gn_run {
    const gn_options *given; // The caller's.
    gn_options *options;     // Those, over the project's recorded ones.
    const gn_monitor *monitor;
    bool stages[GN_STAGE_COUNT];
    bool projects_masks; // From 02_masks to the faces, which is so even with --skip-masks.
    gn_shard shard;
    gn_machine machine;
    gn_project *project;
    gn_cameras cameras;

    GPtrArray *inputs;        // The gn_input to extract from.
    struct gn_roster *roster; // Their names, and those of the others.
    GHashTable *share;        // The stems of the frames that a shard has extracted, or NULL.
    struct gn_masker *masker;
    struct gn_solution *solution;     // The poses, if the project has any and the run needs them.
    struct gn_thumbnails *thumbnails; // NULL unless the run ends with a report.

    gn_capture_summary *summary;
    GPtrArray *lines, *notes;
} gn_run;

// These add a line to the summary, from any thread.
void gn_run_say(gn_run *run, const char *format, ...) GN_PRINTF(2, 3);
void gn_run_note(gn_run *run, const char *format, ...) GN_PRINTF(2, 3);

// Runs a task for each index on the run's workers, heeding a cancel. Shows progress if `task_name`
// is not NULL.
bool gn_run_each(gn_run *run, const char *task_name, const char *unit, size_t count, gn_task *task,
                 void *context, gn_error *err);

// The same for tasks that each hold a panorama of up to `pixels`: no more run at a time than fit
// into memory. The other workers help with their inner loops.
bool gn_run_each_panorama(gn_run *run, const char *task_name, const char *unit, size_t count,
                          int64_t pixels, gn_task *task, void *context, gn_error *err);

// "" or "s".
static inline const char *gn_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
