#include "shader/bound/enclosure.h"

#include "base/memory.h"

// An undecided loop runs round by round until it has had this many, or the block has done this
// much work. Its values are then widened, which ends it within a few more.
enum { PATIENT_ROUNDS = 2048, PATIENT_WORK = 1 << 19 };

// Studying a program

static unsigned axis_of(const gn_input_space *d, const gn_instr *instr)
{
    if (instr->op == GN_OP_VARYING)
        return instr->imm;
    for (unsigned axis = GN_AXIS_INPUTS; instr->op == GN_OP_INPUT && axis < d->axes; axis++)
        if (d->input[axis] == instr->imm)
            return axis;
    return GN_MAX_AXES;
}

void gn_input_space_study(gn_input_space *d)
{
    const gn_program *program = d->program;
    gn_facts_find(&d->facts, program);
    d->lanes_a_box = 1;
    for (const gn_instr *instr = program->code; instr < program->code + program->length; instr++) {
        if (instr->op == GN_OP_DPDX || instr->op == GN_OP_DPDY)
            d->lanes_a_box = 4;
        if (axis_of(d, instr) < GN_MAX_AXES)
            d->is_read[axis_of(d, instr)] = true;
    }
    d->texels = g_malloc_n(d->samplers, sizeof *d->texels);
    for (size_t i = 0; i < d->samplers; i++)
        gn_enclose_texels(&d->environment.samplers[i], d->texels[i]);
}

void gn_input_space_clear(gn_input_space *d)
{
    gn_facts_clear(&d->facts);
    g_clear_pointer(&d->texels, g_free);
}

// Inputs

// The lanes that have taken both arms of a branch whose paths have not joined yet.
static gn_lanes unsure_lanes(const gn_vm *m)
{
    return gn_lanes_and(m->active, gn_lanes_or(gn_vm_waiting(m), m->discarded));
}

static void fill(gn_enclosure *e, gn_slot slot, gn_value_range x)
{
    GN_EACH_BIT (group, e->interpreter.machine.groups)
        for (unsigned lane = group * GN_GROUP; lane < (group + 1) * GN_GROUP; lane++)
            gn_enclosure_set(e, slot, lane, x);
}

// Where a box has four lanes, each has one corner of every quad that the box touches.
static gn_key_range span_of(const gn_enclosure *e, unsigned lane, unsigned axis)
{
    const gn_input_space *d = e->domain;
    gn_key_range span = e->boxes[MIN(lane / d->lanes_a_box, e->box_count - 1) * d->axes + axis];
    if (axis >= GN_AXIS_INPUTS || d->lanes_a_box == 1)
        return span;
    int32_t odd = lane >> axis & 1;
    return (gn_key_range){(span.low & ~1) + odd, (span.high & ~1) + odd};
}

static void read_input(gn_enclosure *e, const gn_instr *instr)
{
    unsigned axis = axis_of(e->domain, instr);
    if (axis == GN_MAX_AXES) {
        fill(e, instr->to, gn_singleton(e->domain->environment.inputs[instr->imm], instr->type));
        return;
    }
    for (unsigned lane = 0; lane < GN_LANES; lane++) {
        gn_key_range s = span_of(e, lane, axis);
        if (axis < GN_AXIS_INPUTS)
            s = (gn_key_range){gn_key_of((float)s.low + 0.5f), gn_key_of((float)s.high + 0.5f)};
        gn_enclosure_set(e, instr->to, lane, (gn_value_range){s.low, s.high});
    }
}

// Arrays

// The elements that a lane's index may name.
static gn_key_range elements_of(const gn_enclosure *e, const gn_instr *instr, unsigned lane)
{
    gn_value_range index = gn_enclosure_get(e, instr->from[0], lane);
    int32_t last = (int32_t)e->domain->program->arrays[instr->imm].count - 1;
    if (index.low < 0)
        return (gn_key_range){0, last};
    return (gn_key_range){MIN(index.low, last), MIN(index.high, last)};
}

static void load(gn_enclosure *e, const gn_instr *instr)
{
    const gn_vm *m = &e->interpreter.machine;
    const gn_ir_array array = m->program->arrays[instr->imm];
    GN_EACH_BIT (group, m->groups) {
        GN_EACH_BIT (member, m->active.group[group]) {
            unsigned lane = group * GN_GROUP + member;
            gn_key_range s = elements_of(e, instr, lane);
            gn_value_range x = gn_enclosure_get(e, gn_array_slot(array, s.low), lane);
            for (int32_t i = s.low + 1; i <= s.high; i++)
                x = gn_join(x, gn_enclosure_get(e, gn_array_slot(array, i), lane));
            gn_enclosure_set(e, instr->to, lane, x);
            e->interpreter.machine.work += (s.high - s.low) / GN_LANES;
        }
    }
}

