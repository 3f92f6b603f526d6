#include "shader/bound/subdivision.h"

#include <math.h>

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"

enum { DEFAULT_BOXES = 1024, MAX_BOXES = 1 << 22 };

// The region

static bool read_region(gn_subdivision *s, gn_raster raster, const gn_shader_bounds_params *p,
                        gn_error *err)
{
    bool all = !p->x0 && !p->y0 && !p->x1 && !p->y1;
    if (!all && (p->x0 < 0 || p->y0 < 0 || p->x1 <= p->x0 || p->y1 <= p->y0 ||
                 p->x1 > raster.width || p->y1 > raster.height))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "the region %d,%d,%d,%d is empty or not within the %dx%d picture; it ends "
                       "before X1,Y1",
                       p->x0, p->y0, p->x1, p->y1, raster.width, raster.height);
    s->whole[GN_AXIS_X] = (gn_key_range){p->x0, (all ? raster.width : p->x1) - 1};
    s->whole[GN_AXIS_Y] = (gn_key_range){p->y0, (all ? raster.height : p->y1) - 1};
    s->kind[GN_AXIS_X] = s->kind[GN_AXIS_Y] = 'i';
    s->domain.axes = GN_AXIS_INPUTS;
    return true;
}

static bool read_span(const gn_shader_range *range, char kind, gn_key_range *span, gn_error *err)
{
    uint32_t low, high;
    if (!(range->low <= range->high))
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: the range from %g to %g is empty", range->name,
                       range->low, range->high);
    if (!gn_scalar_to_bits(range->low, kind, range->name, &low, err) ||
        !gn_scalar_to_bits(range->high, kind, range->name, &high, err))
        return false;
    if (kind == 'u' && (low ^ high) >> 31 && (low || ~high))
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "%s: a range of uints that crosses 2^31 must be all of them", range->name);
    int32_t ends[] = {gn_singleton(low, gn_type_of_kind(kind)).low,
                      gn_singleton(high, gn_type_of_kind(kind)).low};
    *span = kind == 'u' && (low ^ high) >> 31
                ? (gn_key_range){INT32_MIN, INT32_MAX}
                : (gn_key_range){MIN(ends[0], ends[1]), MAX(ends[0], ends[1])};
    return true;
}

static bool read_range(gn_subdivision *s, const gn_module *m, const gn_shader_range *range,
                       size_t index, bool *given, gn_error *err)
{
    gn_global global;
    if (!gn_find_settable(m, range->name, &global, err))
        return false;
    for (uint32_t i = 0; i < m->ids[global.type].cells; i++) {
        uint32_t cell = global.first_cell + i, axis = s->domain.axes;
        if (axis == GN_MAX_AXES)
            return gn_fail(err, GN_ERROR_LIMIT, "%s: at most %d scalars can have ranges",
                           range->name, GN_SHADER_MAX_RANGED);
        for (unsigned other = GN_AXIS_INPUTS; other < axis; other++)
            if (s->domain.input[other] == cell)
                return gn_fail(err, GN_ERROR_ARGUMENT, "%s has two ranges", range->name);
        if (!read_span(range, m->global_kinds[cell], &s->whole[axis], err))
            return false;
        s->kind[axis] = m->global_kinds[cell];
        s->range[axis] = index;
        s->domain.input[s->domain.axes++] = cell;
        given[cell] = true;
    }
    return true;
}

