#include "poses/locate.h"

#include "poses/distinct.h"
#include "poses/ransac.h"

enum { HYPOTHESES = 4, NEIGHBOURS = 6, MIN_INLIERS = 15 };

_Static_assert(2 * (HYPOTHESES + 1) + 2 <= GN_MAX_CANDIDATES, "each search may add all its poses");

#define MIN_PARALLAX (2 * GN_DEGREE) // Of a match that founds a model.

// How many tolerances a pose may be off by: one from RANSAC, and one that few matches or none gave.
#define SLACK       2.5
#define ROUGH_SLACK 6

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

// The matches lead to points, or to the reference's features.
static gn_pose_problem problem_of(const gn_candidates *s, gn_geometry geometry,
                                  const GArray *matches)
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

static void keep_inliers(const gn_pose_problem *problem, const camera *pose, GArray *matches)
{
    unsigned kept = 0;
    for (int i = 0; i < problem->count; i++)
        if (gn_is_inlier(problem, pose, &problem->all[i]))
            *GN_MATCH(matches, kept++) = *GN_MATCH(matches, i);
    g_array_set_size(matches, kept);
}

// Leaves only the inliers of the refined pose.
static void refine(const gn_candidates *s, gn_geometry geometry, camera *pose, GArray *matches)
{
    g_auto(gn_pose_problem) problem = problem_of(s, geometry, matches);
    gn_refine_pose(&problem, pose);
    keep_inliers(&problem, pose, matches);
}

static bool is_known(const gn_candidates *s, const camera *pose)
{
    const double reach = s->has_points ? 0.03 * s->map->frames[s->reference].depth : 0.2;
    for (const gn_location *l = s->all; l < s->all + s->count; l++)
        if (distance(pose->position, l->camera.position) < reach &&
            angle_between(pose, &l->camera) < 2 * GN_DEGREE)
            return true;
    return false;
}

static bool add_if_new(gn_candidates *s, camera pose, GArray *inliers)
{
    return inliers->len >= MIN_INLIERS && !is_known(s, &pose) &&
           gn_candidates_add(s, pose, g_array_ref(inliers));
}

// Looks for the landmarks from a pose, and refines it on those.
static GArray *match_absolute(const gn_candidates *s, const GArray *landmarks, camera *pose,
                              double slack)
{
    const gn_view view = {s->map->frames[s->frame].view.features, *pose};
    GArray *matches = match_landmarks(&view, landmarks, widened(gn_loose_tolerance(s->map), slack));
    refine(s, GN_ABSOLUTE, pose, matches);
    if (slack == SLACK)
        return matches;
    g_array_unref(matches);
    return match_absolute(s, landmarks, pose, SLACK);
}

static void try_absolute(gn_candidates *s, const GArray *landmarks, camera pose, double slack)
{
    if (is_known(s, &pose))
        return;
    g_autoptr(GArray) inliers = match_absolute(s, landmarks, &pose, slack);
    add_if_new(s, pose, inliers);
}

static double best_coverage(const gn_candidates *s)
{
    double most = 0;
    for (int i = 0; i < s->count; i++)
        most = MAX(most, s->all[i].coverage);
    return most;
}

static GArray *without_fixed(const gn_candidates *s, const GArray *matches)
{
    GArray *moved = g_array_sized_new(false, false, sizeof(gn_match), matches->len);
    for (unsigned i = 0; i < matches->len; i++) {
        const gn_match *m = GN_MATCH(matches, i);
        if (gn_has_moved(s->map, gn_ref_of(s->frame, m->a), gn_ref_of(s->reference, m->b)))
            g_array_append_vals(moved, m, 1);
    }
    return moved;
}

// Repeats can drown the few distinct features, so those get a search of their own. Its pose comes
// last, and `poses` has room for it beside HYPOTHESES others.
static int find_poses(const gn_candidates *s, gn_geometry geometry, const GArray *matches,
                      camera *poses)
{
    g_autoptr(GArray) few = gn_distinct_matches(s->map, s->frame, matches);
    g_auto(gn_pose_problem) of_all = problem_of(s, geometry, matches),
                            of_few = problem_of(s, geometry, few);
    const int count = gn_ransac(&of_all, poses, HYPOTHESES);
    return count + gn_ransac(&of_few, poses + count, 1);
}

static int find_relative(const gn_candidates *s, const GArray *matches, camera *poses)
{
    g_autoptr(GArray) moved = without_fixed(s, matches);
    return find_poses(s, GN_RELATIVE, moved, poses);
}

