#include "poses/locate.h"

#include "poses/distinct.h"
#include "poses/ransac.h"

enum { HYPOTHESES = 4, NEIGHBOURS = 6, MIN_INLIERS = 15 };

#define MIN_PARALLAX (2 * GN_DEGREE)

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

bool gn_is_firm(const gn_location *location)
{
    return location->matches && location->coverage >= 0.03 && location->doubt != GN_REFUTED &&
           location->rivalry < 0.9;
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

double gn_strength_of(const gn_map *map, int frame, int reference, const gn_location *location)
{
    const double whole =
        MAX(gn_coverage_of_points(map, frame), gn_coverage_of_points(map, reference));
    const double repetition = MAX(location->repetition, MAX(map->frames[frame].repetition,
                                                            map->frames[reference].repetition));
    if (!location->doubt && location->proof >= 8 + location->matches->len / 50)
        return GN_CONVINCING + location->proof / 100.0;
    return location->coverage / whole - (repetition > 0.2 ? 1 : 0);
}

static GArray *landmarks_around(const gn_map *map, int reference)
{
    int keys[NEIGHBOURS];
    const int count = gn_map_keys_around(map, reference, keys, NEIGHBOURS);
    GArray *landmarks = g_array_sized_new(false, false, sizeof(gn_landmark), 4096);
    for (int k = 0; k < count; k++) {
        const gn_view *view = &map->frames[keys[k]].view;
        for (int i = 0; i < view->features->count; i++) {
            const gn_map_point *point = gn_map_point_of(map, keys[k], i);
            // One that has been passed over since it was made from two views is not worth a search.
            if (!point || (k > 1 && point->count < 3) || gn_is_seen_by(point, keys, k))
                continue;
            const gn_landmark landmark = {
                .position = point->position,
                .descriptor = &gn_descriptors(view->features)[i],
                .radius = view->features->keypoints[i].size *
                          (float)distance(point->position, view->camera.position),
                .point = (int32_t)(point - map->points),
            };
            g_array_append_val(landmarks, landmark);
        }
    }
    return landmarks;
}

static GArray *match_landmarks(const gn_view *view, const GArray *landmarks, gn_tolerance tolerance)
{
    const gn_landmark *all = (const gn_landmark *)landmarks->data;
    GArray *matches = gn_match_projected(view, all, (int)landmarks->len, tolerance);
    for (unsigned i = 0; i < matches->len; i++)
        GN_MATCH(matches, i)->b = all[GN_MATCH(matches, i)->b].point;
    return matches;
}

static gn_tolerance widened(gn_tolerance t, double factor)
{
    return (gn_tolerance){factor * t.floor, factor * t.factor};
}

GArray *gn_match_points_around(const gn_map *map, int frame, int reference)
{
    g_autoptr(GArray) landmarks = landmarks_around(map, reference);
    return match_landmarks(&map->frames[frame].view, landmarks, widened(map->tolerance, 1.5));
}

typedef struct search {
    const gn_map *map;
    int frame, reference;
    GArray *landmarks;
    const gn_forecast *forecast;
    gn_location tried[2 * HYPOTHESES + 4];
    int count;
    double coverage; // The most so far.
} search;

// The matches lead to points, or to the reference's features.
static gn_pose_problem problem_of(const search *s, gn_geometry geometry, const GArray *matches)
{
    const gn_map *map = s->map;
    const gn_view *reference = &map->frames[s->reference].view;
    gn_correspondence *all = g_new(gn_correspondence, matches->len + 1);
    for (unsigned i = 0; i < matches->len; i++) {
        const gn_match *m = GN_MATCH(matches, i);
        const gn_keypoint *k = gn_map_keypoint(map, gn_ref_of(s->frame, m->a));
        all[i] = (gn_correspondence){
            .ray = vec_of_floats(k->ray),
            .target = geometry == GN_ABSOLUTE
                          ? map->points[m->b].position
                          : to_world(&reference->camera,
                                     vec_of_floats(reference->features->keypoints[m->b].ray)),
            // A point brings errors of its own.
            .tolerance = (float)gn_squared_tolerance(gn_loose_tolerance(map), k) *
                         (geometry == GN_ABSOLUTE ? 1.5f : 0.5f),
            .ratio = m->ratio,
            .cell = k->cell,
        };
    }
    return (gn_pose_problem){geometry, reference->camera, all, (int)matches->len};
}

static void clear_problem(gn_pose_problem *problem)
{
    g_free((void *)problem->all);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_pose_problem, clear_problem)

static void refine_and_sift(const search *s, gn_geometry geometry, camera *pose, GArray *matches)
{
    g_auto(gn_pose_problem) problem = problem_of(s, geometry, matches);
    gn_refine_pose(&problem, pose);
    unsigned kept = 0;
    for (int i = 0; i < problem.count; i++)
        if (gn_is_inlier(&problem, pose, &problem.all[i]))
            *GN_MATCH(matches, kept++) = *GN_MATCH(matches, i);
    g_array_set_size(matches, kept);
}

static bool are_alike(const camera *a, const camera *b, double reach)
{
    return distance(a->position, b->position) < reach && angle_between(a, b) < 2 * GN_DEGREE;
}

static bool is_known(const search *s, const camera *pose, double reach)
{
    for (int i = 0; i < s->count; i++)
        if (are_alike(pose, &s->tried[i].camera, reach))
            return true;
    return false;
}

static unsigned proof_of(const search *s, const GArray *matches)
{
    g_autoptr(GArray) distinct = gn_distinct_matches(s->map, s->frame, matches);
    return distinct->len;
}

// The points that the reference sees and that should be in plain view from a pose, and how many of
// them were found.
typedef struct tally {
    int expected, found;
} tally;

static int doubt_of(const search *s, const camera *pose, const GArray *matches)
{
    const gn_map_frame *frame = &s->map->frames[s->frame],
                       *reference = &s->map->frames[s->reference];
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < matches->len; i++)
        g_hash_table_add(matched, &s->map->points[GN_MATCH(matches, i)->b]);
    // Blur takes the fine features of any frame.
    const int count =
        MIN(reference->view.features->count,
            frame->bridge || !reference->distinct ? GN_COARSE_FEATURES : GN_MAX_FEATURES);
    tally distinct = {0}, all = {0};
    for (int i = 0; i < count; i++) {
        const gn_map_point *point = gn_map_point_of(s->map, s->reference, i);
        if (!point || point->count < 3)
            continue;
        const vec3 from_frame = sub(point->position, pose->position),
                   from_reference = sub(point->position, reference->view.camera.position);
        if (squared(sub(from_frame, from_reference)) >
            0.2 * MIN(squared(from_frame), squared(from_reference)))
            continue;
        const bool found = g_hash_table_contains(matched, point);
        all = (tally){all.expected + 1, all.found + found};
        if (reference->distinct && reference->distinct[i])
            distinct = (tally){distinct.expected + 1, distinct.found + found};
    }
    const double due = distinct.expected * all.found / (all.expected + 1.0);
    if ((all.found + 5 < 0.18 * all.expected && distinct.found < 5) ||
        (due >= 10 && distinct.found < 0.25 * due))
        return GN_REFUTED;
    return due >= 2 && distinct.found < 0.4 * due ? GN_DOUBTED : GN_UNDOUBTED;
}

