#include "poses/flat/proof.h"

#include "base/memory.h"
#include "base/sort.h"

enum {
    NEIGHBOURS = 6, // Ties around one, that must not be of a pattern if it is to prove anything.
    MAX_JUDGED = 400,
};

// Between descriptors.
#define TWIN_DISTANCE     0.15
#define STRANGER_DISTANCE 0.19

// How far around a twin its pattern is taken to go, in the blob's sizes.
#define PATTERN_REACH 12

// One twin may be an accident.
static void mark_patterns(const gn_lookup *lookup, uint8_t *twins)
{
    const gn_keypoint *all = lookup->features->keypoints;
    const int count = lookup->features->count;
    for (int t = 0; t < count; t++) {
        const float reach = MAX(PATTERN_REACH * all[t].size, 0.08f);
        for (int i = 0; lookup->hits[t].elsewhere < TWIN_DISTANCE && i < count; i++) {
            const float x = all[i].ray[0] - all[t].ray[0], y = all[i].ray[1] - all[t].ray[1];
            twins[i] += x * x + y * y < reach * reach && twins[i] < 2;
        }
    }
    for (int i = 0; i < count; i++)
        lookup->in_pattern[i] = twins[i] > 1;
}

bool gn_look_up(const gn_landmarks *l, const gn_features *features, gn_lookup *lookup,
                gn_error *err)
{
    *lookup = (gn_lookup){features};
    if (!(lookup->hits = gn_alloc(features->count, sizeof *lookup->hits, err)) ||
        !(lookup->in_pattern = gn_alloc(features->count, sizeof *lookup->in_pattern, err)))
        return false;
    for (int i = 0; i < features->count; i++)
        lookup->hits[i] = gn_find_landmark(l, &gn_descriptors(features)[i]);
    mark_patterns(lookup, (uint8_t[GN_MAX_FEATURES]){0});
    return true;
}

void gn_lookup_clear(gn_lookup *lookup)
{
    free(lookup->hits);
    free(lookup->in_pattern);
}

// A lone one among twins is more likely one whose twins were missed, so those around it in the
// picture are asked too.
int gn_count_unique(const gn_landmarks *l, const GArray *ties)
{
    const int count = MIN((int)ties->len, MAX_JUDGED);
    float elsewhere[MAX_JUDGED];
    vec3 places[MAX_JUDGED];
    for (int i = 0; i < count; i++) {
        const gn_tie *tie = GN_TIE(ties, (size_t)i * ties->len / count);
        elsewhere[i] = gn_find_landmark(l, tie->landmark->descriptor).elsewhere;
        places[i] = gn_flat_place(tie->keypoint);
    }
    int unique = 0;
    for (int i = 0; i < count; i++) {
        if (elsewhere[i] < STRANGER_DISTANCE)
            continue;
        gn_ranked order[2 * MAX_JUDGED];
        for (int j = 0; j < count; j++)
            order[j] = (gn_ranked){(float)squared(sub(places[i], places[j])), j};
        gn_sort(order, count, order + count);
        int twins = 0;
        for (int j = 1; j <= NEIGHBOURS; j++)
            twins += elsewhere[order[j].index] < TWIN_DISTANCE
                         ? 2
                         : elsewhere[order[j].index] < STRANGER_DISTANCE;
        unique += twins <= 2;
    }
    return unique * (int)ties->len / MAX(count, 1);
}

int gn_count_unique_details(const gn_landmarks *l, const GArray *ties, const GPtrArray *near)
{
    g_autofree bool *repeats = g_new0(bool, ties->len + 1);
    for (size_t n = 0, count = MIN(near->len, 2 * MAX_JUDGED); n < count; n++) {
        const gn_landmark *landmark = near->pdata[n * near->len / count];
        if (gn_find_landmark(l, landmark->descriptor).elsewhere >= TWIN_DISTANCE)
            continue;
        for (unsigned i = 0; i < ties->len; i++)
            repeats[i] |= distance(GN_TIE(ties, i)->position, landmark->position) <
                          PATTERN_REACH / 2.0 * landmark->radius;
    }
    int unique = 0;
    for (unsigned i = 0; i < ties->len; i++)
        unique += !repeats[i] && !GN_TIE(ties, i)->in_pattern;
    return unique;
}
