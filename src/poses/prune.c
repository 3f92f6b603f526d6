#include "poses/prune.h"

#include <glib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "poses/bundle.h"
#include "poses/sparse.h"

enum { DRAWS = 12, SAMPLES = 1 << 14, MIN_OBSERVATIONS = 12 };

// The uncertainty that a frame may have, as a share of the path and in radians. The observations'
// weights overstate their errors by half, which allows for errors that they share.
#define MAX_SHIFT 0.003
#define MAX_TURN  (1.5 * GN_DEGREE)

static bool is_posed(const gn_scene *scene, size_t frame)
{
    return scene->poses[frame].loss == GN_POSED;
}

static vec3 position_of(const gn_scene *scene, size_t frame)
{
    return vec_of(scene->poses[frame].position);
}

static double error_of(const gn_scene *scene, const gn_point *point, const gn_observation *o)
{
    const camera c = camera_of(&scene->poses[o->frame]);
    return distance(ray_to(&c, vec_of(point->position)), vec_of_floats(o->ray));
}

typedef double measure(const gn_scene *scene, const gn_point *point, const gn_observation *o);

// Over observations that are evenly spaced in the list.
static double median_of(const gn_scene *scene, measure *value)
{
    g_autofree float *values = g_new(float, SAMPLES);
    const size_t step = 1 + scene->observation_count / SAMPLES;
    size_t count = 0, seen = 0;
    for (const gn_point *p = scene->points; p < scene->points + scene->point_count; p++)
        for (uint32_t i = 0; i < p->count && count < SAMPLES; i++)
            if (seen++ % step == 0)
                values[count++] = (float)value(scene, p, &scene->observations[p->first + i]);
    return gn_median(values, count);
}

// The rows of a small motion's effect on one frame: on its shift, and on its turn times `reach`.
static void motion_rows(vec3 arm, double reach, const gn_drift *draw, gn_row rows[6])
{
    const mat3 lever = cross_matrix(scaled(arm, -1));
    memset(rows, 0, 6 * sizeof *rows);
    for (int i = 0; i < 3; i++) {
        vec_store(rows[i], lever.row[i]);
        rows[i][3 + i] = 1;
        rows[i][6] = (&arm.x)[i];
        rows[i][GN_RIGHT_SIDE] = (&draw->shift.x)[i];
        rows[3 + i][i] = reach;
        rows[3 + i][GN_RIGHT_SIDE] = reach * (&draw->turn.x)[i];
    }
}

// The motion of the whole, about `centre`, that best explains one draw among the posed frames.
static void fit_motion(const gn_scene *scene, const gn_drift *draws, vec3 centre, double reach,
                       double motion[7])
{
    gn_row block[7] = {0}, rows[6];
    for (size_t f = 0; f < scene->frame_count; f++) {
        if (!is_posed(scene, f))
            continue;
        motion_rows(sub(position_of(scene, f), centre), reach, &draws[f * DRAWS], rows);
        for (int k = 0; k < 6; k++)
            for (int i = 0; i < 7; i++)
                for (int j = 0; rows[k][i] != 0 && j < GN_ROW; j++)
                    block[i][j] += rows[k][i] * rows[k][j];
    }
    if (!gn_block_solve(block, 7, motion))
        memset(motion, 0, 7 * sizeof *motion);
}

// Gives each frame's uncertainty against the posed ones, as a multiple of what is allowed.
static void rate_frames(const gn_scene *scene, const gn_drift *draws, float *ratings)
{
    vec3 centre = {0}, last = {0};
    double path = 1e-100, count = 0;
    for (size_t f = 0; f < scene->frame_count; f++) {
        ratings[f] = 0;
        if (!is_posed(scene, f))
            continue;
        path += count++ ? distance(last, position_of(scene, f)) : 0;
        centre = add(centre, last = position_of(scene, f));
    }
    centre = scaled(centre, 1 / MAX(count, 1));
    for (int k = 0; k < DRAWS; k++) {
        double motion[7];
        fit_motion(scene, draws + k, centre, path / 100, motion);
        for (size_t f = 0; f < scene->frame_count; f++) {
            const gn_drift *draw = &draws[f * DRAWS + k];
            const vec3 arm = sub(position_of(scene, f), centre), turn = vec_of(motion);
            const vec3 shift =
                add(add(cross(turn, arm), scaled(arm, motion[6])), vec_of(motion + 3));
            const double rating = pow(distance(draw->shift, shift) / (MAX_SHIFT * path), 2) +
                                  pow(distance(draw->turn, turn) / MAX_TURN, 2);
            ratings[f] += (float)MIN(rating / DRAWS, 1e30);
        }
    }
}

