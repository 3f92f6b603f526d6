#include "shader/derive/tape.h"

#include <math.h>

#include "base/memory.h"

// Rows

static bool is_edge(const gn_instr *instr)
{
    return gn_slot_is_wide(instr->to) && (instr->op == GN_OP_STEP || instr->op == GN_OP_SIGN ||
                                          instr->op == GN_OP_LESS || instr->op == GN_OP_LESS_EQUAL);
}

static void give_rows(gn_derivation *d, gn_ir_array array)
{
    bool has_rows = d->row_of[array.first / GN_GROUP];
    for (uint32_t i = 0; i < array.count && !has_rows; i++)
        d->row_of[gn_array_slot(array, i) / GN_GROUP] = d->rows++;
}

static void lay_out_rows(gn_derivation *d)
{
    const gn_program *program = d->program;
    d->row_of = g_new0(uint32_t, program->plane_size / GN_GROUP + 1);
    d->rows = 1 + d->parameters;
    for (const gn_instr *instr = program->code; instr < program->code + program->length; instr++) {
        if (gn_op_has_result(instr->op))
            give_rows(d, (gn_ir_array){instr->to, 1});
        if (instr->op == GN_OP_LOAD)
            give_rows(d, program->arrays[instr->imm]);
        for (uint32_t i = 0; i < instr->move_count; i++)
            give_rows(d, (gn_ir_array){program->moves[instr->moves + i].to, 1});
        d->mixes_quads |= instr->op == GN_OP_DPDX || instr->op == GN_OP_DPDY;
        d->has_edges |= is_edge(instr);
    }
}

bool gn_derivation_init(gn_derivation *d, gn_shader_state *state,
                        const gn_shader_parameters *parameters, gn_error *err)
{
    const gn_variant *variant =
        gn_shader_prepare(state, NULL, err)
            ? gn_state_pixel_variant(state, (gn_lowering){.literals_vary = true}, err)
            : NULL;
    *d = (gn_derivation){.environment = gn_state_environment(state),
                         .parameters = parameters->count};
    if (!variant)
        return false;
    uint32_t count = gn_input_count(state->module);
    d->program = variant->program;
    d->environment.inputs = d->inputs = g_new(uint32_t, count);
    memcpy(d->inputs, state->inputs, count * sizeof *d->inputs);
    d->parameter_of = g_new0(uint32_t, count);
    for (size_t i = 0; i < parameters->count; i++) {
        const gn_shader_parameter *parameter = &parameters->items[i];
        if (parameter->id >= gn_size_input(state->module))
            return gn_fail(err, GN_ERROR_ARGUMENT, "a parameter belongs to another shader");
        d->inputs[parameter->id] = gn_bits(parameter->value);
        d->parameter_of[parameter->id] = 1 + i;
    }
    lay_out_rows(d);
    return true;
}

void gn_derivation_clear(gn_derivation *d)
{
    g_clear_pointer(&d->inputs, g_free);
    g_clear_pointer(&d->parameter_of, g_free);
    g_clear_pointer(&d->row_of, g_free);
}

static uint32_t row_of(const gn_tape *t, gn_slot slot)
{
    return t->derivation->row_of[slot / GN_GROUP];
}

// The row that takes a slot's adjoint: 0 unless its value depends on a parameter.
static uint32_t source_of(const gn_tape *t, gn_slot slot)
{
    uint32_t row = row_of(t, slot);
    return t->depends[row] ? row : 0;
}

// Writing

static bool grow(gn_tape *t, void **items, uint32_t *room, size_t size, size_t needed)
{
    if (*room >= needed)
        return true;
    size_t more = MAX(2 * (size_t)*room, needed);
    void *larger = more * size <= GN_MAX_TAPE_BYTES / 2 ? gn_alloc(more, size, NULL) : NULL;
    if (!larger)
        return t->full = true, false;
    if (*room)
        memcpy(larger, *items, *room * size);
    free(*items);
    *items = larger;
    *room = more;
    return true;
}

// For all that one instruction, or one move, may write.
static bool make_room(gn_tape *t, const gn_instr *instr)
{
    enum { MOST_ENTRIES = 16, MOST_DATA = MOST_ENTRIES * GN_LANES };
    if (grow(t, (void **)&t->entries, &t->entry_room, sizeof(gn_tape_entry),
             t->entry_count + MOST_ENTRIES) &&
        grow(t, (void **)&t->data, &t->data_room, sizeof(float), t->data_size + MOST_DATA))
        return true;
    gn_vm_fail(&t->interpreter.machine, instr, GN_ERROR_LIMIT,
               "a pixel takes too many operations to differentiate: the limit is %zu MB of "
               "notes for 16 pixels",
               GN_MAX_TAPE_BYTES >> 20);
    return false;
}

