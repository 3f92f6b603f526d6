#include "poses/flat/chain.h"

#include "base/monitor.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "poses/flat/network.h"
#include "poses/flat/resect.h"
#include "poses/flat/surface.h"
#include "poses/flat/tracks.h"

enum { MAX_MATCHES = 400, MIN_TIES = 40, MIN_UNIQUE = 40, MIN_KNOWN = 8, MAX_GUIDES = 4 };

typedef struct job {
    const gn_album *album;
    int generation; // Of the pictures that were placed last.
    GArray *fresh;  // Those.
    GArray *sought;
} job;

// Most of the guide's features are on no track yet, so their depths are guessed from its surface.
static GArray *ties_through(const gn_album *album, const gn_flat_picture *p, int index)
{
    const gn_flat_picture *guide = &album->pictures[index];
    const gn_flat_view *view = &guide->placement.view;
    g_autoptr(GArray) matches =
        gn_match_all(gn_features_of(p), gn_features_of(guide), GN_MAX_FEATURES);
    g_autoptr(GArray) known =
        matches->len < MIN_TIES ? gn_ties_new() : gn_known_points(album, index);
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * matches->len + 1);
    for (unsigned i = 0; i < matches->len; i++)
        order[i] = (gn_ranked){GN_MATCH(matches, i)->ratio, (int)i};
    gn_sort(order, matches->len, order + matches->len);
    GArray *ties = gn_ties_new();
    for (unsigned i = 0; known->len >= MIN_KNOWN && i < MIN(matches->len, MAX_MATCHES); i++) {
        const gn_match *m = GN_MATCH(matches, order[i].index);
        const gn_keypoint *k = &gn_features_of(guide)->keypoints[m->b];
        gn_tie tie = gn_guess_tie(gn_plane_at(known, view, k), view, k, album->landmarks.noise);
        for (unsigned n = 0; n < known->len; n++)
            if (GN_TIE(known, n)->keypoint == k)
                tie = *GN_TIE(known, n);
        tie.keypoint = &gn_features_of(p)->keypoints[m->a];
        tie.landmark = NULL;
        tie.in_pattern = p->lookup.in_pattern[m->a] || guide->lookup.in_pattern[m->b];
        tie.noise = (float)album->landmarks.noise * tie.keypoint->noise;
        g_array_append_val(ties, tie);
    }
    return ties;
}

// With a `lens` that is not NULL, only that is tried.
static gn_placement fit_to(const GArray *ties, const gn_flat_lens *lens)
{
    gn_placement p = {0};
    g_autoptr(GArray) rough = gn_resect(ties, lens, &p.view);
    const double slack = GN_ROUGH / hypot(p.view.lens.focal, 0.5);
    if (!rough || !gn_fit_view(rough, &p.view, lens, slack / 3) ||
        !gn_fit_view(rough, &p.view, lens, slack / 10) ||
        !gn_fit_view(ties, &p.view, lens, slack / 30))
        return p;
    p.ties = g_array_copy((GArray *)ties);
    gn_fit_sift(p.ties, &p.view, slack / 30);
    if (p.ties->len < MIN_TIES)
        g_clear_pointer(&p.ties, g_array_unref);
    return p;
}

static unsigned support_of(const gn_placement *p)
{
    return p->ties ? p->ties->len : 0;
}

// Two doors alike have many fine details in common, and some of those pass for unique. So most ties
// must be, unless they are nearly all of the matches with the picture taken next to it.
static bool is_proven(const gn_landmarks *l, const gn_placement *p, unsigned matches, bool adjacent)
{
    g_autoptr(GPtrArray) near = gn_landmarks_in_view(l, p->ties, &p->view);
    const unsigned ties = p->ties->len, unique = gn_count_unique_details(l, p->ties, near);
    return unique >= MIN_UNIQUE &&
           (4 * unique >= 3 * ties || (adjacent && 3 * ties >= 2 * matches));
}

// It takes its camera's usual lens, unless one of its own fits far better.
static bool follow_guide(const gn_album *album, gn_flat_picture *p, int guide)
{
    gn_flat_picture *usual = p->camera->zooms ? NULL : p->camera->usual;
    g_autoptr(GArray) ties = ties_through(album, p, guide);
    gn_placement shared = usual ? fit_to(ties, &usual->placement.view.lens) : (gn_placement){0};
    gn_placement own =
        4 * support_of(&shared) < 3 * ties->len ? fit_to(ties, NULL) : (gn_placement){0};
    const bool differs = 3 * support_of(&own) > 4 * support_of(&shared);
    const gn_placement *best = differs ? &own : &shared;
    const bool adjacent =
        p->camera == album->pictures[guide].camera && labs(p - album->pictures - guide) == 1;
    const bool found = best->ties && is_proven(&album->landmarks, best, ties->len, adjacent);
    if (found) {
        p->depth = gn_placement_depth(best);
        p->placement = (gn_placement){GN_POSED, best->view, gn_ties_new()};
        p->founder = differs ? p : usual;
    } else if (best->ties) {
        p->placement.loss = GN_LOST_AMBIGUOUS;
    }
    g_clear_pointer(&shared.ties, g_array_unref);
    g_clear_pointer(&own.ties, g_array_unref);
    return found;
}