// Takes the matches, which are the pose's inliers.
static void enter(search *s, camera pose, GArray *matches, double reach)
{
    if (matches->len < MIN_INLIERS || is_known(s, &pose, reach)) {
        g_array_unref(matches);
        return;
    }
    const double coverage = gn_coverage_of_matches(s->map, s->frame, matches);
    s->tried[s->count++] =
        (gn_location){pose, matches, coverage, .proof = proof_of(s, matches),
                      .doubt = s->landmarks ? doubt_of(s, &pose, matches) : GN_UNDOUBTED};
    s->coverage = MAX(s->coverage, coverage);
}

static bool has_turned_far(const search *s, const camera *pose)
{
    return angle_between(&s->map->frames[s->reference].view.camera, pose) > 1.2;
}

// A false pose that sees each feature's twin from nearly the same angle can cover several times as
// much as the true one, so the forecast counts for that much.
static double merit_of(const search *s, const gn_location *location)
{
    const double merit =
        location->coverage * (MAX(location->proof, 2) - 1) / (1 << 2 * location->doubt);
    if (!s->forecast)
        return merit;
    const double off = gn_surprise_of(s->forecast, location->camera.position);
    return merit * (1 + 5 * exp(-off * off / 2)) / (1 + has_turned_far(s, &location->camera));
}