static gn_tape_entry *add_entry(gn_tape *t, gn_tape_link link, uint32_t to, uint32_t from,
                                size_t floats)
{
    gn_tape_entry *entry = &t->entries[t->entry_count++];
    *entry = (gn_tape_entry){link, !t->depends[to],     t->interpreter.machine.groups, to,
                             from, .data = t->data_size};
    t->data_size += floats;
    return entry;
}

static size_t active_floats(const gn_tape *t)
{
    return (size_t)GN_GROUP * __builtin_popcount(t->interpreter.machine.groups);
}

// The first term of a result is the last to be played, and so the one that clears its row.
static float *add_weighted(gn_tape *t, uint32_t to, uint32_t from)
{
    float *weights = t->data + add_entry(t, GN_LINK_WEIGHTED, to, from, active_floats(t))->data;
    t->depends[to] = true;
    return weights;
}

static void add_scaled(gn_tape *t, uint32_t to, uint32_t from, float scale)
{
    if (!from)
        return;
    add_entry(t, GN_LINK_SCALED, to, from, 0)->scale = isfinite(scale) ? scale : 0;
    t->depends[to] = true;
}

// Returns the room for `floats` more after the lanes.
static uint32_t *add_masked(gn_tape *t, gn_tape_link link, uint32_t to, uint32_t from,
                            size_t floats)
{
    float *data = t->data + add_entry(t, link, to, from, GN_GROUP + floats)->data;
    memcpy(data, &t->interpreter.machine.active, sizeof(gn_lanes));
    return (uint32_t *)data + GN_GROUP;
}

// Instructions

static bool slope_is_narrow(const gn_instr *instr, int operand)
{
    bool by_other = instr->op == GN_OP_MUL || (instr->op == GN_OP_DIV && operand == 0);
    return !gn_slot_is_wide(by_other ? instr->from[!operand] : instr->to);
}

static void record_pure(gn_tape *t, const gn_instr *instr, uint32_t to)
{
    const gn_op op = instr->op;
    const uint32_t *plane = t->interpreter.values;
    for (int i = op == GN_OP_SELECT; i < gn_ops[op].operands; i++) {
        uint32_t from = source_of(t, instr->from[i]);
        _Alignas(64) float same[GN_GROUP];
        if (!from)
            continue;
        if (op == GN_OP_NEG || (op == GN_OP_SUB && i == 1)) {
            add_scaled(t, to, from, -1);
        } else if (op == GN_OP_ADD || op == GN_OP_SUB || op == GN_OP_FRACT || op == GN_OP_COPY) {
            add_scaled(t, to, from, 1);
        } else if (t->kernels->weigh[op] && slope_is_narrow(instr, i)) {
            t->kernels->weigh[op](plane, instr, i, 1, same);
            add_scaled(t, to, from, same[0]);
        } else if (t->kernels->weigh[op]) {
            t->kernels->weigh[op](plane, instr, i, t->interpreter.machine.groups,
                                  add_weighted(t, to, from));
        }
    }
}

// A LOAD into `row`, or a STORE from it. An array depends on a parameter once any element has.
static void record_access(gn_tape *t, const gn_instr *instr, uint32_t row)
{
    const gn_vm *m = &t->interpreter.machine;
    const gn_ir_array array = m->program->arrays[instr->imm];
    const gn_slot index = instr->from[0];
    const uint32_t *plane = t->interpreter.values, first = row_of(t, array.first);
    const bool load = instr->op == GN_OP_LOAD, wide = gn_slot_is_wide(index);
    t->depends[first] |= !load && row;
    if (!t->depends[first] && load)
        return;
    uint32_t element = first + (wide ? 0 : MIN(plane[index], array.count - 1));
    gn_tape_link link = !wide ? GN_LINK_MOVE : load ? GN_LINK_LOAD : GN_LINK_STORE;
    uint32_t *indices =
        add_masked(t, link, load ? row : element, load ? element : row, wide * active_floats(t));
    GN_EACH_BIT (group, wide ? m->groups : 0)
        for (size_t i = 0; i < GN_GROUP; i++)
            *indices++ = MIN(plane[gn_slot_group(index, group) + i], array.count - 1);
    t->depends[row] |= load;
}