static bool seek(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    gn_flat_picture *p = &j->album->pictures[GN_INT(j->sought, index)];
    for (unsigned n = 0, tried = 0; n < p->overlaps->len && tried < MAX_GUIDES; n++) {
        const int guide = GN_INT(p->overlaps, n);
        if (j->album->pictures[guide].generation == j->generation &&
            (tried++, follow_guide(j->album, p, guide)))
            break;
    }
    return gn_proceed(j->album->params->monitor, err);
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

// The pictures that overlap a fresh one, and whose generations are in a range, in their order.
static GArray *list_overlapping(const job *j, int first, int last)
{
    GArray *list = gn_ints_new();
    for (unsigned i = 0; i < j->fresh->len; i++) {
        const GArray *overlaps = j->album->pictures[GN_INT(j->fresh, i)].overlaps;
        g_array_append_vals(list, overlaps->data, overlaps->len);
        g_array_append_val(list, GN_INT(j->fresh, i));
    }
    g_array_sort(list, by_value);
    unsigned kept = 0;
    for (unsigned i = 0; i < list->len; i++) {
        const int generation = j->album->pictures[GN_INT(list, i)].generation;
        if (generation >= first && generation <= last &&
            !(kept && GN_INT(list, kept - 1) == GN_INT(list, i)))
            GN_INT(list, kept++) = GN_INT(list, i);
    }
    return g_array_set_size(list, kept);
}

// The first picture of a camera founds its usual lens, and so the others that were found beside it
// are sought again.
static bool admit(job *j, gn_error *err)
{
    g_array_set_size(j->fresh, 0);
    for (unsigned i = 0; i < j->sought->len; i++) {
        gn_flat_picture *p = &j->album->pictures[GN_INT(j->sought, i)];
        if (p->placement.ties && p->camera->usual && !p->camera->usual->generation) {
            g_clear_pointer(&p->placement.ties, g_array_unref);
            p->placement.loss = GN_LOST_ELSEWHERE;
            if (!seek(j, i, 0, err))
                return false;
        }
        if (!p->placement.ties)
            continue;
        p->camera->usual = p->camera->usual ? p->camera->usual : p;
        p->sharers = 0;
        p->founder->sharers++;
        g_array_append_val(j->fresh, GN_INT(j->sought, i));
    }
    return true;
}

static bool link_fresh(job *j, gn_error *err)
{
    j->generation++;
    for (unsigned i = 0; i < j->fresh->len; i++) {
        gn_flat_picture *p = &j->album->pictures[GN_INT(j->fresh, i)];
        p->generation = j->generation;
        gn_note_ties(p);
    }
    return gn_link_pictures(j->album, j->fresh, err);
}

// The few landmarks that a close-up does show keep a long chain from drifting.
static bool glean(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    gn_flat_picture *p = &j->album->pictures[GN_INT(j->fresh, index)];
    gn_flat_glean(&j->album->landmarks, gn_features_of(p), &p->placement);
    gn_note_ties(p);
    return gn_proceed(j->album->params->monitor, err);
}

static bool extend(job *j, gn_error *err)
{
    const int workers = j->album->params->workers;
    g_autoptr(GArray) sought = j->sought = list_overlapping(j, 0, 0);
    if (!gn_parallel_for(workers, sought->len, seek, j, err) || !admit(j, err) ||
        !link_fresh(j, err))
        return false;
    g_autoptr(GArray) near = list_overlapping(j, 2, j->generation);
    return gn_adjust_pictures(j->album, near, err) &&
           gn_parallel_for(workers, j->fresh->len, glean, j, err);
}

bool gn_chain_pictures(const gn_album *album, gn_error *err)
{
    g_autoptr(GArray) placed = gn_ints_new();
    for (int i = 0; i < (int)album->params->count; i++) {
        gn_flat_picture *p = &album->pictures[i];
        if (!p->placement.ties)
            continue;
        p->depth = gn_placement_depth(&p->placement);
        g_array_append_val(placed, i);
    }
    g_autoptr(GArray) fresh = g_array_copy(placed);
    job j = {album, .fresh = fresh};
    bool ok = link_fresh(&j, err);
    // All are adjusted whenever they have grown by half, so the time stays in proportion.
    for (unsigned adjusted = 0; ok;) {
        if (placed->len > adjusted + (fresh->len ? adjusted / 2 : 0))
            ok = gn_adjust_pictures(album, placed, err), adjusted = placed->len;
        if (!fresh->len)
            break;
        ok = ok && extend(&j, err);
        g_array_append_vals(placed, fresh->data, fresh->len);
    }
    return ok;
}
