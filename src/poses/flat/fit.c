#include "poses/flat/fit.h"

enum { POSE = GN_POSE_UNKNOWNS, UNKNOWNS = GN_VIEW_UNKNOWNS, RIGHT = UNKNOWNS };

#define MAX_FOCAL 12 // A fit that runs off towards a longer one is held there.

gn_lens_system gn_lens_prior(const gn_flat_lens *lens, double guess)
{
    // Makers round the focal length, and it breathes with the focus. A crop makes it plain wrong.
    const double off = guess > 0 ? log(guess / lens->focal) : 0;
    const vec3 weights = {guess > 0 ? 1 / (0.03 * 0.03 + off * off) : 0.01, 1 / (0.2 * 0.2),
                          1 / (0.02 * 0.02)};
    return (gn_lens_system){{{{weights.x, 0, 0}, {0, weights.y, 0}, {0, 0, weights.z}}},
                            {weights.x * off, -weights.y * lens->k1, -weights.z * lens->k2}};
}

void gn_lens_system_add(gn_lens_system *sum, const gn_lens_system *part)
{
    add_scaled_matrix(&sum->information, part->information, 1);
    sum->pull = add(sum->pull, part->pull);
}

gn_flat_lens gn_lens_moved(const gn_flat_lens *lens, vec3 step)
{
    return (gn_flat_lens){lens->focal * exp(step.x), lens->k1 + step.y, lens->k2 + step.z};
}

// It is measured in the picture, since an angle would shrink with a longer focal length.
double gn_fit_rows(const gn_tie *tie, const gn_flat_view *view, double slack, gn_fit_row rows[2])
{
    const vec3 ray = gn_lens_ray(&view->lens, tie->keypoint);
    const vec3 offset = sub(tie->position, view->camera.position);
    const vec3 u = unit(offset), seen = to_world(&view->camera, unit(ray));
    if (!(dot(u, seen) > 0.5))
        return INFINITY;
    const double nearness = 1 / length(offset), r2 = ray.x * ray.x + ray.y * ray.y;
    const mat3 *covariance = &tie->covariance;
    const double noise = tie->noise * gn_lens_scale(ray);
    const double own = (noise * noise + slack * slack) / (nearness * nearness);
    // Two axes across the ray, along which the errors are independent and of one unit.
    vec3 axes[2] = {perpendicular(u)};
    axes[1] = cross(u, axes[0]);
    const vec3 spread = times(covariance, axes[0]);
    axes[1] = sub(axes[1], scaled(axes[0], dot(spread, axes[1]) / (dot(spread, axes[0]) + own)));
    double misfit = 0;
    for (int i = 0; i < 2; i++) {
        const double variance = dot(axes[i], times(covariance, axes[i])) + own * squared(axes[i]);
        const vec3 a = scaled(axes[i], 1 / (sqrt(variance) * nearness));
        const double by_z = dot(a, view->camera.rotation.row[2]) / length(ray);
        vec_store(rows[i], cross(seen, a));
        vec_store(rows[i] + 3, scaled(a, nearness));
        vec_store(rows[i] + POSE,
                  scaled((vec3){ray.z, view->lens.focal * r2, view->lens.focal * r2 * r2}, by_z));
        rows[i][RIGHT] = -dot(a, seen);
        misfit += rows[i][RIGHT] * rows[i][RIGHT];
    }
    return misfit;
}

// Solves the pose's part of the normal equations for one right-hand side.
static bool solve_pose(gn_fit_row normal[UNKNOWNS], const double *right, double *solution)
{
    gn_row block[POSE] = {0};
    for (int i = 0; i < POSE; i++) {
        memcpy(block[i], normal[i], sizeof(double[POSE]));
        block[i][GN_RIGHT_SIDE] = right[i];
    }
    return gn_block_solve(block, POSE, solution);
}

static bool eliminate_pose(gn_fit_row normal[UNKNOWNS], gn_fit *fit)
{
    double right[POSE], solved[POSE], reduced[3][4];
    for (int k = 0; k < 4; k++) {
        for (int i = 0; i < POSE; i++)
            right[i] = normal[i][POSE + k];
        if (!solve_pose(normal, right, solved))
            return false;
        for (int j = 0; j < 3; j++) {
            reduced[j][k] = normal[POSE + j][POSE + k];
            for (int i = 0; i < POSE; i++)
                reduced[j][k] -= normal[POSE + j][i] * solved[i];
        }
        for (int i = 0; i < POSE; i++)
            *(k < 3 ? &fit->by_lens[i].x + k : &fit->step[i]) = solved[i];
    }
    fit->system = (gn_lens_system){{{vec_of(reduced[0]), vec_of(reduced[1]), vec_of(reduced[2])}},
                                   {reduced[0][3], reduced[1][3], reduced[2][3]}};
    return true;
}

