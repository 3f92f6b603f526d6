#include "poses/locate.h"

#include "poses/ransac.h"
#include "poses/tune.h"

enum { HYPOTHESES = 4, NEIGHBOURS = 6, MIN_INLIERS = 15 };

#define MIN_PARALLAX (2 * GN_DEGREE)

void gn_location_clear(gn_location *location)
{
    g_clear_pointer(&location->matches, g_array_unref);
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
    gn_location best;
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
            .tolerance = (float)gn_squared_tolerance(map->tolerance, k) *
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
    const vec3 turn = rotation_vector(product(transposed(a->rotation), b->rotation));
    return distance(a->position, b->position) < reach && length(turn) < 2 * GN_DEGREE;
}

// Takes the matches.
static void consider(search *s, camera pose, GArray *matches, double reach)
{
    gn_location tried = {pose, matches, gn_coverage_of_matches(s->map, s->frame, matches)};
    DEBUG2("    pose at %.3f %.3f %.3f: %u inliers cover %.3f\n", pose.position.x, pose.position.y,
           pose.position.z, matches->len, tried.coverage);
    if (matches->len < MIN_INLIERS) {
        gn_location_clear(&tried);
        return;
    }
    const bool is_other = s->best.matches && !are_alike(&pose, &s->best.camera, reach);
    tried.rival = MAX(s->best.rival, is_other ? MIN(tried.coverage, s->best.coverage) : 0);
    if (tried.coverage > s->best.coverage) {
        gn_location_clear(&s->best);
        s->best = tried;
    } else {
        s->best.rival = tried.rival;
        gn_location_clear(&tried);
    }
}

// `slack` is how many tolerances the pose may be off by.
static void try_absolute(search *s, camera pose, double slack)
{
    const gn_map *map = s->map;
    const double reach = 0.03 * map->frames[s->reference].depth;
    if (s->best.matches && are_alike(&pose, &s->best.camera, reach))
        return;
    GArray *matches = NULL;
    for (;; slack = 2.5) {
        const gn_view view = {map->frames[s->frame].view.features, pose};
        matches = match_landmarks(&view, s->landmarks, widened(map->tolerance, slack));
        refine_and_sift(s, GN_ABSOLUTE, &pose, matches);
        if (slack <= 2.5)
            break;
        g_array_unref(matches);
    }
    consider(s, pose, matches, reach);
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

static int find_relative(const search *s, const GArray *matches, camera *poses)
{
    g_autoptr(GArray) moved = without_fixed(s, matches);
    g_auto(gn_pose_problem) problem = problem_of(s, GN_RELATIVE, moved);
    return gn_ransac(&problem, poses, HYPOTHESES);
}

// Slides a relative pose along its baseline to where most of the points agree.
static bool fit_baseline(const gn_pose_problem *points, camera *pose)
{
    const vec3 origin = points->reference.position, along = sub(pose->position, origin);
    camera trial = *pose;
    int most = 3;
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
    return most > 3;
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

gn_location gn_locate(const gn_map *map, int frame, int reference, const GArray *matches,
                      const vec3 *expected)
{
    search s = {map, frame, reference};
    g_autoptr(GArray) to_points = through_reference(&s, matches);
    g_auto(gn_pose_problem) points = problem_of(&s, GN_ABSOLUTE, to_points);
    g_autoptr(GArray) landmarks = s.landmarks = landmarks_around(map, reference);
    camera poses[HYPOTHESES];
    for (int i = 0, count = gn_ransac(&points, poses, HYPOTHESES); i < count; i++)
        try_absolute(&s, poses[i], 2.5);
    // Across a wide step few matches have a point, and the others tell more.
    if (s.best.coverage < 0.1 && points.count > 3)
        for (int i = 0, count = find_relative(&s, matches, poses); i < count; i++)
            if (fit_baseline(&points, &poses[i]))
                try_absolute(&s, poses[i], 4);
    // A repeating pattern gives a wrong place the right rotation.
    if (expected && s.best.matches &&
        distance(*expected, s.best.camera.position) > 0.1 * map->frames[reference].depth)
        try_absolute(&s, (camera){s.best.camera.rotation, *expected}, 8);
    return s.best;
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
    camera poses[HYPOTHESES];
    for (int i = 0, count = find_relative(&s, matches, poses); i < count; i++) {
        const gn_view view = {map->frames[frame].view.features, poses[i]};
        g_autoptr(GArray) guided =
            gn_match_epipolar(&view, &map->frames[reference].view, GN_MAX_FEATURES, map->tolerance);
        GArray *moved = without_fixed(&s, guided);
        refine_and_sift(&s, GN_RELATIVE, &poses[i], moved);
        consider(&s, poses[i], moved, 0.2);
    }
    if (s.best.matches)
        keep_parallax(&s, &s.best);
    return s.best;
}
