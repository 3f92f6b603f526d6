// Levenberg-Marquardt on the pixels' slopes. Every trial is judged by the true loss, so a slope
// that misleads costs time and nothing else.
#include <math.h>

#include "base/monitor.h"
#include "shader/derive/loss.h"
#include "shader/state.h"

enum {
    DEFAULT_STEPS = 500,
    MAX_CHOSEN = 256, // Of more parameters, each step moves those with the steepest slopes.
};

typedef struct point {
    float *values;
    double loss;
} point;

typedef struct fit {
    gn_shader_loss *loss;
    const gn_shader_fit_params *params;
    gn_raster raster;
    size_t count;
    point start, here, trial, best;
    double *scale, *gradient;
    uint32_t *free; // The parameters that may move.
    size_t free_count;

    gn_linear_model model;
    double *factor, *step;
    gn_progress progress;
    gn_error err; // Ends the fit, unless its status is GN_OK.
} fit;

static void copy_point(const fit *f, point *to, const point *from)
{
    memcpy(to->values, from->values, f->count * sizeof *to->values);
    to->loss = from->loss;
}

static bool is_over(const fit *f)
{
    return f->err.status || f->progress.done >= f->progress.total;
}

// Values with which the shader cannot run, such as for an endless loop, count as a bad trial and
// not as an error.
static bool survives(fit *f, bool ok, const gn_error *err)
{
    if (!ok && (err->status == GN_ERROR_CANCELLED || err->status == GN_ERROR_MEMORY))
        f->err = *err;
    return ok;
}

static double judge_trial(fit *f)
{
    gn_error err;
    bool finite = true;
    for (size_t i = 0; i < f->count; i++)
        finite &= isfinite(f->trial.values[i]) || f->trial.values[i] == f->start.values[i];
    if (f->err.status || !finite ||
        !survives(f, gn_shader_loss_at(f->loss, f->trial.values, 0, &f->trial.loss, NULL, &err),
                  &err))
        f->trial.loss = INFINITY;
    return f->trial.loss;
}

static void move_to_trial(fit *f)
{
    copy_point(f, &f->here, &f->trial);
    if (f->here.loss < f->best.loss)
        copy_point(f, &f->best, &f->here);
}

// Brittle parameters

// A tiny change to the exponent in pow(x, 2.), the count of a float loop or the seed of a hash
// changes the picture abruptly, and would spoil every step. Bisection finds such parameters.
static void keep_stable(fit *f, const uint32_t *candidates, size_t count)
{
    double few_pixels = 2e-3 / sqrt((double)f->raster.width * f->raster.height);
    bool brittle = false;
    for (int sign = -1; sign <= 1 && !brittle; sign += 2) {
        copy_point(f, &f->trial, &f->start);
        for (size_t i = 0; i < count; i++) // In unequal amounts, so that they cannot cancel.
            f->trial.values[candidates[i]] += (float)(sign * f->scale[candidates[i]] * 2e-6 *
                                                      (1 + fmod(0.618 * candidates[i], 1)));
        brittle = judge_trial(f) - f->start.loss > 0.01 * f->start.loss + few_pixels;
    }
    if (!brittle) {
        memcpy(f->free + f->free_count, candidates, count * sizeof *candidates);
        f->free_count += count;
    } else if (count > 1) {
        keep_stable(f, candidates, count / 2);
        keep_stable(f, candidates + count / 2, count - count / 2);
    }
}

// Steps

static int steepest_first(const void *a, const void *b, void *context)
{
    const fit *f = context;
    uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    double x = fabs(f->gradient[i]) * f->scale[i], y = fabs(f->gradient[j]) * f->scale[j];
    return x != y ? (x < y) - (x > y) : (i > j) - (i < j);
}