static gn_location finish_search(search *s)
{
    gn_location best = {0};
    int chosen = 0;
    unsigned false_proof =
        0; // What a rival has shows how many features are taken for distinct by mistake.
    for (int i = 1; i < s->count; i++)
        chosen = merit_of(s, &s->tried[i]) > merit_of(s, &s->tried[chosen]) ? i : chosen;
    if (s->count)
        best = s->tried[chosen];
    for (int i = 0; i < s->count; i++) {
        const GArray *matches = s->tried[i].matches;
        for (unsigned k = 0; s->landmarks && i != chosen &&
                             s->tried[i].coverage > 0.5 * best.coverage && k < matches->len;
             k++)
            gn_relief_add(
                &best.relief, gn_map_keypoint(s->map, gn_ref_of(s->frame, GN_MATCH(matches, k)->a)),
                sub(s->map->points[GN_MATCH(matches, k)->b].position, s->tried[i].camera.position));
        if (i == chosen)
            continue;
        best.repetition = MAX(best.repetition, s->tried[i].coverage / best.coverage);
        best.rivalry = MAX(best.rivalry, merit_of(s, &s->tried[i]) / merit_of(s, &best));
        false_proof = MAX(false_proof, s->tried[i].proof);
        gn_location_clear(&s->tried[i]);
    }
    best.proof -= MIN(best.proof, (unsigned)(2 * false_proof));
    return best;
}

// `slack` is how many tolerances the pose may be off by.
static void try_absolute(search *s, camera pose, double slack)
{
    const gn_map *map = s->map;
    const double reach = 0.03 * map->frames[s->reference].depth;
    if (is_known(s, &pose, reach))
        return;
    GArray *matches = NULL;
    for (;; slack = 2.5) {
        const gn_view view = {map->frames[s->frame].view.features, pose};
        matches = match_landmarks(&view, s->landmarks, widened(gn_loose_tolerance(map), slack));
        refine_and_sift(s, GN_ABSOLUTE, &pose, matches);
        if (slack <= 2.5)
            break;
        g_array_unref(matches);
    }
    enter(s, pose, matches, reach);
}

static GArray *without_fixed(const search *s, const GArray *matches)
{
    GArray *moved = g_array_sized_new(false, false, sizeof(gn_match), matches->len);
    for (unsigned i = 0; i < matches->len; i++) {
        const gn_match *m = GN_MATCH(matches, i);
        if (gn_has_moved(s->map, gn_ref_of(s->frame, m->a), gn_ref_of(s->reference, m->b)))
            g_array_append_vals(moved, m, 1);
    }
    return moved;
}

// Repeats can drown the few distinct features, so those get a search of their own. `poses` has room
// for one more than HYPOTHESES.
static int find_poses(const search *s, gn_geometry geometry, const GArray *matches, camera *poses)
{
    g_autoptr(GArray) few = gn_distinct_matches(s->map, s->frame, matches);
    g_auto(gn_pose_problem) of_all = problem_of(s, geometry, matches),
                            of_few = problem_of(s, geometry, few);
    const int count = gn_ransac(&of_all, poses, HYPOTHESES);
    return count + gn_ransac(&of_few, poses + count, 1);
}

static int find_relative(const search *s, const GArray *matches, camera *poses)
{
    g_autoptr(GArray) moved = without_fixed(s, matches);
    return find_poses(s, GN_RELATIVE, moved, poses);
}

static GArray *through_reference(const search *s, const GArray *matches)
{
    GArray *to_points = g_array_sized_new(false, false, sizeof(gn_match), matches->len);
    for (unsigned i = 0; i < matches->len; i++) {
        gn_match m = *GN_MATCH(matches, i);
        if (!gn_map_point_of(s->map, s->reference, m.b))
            continue;
        m.b = s->map->frames[s->reference].points[m.b];
        g_array_append_val(to_points, m);
    }
    return to_points;
}

// Slides a relative pose along its baseline to where most of the points agree.
static int fit_baseline(const gn_pose_problem *points, camera *pose)
{
    const vec3 origin = points->reference.position, along = sub(pose->position, origin);
    camera trial = *pose;
    int most = 0;
    for (int i = 0; i < MIN(points->count, 200); i++) {
        const vec3 seen = to_world(pose, points->all[i].ray), normal = cross(along, seen);
        const double baseline =
            dot(cross(sub(points->all[i].target, origin), seen), normal) / squared(normal);
        trial.position = add(origin, scaled(along, baseline));
        int inliers = 0;
        for (int j = 0; baseline > 0 && j < MIN(points->count, 500); j++)
            inliers += gn_is_inlier(points, &trial, &points->all[j]);
        if (inliers > most)
            most = inliers, *pose = trial;
    }
    return most;
}

// The inliers of a relative pose, which it is refined on.
static GArray *match_relative(const search *s, camera *pose)
{
    const gn_view view = {s->map->frames[s->frame].view.features, *pose};
    g_autoptr(GArray) guided =
        gn_match_epipolar(&view, &s->map->frames[s->reference].view, gn_loose_tolerance(s->map));
    GArray *moved = without_fixed(s, guided);
    refine_and_sift(s, GN_RELATIVE, pose, moved);
    return moved;
}