// Gives up the least certain frames, a few at a time, until the rest hold together.
static void shed_frames(gn_scene *scene, const gn_drift *draws, float *ratings)
{
    float *posed = ratings + scene->frame_count;
    for (;;) {
        size_t count = 0;
        rate_frames(scene, draws, ratings);
        for (size_t f = 0; f < scene->frame_count; f++)
            if (is_posed(scene, f))
                posed[count++] = ratings[f];
        if (gn_quantile(posed, count, 1) <= 1)
            break;
        const float limit = gn_quantile(posed, count, 0.97);
        for (size_t f = 0; f < scene->frame_count; f++)
            if (is_posed(scene, f) && ratings[f] > 1 && ratings[f] >= limit)
                scene->poses[f].loss = GN_LOST_WEAK;
    }
}

static bool mark_unseen(gn_scene *scene, gn_error *err)
{
    uint32_t *counts = gn_zalloc(scene->frame_count, sizeof *counts, err);
    if (!counts)
        return false;
    for (size_t i = 0; i < scene->observation_count; i++)
        counts[scene->observations[i].frame]++;
    for (size_t f = 0; f < scene->frame_count; f++)
        if (is_posed(scene, f) && counts[f] < MIN_OBSERVATIONS)
            scene->poses[f].loss = GN_LOST_WEAK;
    free(counts);
    return true;
}

bool gn_mark_weak(gn_scene *scene, int workers, const gn_monitor *monitor, gn_error *err)
{
    const gn_bundle bundle = {scene, (int)scene->frame_count, workers, monitor};
    gn_drift *draws = gn_alloc(scene->frame_count * DRAWS, sizeof *draws, err);
    float *ratings = gn_alloc(2 * scene->frame_count, sizeof *ratings, err);
    const bool ok = draws && ratings && mark_unseen(scene, err) &&
                    gn_bundle_draw_errors(&bundle, DRAWS, draws, err);
    if (ok)
        shed_frames(scene, draws, ratings);
    free(draws);
    free(ratings);
    return ok;
}

// The posed frames of one walk.
typedef struct trail {
    gn_scene *scene;
    const gn_moment *moments;
    int32_t *frames;
    int count;
} trail;

static double speed_between(const trail *t, int a, int b)
{
    const int from = t->frames[a], to = t->frames[b];
    const double time = t->moments[to].time - t->moments[from].time;
    return distance(position_of(t->scene, from), position_of(t->scene, to)) /
           (isnan(time) ? to - from : MAX(time, 1e-3));
}

// The speed that the step to frame `i` cannot have: several times that of most steps around it, and
// of the walk's usual one.
static double leap_speed(const trail *t, int i, double usual)
{
    enum { REACH = 6 };
    float speeds[2 * REACH];
    size_t count = 0;
    for (int k = MAX(i - REACH, 1); k <= MIN(i + REACH, t->count - 1); k++)
        if (k != i)
            speeds[count++] = (float)speed_between(t, k - 1, k);
    return count < 5 ? INFINITY : 3 * MAX(gn_quantile(speeds, count, 0.75), usual);
}

static void mark_jumps_of(const trail *t, bool cuts_are_known, float *speeds)
{
    for (int i = 1; i < t->count; i++)
        speeds[i - 1] = (float)speed_between(t, i - 1, i);
    const double usual = gn_quantile(speeds, t->count - 1, 0.8);
    const bool is_timed = !isnan(t->moments[t->frames[0]].time);
    int longest = 0, longest_end = 0;
    for (int i = 1, start = 0; i <= t->count; i++) {
        const double leap = i < t->count ? leap_speed(t, i, usual) : 0;
        if (i < t->count && speed_between(t, i - 1, i) <= leap)
            continue;
        int back = i + 1;
        while (back < MIN(i + 3, t->count) && speed_between(t, back - 1, back) <= leap)
            back++;
        if (back < MIN(i + 3, t->count) && speed_between(t, i - 1, back) < leap / 2) {
            for (; i < back; i++)
                t->scene->poses[t->frames[i]].loss = GN_LOST_JUMP;
            continue;
        }
        if (i - start > longest)
            longest = i - start, longest_end = i;
        start = i;
    }
    for (int i = 0; is_timed && !cuts_are_known && i < t->count; i++)
        if (i < longest_end - longest || i >= longest_end)
            t->scene->poses[t->frames[i]].loss = GN_LOST_JUMP;
}