// Writes an element in `lanes`. If the write may not happen, the element also keeps its old value.
static void write_element(gn_enclosure *e, gn_slot element, gn_slot from, gn_lanes lanes,
                          gn_lanes doubt)
{
    gn_vm m = e->interpreter.machine;
    gn_lanes grown = {0};
    gn_vm_activate(&m, lanes);
    gn_lanes kept = gn_lanes_not(lanes), joined = gn_lanes_and(lanes, doubt);
    gn_lanes widened = gn_lanes_and(joined, e->widening);
    e->kernels->move(&m, e->planes, element, from, (gn_merge){&kept, &joined, &widened}, &grown);
    for (uint32_t depth = 0; depth < m.depth; depth++)
        e->stored[depth] = gn_lanes_or(e->stored[depth], grown);
}

static void store(gn_enclosure *e, const gn_instr *instr)
{
    const gn_vm *m = &e->interpreter.machine;
    gn_lanes doubt = unsure_lanes(m);
    gn_key_range spans[GN_LANES], all = {INT32_MAX, 0};
    for (unsigned lane = 0; lane < GN_LANES; lane++) {
        gn_key_range s = spans[lane] = gn_lanes_has(&m->active, lane)
                                           ? elements_of(e, instr, lane)
                                           : (gn_key_range){INT32_MAX, -1};
        all = (gn_key_range){MIN(all.low, s.low), MAX(all.high, s.high)};
        if (s.low < s.high)
            gn_lanes_add(&doubt, lane);
    }
    for (int32_t i = all.low; i <= all.high; i++) {
        gn_lanes lanes = {0};
        for (unsigned lane = 0; lane < GN_LANES; lane++)
            if (spans[lane].low <= i && i <= spans[lane].high)
                gn_lanes_add(&lanes, lane);
        write_element(e, gn_array_slot(m->program->arrays[instr->imm], i), instr->from[1], lanes,
                      doubt);
    }
    e->interpreter.machine.work += all.high - all.low;
}

static void clear(gn_enclosure *e, const gn_instr *instr)
{
    const gn_vm *m = &e->interpreter.machine;
    const gn_ir_array array = m->program->arrays[instr->imm];
    fill(e, e->spare, (gn_value_range){0});
    for (uint32_t i = 0; i < array.count; i++)
        write_element(e, gn_array_slot(array, i), e->spare, m->active, unsure_lanes(m));
}

static void raw_bits(gn_enclosure *e, gn_instr instr)
{
    const gn_vm *m = &e->interpreter.machine;
    instr.op = GN_OP_TO_BITS;
    e->kernels->op[instr.op](m, e->planes, &instr);
    for (unsigned lane = 0; lane < GN_LANES; lane++)
        if (gn_lanes_has(&m->active, lane) && gn_enclosure_get(e, instr.from[0], lane).nan)
            gn_enclosure_set(e, instr.to, lane, (gn_value_range){INT32_MIN, INT32_MAX});
}

// Where bounds are lost

static bool is_lost(const gn_enclosure *e, gn_slot slot)
{
    return gn_is_unbounded(gn_enclosure_get(e, slot, e->watched));
}

static bool is_watching(const gn_enclosure *e)
{
    return e->lost && gn_lanes_has(&e->interpreter.machine.active, e->watched);
}

// A result takes the blame from its first operand that is not finite, or else takes it itself. An
// array has one origin for all its elements.
static void pass_blame(gn_enclosure *e, const gn_instr *instr)
{
    const gn_ir_array *arrays = e->domain->program->arrays;
    uint32_t origin =
        instr->op == GN_OP_LOAD ? e->lost[arrays[instr->imm].first / GN_GROUP] : instr->origin;
    bool inherited = false;
    for (int i = gn_ops[instr->op].operands;
         instr->op != GN_OP_LOAD && i-- > (instr->op == GN_OP_SELECT);)
        if (is_lost(e, instr->from[i]))
            origin = e->lost[instr->from[i] / GN_GROUP], inherited = true;
    if (gn_op_has_result(instr->op))
        e->lost[instr->to / GN_GROUP] = origin;
    else if (gn_op_is_lookup(instr->op))
        e->lost[arrays[GN_TEXEL].first / GN_GROUP] = instr->origin;
    else if (instr->op == GN_OP_STORE &&
             (inherited || !e->lost[arrays[instr->imm].first / GN_GROUP]))
        e->lost[arrays[instr->imm].first / GN_GROUP] = origin;
}

