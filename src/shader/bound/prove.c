// Proofs by subdivision. Boxes whose bounds do not settle the claim are halved, oldest first, and a
// point of each is tried, since the claim may simply be false.
#include <math.h>

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "shader/bound/subdivision.h"

enum {
    BATCH = 2048,       // Open boxes that are cut at once.
    QUICK_BOXES = 4096, // After these, whole pictures are tried before the cutting goes on.
    MAX_OPEN = 1 << 21,
};
#define DEFAULT_WORK ((int64_t)25e8)

typedef struct prover {
    gn_subdivision subdivision;
    gn_raster raster;
    float low, high;
    GArray *boxes, *outcomes; // Those from `first` on are open.
    guint first;
    gn_outcome settled;
    GRand *random;
    gn_progress progress;

    bool refuted;
    gn_key_range witness[GN_MAX_AXES];
    gn_outcome seen; // At the witness.
} prover;

static void clear_prover(prover *p)
{
    gn_subdivision_clear(&p->subdivision);
    g_clear_pointer(&p->boxes, g_array_unref);
    g_clear_pointer(&p->outcomes, g_array_unref);
    g_clear_pointer(&p->random, g_rand_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(prover, clear_prover)

static gn_key_range *box_at(const prover *p, const GArray *boxes, size_t index)
{
    return (gn_key_range *)boxes->data + index * p->subdivision.domain.axes;
}

static gn_outcome *outcome_at(const GArray *outcomes, size_t index)
{
    return &g_array_index(outcomes, gn_outcome, index);
}

// How far an outcome is from proving the claim: 0 if it does, and otherwise positive.
static double doubt_of(const prover *p, const gn_outcome *outcome)
{
    double doubt = 0;
    for (int c = 0; c < p->subdivision.channels; c++) {
        float low = gn_key_value(outcome->color[c].low),
              high = gn_key_value(outcome->color[c].high);
        doubt += low < p->low ? fmin((double)p->low - low, 1e30) : 0;
        doubt += high > p->high ? fmin((double)high - p->high, 1e30) : 0;
        doubt += outcome->color[c].nan * 1e30;
    }
    return doubt;
}

static void refute(prover *p, const gn_key_range *point, const gn_outcome *outcome)
{
    if (p->refuted)
        return;
    p->refuted = true;
    p->seen = *outcome;
    memcpy(p->witness, point, p->subdivision.domain.axes * sizeof *point);
}

static void file_box(prover *p, const gn_key_range *box, const gn_outcome *outcome)
{
    if (doubt_of(p, outcome)) {
        g_array_append_vals(p->boxes, box, 1);
        g_array_append_vals(p->outcomes, outcome, 1);
    } else {
        gn_outcome_join(&p->settled, outcome);
    }
}

// Cutting

// The ends of a range are where claims most often fail.
static void append_point(prover *p, const gn_key_range *box, GArray *trials)
{
    gn_key_range point[GN_MAX_AXES];
    for (unsigned axis = 0; axis < p->subdivision.domain.axes; axis++) {
        int32_t places[] = {box[axis].low, gn_subdivision_middle(&p->subdivision, axis, box[axis]),
                            box[axis].high};
        point[axis].low = point[axis].high = places[g_rand_int_range(p->random, 0, 3)];
    }
    g_array_append_vals(trials, point, 1);
}

static void append_halves(const prover *p, const gn_key_range *box, GArray *trials)
{
    gn_key_range halves[2 * GN_MAX_AXES];
    for (unsigned axis = 0; axis < p->subdivision.domain.axes; axis++) {
        if (gn_subdivision_can_cut(&p->subdivision, box, axis)) {
            gn_subdivision_cut(&p->subdivision, box, axis, halves);
            g_array_append_vals(trials, halves, 2);
        }
    }
}

// Keeps the cut that tightens the bounds most. If none is clearly best it cuts the longest axis, so
// that every axis is cut eventually. Returns the trial after this box's.
static size_t keep_best_cut(prover *p, size_t index, const GArray *trials, const GArray *outcomes,
                            size_t trial)
{
    const gn_key_range *box = box_at(p, p->boxes, index);
    const unsigned longest = gn_subdivision_longest(&p->subdivision, box);
    const double before = 2 * doubt_of(p, outcome_at(p->outcomes, index));
    double least = INFINITY;
    size_t best = 0;
    for (unsigned axis = 0; axis < p->subdivision.domain.axes; axis++) {
        if (!gn_subdivision_can_cut(&p->subdivision, box, axis))
            continue;
        double doubt =
            doubt_of(p, outcome_at(outcomes, trial)) + doubt_of(p, outcome_at(outcomes, trial + 1));
        doubt -= axis == longest ? 0.02 * before : 0;
        if (doubt < least)
            least = doubt, best = trial;
        trial += 2;
    }
    for (size_t half = best; longest < GN_MAX_AXES && half < best + 2; half++)
        file_box(p, box_at(p, trials, half), outcome_at(outcomes, half));
    return trial;
}

static bool cut_batch(prover *p, size_t count, gn_error *err)
{
    g_autoptr(GArray) trials =
        g_array_new(false, false, p->subdivision.domain.axes * sizeof(gn_key_range));
    g_autoptr(GArray) outcomes = g_array_new(false, false, sizeof(gn_outcome));
    for (size_t i = 0; i < count; i++)
        append_point(p, box_at(p, p->boxes, p->first + i), trials);
    for (size_t i = 0; i < count; i++)
        append_halves(p, box_at(p, p->boxes, p->first + i), trials);
    g_array_set_size(outcomes, trials->len);
    if (!gn_subdivision_run(&p->subdivision, box_at(p, trials, 0), trials->len,
                            outcome_at(outcomes, 0), err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (doubt_of(p, outcome_at(outcomes, i)))
            refute(p, box_at(p, trials, i), outcome_at(outcomes, i));
        gn_outcome_join(&p->settled, outcome_at(outcomes, i));
    }
    for (size_t i = 0, trial = count; i < count; i++)
        trial = keep_best_cut(p, p->first + i, trials, outcomes, trial);
    p->first += count;
    if (p->first > p->boxes->len / 2) {
        g_array_remove_range(p->boxes, 0, p->first);
        g_array_remove_range(p->outcomes, 0, p->first);
        p->first = 0;
    }
    gn_advance(p->subdivision.monitor, &p->progress, (int64_t)count);
    return true;
}

static size_t open_count(const prover *p)
{
    return p->boxes->len - p->first;
}

static bool cut_until(prover *p, int64_t boxes, int64_t work, gn_error *err)
{
    while (!p->refuted && open_count(p) && open_count(p) < MAX_OPEN && p->progress.done < boxes &&
           gn_subdivision_work(&p->subdivision) < work) {
        // The first batches show how many boxes the work that is left allows.
        int64_t each = gn_subdivision_work(&p->subdivision) / MAX(p->progress.done, 1) + 1;
        int64_t most =
            MIN(boxes - p->progress.done, (work - gn_subdivision_work(&p->subdivision)) / each + 1);
        if (!cut_batch(p, MIN(open_count(p), (size_t)MIN(most, BATCH)), err))
            return false;
    }
    return true;
}

// Whole pictures. One of them costs less than enclosing a hundredth of its pixels.

typedef struct scanner {
    _Alignas(64) gn_interpreter interpreter;
    gn_outcome all, worst;
    int64_t first_bad; // Row by row.
} scanner;

typedef struct scan {
    const prover *prover;
    gn_environment environment;
    scanner *scanners;
} scan;

static void judge_pixel(const prover *p, scanner *s, unsigned lane, int x, int y)
{
    const gn_interpreter *in = &s->interpreter;
    gn_outcome own = GN_NO_OUTCOME;
    own.may_discard = !gn_lanes_has(&in->machine.active, lane);
    for (int c = 0; c < 4 && !own.may_discard; c++)
        own.color[c] = gn_singleton(
            in->values[gn_slot_lane(p->subdivision.program->outputs[c], lane)], GN_FLOAT);
    gn_outcome_join(&s->all, &own);
    int64_t place = (int64_t)y * p->raster.width + x;
    if (place < s->first_bad && doubt_of(p, &own))
        s->first_bad = place, s->worst = own;
}

// Tiles are counted from the region's first quad.
static bool scan_tile(void *context, gn_tile tile, int worker, gn_error *err)
{
    const scan *job = context;
    const gn_subdivision *subdivision = &job->prover->subdivision;
    const gn_key_range across = subdivision->whole[GN_AXIS_X], down = subdivision->whole[GN_AXIS_Y];
    scanner *s = &job->scanners[worker];
    gn_interpreter *in = &s->interpreter;
    tile.x += across.low & ~1;
    tile.y += down.low & ~1;
    if (!in->values && !(gn_interpreter_init(in, &gn_binary32, subdivision->program,
                                             job->environment, GN_VARYING_ARGUMENTS, err) &&
                         gn_vm_prepare(&in->machine, err)))
        return false;
    if (!gn_vm_run(&in->machine, gn_tile_lanes(tile, in->varyings), err))
        return false;
    for (unsigned lane = 0; lane < GN_LANES; lane++) {
        int x = tile.x + (int)gn_lane_x(lane), y = tile.y + (int)gn_lane_y(lane);
        if (gn_tile_shows(tile, lane) && x >= across.low && y >= down.low)
            judge_pixel(job->prover, s, lane, x, y);
    }
    return true;
}

static bool scan_picture(prover *p, gn_key_range *point, uint32_t *inputs, gn_outcome *all,
                         gn_error *err)
{
    const gn_subdivision *subdivision = &p->subdivision;
    const gn_key_range across = subdivision->whole[GN_AXIS_X], down = subdivision->whole[GN_AXIS_Y];
    scan job = {p, subdivision->domain.environment,
                gn_zalloc(subdivision->workers, sizeof(scanner), err)};
    if (!job.scanners)
        return false;
    job.environment.inputs = inputs;
    for (unsigned axis = GN_AXIS_INPUTS; axis < subdivision->domain.axes; axis++)
        inputs[subdivision->domain.input[axis]] =
            gn_subdivision_bits(subdivision, axis, point[axis].low);
    for (int i = 0; i < subdivision->workers; i++)
        job.scanners[i] = (scanner){.all = GN_NO_OUTCOME, .first_bad = INT64_MAX};
    gn_raster raster = {across.high + 1 - (across.low & ~1), down.high + 1 - (down.low & ~1)};
    bool ok = gn_each_tile(raster, subdivision->workers, subdivision->monitor, "search", scan_tile,
                           &job, err);
    const scanner *first = job.scanners;
    for (scanner *s = job.scanners; s < job.scanners + subdivision->workers; s++) {
        gn_outcome_join(all, &s->all);
        first = s->first_bad < first->first_bad ? s : first;
        gn_interpreter_clear(&s->interpreter);
    }
    if (first->first_bad < INT64_MAX) {
        point[GN_AXIS_X].low = (int32_t)(first->first_bad % p->raster.width);
        point[GN_AXIS_Y].low = (int32_t)(first->first_bad / p->raster.width);
        refute(p, point, &first->worst);
    }
    free(job.scanners);
    return ok;
}

// At the ends of the ranges and between them. If no input varies, one picture is the whole proof.
static bool scan_pictures(prover *p, const gn_shader_state *state, gn_error *err)
{
    enum { PICTURES = 9 };
    const gn_subdivision *s = &p->subdivision;
    size_t size = gn_input_count(state->module) * sizeof(uint32_t);
    g_autofree uint32_t *inputs = memcpy(g_malloc(size), state->inputs, size);
    gn_outcome all = GN_NO_OUTCOME;
    bool varies = false;
    for (unsigned axis = GN_AXIS_INPUTS; axis < s->domain.axes; axis++)
        varies |= gn_subdivision_can_cut(s, s->whole, axis);
    for (int i = 0; i < (varies ? PICTURES : 1) && !p->refuted; i++) {
        gn_key_range point[GN_MAX_AXES] = {0};
        for (unsigned axis = GN_AXIS_INPUTS; axis < s->domain.axes; axis++) {
            gn_key_range span = s->whole[axis];
            for (int cut = 0; i > 1 && cut < 8 && span.low < span.high; cut++) {
                int32_t middle = gn_subdivision_middle(s, axis, span);
                span = g_rand_boolean(p->random) ? (gn_key_range){span.low, middle}
                                                 : (gn_key_range){middle + 1, span.high};
            }
            point[axis].low = i == 0 ? span.low : span.high;
        }
        if (!scan_picture(p, point, inputs, &all, err))
            return false;
    }
    if (!varies) {
        p->settled = all;
        p->first = p->boxes->len;
    }
    return true;
}

static void conclude(prover *p, gn_shader_proof *proof)
{
    const gn_subdivision *s = &p->subdivision;
    const gn_key_range *place = p->refuted ? p->witness : s->whole;
    double most = 0;
    for (size_t i = p->first; i < p->boxes->len; i++) {
        gn_outcome_join(&p->settled, outcome_at(p->outcomes, i));
        if (!p->refuted && doubt_of(p, outcome_at(p->outcomes, i)) > most)
            most = doubt_of(p, outcome_at(p->outcomes, i)), place = box_at(p, p->boxes, i);
    }
    *proof = (gn_shader_proof){
        p->refuted ? GN_SHADER_REFUTED
        : most     ? GN_SHADER_UNDECIDED
                   : GN_SHADER_PROVED,
        gn_outcome_bounds(&p->settled),
        p->progress.done + 1,
        place[GN_AXIS_X].low,
        place[GN_AXIS_Y].low,
    };
    for (unsigned axis = GN_AXIS_INPUTS; axis < s->domain.axes; axis++) {
        proof->input_range[proof->input_count] = s->range[axis];
        proof->inputs[proof->input_count++] =
            gn_scalar_from_bits(gn_subdivision_bits(s, axis, place[axis].low), s->kind[axis]);
    }
    for (int c = 0; p->refuted && c < 4; c++)
        proof->color[c] = p->seen.color[c].nan ? NAN : gn_key_value(p->seen.color[c].low);
}

bool gn_shader_prove(gn_shader_state *state, const gn_shader_bounds_params *params, float low,
                     float high, gn_shader_proof *proof, gn_error *err)
{
    static const gn_shader_bounds_params defaults;
    params = params ? params : &defaults;
    g_auto(prover) p = {
        .raster = state->raster,
        .low = low,
        .high = high,
        .settled = GN_NO_OUTCOME,
        .random = g_rand_new_with_seed(1),
        .progress = {"prove", "boxes"},
    };
    gn_outcome whole;
    if (!(low <= high))
        return gn_fail(err, GN_ERROR_ARGUMENT, "nothing lies from %g to %g", low, high);
    if (!gn_subdivision_init(&p.subdivision, state, params, err) ||
        !gn_subdivision_run(&p.subdivision, p.subdivision.whole, 1, &whole, err))
        return false;
    p.boxes = g_array_new(false, false, p.subdivision.domain.axes * sizeof(gn_key_range));
    p.outcomes = g_array_new(false, false, sizeof(gn_outcome));
    file_box(&p, p.subdivision.whole, &whole);
    int64_t boxes = params->boxes > 0 ? params->boxes - 1 : INT64_MAX;
    if (!cut_until(&p, MIN(boxes, QUICK_BOXES), DEFAULT_WORK / 64, err) ||
        (open_count(&p) && !p.refuted && !scan_pictures(&p, state, err)) ||
        !cut_until(&p, boxes, params->boxes > 0 ? INT64_MAX : DEFAULT_WORK, err))
        return false;
    conclude(&p, proof);
    return p.refuted || gn_subdivision_blame(&p.subdivision, box_at(&p, p.boxes, p.first),
                                             outcome_at(p.outcomes, p.first), open_count(&p),
                                             &proof->bounds, err);
}
