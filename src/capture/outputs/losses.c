#include "capture/outputs/losses.h"

#include <math.h>

enum { MAX_RUNS = 12, LOSSES = GN_LOST_SHALLOW + 1 };

// Frames of one walk that are lost one after another.
typedef struct lost_run {
    const gn_shot *first, *last;
    gn_loss loss; // That of most of them.
} lost_run;

bool gn_is_all_masked(const gn_project *project)
{
    return json_is_true(gn_record_get(project->record, "dataset", "all_masked"));
}

static bool is_lost(const gn_placed *placed, size_t index)
{
    return placed->solved[index] && placed->scene.poses[index].loss != GN_POSED;
}

static lost_run run_from(const gn_placed *placed, size_t first)
{
    const gn_shot *shots = placed->walks.shots;
    const gn_pose *poses = placed->scene.poses;
    size_t counts[LOSSES] = {0}, end = first;
    gn_loss loss = poses[first].loss;
    for (; end < placed->walks.count && is_lost(placed, end) &&
           shots[end].moment.walk == shots[first].moment.walk;
         end++)
        if (++counts[poses[end].loss] > counts[loss])
            loss = poses[end].loss;
    return (lost_run){&shots[first], &shots[end - 1], loss};
}

// As a video's range is given, such as "1:02.5".
static char *moment_text(const gn_shot *shot)
{
    if (isnan(shot->moment.time))
        return g_strdup(shot->stem);
    const long tenths = lround(shot->moment.time * 10);
    return g_strdup_printf("%ld:%02ld.%ld", tenths / 600, tenths / 10 % 60, tenths % 10);
}

static char *describe(const lost_run *s)
{
    g_autofree char *from = moment_text(s->first), *to = moment_text(s->last);
    const int count = (int)(s->last - s->first) + 1;
    g_autofree char *span =
        count > 1 ? g_strdup_printf("from %s to %s", from, to) : g_strdup_printf("at %s", from);
    return g_strdup_printf("Lost %d frame%s%s%s %s: %s. Remedy: %s%s.", count, gn_plural(count),
                           *s->first->input ? " of " : "", s->first->input, span,
                           gn_loss_cause(s->loss), gn_loss_remedy(s->loss),
                           s->loss == GN_LOST_MASKED ? ", and set " GN_OPT("solve-again") : "");
}

static int longest_first(const void *first, const void *second)
{
    const lost_run *a = first, *b = second;
    const ptrdiff_t order = (b->last - b->first) - (a->last - a->first);
    return (int)(order ? order : a->first - b->first);
}

static int in_order(const void *a, const void *b)
{
    return (int)(((const lost_run *)a)->first - ((const lost_run *)b)->first);
}

char **gn_describe_losses(const gn_placed *placed)
{
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(lost_run));
    for (size_t i = 0; placed->walks.count > 1 && i < placed->walks.count; i++) {
        if (!is_lost(placed, i))
            continue;
        const lost_run s = run_from(placed, i);
        g_array_append_val(runs, s);
        i = s.last - placed->walks.shots;
    }
    const unsigned count = runs->len;
    g_array_sort(runs, longest_first);
    g_array_sort(g_array_set_size(runs, MIN(count, MAX_RUNS)), in_order);
    char **lines = g_new0(char *, MAX_RUNS + 2);
    for (unsigned i = 0; i < runs->len; i++)
        lines[i] = describe(&g_array_index(runs, lost_run, i));
    if (count > MAX_RUNS)
        lines[MAX_RUNS] = g_strdup_printf(
            "Lost %u shorter ones too, which " GN_POSE_TABLE " lists.", count - MAX_RUNS);
    return lines;
}
