// Both minimal problems are solved by Newton's method from the reference camera's point of view,
// which finds the one root that matters without a polynomial.
#include "poses/ransac.h"

#include <glib.h>

#include "base/sort.h"
#include "poses/random.h"
#include "poses/schur.h"

enum { PER_CELL = 3, MAX_SAMPLE = 5, MIN_SUPPORT = 8 };

// The squared angle by which two rays miss each other; infinite if they would meet behind.
static double epipolar_error(vec3 baseline, vec3 a, vec3 b, double tolerance)
{
    const vec3 normal_a = cross(baseline, a), normal_b = cross(baseline, b);
    const vec3 between = cross(a, b);
    const double miss = dot(baseline, between), parallax = dot(between, add(normal_a, normal_b));
    const double spread = squared(normal_a) + squared(normal_b) + 1e-12;
    if (dot(normal_a, normal_b) < 0 || (parallax < 0 && parallax * parallax > tolerance * spread))
        return INFINITY;
    return miss * miss / spread;
}

bool gn_is_inlier(const gn_pose_problem *problem, const camera *pose, const gn_correspondence *c)
{
    const vec3 seen = to_world(pose, c->ray);
    if (problem->geometry == GN_RELATIVE)
        return epipolar_error(sub(pose->position, problem->reference.position), c->target, seen,
                              c->tolerance) < c->tolerance;
    const vec3 offset = sub(c->target, pose->position);
    const double along = dot(offset, seen);
    return along > 0 && squared(cross(offset, seen)) < c->tolerance * along * along;
}

static bool step_absolute(const gn_pose_problem *problem, camera *pose, double *step)
{
    gn_row block[6] = {0};
    for (int i = 0; i < problem->count; i++) {
        const gn_correspondence *c = &problem->all[i];
        gn_residual r = gn_residual_of(pose, c->target, c->ray, sqrtf(c->tolerance) / 2);
        r.weight /= r.cost; // Geman and McClure's loss, which far outliers do not pull on.
        gn_add_camera_terms(block, &r);
    }
    if (!gn_block_solve(block, 6, step))
        return false;
    *pose = camera_moved(pose, vec_of(step), vec_of(step + 3));
    return true;
}

static bool step_relative(const gn_pose_problem *problem, camera *pose, bool robust, double *step)
{
    const vec3 baseline = sub(pose->position, problem->reference.position);
    const vec3 side = perpendicular(baseline), up = cross(baseline, side);
    gn_row block[5] = {0};
    for (int i = 0; i < problem->count; i++) {
        const gn_correspondence *c = &problem->all[i];
        const vec3 seen = to_world(pose, c->ray), normal = cross(baseline, c->target);
        const vec3 between = cross(c->target, seen), turn = cross(seen, normal);
        const double miss = dot(baseline, between);
        const double variance =
            c->tolerance / 4 * (squared(normal) + squared(cross(baseline, seen)));
        const double weight = robust ? variance / pow(variance + miss * miss + 1e-30, 2) : 1;
        const gn_row row = {turn.x,           turn.y, turn.z, dot(side, between),
                            dot(up, between), 0,      0,      -miss};
        for (int j = 0; j < 5; j++)
            for (int k = 0; k < GN_ROW; k++)
                block[j][k] += weight * row[j] * row[k];
    }
    if (!gn_block_solve(block, 5, step))
        return false;
    const vec3 moved = unit(add(baseline, add(scaled(side, step[3]), scaled(up, step[4]))));
    *pose = camera_moved(pose, vec_of(step), sub(moved, baseline));
    return true;
}

void gn_refine_pose(const gn_pose_problem *problem, camera *pose)
{
    double step[6];
    for (int i = 0; i < 8; i++)
        if (!(problem->geometry == GN_ABSOLUTE ? step_absolute(problem, pose, step)
                                               : step_relative(problem, pose, true, step)) ||
            squared(vec_of(step)) < 4e-10)
            return;
}

// The rotation that takes `a` to `to_a`, and `b` into the plane of that and `to_b`.
static mat3 aligning(vec3 a, vec3 b, vec3 to_a, vec3 to_b)
{
    return product(transposed(basis_of(to_a, to_b)), basis_of(a, b));
}

// Three points: the depths at which their rays are as far apart as they are.
static bool fit_absolute(const gn_pose_problem *sample, camera *pose)
{
    const gn_correspondence *c = sample->all;
    double depths[3], size = 1;
    vec3 seen[3];
    for (int i = 0; i < 3; i++)
        depths[i] = distance(c[i].target, sample->reference.position);
    for (int round = 0; round < 12 && size > 1e-10; round++) {
        double slopes[3][3] = {0}, misfits[3];
        for (int i = 0, j = 1; i < 3; i++, j = (j + 1) % 3) {
            const vec3 side = sub(scaled(c[i].ray, depths[i]), scaled(c[j].ray, depths[j]));
            misfits[i] = squared(sub(c[i].target, c[j].target)) - squared(side);
            slopes[i][i] = 2 * dot(side, c[i].ray);
            slopes[i][j] = -2 * dot(side, c[j].ray);
        }
        const mat3 jacobian = {{vec_of(slopes[0]), vec_of(slopes[1]), vec_of(slopes[2])}};
        const vec3 step = solve3(&jacobian, vec_of(misfits));
        vec_store(depths, add(vec_of(depths), step));
        size = squared(step) / squared(vec_of(depths));
    }
    if (!(size <= 1e-10 && depths[0] > 0 && depths[1] > 0 && depths[2] > 0))
        return false;
    for (int i = 0; i < 3; i++)
        seen[i] = scaled(c[i].ray, depths[i]);
    pose->rotation = aligning(sub(c[1].target, c[0].target), sub(c[2].target, c[0].target),
                              sub(seen[1], seen[0]), sub(seen[2], seen[0]));
    pose->position = sub(c[0].target, to_world(pose, seen[0]));
    return true;
}

