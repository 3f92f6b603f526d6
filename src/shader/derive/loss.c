#include "shader/derive/loss.h"

#include <math.h>

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "shader/derive/tape.h"

// Tiles are dealt into at most this many shares, whose sums are added in order. So a result does
// not depend on which thread took which.
enum { MAX_SHARES = 64, TILES_A_SHARE = 8 };

typedef struct worker {
    gn_tape *tape;
    uint64_t pass; // For which the tape is prepared.
    float *slopes; // For each chosen parameter, a row for each channel; then the residuals.
    size_t slopes_room;
} worker;

struct gn_shader_loss {
    gn_derivation derivation;
    uint32_t *inputs; // Of each parameter.
    gn_raster raster;
    size_t columns, tiles, shares;
    int channels;
    gn_sample_type type;
    double samples;
    gn_row *target; // By tile, then by channel. NaN outside the picture.
    const gn_monitor *monitor;
    worker *workers;
    int worker_count;

    // The pass that is under way.
    uint64_t pass;
    gn_tape_user *use;
    const gn_linear_model *model;
    float edges;
    size_t width; // Of a share's sums: the squared error, then what the pass is for.
    double *sums;
};

// One share of a pass.
typedef struct share {
    const gn_shader_loss *loss;
    worker *worker;
    const gn_row *target;
    double *sums;
} share;

static bool has_floats(const gn_shader_loss *loss)
{
    return loss->type >= GN_F16;
}

static gn_tile tile_at(const gn_shader_loss *loss, size_t index)
{
    int x = (int)(index % loss->columns) * GN_TILE, y = (int)(index / loss->columns) * GN_TILE;
    return (gn_tile){x, y, MIN(loss->raster.width - x, GN_TILE),
                     MIN(loss->raster.height - y, GN_TILE)};
}

static bool copy_target(gn_shader_loss *loss, const gn_image *target, gn_error *err)
{
    gn_image floats = {.channels = loss->channels, .type = GN_F32};
    loss->target = gn_alloc(loss->tiles * loss->channels, sizeof(gn_row), err);
    if (!loss->target || !gn_image_convert(target, &floats, err))
        return false;
    for (size_t index = 0; index < loss->tiles * loss->channels; index++) {
        gn_tile tile = tile_at(loss, index / loss->channels);
        for (unsigned lane = 0; lane < GN_LANES; lane++) {
            float sample = NAN;
            if (gn_tile_shows(tile, lane)) {
                int y = gn_raster_row(loss->raster, tile.y + (int)gn_lane_y(lane));
                const float *row = gn_image_row(&floats, y);
                sample = row[(tile.x + gn_lane_x(lane)) * loss->channels + index % loss->channels];
            }
            loss->target[index][lane] = sample;
            loss->samples += isfinite(sample);
        }
    }
    gn_image_free(&floats);
    return loss->samples || gn_fail(err, GN_ERROR_ARGUMENT, "the target has no finite sample");
}

gn_shader_loss *gn_shader_loss_create(gn_shader_state *state,
                                      const gn_shader_parameters *parameters,
                                      const gn_shader_fit_params *params, gn_error *err)
{
    const gn_image *target = params->target;
    const gn_raster raster = state->raster;
    if (target->width != raster.width || target->height != raster.height) {
        gn_error_set(err, GN_ERROR_ARGUMENT, "the target is %dx%d, and the render %dx%d",
                     target->width, target->height, raster.width, raster.height);
        return NULL;
    }
    bool alpha = target->channels % 2 == 0 && !state->module->source.opaque;
    gn_shader_loss *loss = g_new(gn_shader_loss, 1);
    *loss = (gn_shader_loss){
        .inputs = g_new(uint32_t, parameters->count + 1),
        .raster = raster,
        .columns = (raster.width + GN_TILE - 1) / GN_TILE,
        .channels = 3 + alpha,
        .type = target->type,
        .monitor = params->monitor,
        .workers = g_new0(worker, gn_workers(params->workers)),
        .worker_count = gn_workers(params->workers),
    };
    loss->tiles = loss->columns * ((raster.height + GN_TILE - 1) / GN_TILE);
    loss->shares = MIN((loss->tiles + TILES_A_SHARE - 1) / TILES_A_SHARE, MAX_SHARES);
    for (size_t i = 0; i < parameters->count; i++)
        loss->inputs[i] = parameters->items[i].id;
    if (gn_derivation_init(&loss->derivation, state, parameters, err) &&
        copy_target(loss, target, err))
        return loss;
    gn_shader_loss_free(loss);
    return NULL;
}