static bool linearise(fit *f)
{
    gn_error err;
    bool ok = true;
    f->model.count = MIN(f->free_count, MAX_CHOSEN);
    if (f->free_count > MAX_CHOSEN) {
        ok = gn_shader_loss_at(f->loss, f->here.values, f->model.edges, &(double){0}, f->gradient,
                               &err);
        qsort_r(f->free, f->free_count, sizeof *f->free, steepest_first, f);
    }
    ok = ok && gn_loss_linearise(f->loss, f->here.values, &f->model, &err);
    if (!ok && !f->progress.done)
        f->err = err;
    gn_advance(f->params->monitor, &f->progress, 1);
    return survives(f, ok, &err);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median curvature, with each parameter measured by its own size.
static double typical_curvature(const fit *f)
{
    double curvatures[MAX_CHOSEN];
    size_t count = 0;
    for (size_t i = 0; i < f->model.count; i++) {
        curvatures[count] = f->model.matrix[gn_triangle(i, i)] * pow(f->scale[f->free[i]], 2);
        count += curvatures[count] > 0;
    }
    qsort(curvatures, count, sizeof *curvatures, ascending);
    return count ? curvatures[count / 2] : 0;
}

// By Cholesky's method. Marquardt's damping alone would give huge steps to a parameter with little
// effect, so each is also damped by the typical curvature.
static bool solve(fit *f, double damping)
{
    const size_t n = f->model.count;
    const double typical = typical_curvature(f);
    double *l = memcpy(f->factor, f->model.matrix, gn_triangle(n, n) * sizeof(double));
    for (size_t i = 0; i <= n; i++) { // The last row is the forward substitution.
        double *row = l + gn_triangle(i, 0);
        if (i < n)
            row[i] += damping * (row[i] + typical / pow(f->scale[f->free[i]], 2));
        for (size_t j = 0; j < MIN(i + 1, n); j++) {
            const double *other = l + gn_triangle(j, 0);
            double rest = row[j];
            for (size_t k = 0; k < j; k++)
                rest -= row[k] * other[k];
            if (i == j && !(rest > 0))
                return false;
            row[j] = i == j ? sqrt(rest) : rest / other[j];
        }
    }
    for (size_t i = n; i--;) {
        double rest = -l[gn_triangle(n, i)];
        for (size_t k = i + 1; k < n; k++)
            rest -= l[gn_triangle(k, i)] * f->step[k];
        f->step[i] = rest / l[gn_triangle(i, i)];
    }
    return true;
}

static double try_step(fit *f, double length)
{
    copy_point(f, &f->trial, &f->here);
    for (size_t i = 0; i < f->model.count; i++)
        f->trial.values[f->free[i]] += (float)(length * f->step[i]);
    return judge_trial(f);
}

// Raises the damping until a step lowers the loss, then continues in that direction while it does.
static bool advance(fit *f, double *damping)
{
    for (int attempt = 0; attempt < 8; attempt++) {
        if (solve(f, *damping) && try_step(f, 1) < f->here.loss) {
            move_to_trial(f);
            for (int i = 0; f->model.edges && i < 4 && try_step(f, 1 << i) < f->here.loss; i++)
                move_to_trial(f);
            *damping = fmax(*damping / 4, 1e-7);
            return true;
        }
        *damping *= attempt < 2 ? 4 : 10;
    }
    return false;
}

// Until several steps in a row gain little.
static void descend(fit *f, float edges, bool edges_only)
{
    const double floor = gn_loss_floor(f->loss);
    double damping = 0.1;
    f->model.edges = edges;
    f->model.edges_only = edges_only;
    for (int idle = 0; idle < (edges ? 2 : 5) && !is_over(f) && f->here.loss > floor / 1000;) {
        double before = f->here.loss;
        if (!linearise(f) || !advance(f, &damping))
            return;
        double worthwhile = edges || before < floor ? 0.01 : 0.002;
        idle = f->here.loss > before * (1 - worthwhile) ? idle + 1 : 0;
    }
}

// Within a pixel of the target, the loss of a hard edge is a staircase, where a line search soon
// stalls. So these steps are taken unchecked, with shrinking length.
static void settle_edges(fit *f)
{
    enum { PATIENCE = 24 };
    point kept = {g_new(float, f->count)};
    copy_point(f, &kept, &f->here);
    f->model.edges = 1;
    f->model.edges_only = false;
    for (int idle = 0; idle < PATIENCE && !is_over(f) && kept.loss > gn_loss_floor(f->loss);) {
        if (!linearise(f) || !solve(f, 0.01) || try_step(f, pow(0.9, idle)) > 4 * kept.loss + 1e-3)
            break;
        move_to_trial(f);
        idle = f->here.loss < 0.95 * kept.loss ? 0 : idle + 1;
        if (f->here.loss < kept.loss)
            copy_point(f, &kept, &f->here);
    }
    copy_point(f, &f->here, &kept);
    g_free(kept.values);
}

// Plans

static bool is_solved(const fit *f)
{
    return f->best.loss <= gn_loss_floor(f->loss) || is_over(f);
}

static void follow_edges(fit *f, bool shapes_first)
{
    int widest = MAX(MAX(f->raster.width, f->raster.height) / 8, 1);
    for (int width = widest; shapes_first && width > 1; width /= 4)
        descend(f, (float)width, true);
    for (int width = shapes_first ? 2 : widest; width > 1; width /= 4)
        descend(f, (float)width, false);
    settle_edges(f);
    descend(f, 0, false);
}

// Moves only the parameters that move no edge. If the shapes are right already, as when a scene is
// lit anew, this keeps them in place; any step that shifted a silhouette would raise the loss.
static void descend_within_edges(fit *f)
{
    gn_error err;
    double loss;
    g_autofree double *spread = g_new(double, f->count);
    if (!survives(f,
                  gn_shader_loss_at(f->loss, f->here.values, 0, &loss, f->gradient, &err) &&
                      gn_shader_loss_at(f->loss, f->here.values, 2, &loss, spread, &err),
                  &err))
        return;
    const size_t all = f->free_count;
    f->free_count = 0;
    for (size_t i = 0; i < all; i++) {
        uint32_t parameter = f->free[i];
        if (spread[parameter] == f->gradient[parameter]) {
            f->free[i] = f->free[f->free_count];
            f->free[f->free_count++] = parameter;
        }
    }
    if (f->free_count && f->free_count < all)
        descend(f, 0, false);
    f->free_count = all;
}

// True slopes serve most shaders best. But they fade a hard shape that is in the wrong place, so
// the fit then starts afresh and moves the edges first.
static void search(fit *f)
{
    if (gn_loss_has_edges(f->loss))
        descend_within_edges(f);
    if (f->here.loss < f->start.loss && is_solved(f))
        return;
    copy_point(f, &f->here, &f->start);
    descend(f, 0, false);
    if (!gn_loss_has_edges(f->loss) || is_solved(f))
        return;
    copy_point(f, &f->here, &f->start);
    follow_edges(f, true);
    for (double before = INFINITY; !is_solved(f) && f->best.loss < 0.9 * before;) {
        before = f->best.loss;
        copy_point(f, &f->here, &f->best);
        follow_edges(f, false);
        descend_within_edges(f);
    }
}

// Rounds to as few digits as cost next to nothing, so that the source stays readable. A value that
// hardly moved goes back to what was written.
static void round_values(fit *f)
{
    double enough = fmin(1.01 * f->best.loss + gn_loss_floor(f->loss) / 100, f->start.loss);
    for (int digits = 1; digits < 7; digits++) {
        for (size_t i = 0; i < f->count; i++) {
            double value = f->best.values[i], old = f->start.values[i];
            double unit = pow(10, floor(log10(fmax(fabs(value), f->scale[i]))) - digits);
            f->trial.values[i] =
                (float)(fabs(value - old) >= unit / 2 ? round(value / unit) * unit + 0 : old);
        }
        if (judge_trial(f) <= enough) {
            copy_point(f, &f->best, &f->trial);
            return;
        }
    }
}

static bool run_fit(fit *f, const gn_shader_parameters *parameters)
{
    g_autofree uint32_t *all = g_new0(uint32_t, f->count);
    for (size_t i = 0; i < f->count; i++) {
        all[i] = i;
        f->start.values[i] = parameters->items[i].value;
        f->scale[i] = f->start.values[i] ? fmax(fabsf(f->start.values[i]), 0.02) : 0.3;
    }
    if (!gn_shader_loss_at(f->loss, f->start.values, 0, &f->start.loss, NULL, &f->err))
        return false;
    copy_point(f, &f->here, &f->start);
    copy_point(f, &f->best, &f->start);
    keep_stable(f, all, f->count);
    if (f->free_count) {
        search(f);
        round_values(f);
    }
    return !f->err.status || f->err.status == GN_ERROR_CANCELLED;
}

bool gn_shader_fit(gn_shader_state *state, gn_shader_parameters *parameters,
                   const gn_shader_fit_params *params, gn_shader_fit_report *report, gn_error *err)
{
    const size_t count = parameters->count, most = MIN(count, MAX_CHOSEN);
    if (!count)
        return gn_fail_at(err, GN_ERROR_ARGUMENT, &state->module->source.sources, (gn_place){0},
                          "there is no float literal to fit");
    g_autofree float *values = g_new(float, 4 * count);
    g_autofree double *vectors = g_new0(double, 2 * count + most);
    g_autofree double *matrices = g_new(double, 2 * gn_triangle(most, most));
    g_autofree uint32_t *free_ones = g_new(uint32_t, count);
    fit f = {
        gn_shader_loss_create(state, parameters, params, err),
        params,
        state->raster,
        count,
        .start = {values},
        .here = {values + count},
        .trial = {values + 2 * count},
        .best = {values + 3 * count},
        .scale = vectors,
        .gradient = vectors + count,
        .free = free_ones,
        .model = {free_ones, .matrix = matrices},
        .factor = matrices + gn_triangle(most, most),
        .step = vectors + 2 * count,
        .progress = {"fit", "steps", 0, params->steps > 0 ? params->steps : DEFAULT_STEPS},
    };
    if (!f.loss)
        return false;
    bool ok = run_fit(&f, parameters);
    gn_shader_loss_free(f.loss);
    if (!ok)
        return gn_fail(err, f.err.status, "%s", f.err.message);
    for (size_t i = 0; i < count; i++)
        parameters->items[i].value = f.best.values[i];
    *report = (gn_shader_fit_report){f.start.loss, f.best.loss, (int)f.progress.done,
                                     f.err.status == GN_ERROR_CANCELLED};
    return true;
}