bool gn_subdivision_init(gn_subdivision *s, gn_shader_state *state,
                         const gn_shader_bounds_params *params, gn_error *err)
{
    const gn_module *m = state->module;
    *s = (gn_subdivision){
        .domain = {.environment = gn_state_environment(state), .samplers = m->samplers->len},
        .channels = m->source.opaque ? 3 : 4,
        .monitor = params->monitor};
    g_autofree bool *given = g_new(bool, m->global_cells + 1);
    memcpy(given, state->given, m->global_cells);
    // Branches stay, since their arms can assume the condition; only a plain && or || does not.
    const gn_lowering how = {.all_wide = true, .flatten_cost = 3};
    bool ok = gn_shader_prepare(state,
                                &(gn_shader_render_params){.workers = params->workers,
                                                           .monitor = params->monitor},
                                err) &&
              read_region(s, state->raster, params, err);
    for (size_t i = 0; ok && i < params->range_count; i++)
        ok = read_range(s, m, &params->ranges[i], i, given, err);
    if (!ok || !(s->program = gn_state_lower_pixel(state, how, given, err)))
        return false;
    s->domain.program = s->program;
    gn_input_space_study(&s->domain);
    s->enclosures = g_new0(gn_enclosure, s->workers = gn_workers(params->workers));
    return true;
}

void gn_subdivision_clear(gn_subdivision *s)
{
    for (int i = 0; i < s->workers; i++)
        gn_enclosure_clear(&s->enclosures[i]);
    g_free(s->enclosures);
    gn_input_space_clear(&s->domain);
    gn_program_free(s->program);
    *s = (gn_subdivision){0};
}

// Running

typedef struct batch {
    gn_subdivision *subdivision;
    const gn_key_range *boxes;
    size_t count, boxes_a_block;
    gn_outcome *outcomes;
} batch;

static bool run_block(void *context, size_t index, int worker, gn_error *err)
{
    const batch *b = context;
    const gn_input_space *domain = &b->subdivision->domain;
    gn_enclosure *e = &b->subdivision->enclosures[worker];
    size_t first = index * b->boxes_a_block;
    return gn_proceed(b->subdivision->monitor, err) &&
           (e->domain || gn_enclosure_init(e, domain, err)) &&
           gn_enclose(e, b->boxes + first * domain->axes, MIN(b->boxes_a_block, b->count - first),
                      b->outcomes + first, err);
}

bool gn_subdivision_run(gn_subdivision *s, const gn_key_range *boxes, size_t count,
                        gn_outcome *outcomes, gn_error *err)
{
    batch b = {s, boxes, count, GN_LANES / s->domain.lanes_a_box, outcomes};
    return gn_parallel_for(s->workers, (count + b.boxes_a_block - 1) / b.boxes_a_block, run_block,
                           &b, err);
}

int64_t gn_subdivision_work(const gn_subdivision *s)
{
    int64_t work = 0;
    for (int i = 0; i < s->workers; i++)
        work += s->enclosures[i].work;
    return work;
}

// Cutting

// Floats are halved by value, except where that would take a hundred cuts to get near 1.
static bool is_cut_by_value(const gn_subdivision *s, unsigned axis)
{
    gn_key_range whole = s->whole[axis];
    return s->kind[axis] == 'f' && gn_key_value(whole.low) > -1e9f &&
           gn_key_value(whole.high) < 1e9f;
}

static double length_of(const gn_subdivision *s, unsigned axis, gn_key_range span)
{
    return is_cut_by_value(s, axis) ? (double)gn_key_value(span.high) - gn_key_value(span.low)
                                    : (double)span.high - span.low;
}

int32_t gn_subdivision_middle(const gn_subdivision *s, unsigned axis, gn_key_range span)
{
    double half = length_of(s, axis, span) / 2;
    int32_t middle = is_cut_by_value(s, axis) ? gn_key_of((float)(gn_key_value(span.low) + half))
                                              : (int32_t)floor(span.low + half);
    return middle < span.high ? MAX(middle, span.low) : span.low;
}

void gn_subdivision_cut(const gn_subdivision *s, const gn_key_range *box, unsigned axis,
                        gn_key_range *halves)
{
    const unsigned axes = s->domain.axes;
    int32_t middle = gn_subdivision_middle(s, axis, box[axis]);
    memcpy(halves, box, axes * sizeof *box);
    memcpy(halves + axes, box, axes * sizeof *box);
    halves[axis].high = middle;
    halves[axes + axis].low = middle + 1;
}

