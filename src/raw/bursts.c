// Frames that one camera took in quick succession.
#include "raw/raw.h"

static int compare_times(const void *left, const void *right)
{
    const gn_raw_report *a = *(gn_raw_report *const *)left, *b = *(gn_raw_report *const *)right;
    return (a->captured > b->captured) - (a->captured < b->captured);
}

// The burst that a camera is in.
typedef struct run {
    gn_raw_report *last, *sharpest;
} run;

static run *run_of(GArray *runs, const gn_raw_report *report)
{
    for (unsigned i = 0; i < runs->len; i++) {
        run *r = &g_array_index(runs, run, i);
        if (g_str_equal(r->last->camera, report->camera) &&
            g_str_equal(r->last->serial, report->serial))
            return r;
    }
    return NULL;
}

void gn_raw_find_bursts(gn_raw_report *const *reports, size_t count, double max_gap)
{
    g_autoptr(GPtrArray) timed = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        reports[i]->burst = 0;
        reports[i]->is_sharpest = false;
        if (reports[i]->captured > 0)
            g_ptr_array_add(timed, reports[i]);
    }
    g_ptr_array_sort(timed, compare_times); // Stable.

    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(run));
    int bursts = 0;
    for (unsigned i = 0; i < timed->len; i++) {
        gn_raw_report *report = timed->pdata[i];
        run *r = run_of(runs, report);
        if (!r) {
            g_array_append_vals(runs, &(run){report, report}, 1);
        } else if (report->captured - r->last->captured > max_gap + 1e-4) {
            *r = (run){report, report};
        } else {
            report->burst = r->last->burst = r->last->burst ? r->last->burst : ++bursts;
            r->last = report;
            r->sharpest->is_sharpest = false;
            r->sharpest = report->sharpness > r->sharpest->sharpness ? report : r->sharpest;
            r->sharpest->is_sharpest = true;
        }
    }
}
