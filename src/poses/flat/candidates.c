#include "poses/flat/candidates.h"

#include "base/sort.h"
#include "poses/flat/resect.h"
#include "poses/products.h"

enum {
    PANORAMAS = 14,
    QUERIES = 2048,
};

typedef struct job {
    const gn_landmarks *landmarks;
    const gn_lookup *lookup;
    const gn_flat_lens *lens;
    int keypoints[QUERIES], count; // Those most like a landmark.
    gn_descriptor queries[QUERIES];
    GArray *candidates;
} job;

static void choose_queries(job *j, float *votes)
{
    const gn_features *features = j->lookup->features;
    const gn_scene *scene = j->landmarks->scene;
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * features->count + 1);
    for (int i = 0; i < features->count; i++) {
        const gn_hit *hit = &j->lookup->hits[i];
        order[i] = (gn_ranked){hit->distance * (0.5f + hit->distance / hit->elsewhere), i};
    }
    gn_sort(order, features->count, order + features->count);
    for (; j->count < MIN(features->count, QUERIES); j->count++) {
        const gn_landmark *landmark = j->lookup->hits[order[j->count].index].landmark;
        if (!landmark)
            break;
        j->keypoints[j->count] = order[j->count].index;
        j->queries[j->count] = gn_descriptors(features)[order[j->count].index];
        const gn_point *point = &scene->points[landmark->point];
        for (uint32_t o = point->first; o < point->first + point->count; o++)
            votes[scene->observations[o].frame]++;
    }
}

static void favour_near(const gn_scene *scene, vec3 hint, float *votes)
{
    g_autofree float *nearness = g_new0(float, scene->frame_count);
    for (size_t f = 0; f < scene->frame_count; f++)
        if (scene->poses[f].loss == GN_POSED)
            nearness[f] = (float)(1 / distance(hint, vec_of(scene->poses[f].position)));
    for (int n = 0, frame; n < 4 && (frame = gn_elect(nearness, scene->frame_count)) >= 0; n++)
        votes[frame] += QUERIES;
}

// Each query's nearest among one panorama's landmarks, the nearest first.
static GArray *match_panorama(const job *j, int frame)
{
    const gn_landmarks *l = j->landmarks;
    const uint32_t *seen = l->by_frame + l->starts[frame];
    const int count = (int)MIN(l->starts[frame + 1] - l->starts[frame], GN_MAX_FEATURES);
    GArray *ties = gn_ties_new();
    if (!count)
        return ties;
    g_autofree gn_descriptor *descriptors = g_new(gn_descriptor, count);
    for (int i = 0; i < count; i++)
        descriptors[i] = *l->all[seen[i]].descriptor;
    gn_nearest nearest[QUERIES];
    gn_ranked order[2 * QUERIES];
    GN_ISA_PICK(gn_products, gn_isa_best())
        ->nearest(j->queries, j->count, descriptors, count, nearest, NULL);
    for (int i = 0; i < j->count; i++)
        order[i] = (gn_ranked){(float)nearest[i].second / 2 - (float)nearest[i].best, i};
    gn_sort(order, j->count, order + j->count);
    g_autofree uint8_t *taken = g_new0(uint8_t, count);
    for (int n = 0; n < j->count; n++) {
        const int query = order[n].index, found = nearest[query].index;
        const gn_tie tie = gn_tie_to(l, &j->lookup->features->keypoints[j->keypoints[query]],
                                     &l->all[seen[found]]);
        g_array_append_vals(ties, &tie, !taken[found]);
        taken[found] = true;
    }
    return ties;
}

static bool is_new(const job *j, const gn_placement *p)
{
    for (unsigned i = 0; i < j->candidates->len; i++)
        if (gn_are_alike(GN_CANDIDATE(j->candidates, i), p))
            return false;
    return j->candidates->len < GN_MAX_CANDIDATES;
}

// Takes the rough placement's ties.
static void consider(const job *j, gn_placement p)
{
    if (is_new(j, &p) && gn_flat_grow(j->landmarks, j->lookup->features, &p, j->lens) &&
        is_new(j, &p))
        g_array_append_val(j->candidates, p);
    else
        g_array_unref(p.ties);
}

static void try_panorama(const job *j, int frame)
{
    g_autoptr(GArray) open = match_panorama(j, frame);
    gn_placement p = {0};
    for (int attempt = 0; attempt < 2 && (p.ties = gn_resect(open, j->lens, &p.view)); attempt++) {
        gn_remove_explained(open, &p.view);
        consider(j, p);
    }
}

static void clear_candidate(void *candidate)
{
    g_clear_pointer(&((gn_placement *)candidate)->ties, g_array_unref);
}

GArray *gn_find_candidates(const gn_landmarks *l, const gn_lookup *lookup, const gn_flat_lens *lens,
                           const GArray *hints)
{
    job j = {l, lookup, lens, .candidates = g_array_new(false, false, sizeof(gn_placement))};
    g_array_set_clear_func(j.candidates, clear_candidate);
    g_autofree float *votes = g_new0(float, l->scene->frame_count);
    choose_queries(&j, votes);
    for (unsigned i = 0; i < hints->len; i++)
        favour_near(l->scene, g_array_index(hints, vec3, i), votes);
    for (int n = 0, frame;
         j.count && n < PANORAMAS && (frame = gn_elect(votes, l->scene->frame_count)) >= 0; n++)
        try_panorama(&j, frame);
    return j.candidates;
}