static void record_clear(gn_tape *t, const gn_instr *instr)
{
    gn_ir_array array = t->derivation->program->arrays[instr->imm];
    for (uint32_t i = 0; i < array.count && make_room(t, instr); i++)
        add_masked(t, GN_LINK_MOVE, row_of(t, array.first) + i, 0, 0);
}

// Filtering is linear within half a texel and between two levels, so a chord across that is the
// slope itself. It needs no knowledge of wrapping, and serves a callback too.
static void weigh_sample(gn_tape *t, const gn_instr *instr, int axis, unsigned group,
                         float *const weights[4])
{
    gn_interpreter *in = &t->interpreter;
    const gn_sampler *sampler = &in->environment.samplers[instr->imm];
    uint32_t side = axis ? sampler->height : sampler->width;
    float cells = axis == 2 ? 1 : 2 * (float)(sampler->texels || side > 1 ? side : 512);
    _Alignas(64) uint32_t moved[GN_GROUP], ends[2][4][GN_GROUP] = {0};
    const uint32_t *from[3];
    for (int i = 0; i < 3; i++)
        from[i] = in->values + gn_slot_group(instr->from[i], group);
    const uint32_t *centre = from[axis];
    from[axis] = moved;
    for (int end = 0; end < 2; end++) {
        for (size_t i = 0; i < GN_GROUP; i++)
            moved[i] = gn_bits((floorf(gn_float(centre[i]) * cells) + (float)end) / cells);
        gn_sample_group(in, instr, in->machine.active.group[group], from, (uint32_t *)ends[end],
                        GN_GROUP);
    }
    for (int c = 0; c < 4; c++) {
        for (size_t i = 0; i < GN_GROUP; i++) {
            float slope = (gn_float(ends[1][c][i]) - gn_float(ends[0][c][i])) * cells;
            weights[c][i] = isfinite(slope) ? slope : 0;
        }
    }
}

static void record_sample(gn_tape *t, const gn_instr *instr)
{
    const gn_sampler *sampler = &t->interpreter.environment.samplers[instr->imm];
    uint32_t texel = row_of(t, t->derivation->program->arrays[GN_TEXEL].first);
    bool flat =
        instr->op == GN_OP_FETCH || (sampler->texels && sampler->filter == GN_SHADER_NEAREST);
    memset(t->depends + texel, false, 4);
    for (int axis = 0; axis < (flat ? 0 : 2 + (sampler->levels > 1)); axis++) {
        uint32_t from = source_of(t, instr->from[axis]);
        float *weights[4];
        for (int c = 0; from && c < 4; c++)
            weights[c] = add_weighted(t, texel + c, from);
        GN_EACH_BIT (group, from ? t->interpreter.machine.groups : 0) {
            weigh_sample(t, instr, axis, group, weights);
            for (int c = 0; c < 4; c++)
                weights[c] += GN_GROUP;
        }
    }
}

static void record_edge(gn_tape *t, const gn_instr *instr)
{
    bool sign = instr->op == GN_OP_SIGN;
    uint32_t below = sign ? 0 : source_of(t, instr->from[0]),
             above = source_of(t, instr->from[!sign]);
    if (t->kernels->watch_edge(&t->interpreter.machine, t->interpreter.values, instr,
                               below || above ? t->entry_count : 0, &t->edges))
        add_entry(t, GN_LINK_EDGE, below, above, 0);
}

static void record(gn_tape *t, const gn_instr *instr)
{
    uint32_t to = gn_op_has_result(instr->op) ? row_of(t, instr->to) : 0;
    t->depends[to] = false;
    switch (instr->op) {
    case GN_OP_INPUT: add_scaled(t, to, t->derivation->parameter_of[instr->imm], 1); break;
    case GN_OP_LOAD: record_access(t, instr, to); break;
    case GN_OP_STORE: record_access(t, instr, source_of(t, instr->from[1])); break;
    case GN_OP_CLEAR: record_clear(t, instr); break;
    case GN_OP_SAMPLE:
    case GN_OP_FETCH: record_sample(t, instr); break;
    case GN_OP_DPDX:
    case GN_OP_DPDY:
        if ((t->depends[to] = source_of(t, instr->from[0])))
            add_masked(t, instr->op == GN_OP_DPDX ? GN_LINK_DPDX : GN_LINK_DPDY, to,
                       row_of(t, instr->from[0]), 0);
        break;
    default:
        if (t->edge_width && is_edge(instr))
            record_edge(t, instr);
        else if (gn_op_is_pure(instr->op))
            record_pure(t, instr, to);
    }
}

