#include "poses/evidence.h"

#include "poses/distinct.h"

void gn_location_clear(gn_location *location)
{
    g_clear_pointer(&location->matches, g_array_unref);
}

// Walkers turn more readily than they change their pace.
double gn_surprise_of(const gn_forecast *forecast, vec3 position)
{
    const double along =
        distance(position, forecast->from) - distance(forecast->position, forecast->from);
    const double off = distance(position, forecast->position);
    return sqrt(along * along + (off * off - along * along) / 6) / forecast->radius;
}

// A cell is covered by three features, since one may match by chance.
static double coverage_of(const int counts[GN_CELLS])
{
    int sum = 0;
    for (int i = 0; i < GN_CELLS; i++)
        sum += MIN(counts[i], 3);
    return sum / (3.0 * GN_CELLS);
}

double gn_coverage_of_matches(const gn_map *map, int frame, const GArray *matches)
{
    int counts[GN_CELLS] = {0};
    for (unsigned i = 0; i < matches->len; i++)
        counts[gn_map_keypoint(map, gn_ref_of(frame, GN_MATCH(matches, i)->a))->cell]++;
    return coverage_of(counts);
}

double gn_coverage_of_points(const gn_map *map, int frame)
{
    const gn_features *features = map->frames[frame].view.features;
    int counts[GN_CELLS] = {0};
    for (int i = 0; i < features->count; i++)
        counts[features->keypoints[i].cell] += gn_map_point_of(map, frame, i) != NULL;
    return coverage_of(counts);
}

bool gn_see_alike(const camera *a, const camera *b, vec3 point)
{
    return squared(sub(a->position, b->position)) <
           0.2 * MIN(squared(sub(point, a->position)), squared(sub(point, b->position)));
}

// Of the reference's settled points, those that a pose should find and those that it does.
typedef struct tally {
    int expected, found;
} tally;

static void add_to(tally *t, int expected, bool found)
{
    *t = (tally){t->expected + expected, t->found + found};
}

static void check_recall(const gn_candidates *c, gn_location *location)
{
    const gn_map_frame *reference = &c->map->frames[c->reference];
    const gn_features *features = reference->view.features;
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < location->matches->len; i++)
        g_hash_table_add(matched, &c->map->points[GN_MATCH(location->matches, i)->b]);
    // A bridge has no fine features, and blur takes those of any frame.
    const bool only_coarse = c->map->frames[c->frame].bridge || !reference->distinct;
    const int count = MIN(features->count, only_coarse ? GN_COARSE_FEATURES : GN_MAX_FEATURES);
    tally distinct = {0}, all = {0}, cells[GN_CELLS] = {0};
    for (int i = 0; i < count; i++) {
        const gn_map_point *point = gn_map_point_of(c->map, c->reference, i);
        if (!point)
            continue;
        const bool found = g_hash_table_contains(matched, point);
        const bool expected =
            gn_see_alike(&location->camera, &reference->view.camera, point->position);
        // A point of two views may be a ghost, but a new model has no others.
        add_to(&cells[features->keypoints[i].cell], expected * (point->count > 2 ? 2 : 1), found);
        if (!expected || point->count < 3)
            continue;
        add_to(&all, 1, found);
        if (reference->distinct && reference->distinct[i])
            add_to(&distinct, 1, found);
    }
    const double due = distinct.expected * all.found / (all.expected + 1.0);
    location->recall = (distinct.found + 2) / (due + 2);
    int in_view = 0;
    for (const tally *cell = cells; cell < cells + GN_CELLS; cell++) {
        in_view += cell->expected >= 6;
        location->gaps += cell->expected >= 6 && !cell->found;
    }
    if ((all.found + 5 < 0.18 * all.expected && distinct.found < 5) ||
        (due >= 10 && distinct.found < 0.25 * due))
        location->doubt = GN_REFUTED;
    else if ((due >= 2 && distinct.found < 0.4 * due) ||
             (reference->distinct && location->gaps > 5 + 0.4 * in_view))
        location->doubt = GN_DOUBTED;
}

gn_location *gn_candidates_add(gn_candidates *c, camera pose, GArray *inliers)
{
    g_autoptr(GArray) distinct = gn_distinct_matches(c->map, c->frame, inliers);
    gn_location *added = &c->all[c->count++];
    *added = (gn_location){pose, inliers, gn_coverage_of_matches(c->map, c->frame, inliers),
                           distinct->len};
    if (c->has_points)
        check_recall(c, added);
    return added;
}

bool gn_has_turned_far(const gn_candidates *c, const camera *pose)
{
    return angle_between(&c->map->frames[c->reference].view.camera, pose) > 1.2;
}