void gn_fit_add_rows(gn_fit_row normal[UNKNOWNS], gn_fit_row rows[2], double weight)
{
    for (int i = 0; weight > 0 && i < UNKNOWNS; i++)
        for (int k = 0; k <= UNKNOWNS; k++)
            normal[i][k] += weight * (rows[0][i] * rows[0][k] + rows[1][i] * rows[1][k]);
}

void gn_fit_accumulate(const GArray *ties, const gn_flat_view *view, double slack,
                       gn_fit_row normal[UNKNOWNS])
{
    gn_fit_row rows[2] = {0};
    for (unsigned t = 0; t < ties->len; t++)
        gn_fit_add_rows(normal, rows,
                        gn_fit_weight(gn_fit_rows(GN_TIE(ties, t), view, slack, rows)));
}

bool gn_fit_linearise(const GArray *ties, const gn_flat_view *view, double slack, gn_fit *fit)
{
    gn_fit_row normal[UNKNOWNS] = {0};
    gn_fit_accumulate(ties, view, slack, normal);
    return eliminate_pose(normal, fit);
}

camera gn_fit_camera(const gn_fit *fit, const camera *from, vec3 lens_step)
{
    double step[POSE];
    for (int i = 0; i < POSE; i++)
        step[i] = fit->step[i] - dot(fit->by_lens[i], lens_step);
    return camera_moved(from, vec_of(step), vec_of(step + 3));
}

bool gn_fit_view(const GArray *ties, gn_flat_view *view, bool fixed, double slack)
{
    for (int round = 0; round < 8; round++) {
        gn_fit fit;
        if (!gn_fit_linearise(ties, view, slack, &fit))
            return false;
        gn_lens_system system = gn_lens_prior(&view->lens, 0);
        gn_lens_system_add(&system, &fit.system);
        system.information.row[0].x += 25; // A wall seen squarely says nothing of the focal length.
        vec3 wanted = fixed ? (vec3){0} : solve3(&system.information, system.pull);
        if (view->lens.focal > MAX_FOCAL && wanted.x > 0)
            wanted = (vec3){0};
        const vec3 step = scaled(wanted, MIN(1, 0.1 / length(wanted)));
        *view = (gn_flat_view){gn_fit_camera(&fit, &view->camera, step),
                               gn_lens_moved(&view->lens, step)};
        if (squared(step) + squared(vec_of(fit.step)) < 1e-8 + slack * slack)
            break;
    }
    return view->lens.focal > 0.2 && fabs(view->lens.k1) < 1;
}

bool gn_fit_drop_lone_witness(GArray *ties, const gn_flat_view *view)
{
    gn_fit fit;
    if (!gn_fit_linearise(ties, view, 0, &fit))
        return false;
    gn_lens_system system = gn_lens_prior(&view->lens, 0);
    gn_lens_system_add(&system, &fit.system);
    const vec3 column = solve3(&system.information, (vec3){1, 0, 0});
    for (unsigned t = 0; t < ties->len; t++) {
        gn_fit_row rows[2] = {0};
        const double weight = gn_fit_weight(gn_fit_rows(GN_TIE(ties, t), view, 0, rows));
        double share = 0; // Of the focal length's variance.
        for (int r = 0; r < 2; r++) {
            vec3 reduced = vec_of(rows[r] + POSE);
            for (int i = 0; i < POSE; i++)
                reduced = sub(reduced, scaled(fit.by_lens[i], rows[r][i]));
            share += weight * pow(dot(reduced, column), 2) / column.x;
        }
        if (share > 0.7) {
            g_array_remove_index(ties, t);
            return true;
        }
    }
    return false;
}

void gn_fit_sift(GArray *ties, const gn_flat_view *view, double slack)
{
    unsigned kept = 0;
    gn_fit_row rows[2];
    for (unsigned t = 0; t < ties->len; t++)
        if (gn_fit_rows(GN_TIE(ties, t), view, slack, rows) < GN_MAX_MISFIT)
            *GN_TIE(ties, kept++) = *GN_TIE(ties, t);
    g_array_set_size(ties, kept);
}