// Five pairs of rays, from the rotation that would explain them if there were no parallax.
static bool fit_relative(const gn_pose_problem *sample, camera *pose)
{
    const gn_correspondence *c = sample->all;
    const vec3 origin = sample->reference.position;
    pose->rotation = aligning(c[0].target, c[1].target, c[0].ray, c[1].ray);
    for (int round = 0; round < 2; round++) {
        mat3 inertia = {0};
        vec3 torque = {0};
        for (int i = 0; i < 5; i++) {
            add_scaled_matrix(&inertia, rejection(c[i].target), 1);
            torque = add(torque, cross(to_world(pose, c[i].ray), c[i].target));
        }
        *pose = camera_moved(pose, solve3(&inertia, torque), (vec3){0});
    }
    vec3 flow = {0}; // The scene flows against the camera's motion.
    for (int i = 0; i < 5; i++)
        flow = add(flow, sub(c[i].target, to_world(pose, c[i].ray)));
    pose->position = add(origin, unit(flow));

    double step[5] = {1};
    for (int round = 0; round < 10 && squared(vec_of(step)) > 1e-9; round++)
        if (!step_relative(sample, pose, false, step))
            return false;
    for (int side = 0; side < 2; side++) {
        int inliers = 0;
        while (inliers < 5 && gn_is_inlier(sample, pose, &c[inliers]))
            inliers++;
        if (inliers == 5)
            return true;
        pose->position = sub(scaled(origin, 2), pose->position);
    }
    return false;
}

// Gives up early on a pose that is far behind one of support `to_beat`.
static int support_of(const gn_pose_problem *problem, const camera *pose, int to_beat)
{
    int inliers = 0;
    for (int i = 0; i < problem->count; i++) {
        inliers += gn_is_inlier(problem, pose, &problem->all[i]);
        if (i % 64 == 63 && 3 * (inliers + 1) * problem->count < to_beat * i)
            break;
    }
    return inliers;
}

static int find_best(const gn_pose_problem *problem, int trials, gn_random *random, camera *best)
{
    const int size = problem->geometry == GN_ABSOLUTE ? 3 : 5;
    gn_correspondence drawn[MAX_SAMPLE];
    const gn_pose_problem sample = {problem->geometry, problem->reference, drawn, size};
    int most = MIN_SUPPORT + size - 3 - 1, found = 0;
    for (int trial = 0; trial < trials; trial++) {
        // The likeliest come first, and the first trials draw from those alone.
        const int pool = MIN(problem->count / 4 + 8 + 4 * trial, problem->count);
        for (int i = 0; i < size; i++)
            drawn[i] = problem->all[gn_random_below(random, pool)];
        camera pose = problem->reference;
        if (!(size == 3 ? fit_absolute : fit_relative)(&sample, &pose) ||
            support_of(problem, &pose, most) <= most * 3 / 4 + size)
            continue;
        gn_refine_pose(problem, &pose);
        const int support = support_of(problem, &pose, most);
        if (support <= most)
            continue;
        *best = pose;
        found = most = support;
        const double chance = pow((double)most / problem->count, size) / (size == 3 ? 2 : 4);
        trials = (int)MIN(trials, 8 / chance);
    }
    return found;
}

int gn_ransac(const gn_pose_problem *problem, camera *poses, int most)
{
    int left = problem->count, found = 0;
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * left + 1);
    g_autofree gn_correspondence *spread = g_new(gn_correspondence, GN_CELLS * PER_CELL);
    for (int i = 0; i < left; i++)
        order[i] = (gn_ranked){problem->all[i].ratio, i};
    gn_sort(order, left, order + left);

    for (gn_random random = {0}; found < most && left >= MIN_SUPPORT; found++) {
        gn_pose_problem thinned = {problem->geometry, problem->reference, spread, 0};
        int taken[GN_CELLS] = {0};
        for (int i = 0; i < left; i++)
            if (taken[problem->all[order[i].index].cell]++ < PER_CELL)
                spread[thinned.count++] = problem->all[order[i].index];
        if (!find_best(&thinned, found ? 300 : 2000, &random, &poses[found]))
            break;
        int kept = 0;
        for (int i = 0; i < left; i++) {
            gn_correspondence c = problem->all[order[i].index];
            c.tolerance *= 4;
            if (!gn_is_inlier(problem, &poses[found], &c))
                order[kept++] = order[i];
        }
        left = kept;
    }
    return found;
}
