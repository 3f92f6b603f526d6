// Which images COLMAP is to match. Its sequential matcher sorts their names as text, and never
// joins two videos unless one ends where the next begins. Its vocabulary tree would, but has to be
// downloaded.
#include <math.h>

#include "capture/stages/rig/rig.h"

enum { FARTHEST = 512 };                             // As in the sequential matcher.
enum { LEAST_BUDGET = 2000, BUDGET_PER_FRAME = 20 }; // Pairs of frames of different walks.

static void add_pairs(GString *list, const gn_run *run, const gn_subject *a, const gn_subject *b)
{
    for (int i = 0; i < a->face_count; i++) {
        g_autofree char *first = gn_rig_name(run, &a->faces[i]);
        for (int k = 0; k < b->face_count; k++) {
            g_autofree char *second = gn_rig_name(run, &b->faces[k]);
            g_string_append_printf(list, "%s %s\n", first, second);
        }
    }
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

GString *gn_rig_pairs(const gn_run *run, const gn_walks *walks)
{
    const gn_shot *shots = walks->shots;
    const size_t step = step_between_walks(walks);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < walks->count; i++) {
        for (size_t gap = 1; gap <= MIN(i, FARTHEST); gap *= 2)
            add_pairs(list, run, shots[i - gap].subject, shots[i].subject);
        for (size_t k = 0; i % step == 0 && k < i && shots[k].moment.walk < shots[i].moment.walk;
             k += step)
            if (!are_in_sequence(k, i))
                add_pairs(list, run, shots[k].subject, shots[i].subject);
    }
    return list;
}

static int as_recorded(const void *a, const void *b)
{
    return gn_compare_recordings(*(const char *const *)a, *(const char *const *)b);
}

static bool is_in_order_as_text(const GArray *faces)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < faces->len; i++) {
        const gn_face_file *face = &g_array_index(faces, gn_face_file, i);
        if (!i || !g_str_equal(face->stem, face[-1].stem))
            g_ptr_array_add(names, g_strconcat(face->stem, ".", NULL));
    }
    g_ptr_array_sort(names, as_recorded);
    for (unsigned i = 1; i < names->len; i++)
        if (strcmp(names->pdata[i - 1], names->pdata[i]) > 0)
            return false;
    return true;
}

bool gn_rig_write_pairs(gn_run *run, const GArray *faces, gn_error *err)
{
    if (is_in_order_as_text(faces))
        return gn_withdraw(run, GN_RIG_PAIRS, err);
    g_auto(gn_walks) walks = {0};
    if (!gn_walks_list(run, &walks, err))
        return false;
    g_autoptr(GString) list = gn_rig_pairs(run, &walks);
    return gn_project_update(run->project, &(gn_output){GN_RIG_PAIRS}, list->str, list->len, err);
}
