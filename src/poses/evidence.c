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

// Whether two cameras see a point from within about 25 degrees and at much the same size.
static bool see_alike(const camera *a, const camera *b, vec3 point)
{
    return squared(sub(a->position, b->position)) <
           0.2 * MIN(squared(sub(point, a->position)), squared(sub(point, b->position)));
}

// Of the reference's settled points, those that a pose should find and those that it does.
typedef struct tally {
    int expected, found;
} tally;

static void check_recall(const gn_candidates *c, gn_location *location)
{
    const gn_map_frame *reference = &c->map->frames[c->reference];
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < location->matches->len; i++)
        g_hash_table_add(matched, &c->map->points[GN_MATCH(location->matches, i)->b]);
    // A bridge has no fine features, and blur takes those of any frame.
    const bool only_coarse = c->map->frames[c->frame].bridge || !reference->distinct;
    const int count =
        MIN(reference->view.features->count, only_coarse ? GN_COARSE_FEATURES : GN_MAX_FEATURES);
    tally distinct = {0}, all = {0};
    for (int i = 0; i < count; i++) {
        const gn_map_point *point = gn_map_point_of(c->map, c->reference, i);
        if (!point || point->count < 3 ||
            !see_alike(&location->camera, &reference->view.camera, point->position))
            continue;
        const bool found = g_hash_table_contains(matched, point);
        all = (tally){all.expected + 1, all.found + found};
        if (reference->distinct && reference->distinct[i])
            distinct = (tally){distinct.expected + 1, distinct.found + found};
    }
    const double due = distinct.expected * all.found / (all.expected + 1.0);
    location->recall = (distinct.found + 1) / (due + 1);
    if ((all.found + 5 < 0.18 * all.expected && distinct.found < 5) ||
        (due >= 10 && distinct.found < 0.25 * due))
        location->doubt = GN_REFUTED;
    else if (due >= 2 && distinct.found < 0.4 * due)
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

// A false pose that sees each feature's twin from nearly the same angle can cover several times as
// much as the true one, so the forecast counts for that much, and proof for more.
static double merit_of(const gn_candidates *c, const gn_location *location)
{
    const double merit =
        location->coverage * (MAX(location->proof, 2) - 1) / pow(4, location->doubt);
    if (!c->forecast)
        return merit;
    const double surprise = gn_surprise_of(c->forecast, location->camera.position);
    return merit * (1 + 5 * exp(-surprise * surprise / 2)) /
           (1 + gn_has_turned_far(c, &location->camera));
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
    gn_location *best = c->all;
    for (gn_location *l = c->all; l < c->all + c->count; l++)
        best = merit_of(c, l) > merit_of(c, best) ? l : best;
    unsigned false_proof = 0;
    for (gn_location *rival = c->all; rival < c->all + c->count; rival++) {
        if (rival == best)
            continue;
        if (c->has_points && rival->coverage > best->coverage / 2)
            add_depths(c, rival, &best->relief);
        best->repetition = MAX(best->repetition, rival->coverage / best->coverage);
        best->rivalry = MAX(best->rivalry, merit_of(c, rival) / merit_of(c, best));
        false_proof = MAX(false_proof, rival->proof);
        gn_location_clear(rival);
    }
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

bool gn_is_proven(const gn_location *location)
{
    return !location->doubt && location->proof >= 5 + location->matches->len / 200;
}

double gn_strength_of(const gn_map *map, int frame, int reference, const gn_location *location)
{
    // A search for the frames that look most alike also finds those with the most false proof.
    if (!location->doubt && location->recall > 0.7 &&
        location->proof >= 8 + location->matches->len / 50)
        return GN_CONVINCING + location->proof / 100.0;
    if (location->repetition > 0.2 || map->frames[frame].repetition > 0.2 ||
        map->frames[reference].repetition > 0.2)
        return 0;
    return location->coverage /
           MAX(gn_coverage_of_points(map, frame), gn_coverage_of_points(map, reference));
}