// Walkers keep their course or stand, seldom step back, and do not outrun their own pace.
static double odds_of_step(const gn_forecast *forecast, vec3 position, double depth)
{
    const vec3 step = sub(position, forecast->from),
               ahead = sub(forecast->position, forecast->from);
    const double surprise = MIN(gn_surprise_of(forecast, position),
                                forecast->follows ? 0.7 + length(step) / (0.02 * depth) : INFINITY);
    double odds = 3.5 * exp(-surprise * surprise / 2);
    if (forecast->stride > 0)
        odds -= 4 * log(CLAMP(length(step) / (1.15 * forecast->stride), 1, 2.5));
    if (forecast->stride > 0 && length(ahead) > 0.3 * forecast->stride)
        odds -= 5 * CLAMP(-3 * dot(step, unit(ahead)) / forecast->stride, 0, 1);
    return odds;
}

// The logarithm of the odds that a pose is right, against none of those found being so. The weights
// come from a logistic regression on generated walks among repeats, with cuts. Coverage counts for
// little: a false pose that sees each feature's twin from nearly the same angle has the most.
static double odds_of(const gn_candidates *c, const gn_location *location)
{
    const gn_map_frame *reference = &c->map->frames[c->reference];
    const double turn = angle_between(&reference->view.camera, &location->camera);
    const bool follows = !c->has_points || (c->forecast && c->forecast->follows);
    const double proof =
        c->map->frames[c->frame].distinct ? location->proof : location->matches->len / 30.0;
    const double odds = 2.7 - 1.5 * follows * CLAMP(turn - 0.8, 0, 2);
    if (!c->has_points)
        return odds - 0.7 + 3 * log(location->coverage) + 2 * log1p(proof);
    return odds + 0.9 * log(location->coverage) + 2.1 * log1p(proof) + 2.9 * log(location->recall) -
           1.9 * log1p(location->gaps / 5.0) +
           (c->forecast ? odds_of_step(c->forecast, location->camera.position, reference->depth)
                        : 0);
}

static void add_depths(const gn_candidates *c, const gn_location *location, gn_relief *relief)
{
    for (unsigned i = 0; i < location->matches->len; i++) {
        const gn_match *m = GN_MATCH(location->matches, i);
        gn_relief_add(relief, gn_map_keypoint(c->map, gn_ref_of(c->frame, m->a)),
                      sub(c->map->points[m->b].position, location->camera.position));
    }
}

gn_location gn_candidates_choose(gn_candidates *c)
{
    double odds[GN_MAX_CANDIDATES] = {0}, against = 1;
    int first = 0;
    for (int i = 0; i < c->count; i++) {
        odds[i] = exp(odds_of(c, &c->all[i]));
        first = odds[i] > odds[first] ? i : first;
    }
    gn_location *best = &c->all[first];

    unsigned false_proof = 0;
    for (gn_location *rival = c->all; rival < c->all + c->count; rival++) {
        if (rival == best)
            continue;
        if (c->has_points && rival->coverage > best->coverage / 2)
            add_depths(c, rival, &best->relief);
        best->repetition = MAX(best->repetition, rival->coverage / best->coverage);
        best->rivalry = MAX(best->rivalry, odds[rival - c->all] / odds[first]);
        against += odds[rival - c->all];
        false_proof = MAX(false_proof, rival->proof);
        gn_location_clear(rival);
    }
    best->odds = log(odds[first] / against);
    // A rival's proof shows how many features are taken for distinct by mistake.
    best->proof -= MIN(best->proof, 2 * false_proof);
    // Where most features are distinct, so is most of the best pose's lead.
    best->repetition /= c->map->frames[c->frame].distinct ? 1 : 2;
    return *best;
}

bool gn_is_firm(const gn_location *location)
{
    return location->matches && location->coverage >= 0.03 && location->doubt != GN_REFUTED &&
           location->rivalry < 0.9;
}

bool gn_is_among_repeats(const gn_map *map, int frame, int reference, const gn_location *location)
{
    return map->frames[frame].distinct ||
           MAX(map->frames[reference].repetition, location->repetition) > 0.2;
}

bool gn_is_proven(const gn_location *location)
{
    return !location->doubt && location->proof >= 5 + location->matches->len / 200;
}

double gn_strength_of(const gn_map *map, int frame, int reference, const gn_location *location)
{
    const gn_map_frame *key = &map->frames[reference];
    const double step = distance(location->camera.position, key->view.camera.position) / key->depth;
    // A search for the frames that look most alike also finds those with the most false proof. Real
    // twins differ in much, and so match less than the same place would from so near.
    if (!location->doubt && location->recall > 0.7 && location->odds > 6 &&
        location->proof >= 8 + location->matches->len / 50 &&
        location->coverage > (0.72 - 0.4 * step) * gn_coverage_of_points(map, reference))
        return GN_CONVINCING + location->proof / 100.0;
    if (location->repetition > 0.2 || map->frames[frame].repetition > 0.2 || key->repetition > 0.2)
        return 0;
    return location->coverage /
           MAX(gn_coverage_of_points(map, frame), gn_coverage_of_points(map, reference));
}