void gn_shader_loss_free(gn_shader_loss *loss)
{
    if (!loss)
        return;
    for (int i = 0; i < loss->worker_count; i++) {
        gn_tape_free(loss->workers[i].tape);
        free(loss->workers[i].slopes);
    }
    gn_derivation_clear(&loss->derivation);
    free(loss->target);
    free(loss->sums);
    g_free(loss->inputs);
    g_free(loss->workers);
    g_free(loss);
}

bool gn_loss_has_edges(const gn_shader_loss *loss)
{
    return loss->derivation.has_edges;
}

double gn_loss_floor(const gn_shader_loss *loss)
{
    double step = gn_sample_size(loss->type) == 1 ? 1.0 / 255 : loss->type == GN_F16 ? 1e-3 : 2e-5;
    return step * step / 8; // Even rounding gives a twelfth.
}

// What is done with a tile

static void compare(const share *s, gn_tape *tape, const gn_lanes *lanes, int channel,
                    float *residual, float *counts)
{
    const float *target = s->target[channel];
    _Alignas(64) gn_row part;
    if (gn_lanes_groups(lanes) != 0xffff) {
        for (unsigned lane = 0; lane < GN_LANES; lane++)
            part[lane] = gn_lanes_has(lanes, lane) ? target[lane] : NAN;
        target = part;
    }
    s->sums[0] += tape->kernels->compare(tape->color[channel], target, !has_floats(s->loss),
                                         residual, counts);
}

static void add_errors(void *context, gn_tape *tape, const gn_lanes *lanes)
{
    const share *s = context;
    _Alignas(64) gn_row residual, counts;
    for (int c = 0; c < s->loss->channels; c++)
        compare(s, tape, lanes, c, residual, counts);
}

static void add_gradient(void *context, gn_tape *tape, const gn_lanes *lanes)
{
    const share *s = context;
    _Alignas(64) gn_row residual, counts;
    for (int c = 0; c < s->loss->channels; c++) {
        compare(s, tape, lanes, c, residual, counts);
        for (unsigned lane = 0; lane < GN_LANES; lane++)
            residual[lane] *= counts[lane];
        gn_tape_seed(tape, c, residual, true);
    }
    gn_tape_sweep_body(tape);
}

static void finish_gradient(const share *s, gn_tape *tape)
{
    _Alignas(64) gn_row row, ones;
    for (unsigned lane = 0; lane < GN_LANES; lane++)
        ones[lane] = 1;
    gn_tape_sweep_prologue(tape);
    for (size_t i = 0; i < tape->derivation->parameters; i++)
        if (tape->kernels->take_row(gn_tape_parameter(tape, i), row))
            s->sums[1 + i] = 2 * tape->kernels->dot(row, ones, GN_LANES);
}

// Most parameters reach only some tiles, or one channel, and the other products are skipped.
static void add_model(void *context, gn_tape *tape, const gn_lanes *lanes)
{
    const share *s = context;
    const gn_linear_model *model = s->loss->model;
    const size_t count = model->count, size = (size_t)s->loss->channels * GN_LANES;
    float *slopes = s->worker->slopes;
    g_autofree uint8_t *reached = g_new0(uint8_t, count + 1);
    for (int c = 0; c < s->loss->channels; c++) {
        _Alignas(64) gn_row counts;
        compare(s, tape, lanes, c, slopes + count * size + c * GN_LANES, counts);
        gn_tape_slopes(tape, c, counts, !model->edges_only);
        for (size_t i = 0; i < count; i++)
            reached[i] |= tape->kernels->take_row(gn_tape_parameter(tape, model->chosen[i]),
                                                  slopes + i * size + c * GN_LANES)
                          << c;
    }
    reached[count] = 0xff;
    for (size_t i = 0; i <= count; i++) {
        for (size_t j = 0; reached[i] && j < MIN(i + 1, count); j++) {
            unsigned both = reached[i] & reached[j];
            size_t first = both ? __builtin_ctz(both) * GN_LANES : 0;
            if (both)
                s->sums[1 + gn_triangle(i, j)] +=
                    tape->kernels->dot(slopes + i * size + first, slopes + j * size + first,
                                       g_bit_storage(both) * GN_LANES - first);
        }
    }
}