// Across a wide step few matches have a point. The others then give all but the step's length.
static void try_wide_step(search *s, camera pose)
{
    g_autoptr(GArray) matches = match_relative(s, &pose);
    g_autoptr(GArray) to_points = through_reference(s, matches);
    g_auto(gn_pose_problem) points = problem_of(s, GN_ABSOLUTE, to_points);
    const int agreeing = fit_baseline(&points, &pose), before = s->count;
    if (agreeing < 4 || 2 * agreeing < MIN(points.count, 40))
        return;
    try_absolute(s, pose, 4);
    if (s->count > before && gn_is_firm(&s->tried[before]))
        return;
    if (s->count > before)
        gn_location_clear(&s->tried[--s->count]);
    if (!is_known(s, &pose, 0.03 * s->map->frames[s->reference].depth))
        s->tried[s->count++] = (gn_location){pose, g_array_ref(to_points),
                                             gn_coverage_of_matches(s->map, s->frame, matches) / 2,
                                             .proof = proof_of(s, to_points)};
}

// The true pose may have too few matches to be drawn. But a repeating pattern gives a false place
// the right rotation, with which the landmarks can be looked for from where the camera should be.
static void try_forecast(search *s)
{
    const gn_location *guide = NULL;
    for (const gn_location *l = s->tried; l < s->tried + s->count; l++) {
        if (gn_surprise_of(s->forecast, l->camera.position) < 1)
            return;
        if (!guide || (has_turned_far(s, &guide->camera) && !has_turned_far(s, &l->camera)))
            guide = l;
    }
    if (!guide ||
        (s->count == 1 && s->coverage > 0.8 * gn_coverage_of_points(s->map, s->reference)))
        return;
    const gn_view view = {s->map->frames[s->frame].view.features,
                          {guide->camera.rotation, s->forecast->position}};
    g_autoptr(GArray) matches =
        match_landmarks(&view, s->landmarks, (gn_tolerance){10 * GN_DEGREE, 0});
    g_auto(gn_pose_problem) problem = problem_of(s, GN_ABSOLUTE, matches);
    problem.reference = view.camera;
    camera poses[2];
    for (int i = 0, count = gn_ransac(&problem, poses, 2); i < count; i++)
        try_absolute(s, poses[i], 2.5);
}

gn_location gn_locate(const gn_map *map, int frame, int reference, const GArray *matches,
                      const gn_forecast *forecast)
{
    search s = {map, frame, reference, .forecast = forecast};
    g_autoptr(GArray) to_points = through_reference(&s, matches);
    g_auto(gn_pose_problem) points = problem_of(&s, GN_ABSOLUTE, to_points);
    g_autoptr(GArray) landmarks = s.landmarks = landmarks_around(map, reference);
    camera poses[HYPOTHESES + 1];
    for (int i = 0, count = find_poses(&s, GN_ABSOLUTE, to_points, poses); i < count; i++)
        try_absolute(&s, poses[i], i + 1 < count || !map->frames[frame].distinct ? 2.5 : 6);
    if (s.coverage < 0.06)
        for (int i = 0, count = find_relative(&s, matches, poses); i < count; i++)
            try_wide_step(&s, poses[i]);
    if (forecast)
        try_forecast(&s);
    return finish_search(&s);
}

static void keep_parallax(const search *s, const gn_location *location)
{
    GArray *matches = location->matches;
    g_auto(gn_pose_problem) problem = problem_of(s, GN_RELATIVE, matches);
    unsigned kept = 0;
    for (int i = 0; i < problem.count; i++) {
        const gn_correspondence *c = &problem.all[i];
        if (squared(sub(c->target, to_world(&location->camera, c->ray))) >
            MIN_PARALLAX * MIN_PARALLAX + 8 * c->tolerance)
            *GN_MATCH(matches, kept++) = *GN_MATCH(matches, i);
    }
    g_array_set_size(matches, kept);
}

gn_location gn_locate_relative(const gn_map *map, int frame, int reference, const GArray *matches)
{
    search s = {map, frame, reference};
    camera poses[HYPOTHESES + 1];
    for (int i = 0, count = find_relative(&s, matches, poses); i < count; i++) {
        GArray *inliers = match_relative(&s, &poses[i]);
        enter(&s, poses[i], inliers, 0.2);
    }
    const gn_location location = finish_search(&s);
    if (location.matches)
        keep_parallax(&s, &location);
    return location;
}