// The algebra

static void compute(gn_vm *m, const gn_instr *instr, const gn_instr *end)
{
    gn_tape *t = (gn_tape *)m;
    for (; instr < end && !m->failed; instr++) {
        gn_interpret(&t->interpreter, instr);
        if (t->mode == GN_TAPE_RECORDING && !m->failed && make_room(t, instr))
            record(t, instr);
        else if (t->mode == GN_TAPE_CROSSING && is_edge(instr))
            t->kernels->cross_edge(m, t->interpreter.values, instr, &t->edges);
    }
}

static void move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived)
{
    gn_tape *t = (gn_tape *)m;
    gn_binary32_move(m, instr, arrived);
    const gn_move *next = m->program->moves + instr->moves, *end = next + instr->move_count;
    for (; t->mode == GN_TAPE_RECORDING && next < end && make_room(t, instr); next++) {
        uint32_t to = row_of(t, next->to), from = source_of(t, next->from);
        if (next->type == GN_FLOAT)
            add_masked(t, GN_LINK_MOVE, to, from, 0);
        t->depends[to] = from || (arrived && t->depends[to]);
    }
}

static const gn_algebra taping = {compute, gn_binary32_decide, move};

gn_tape *gn_tape_create(const gn_derivation *d, gn_error *err)
{
    g_autoptr(gn_tape) t = gn_zalloc(1, sizeof *t, err);
    if (!t || !gn_interpreter_init(&t->interpreter, &taping, d->program, d->environment,
                                   GN_VARYING_ARGUMENTS, err))
        return NULL;
    t->derivation = d;
    t->kernels = GN_ISA_PICK(gn_shader_tapes, d->environment.isa);
    t->depends = g_new0(bool, d->rows);
    t->depends_at_start = g_new0(bool, d->rows);
    t->adjoints = gn_zalloc(d->rows, sizeof(gn_row), err);
    return t->adjoints ? g_steal_pointer(&t) : NULL;
}

void gn_tape_free(gn_tape *t)
{
    if (!t)
        return;
    gn_interpreter_clear(&t->interpreter);
    free(t->entries);
    free(t->data);
    free(t->adjoints);
    g_free(t->depends);
    g_free(t->depends_at_start);
    free(t);
}

bool gn_tape_prepare(gn_tape *t, bool record, float edge_width, gn_error *err)
{
    t->mode = record ? GN_TAPE_RECORDING : GN_TAPE_PLAIN;
    t->edge_width = record && t->derivation->has_edges ? edge_width : 0;
    t->entry_count = 1; // 0 stands for none.
    t->data_size = 0;
    memset(t->depends, false, t->derivation->rows);
    if (!gn_vm_prepare(&t->interpreter.machine, err))
        return false;
    t->prologue_entries = t->entry_count;
    t->prologue_data = t->data_size;
    memcpy(t->depends_at_start, t->depends, t->derivation->rows);
    return true;
}

// Running

static void read_colors(gn_tape *t, gn_row colors[4])
{
    for (int c = 0; c < 4; c++)
        t->kernels->gather(t->interpreter.values, t->derivation->program->outputs[c],
                           &t->interpreter.machine.active, colors[c]);
}

// Runs the pixels near an edge once more, on its other side. The change of colour is spread over a
// triangle of unit area. That serves any branch, whatever its arms do, for the price of one run.
static void measure_jumps(gn_tape *t)
{
    gn_edges *edges = &t->edges;
    gn_lanes near = {0};
    for (unsigned lane = 0; lane < GN_LANES; lane++)
        if (edges->entry[lane])
            near.group[lane / GN_GROUP] |= 15u << (lane % GN_GROUP & ~3u);
    memset(edges->seen, 0, sizeof edges->seen);
    t->mode = GN_TAPE_CROSSING;
    bool crossed = gn_lanes_groups(&near) && gn_vm_run(&t->interpreter.machine, near, NULL);
    t->mode = GN_TAPE_RECORDING;
    if (!crossed) {
        memset(t->jump, 0, sizeof t->jump);
        return;
    }
    read_colors(t, t->jump);
    for (unsigned lane = 0; lane < GN_LANES; lane++) {
        float density = (1 - edges->distance[lane] / t->edge_width) / t->edge_width;
        for (int c = 0; c < 4; c++) {
            float jump = (t->color[c][lane] - t->jump[c][lane]) * density / edges->steepness[lane];
            t->jump[c][lane] = edges->entry[lane] && isfinite(jump) ? jump : 0;
        }
    }
}