// Passes

static bool prepare_worker(const gn_shader_loss *loss, worker *w, gn_error *err)
{
    size_t rows = loss->model ? (loss->model->count + 1) * loss->channels : 0;
    if (w->slopes_room < rows) {
        free(w->slopes);
        w->slopes = gn_alloc(rows, sizeof(gn_row), err);
        w->slopes_room = w->slopes ? rows : 0;
    }
    if (w->slopes_room < rows || (!w->tape && !(w->tape = gn_tape_create(&loss->derivation, err))))
        return false;
    if (loss->use != add_errors) // A linear model drops the slopes of the other parameters.
        memset(w->tape->adjoints, 0, loss->derivation.rows * sizeof(gn_row));
    w->pass = loss->pass;
    return gn_tape_prepare(w->tape, loss->use != add_errors, loss->edges, err);
}

static bool run_share(void *context, size_t index, int thread, gn_error *err)
{
    const gn_shader_loss *loss = context;
    worker *w = &loss->workers[thread];
    share s = {loss, w, .sums = loss->sums + index * loss->width};
    if (w->pass != loss->pass && !prepare_worker(loss, w, err))
        return false;
    memset(s.sums, 0, loss->width * sizeof *s.sums);
    for (size_t tile = index; tile < loss->tiles; tile += loss->shares) {
        s.target = loss->target + tile * loss->channels;
        if (!gn_proceed(loss->monitor, err) ||
            !gn_tape_run(w->tape, tile_at(loss, tile), loss->use, &s, err))
            return false;
    }
    if (loss->use == add_gradient)
        finish_gradient(&s, w->tape);
    return true;
}

// Writes the mean squared error to `value`, and the other `count` means to `results`.
static bool run_pass(gn_shader_loss *loss, const float *values, double *value, double *results,
                     size_t count, gn_error *err)
{
    for (size_t i = 0; i < loss->derivation.parameters; i++)
        loss->derivation.inputs[loss->inputs[i]] = gn_bits(values[i]);
    loss->pass++;
    loss->width = (count + 8) & ~(size_t)7; // Shares keep to their own cache lines.
    free(loss->sums);
    loss->sums = gn_alloc(loss->shares * loss->width, sizeof(double), err);
    if (!loss->sums || !gn_parallel_for(loss->worker_count, loss->shares, run_share, loss, err))
        return false;
    for (size_t index = 1; index < loss->shares; index++)
        for (size_t i = 0; i <= count; i++)
            loss->sums[i] += loss->sums[index * loss->width + i];
    *value = loss->sums[0] / loss->samples;
    for (size_t i = 0; i < count; i++)
        results[i] = loss->sums[1 + i] / loss->samples;
    return true;
}

bool gn_shader_loss_at(gn_shader_loss *loss, const float *values, float edges, double *value,
                       double *gradient, gn_error *err)
{
    loss->use = gradient ? add_gradient : add_errors;
    loss->model = NULL;
    loss->edges = edges > 0 ? edges : 0;
    return run_pass(loss, values, value, gradient, gradient ? loss->derivation.parameters : 0, err);
}

bool gn_loss_linearise(gn_shader_loss *loss, const float *values, const gn_linear_model *model,
                       gn_error *err)
{
    double value;
    loss->use = add_model;
    loss->model = model;
    loss->edges = model->edges;
    return run_pass(loss, values, &value, model->matrix, gn_triangle(model->count, model->count),
                    err);
}