unsigned gn_subdivision_longest(const gn_subdivision *s, const gn_key_range *box)
{
    unsigned longest = GN_MAX_AXES;
    double most = -1;
    for (unsigned axis = 0; axis < s->domain.axes; axis++) {
        if (!gn_subdivision_can_cut(s, box, axis))
            continue;
        double share =
            length_of(s, axis, box[axis]) / (length_of(s, axis, s->whole[axis]) + 1e-300);
        if (share > most)
            most = share, longest = axis;
    }
    return longest;
}

// Bounds

gn_shader_bounds gn_outcome_bounds(const gn_outcome *outcome)
{
    gn_shader_bounds bounds = {.may_discard = outcome->may_discard};
    for (int c = 0; c < 4; c++) {
        bounds.min[c] = gn_key_value(outcome->color[c].low);
        bounds.max[c] = gn_key_value(outcome->color[c].high);
        bounds.may_be_nan[c] = outcome->color[c].nan;
    }
    return bounds;
}

bool gn_subdivision_blame(gn_subdivision *s, const gn_key_range *boxes, const gn_outcome *outcomes,
                          size_t count, gn_shader_bounds *bounds, gn_error *err)
{
    size_t at = 0; // Among the channels of all boxes.
    while (at < 4 * count &&
           ((int)(at % 4) >= s->channels || !gn_is_unbounded(outcomes[at / 4].color[at % 4])))
        at++;
    if (at == 4 * count)
        return true;
    gn_enclosure *e = s->enclosures;
    const gn_origin *origin;
    if (!(e->domain || gn_enclosure_init(e, &s->domain, err)) ||
        !gn_find_unbounded(e, boxes + at / 4 * s->domain.axes, s->channels, &origin, err))
        return false;
    if (origin && origin->place.line) {
        bounds->file = gn_sources_file(s->program->sources, origin->place.file)->name;
        bounds->line = (int)origin->place.line;
        g_strlcpy(bounds->operation, origin->operation ? origin->operation : "",
                  sizeof bounds->operation);
    }
    return true;
}

// Appends at most `most` boxes that together are `box`.
static void cut_evenly(const gn_subdivision *s, const gn_key_range *box, int64_t most,
                       GArray *boxes)
{
    unsigned axis = gn_subdivision_longest(s, box);
    gn_key_range halves[2 * GN_MAX_AXES];
    if (most < 2 || axis == GN_MAX_AXES) {
        g_array_append_vals(boxes, box, 1);
        return;
    }
    gn_subdivision_cut(s, box, axis, halves);
    cut_evenly(s, halves, most - most / 2, boxes);
    cut_evenly(s, halves + s->domain.axes, most / 2, boxes);
}

bool gn_shader_bound(gn_shader_state *state, const gn_shader_bounds_params *params,
                     gn_shader_bounds *bounds, gn_error *err)
{
    static const gn_shader_bounds_params defaults;
    params = params ? params : &defaults;
    g_auto(gn_subdivision) s = {0};
    if (!gn_subdivision_init(&s, state, params, err))
        return false;
    g_autoptr(GArray) boxes = g_array_new(false, false, s.domain.axes * sizeof(gn_key_range));
    cut_evenly(&s, s.whole, params->boxes > 0 ? MIN(params->boxes, MAX_BOXES) : DEFAULT_BOXES,
               boxes);
    gn_outcome *outcomes = gn_alloc(boxes->len, sizeof *outcomes, err), all = GN_NO_OUTCOME;
    bool ok =
        outcomes && gn_subdivision_run(&s, (gn_key_range *)boxes->data, boxes->len, outcomes, err);
    for (guint i = 0; ok && i < boxes->len; i++)
        gn_outcome_join(&all, &outcomes[i]);
    *bounds = gn_outcome_bounds(&all);
    ok = ok &&
         gn_subdivision_blame(&s, (gn_key_range *)boxes->data, outcomes, boxes->len, bounds, err);
    free(outcomes);
    return ok;
}
