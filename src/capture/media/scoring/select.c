#include "capture/media/scoring/select.h"

#include <math.h>

bool gn_selection_filters(const gn_selection *s)
{
    return !(isnan(s->min_sharpness) && isnan(s->min_exposure) && isnan(s->max_exposure) &&
             isnan(s->min_contrast) && isnan(s->min_motion) && isnan(s->max_motion));
}

const char *gn_rejection(const gn_selection *s, const gn_score *score, bool follows)
{
    return score->exposure < s->min_exposure          ? "dark"
           : score->exposure > s->max_exposure        ? "bright"
           : score->contrast < s->min_contrast        ? "flat"
           : score->sharpness < s->min_sharpness      ? "blurred"
           : follows && score->motion < s->min_motion ? "still"
           : follows && score->motion > s->max_motion ? "fast"
                                                      : NULL;
}

typedef struct chooser {
    const gn_selection *selection;
    const gn_score *scores;
    size_t count;
    GArray *picks;
} chooser;

static bool passes(const chooser *c, size_t i)
{
    const bool follows = i > 0 && c->scores[i - 1].frame == c->scores[i].frame - 1;
    return !gn_rejection(c->selection, &c->scores[i], follows);
}

static int64_t last_pick(const chooser *c)
{
    return c->picks->len ? g_array_index(c->picks, gn_pick, c->picks->len - 1).frame : -1;
}

// Picks the sharpest of scores[from] up to scores[to] that keeps its distance from the last pick.
static void pick_best(chooser *c, size_t from, size_t to)
{
    const int64_t earliest = c->picks->len ? last_pick(c) + c->selection->min_gap : 0;
    const gn_score *best[2] = {0}; // Of the rejected, and of those that pass.
    bool any_passes = false;
    for (size_t i = from; i < to; i++) {
        const gn_score *score = &c->scores[i];
        const bool good = passes(c, i);
        any_passes |= good;
        if (score->frame >= earliest && (!best[good] || score->sharpness > best[good]->sharpness))
            best[good] = score;
    }
    if (best[any_passes] && (any_passes || c->selection->bad_frame_action != GN_BAD_SKIP))
        g_array_append_vals(c->picks, &(gn_pick){best[any_passes]->frame, !any_passes}, 1);
}

static int64_t chunk_of(const chooser *c, size_t i)
{
    return (c->scores[i].frame - c->selection->first) / c->selection->chunk_size;
}

static void select_by_chunk(chooser *c)
{
    for (size_t from = 0, to = 0; from < c->count; from = to) {
        while (to < c->count && chunk_of(c, to) == chunk_of(c, from))
            to++;
        pick_best(c, from, to);
    }
}

static int64_t span(const chooser *c)
{
    return c->scores[c->count - 1].frame - c->scores[0].frame + 1;
}

// A pause may straddle two intervals of motion and hold the sharpest frames of both. So one begins
// no sooner than a third of its length past the last pick.
static void select_by_motion(chooser *c)
{
    const gn_selection *s = c->selection;
    const double count =
        s->target_count ? (double)s->target_count : ceil((double)span(c) / (double)s->chunk_size);
    g_autofree double *way = g_new(double, c->count); // Summed motion, then in intervals.
    for (size_t i = 0; i < c->count; i++)
        way[i] = (i ? way[i - 1] : 0) + fmax(c->scores[i].motion, 0);
    for (size_t i = 0; i < c->count; i++)
        way[i] = way[i] > 0 ? way[i] / way[c->count - 1] * count : 0;

    double soonest = 0;
    for (size_t from = 0, to = 0; from < c->count; from = to) {
        const double end = floor(way[from]) + 1;
        while (to < c->count && (to == from || way[to] < end || end >= count))
            to++;
        while (from + 1 < to && way[from] < soonest)
            from++;
        pick_best(c, from, to);
        for (size_t i = from; i < to; i++)
            soonest = c->scores[i].frame == last_pick(c) ? way[i] + 1.0 / 3 : soonest;
    }
}

static int sharper_first(const void *a, const void *b)
{
    const gn_score *p = *(const gn_score *const *)a, *q = *(const gn_score *const *)b;
    if (p->sharpness != q->sharpness)
        return p->sharpness > q->sharpness ? -1 : 1;
    return p < q ? -1 : p > q;
}

// A pick bars at most 2 * gap - 1 frames, so the derived gap always leaves room for the count.
static void select_by_spread(chooser *c)
{
    const gn_selection *s = c->selection;
    const int64_t gap = s->min_gap ? s->min_gap : MAX((span(c) / s->target_count + 1) / 2, 1);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (size_t i = 0; i < c->count; i++)
        if (passes(c, i))
            g_ptr_array_add(order, (void *)&c->scores[i]);
    g_ptr_array_sort(order, sharper_first);

    g_autofree bool *barred = g_new0(bool, c->count);
    for (unsigned n = 0; n < order->len && c->picks->len < s->target_count; n++) {
        const gn_score *score = order->pdata[n];
        const size_t index = score - c->scores;
        if (barred[index])
            continue;
        g_array_append_vals(c->picks, &(gn_pick){score->frame}, 1);
        for (size_t i = index; i < c->count && c->scores[i].frame - score->frame < gap; i++)
            barred[i] = true;
        for (size_t i = index; i-- > 0 && score->frame - c->scores[i].frame < gap;)
            barred[i] = true;
    }
    g_array_sort(c->picks, gn_by_frame);
}

GArray *gn_select(const gn_selection *selection, const gn_score *scores, size_t count)
{
    static void (*const modes[])(chooser *) = {select_by_chunk, select_by_spread, select_by_motion};
    chooser c = {selection, scores, count, g_array_new(false, false, sizeof(gn_pick))};
    if (count)
        modes[selection->mode](&c);
    return c.picks;
}
