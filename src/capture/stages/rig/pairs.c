// Which images COLMAP is to match. Its sequential matcher sorts their names as text, and never
// joins two videos unless one ends where the next begins. Its vocabulary tree would, but has to be
// downloaded.
#include <math.h>

#include "capture/stages/rig/rig.h"

enum { FARTHEST = 512 };                             // As in the sequential matcher.
enum { LEAST_BUDGET = 2000, BUDGET_PER_FRAME = 20 }; // Pairs of frames of different walks.

static const char *image_name(const gn_project *project, const gn_frame_record *frame, int index)
{
    return gn_is_flat(frame) ? gn_rig_flat_name(project, frame)
                             : gn_rig_name(project, &frame->faces[index]);
}

static int image_count(const gn_frame_record *frame)
{
    return gn_is_flat(frame) ? 1 : frame->face_count;
}

static void add_pairs(GString *list, const gn_project *project, const gn_frame_record *a,
                      const gn_frame_record *b)
{
    for (int i = 0; i < image_count(a); i++)
        for (int k = 0; k < image_count(b); k++)
            g_string_append_printf(list, "%s %s\n", image_name(project, a, i),
                                   image_name(project, b, k));
}

static bool are_in_sequence(size_t earlier, size_t later)
{
    return later - earlier <= FARTHEST && __builtin_popcountll(later - earlier) == 1;
}

// Between walks all frames are tried where that is affordable, and otherwise evenly spaced ones.
static size_t step_between_walks(const gn_walks *walks)
{
    double pairs = 0;
    for (size_t i = 0, first = 0; i < walks->count; i++) {
        first = walks->shots[i].moment.walk == walks->shots[first].moment.walk ? first : i;
        pairs += (double)first;
    }
    const double budget = fmax(LEAST_BUDGET, BUDGET_PER_FRAME * (double)walks->count);
    return (size_t)fmax(1, ceil(sqrt(pairs / budget)));
}

GString *gn_rig_pairs(const gn_project *project, const gn_walks *walks)
{
    const gn_shot *shots = walks->shots;
    const size_t step = step_between_walks(walks);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < walks->count; i++) {
        for (size_t gap = 1; gap <= MIN(i, FARTHEST); gap *= 2)
            add_pairs(list, project, shots[i - gap].frame, shots[i].frame);
        const bool is_tried = i % step == 0 || i >= walks->panoramas;
        for (size_t k = 0; is_tried && k < i && shots[k].moment.walk < shots[i].moment.walk;
             k += step)
            if (!are_in_sequence(k, i))
                add_pairs(list, project, shots[k].frame, shots[i].frame);
    }
    return list;
}

static int as_recorded(const void *a, const void *b)
{
    return gn_compare_recordings(*(const char *const *)a, *(const char *const *)b);
}

static bool is_in_order_as_text(const GArray *frames)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    GN_EACH (const gn_frame_record, frame, frames) {
        if (gn_is_flat(frame))
            return false;
        if (frame->face_count)
            g_ptr_array_add(names, g_strconcat(frame->stem, ".", NULL));
    }
    g_ptr_array_sort(names, as_recorded);
    for (unsigned i = 1; i < names->len; i++)
        if (strcmp(names->pdata[i - 1], names->pdata[i]) > 0)
            return false;
    return true;
}

bool gn_rig_write_pairs(gn_context *ctx, const GArray *frames, gn_error *err)
{
    if (is_in_order_as_text(frames))
        return gn_project_withdraw(ctx->project, GN_RIG_PAIRS, err);
    g_auto(gn_walks) walks = {0};
    if (!gn_walks_list(ctx, &walks, err))
        return false;
    g_autoptr(GString) list = gn_rig_pairs(ctx->project, &walks);
    return gn_project_update(ctx->project, &(gn_output){GN_RIG_PAIRS}, list->str, list->len, err);
}