bool gn_mark_jumps(gn_scene *scene, const gn_moment *moments, bool cuts_are_known, gn_error *err)
{
    trail t = {scene, moments, gn_alloc(scene->frame_count, sizeof *t.frames, err)};
    float *speeds = gn_alloc(scene->frame_count, sizeof *speeds, err);
    const bool ok = t.frames && speeds;
    for (size_t f = 0; ok && f < scene->frame_count; f++) {
        if (is_posed(scene, f))
            t.frames[t.count++] = (int32_t)f;
        if (t.count && (f + 1 == scene->frame_count || moments[f + 1].walk != moments[f].walk)) {
            mark_jumps_of(&t, cuts_are_known, speeds);
            t.count = 0;
        }
    }
    free(t.frames);
    free(speeds);
    return ok;
}

static void compact(gn_scene *scene)
{
    size_t points = 0, observations = 0;
    for (size_t i = 0; i < scene->point_count; i++) {
        gn_point point = scene->points[i];
        const size_t first = observations;
        for (uint32_t k = point.first; k < point.first + point.count; k++)
            if (is_posed(scene, scene->observations[k].frame))
                scene->observations[observations++] = scene->observations[k];
        point.first = (uint32_t)first;
        point.count = (uint32_t)(observations - first);
        if (point.count > 1)
            scene->points[points++] = point;
        else
            observations = first;
    }
    scene->point_count = points;
    scene->observation_count = observations;
}

static double parallax_of(const gn_scene *scene, const gn_point *point, const gn_observation *o)
{
    const vec3 at = vec_of(point->position), ray = unit(sub(at, position_of(scene, o->frame)));
    double most = 0;
    for (uint32_t k = point->first; k < point->first + point->count; k += 1 + point->count / 32)
        most = fmax(most,
                    distance(ray, unit(sub(at, position_of(scene, scene->observations[k].frame)))));
    return most;
}

static size_t count_posed(const gn_scene *scene)
{
    size_t count = 0;
    for (size_t f = 0; f < scene->frame_count; f++)
        count += is_posed(scene, f);
    return count;
}

void gn_drop_lost(gn_scene *scene)
{
    compact(scene);
    const size_t least = MAX(MIN(scene->frame_count, CLAMP(scene->frame_count / 8, 3, 20)), 2);
    const bool is_still = scene->point_count && median_of(scene, parallax_of) < GN_DEGREE;
    if (count_posed(scene) >= least && scene->point_count >= 50 && !is_still)
        return;
    for (size_t f = 0; f < scene->frame_count; f++)
        if (is_posed(scene, f))
            scene->poses[f].loss = is_still ? GN_LOST_STILL : GN_LOST_UNMATCHED;
    scene->point_count = scene->observation_count = 0;
}

static double relative_error(const gn_scene *scene, const gn_point *point, const gn_observation *o)
{
    return error_of(scene, point, o) / o->noise;
}

static bool check_scene(const gn_scene *scene, gn_error *err)
{
    size_t next = 0;
    for (const gn_point *p = scene->points; p < scene->points + scene->point_count;
         next += p++->count) {
        if (p->first != next || p->count > MIN(scene->observation_count - next, scene->frame_count))
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "the observations are not in their points' order");
        for (const gn_observation *o = scene->observations + next;
             o < scene->observations + next + p->count; o++)
            if ((size_t)o->frame >= scene->frame_count || !(o->noise > 0) ||
                !isfinite(relative_error(scene, p, o)))
                return gn_fail(err, GN_ERROR_ARGUMENT, "observation %td is not valid",
                               o - scene->observations);
    }
    return next == scene->observation_count ||
           gn_fail(err, GN_ERROR_ARGUMENT, "there are observations of no point");
}

bool gn_scene_prune(gn_scene *scene, const gn_moment *moments, int workers,
                    const gn_monitor *monitor, gn_error *err)
{
    if (!check_scene(scene, err) || !gn_mark_jumps(scene, moments, false, err))
        return false;
    gn_drop_lost(scene);
    // Short tracks fit more closely than they were measured.
    const float unit = (float)MAX(1.2 * median_of(scene, relative_error), 1e-9);
    for (size_t i = 0; i < scene->observation_count; i++)
        scene->observations[i].noise *= unit;
    if (scene->point_count && !gn_mark_weak(scene, workers, monitor, err))
        return false;
    gn_drop_lost(scene);
    return true;
}

gn_assessment gn_scene_assess(const gn_scene *scene)
{
    const size_t posed = count_posed(scene);
    return (gn_assessment){
        .verdict = !posed                                 ? GN_VERDICT_FAILED
                   : 10 * posed >= 9 * scene->frame_count ? GN_VERDICT_GOOD
                                                          : GN_VERDICT_PARTIAL,
        .posed = posed,
        .error_degrees = median_of(scene, error_of) / GN_DEGREE,
    };
}