static bool run_lanes(gn_tape *t, gn_lanes lanes, gn_tape_user *use, void *context, gn_error *err)
{
    t->entry_count = t->prologue_entries;
    t->data_size = t->prologue_data;
    t->full = false;
    if (t->mode == GN_TAPE_RECORDING)
        memcpy(t->depends, t->depends_at_start, t->derivation->rows);
    if (t->edge_width) {
        memset(&t->edges, 0, sizeof t->edges);
        for (unsigned lane = 0; lane < GN_LANES; lane++)
            t->edges.distance[lane] = t->edge_width;
    }
    if (!gn_vm_run(&t->interpreter.machine, lanes, err))
        return false;
    t->kept = t->interpreter.machine.active;
    read_colors(t, t->color);
    if (t->edge_width)
        measure_jumps(t);
    use(context, t, &lanes);
    return true;
}

bool gn_tape_run(gn_tape *t, gn_tile tile, gn_tape_user *use, void *context, gn_error *err)
{
    gn_lanes lanes = gn_tile_lanes(tile, t->interpreter.varyings);
    if (run_lanes(t, lanes, use, context, err))
        return true;
    if (!t->full)
        return false;
    GN_EACH_BIT (group, gn_lanes_groups(&lanes)) {
        gn_lanes part = {0};
        part.group[group] = lanes.group[group];
        if (!run_lanes(t, part, use, context, err))
            return false;
    }
    return true;
}

// Playing

void gn_tape_seed(gn_tape *t, int channel, const gn_row seed, bool smooth)
{
    _Alignas(64) gn_row kept;
    float *adjoint = t->adjoints[source_of(t, t->derivation->program->outputs[channel])];
    t->kernels->gather((const uint32_t *)seed, 1, &t->kept, kept);
    for (unsigned lane = 0; smooth && lane < GN_LANES; lane++)
        adjoint[lane] += kept[lane];
    for (unsigned lane = 0; t->edge_width && lane < GN_LANES; lane++)
        t->edges.pull[lane] += seed[lane] * t->jump[channel][lane];
}

void gn_tape_sweep_body(gn_tape *t)
{
    t->kernels->sweep(t->entries, t->prologue_entries, t->entry_count, t->data, &t->edges,
                      *t->adjoints);
    if (t->edge_width)
        memset(t->edges.pull, 0, sizeof t->edges.pull);
}

void gn_tape_sweep_prologue(gn_tape *t)
{
    t->kernels->sweep(t->entries, 1, t->prologue_entries, t->data, &t->edges, *t->adjoints);
}

// Where quads mix, one member of each is seeded at a time, and owns all that reaches its quad.
static void slopes_by_member(gn_tape *t, int channel, const gn_row seed, bool smooth)
{
    size_t count = t->derivation->parameters * GN_LANES;
    float *rows = gn_tape_parameter(t, 0);
    g_autofree float *slopes = g_new(float, count + 1);
    for (unsigned member = 0; member < 4; member++) {
        _Alignas(64) gn_row own = {0};
        for (unsigned lane = member; lane < GN_LANES; lane += 4)
            own[lane] = seed[lane];
        gn_tape_seed(t, channel, own, smooth);
        gn_tape_sweep_body(t);
        gn_tape_sweep_prologue(t);
        for (size_t quad = 0; quad < count; quad += 4)
            slopes[quad + member] =
                (rows[quad] + rows[quad + 1]) + (rows[quad + 2] + rows[quad + 3]);
        memset(rows, 0, count * sizeof *rows);
    }
    memcpy(rows, slopes, count * sizeof *rows);
}

void gn_tape_slopes(gn_tape *t, int channel, const gn_row seed, bool smooth)
{
    if (t->derivation->mixes_quads) {
        slopes_by_member(t, channel, seed, smooth);
        return;
    }
    gn_tape_seed(t, channel, seed, smooth);
    gn_tape_sweep_body(t);
    gn_tape_sweep_prologue(t);
}