// A finite value that a move leaves infinite was widened by its loop, unless it joined such a one.
static void move_blame(gn_enclosure *e, const gn_instr *instr, const gn_move *move)
{
    if (is_lost(e, move->from))
        e->lost[move->to / GN_GROUP] = e->lost[move->from / GN_GROUP];
    else if (instr->op == GN_OP_REPEAT && !is_lost(e, move->to))
        e->lost[move->to / GN_GROUP] = instr->origin;
}

// The algebra

static void compute_one(gn_enclosure *e, const gn_instr *instr)
{
    gn_vm *m = &e->interpreter.machine;
    gn_lanes unsure;
    const gn_fact *facts;
    size_t count;
    switch (instr->op) {
    case GN_OP_CONST: fill(e, instr->to, gn_singleton(instr->imm, instr->type)); break;
    case GN_OP_INPUT:
    case GN_OP_VARYING: read_input(e, instr); break;
    case GN_OP_RAW_BITS: raw_bits(e, *instr); break;
    case GN_OP_LOAD: load(e, instr); break;
    case GN_OP_STORE: store(e, instr); break;
    case GN_OP_CLEAR: clear(e, instr); break;
    case GN_OP_SAMPLE:
    case GN_OP_FETCH: gn_enclose_sample(e, instr); break;
    case GN_OP_REQUIRE: gn_require_sampler(m, e->domain->environment.samplers, instr); break;
    case GN_OP_DPDX:
    case GN_OP_DPDY:
        unsure = unsure_lanes(m);
        e->kernels->slope(m, e->planes, instr, &unsure);
        break;
    case GN_OP_SELECT:
        facts = gn_facts_at(&e->domain->facts, instr - m->program->code, &count);
        e->kernels->select(m, e->planes, instr, facts, count);
        break;
    default: e->kernels->op[instr->op](m, e->planes, instr);
    }
}

static void compute(gn_vm *m, const gn_instr *instr, const gn_instr *end)
{
    gn_enclosure *e = (gn_enclosure *)m;
    for (int groups = __builtin_popcount(m->groups); instr < end && !m->failed; instr++) {
        compute_one(e, instr);
        if (is_watching(e))
            pass_blame(e, instr);
        e->work += (int64_t)groups * (2 + gn_ops[instr->op].cost);
    }
}

static void decide(gn_vm *m, const gn_instr *branch, gn_lanes *yes, gn_lanes *no)
{
    gn_enclosure *e = (gn_enclosure *)m;
    const gn_value_kernels *kernels = e->interpreter.kernels;
    *yes = kernels->test(m, e->planes.low, branch->from[0]);
    *no = gn_lanes_without(m->active, kernels->test(m, e->planes.high, branch->from[0]));
    gn_assume(e, branch, gn_lanes_and(*yes, *no));
}

static void make_moves(gn_enclosure *e, const gn_instr *instr, gn_merge merge, gn_lanes *grown)
{
    const gn_vm *m = &e->interpreter.machine;
    const gn_move *moves = m->program->moves + instr->moves;
    for (uint32_t i = 0; i < instr->move_count; i++) {
        if (is_watching(e))
            move_blame(e, instr, &moves[i]);
        e->kernels->move(m, e->planes, moves[i].to, moves[i].from, merge, grown);
    }
    e->work += (int64_t)__builtin_popcount(m->groups) * 3 * instr->move_count;
}

static void move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived)
{
    gn_lanes again = arrived ? gn_lanes_and(*arrived, m->active) : (gn_lanes){0};
    make_moves((gn_enclosure *)m, instr, (gn_merge){arrived, arrived ? &again : NULL}, NULL);
}

static gn_lanes whole_quads(gn_lanes lanes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lanes.word); i++) {
        uint64_t pairs = lanes.word[i] | lanes.word[i] >> 1;
        lanes.word[i] = ((pairs | pairs >> 2) & 0x1111111111111111) * 15;
    }
    return lanes;
}

// A lane whose values lie within those of the round before can reach nothing new, and all that it
// can reach has left by an EXIT. A lane that is surely here goes on, as its pixels do.
static void repeat(gn_vm *m, const gn_instr *instr, uint32_t round)
{
    gn_enclosure *e = (gn_enclosure *)m;
    gn_lanes unsure = unsure_lanes(m), grown = e->stored[instr->depth];
    bool widens = round > PATIENT_ROUNDS || m->work > PATIENT_WORK;
    if (widens)
        e->widening = gn_lanes_or(e->widening, unsure);
    gn_forget_round(e, instr, true);
    make_moves(e, instr, (gn_merge){.widened = widens ? &unsure : NULL}, &grown);
    gn_forget_round(e, instr, false);
    e->stored[instr->depth] = (gn_lanes){0};
    gn_lanes going = gn_lanes_or(grown, gn_lanes_without(m->active, unsure));
    going = e->domain->lanes_a_box == 1 ? going : whole_quads(going);
    gn_vm_activate(m, gn_lanes_and(m->active, going));
}