static GArray *through_reference(const gn_candidates *s, const GArray *matches)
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
static GArray *match_relative(const gn_candidates *s, camera *pose)
{
    const gn_view view = {s->map->frames[s->frame].view.features, *pose};
    g_autoptr(GArray) guided = gn_match_epipolar(&view, &s->map->frames[s->reference].view,
                                                 gn_loose_tolerance(s->map), NULL);
    GArray *moved = without_fixed(s, guided);
    refine(s, GN_RELATIVE, pose, moved);
    return moved;
}

// Across a wide step few matches have a point. The others then give all but the step's length.
static void try_wide_step(gn_candidates *s, const GArray *landmarks, camera pose)
{
    g_autoptr(GArray) matches = match_relative(s, &pose);
    g_autoptr(GArray) to_points = through_reference(s, matches);
    g_auto(gn_pose_problem) points = problem_of(s, GN_ABSOLUTE, to_points);
    const int agreeing = fit_baseline(&points, &pose);
    if (agreeing < 4 || 2 * agreeing < MIN(points.count, 40))
        return;
    camera refined = pose;
    g_autoptr(GArray) inliers = match_absolute(s, landmarks, &refined, ROUGH_SLACK);
    if (inliers->len >= 2 * MIN_INLIERS) {
        add_if_new(s, refined, inliers);
    } else if (!is_known(s, &pose)) {
        keep_inliers(&points, &pose, to_points);
        gn_candidates_add(s, pose, g_array_ref(to_points))->coverage =
            gn_coverage_of_matches(s->map, s->frame, matches) / 2;
    }
}

// The true pose may have too few matches to be drawn. But a repeating pattern gives a false place
// the right rotation, with which the landmarks can be looked for from where the camera should be.
static void try_forecast(gn_candidates *s, const GArray *landmarks)
{
    const gn_location *guide = NULL;
    for (const gn_location *l = s->all; l < s->all + s->count; l++) {
        if (gn_surprise_of(s->forecast, l->camera.position) < 1)
            return;
        if (!guide || (gn_has_turned_far(s, &guide->camera) && !gn_has_turned_far(s, &l->camera)))
            guide = l;
    }
    if (!guide ||
        (s->count == 1 && guide->coverage > 0.8 * gn_coverage_of_points(s->map, s->reference)))
        return;
    const gn_view view = {s->map->frames[s->frame].view.features,
                          {guide->camera.rotation, s->forecast->position}};
    g_autoptr(GArray) matches =
        match_landmarks(&view, landmarks, (gn_tolerance){10 * GN_DEGREE, 0});
    g_auto(gn_pose_problem) problem = problem_of(s, GN_ABSOLUTE, matches);
    problem.reference = view.camera;
    camera poses[2];
    for (int i = 0, count = gn_ransac(&problem, poses, 2); i < count; i++)
        try_absolute(s, landmarks, poses[i], SLACK);
}

gn_location gn_locate(const gn_map *map, int frame, int reference, const GArray *matches,
                      const gn_forecast *forecast)
{
    gn_candidates s = {map, frame, reference, .has_points = true, .forecast = forecast};
    g_autoptr(GArray) to_points = through_reference(&s, matches),
                      landmarks = landmarks_around(map, reference);
    camera poses[HYPOTHESES + 1];
    for (int i = 0, count = find_poses(&s, GN_ABSOLUTE, to_points, poses); i < count; i++)
        try_absolute(&s, landmarks, poses[i],
                     i + 1 == count && map->frames[frame].distinct ? ROUGH_SLACK : SLACK);
    if (best_coverage(&s) < 0.06)
        for (int i = 0, count = find_relative(&s, matches, poses); i < count; i++)
            try_wide_step(&s, landmarks, poses[i]);
    if (forecast)
        try_forecast(&s, landmarks);
    return gn_candidates_choose(&s);
}

gn_location gn_locate_at(const gn_map *map, int frame, int reference, camera pose)
{
    gn_candidates s = {map, frame, reference, .has_points = true};
    g_autoptr(GArray) landmarks = landmarks_around(map, reference);
    try_absolute(&s, landmarks, pose, ROUGH_SLACK);
    return gn_candidates_choose(&s);
}

static void keep_parallax(const gn_candidates *s, const gn_location *location)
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
    gn_candidates s = {map, frame, reference};
    camera poses[HYPOTHESES + 1];
    for (int i = 0, count = find_relative(&s, matches, poses); i < count; i++) {
        g_autoptr(GArray) inliers = match_relative(&s, &poses[i]);
        add_if_new(&s, poses[i], inliers);
    }
    const gn_location location = gn_candidates_choose(&s);
    if (location.matches)
        keep_parallax(&s, &location);
    return location;
}