static const gn_algebra intervals = {compute, decide, move, repeat, gn_resume};

bool gn_enclosure_init(gn_enclosure *e, const gn_input_space *domain, gn_error *err)
{
    const gn_program *program = domain->program;
    const size_t size = program->plane_size + (1 + 2 * (size_t)domain->facts.all->len) * GN_LANES;
    *e = (gn_enclosure){
        .interpreter = {.environment = domain->environment,
                        .kernels = GN_ISA_PICK(gn_shader_values, domain->environment.isa),
                        .textures = GN_ISA_PICK(gn_shader_textures, domain->environment.isa),
                        .values = gn_zalloc(3 * size, sizeof(uint32_t), err)},
        .domain = domain,
        .kernels = GN_ISA_PICK(gn_shader_intervals, domain->environment.isa),
        .spare = program->plane_size | 1,
        .stored = g_new0(gn_lanes, program->depth + 1),
        .assumptions = g_array_new(false, false, sizeof(gn_assumption)),
    };
    gn_vm_init(&e->interpreter.machine, &intervals, program);
    uint32_t *values = e->interpreter.values;
    if (values)
        e->planes = (gn_range_planes){values, values + size, values + 2 * size};
    return values != NULL;
}

void gn_enclosure_clear(gn_enclosure *e)
{
    gn_interpreter_clear(&e->interpreter);
    g_clear_pointer(&e->stored, g_free);
    g_clear_pointer(&e->assumptions, g_array_unref);
}

// An uncertain write is joined with the old value, so clear what the previous box left.
static void forget(gn_enclosure *e)
{
    size_t first = gn_slot_group(e->domain->program->arrays[0].first, 0),
           count = e->domain->program->plane_size - first;
    memset(e->planes.low + first, 0, count * sizeof(uint32_t));
    memset(e->planes.high + first, 0, count * sizeof(uint32_t));
    memset(e->planes.nan + first, 0, count * sizeof(uint32_t));
}

// Whether a box has pixels of the kind that a lane stands for.
static bool shows(const gn_enclosure *e, const gn_key_range *box, unsigned lane)
{
    for (unsigned axis = 0; e->domain->lanes_a_box > 1 && axis < GN_AXIS_INPUTS; axis++)
        if (box[axis].low == box[axis].high && (box[axis].low ^ lane >> axis) & 1)
            return false;
    return true;
}

bool gn_enclose(gn_enclosure *e, const gn_key_range *boxes, size_t count, gn_outcome *outcomes,
                gn_error *err)
{
    const gn_input_space *d = e->domain;
    gn_vm *m = &e->interpreter.machine;
    gn_lanes lanes = {0};
    for (unsigned lane = 0; lane < count * d->lanes_a_box; lane++)
        gn_lanes_add(&lanes, lane);
    e->boxes = boxes;
    e->box_count = count;
    e->widening = (gn_lanes){0};
    e->assumptions->len = 0;
    memset(e->stored, 0, (d->program->depth + 1) * sizeof *e->stored);
    forget(e);
    if (!gn_vm_prepare(m, err) || !gn_vm_run(m, lanes, err))
        return false;
    for (unsigned lane = 0; lane < count * d->lanes_a_box; lane++) {
        gn_outcome *outcome = &outcomes[lane / d->lanes_a_box], own = GN_NO_OUTCOME;
        if (lane % d->lanes_a_box == 0)
            *outcome = own;
        own.may_discard = gn_lanes_has(&m->discarded, lane);
        for (int c = 0; c < 4 && gn_lanes_has(&m->active, lane); c++)
            own.color[c] = gn_enclosure_get(e, d->program->outputs[c], lane);
        if (shows(e, boxes + lane / d->lanes_a_box * d->axes, lane))
            gn_outcome_join(outcome, &own);
    }
    return true;
}

bool gn_find_unbounded(gn_enclosure *e, const gn_key_range *box, int channels,
                       const gn_origin **origin, gn_error *err)
{
    const gn_program *program = e->domain->program;
    g_autofree uint32_t *lost = g_new0(uint32_t, program->plane_size / GN_GROUP + 1);
    gn_outcome outcome;
    bool ok = true;
    *origin = NULL;
    e->lost = lost;
    for (e->watched = 0; ok && !*origin && e->watched < e->domain->lanes_a_box; e->watched++) {
        ok = gn_enclose(e, box, 1, &outcome, err);
        for (int c = channels; ok && is_watching(e) && c--;)
            if (is_lost(e, program->outputs[c]))
                *origin = &program->origins[lost[program->outputs[c] / GN_GROUP]];
    }
    e->lost = NULL;
    return ok;
}
