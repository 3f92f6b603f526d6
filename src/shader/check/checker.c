#include "shader/check/checker.h"

#include <math.h>

#include "base/memory.h"

enum { FIRST_BIT = 2 }; // After GN_FAULT_UNSET and GN_FAULT_EXPLAINED.

// Gives bits in a row to some sites, unless they have had theirs. True if it has.
static bool claim_bits(gn_checker *c, uint32_t first, int count)
{
    if (c->bit_of[first] || c->tile_of[first] == c->tile)
        return false;
    if (c->next_bit + count > GN_FAULT_BITS) {
        c->ran_out = true;
        return false;
    }
    for (uint32_t index = first; index < first + count; index++) {
        const gn_site *site = gn_site_at(c->sites, index);
        c->tile_of[index] = c->tile;
        c->site_of[c->next_bit] = index;
        const uint32_t bit = c->bit_of[index] = 1u << c->next_bit++;
        c->classes.failing |= site->fails ? bit : 0;
        c->classes.infinite |= site->can_be_absorbed ? bit : 0;
    }
    return true;
}

static void release_bits(gn_checker *c)
{
    while (c->next_bit > MAX(c->lasting_bits, FIRST_BIT))
        c->bit_of[c->site_of[--c->next_bit]] = 0;
    const uint32_t kept = (1u << c->next_bit) - 1;
    c->classes = (gn_fault_classes){c->classes.failing & kept, c->classes.infinite & kept,
                                    c->classes.unset & kept};
    c->ran_out = false;
}

static uint32_t spread_once(gn_checker *c, const gn_instr *instr, uint32_t site)
{
    const bool computes = instr->op < GN_OP_LESS;
    const uint32_t *bits = c->bit_of + site;
    const uint32_t began[] = {bits[0],
                              computes ? bits[GN_SITE_INFINITY] | bits[GN_SITE_ABSORBED] : 0};
    return c->kernels->spread(&c->interpreter.machine, c->interpreter.values, c->faults, instr,
                              &c->classes, site ? began : NULL);
}

static void spread(gn_checker *c, const gn_instr *instr, uint32_t site)
{
    const uint32_t found = spread_once(c, instr, site);
    bool claimed = (found & GN_BEGAN_NAN) && claim_bits(c, site, 1);
    claimed |= (found & GN_BEGAN_INFINITY) && claim_bits(c, site + GN_SITE_INFINITY, 2);
    if (claimed)
        spread_once(c, instr, site);
}

// Notes the faults of an IF's condition or a STORE's index.
static void steer(gn_checker *c, const gn_instr *instr)
{
    if (!instr->idle)
        c->kernels->collect(&c->interpreter.machine, c->faults, instr->from[0], c->steered);
}

// From a set of a buffer's causes to this tile's bits.
static uint32_t import_causes(gn_checker *c, uint32_t causes)
{
    uint32_t faults = causes ? GN_FAULT_EXPLAINED : 0;
    GN_EACH_BIT (cause, causes) {
        claim_bits(c, cause, 1);
        faults |= c->bit_of[cause];
    }
    return faults;
}

// A texel has the faults of the way to it, and those that the buffer holds there.
static void follow_lookup(gn_checker *c, const gn_instr *instr)
{
    const gn_interpreter *in = &c->interpreter;
    const gn_vm *m = &in->machine;
    const gn_ir_array texel = m->program->arrays[GN_TEXEL];
    const gn_sampler *buffer = &c->buffers[instr->imm];
    gn_instr each = *instr;
    for (uint32_t channel = 0; channel < 4; channel++) {
        each.to = gn_array_slot(texel, channel);
        spread(c, &each, 0);
    }
    GN_EACH_BIT (group, buffer->texels ? m->groups : 0) {
        _Alignas(64) uint32_t causes[4 * GN_GROUP];
        const uint32_t *from[3];
        for (int i = 0; i < 3; i++)
            from[i] = in->values + gn_slot_group(instr->from[i], group);
        (instr->op == GN_OP_FETCH ? in->textures->fetch[0] : in->textures->sample_sets)(
            buffer, m->active.group[group], from, causes, GN_GROUP);
        for (uint32_t channel = 0; channel < 4; channel++)
            GN_EACH_BIT (member, m->active.group[group])
                c->faults[gn_slot_group(gn_array_slot(texel, channel), group) + member] |=
                    import_causes(c, causes[channel * GN_GROUP + member]);
    }
}

static uint32_t faults_of_input(gn_checker *c, uint32_t site)
{
    if (site && claim_bits(c, site, GN_UNIFORM_SITES))
        c->classes.unset |= c->bit_of[site];
    return site ? c->bit_of[site] : 0;
}

static void follow_faults(gn_checker *c, const gn_instr *instr)
{
    const gn_interpreter *in = &c->interpreter;
    const gn_vm *m = &in->machine;
    const gn_ir_array *arrays = m->program->arrays, result = {instr->to, 1};
    const uint32_t site = c->sites->first[instr - m->program->code];
    const gn_instr joined = {GN_OP_OR, .to = instr->to, .from = {instr->to, instr->from[0]}};
    switch (instr->op) {
    case GN_OP_CONST:
    case GN_OP_VARYING: in->kernels->fill(m, c->faults, result, 0); break;
    case GN_OP_INPUT: in->kernels->fill(m, c->faults, result, faults_of_input(c, site)); break;
    case GN_OP_UNSET: in->kernels->fill(m, c->faults, result, GN_FAULT_UNSET); break;
    case GN_OP_CLEAR: in->kernels->fill(m, c->faults, arrays[instr->imm], GN_FAULT_UNSET); break;
    case GN_OP_LOAD:
        in->kernels->load(m, c->faults, in->values, instr, arrays[instr->imm]);
        in->kernels->op[GN_OP_OR](m, c->faults, &joined);
        break;
    case GN_OP_STORE:
        in->kernels->store(m, c->faults, in->values, instr, arrays[instr->imm]);
        steer(c, instr);
        break;
    case GN_OP_SAMPLE:
    case GN_OP_FETCH: follow_lookup(c, instr); break;
    case GN_OP_REQUIRE:
    case GN_OP_TRACE: break;
    default: spread(c, instr, site);
    }
}

void gn_checked_compute(gn_vm *m, const gn_instr *first, const gn_instr *end)
{
    for (gn_checker *c = (gn_checker *)m; first < end; first++) {
        gn_interpret(&c->interpreter, first);
        follow_faults(c, first);
    }
}

void gn_checked_decide(gn_vm *m, const gn_instr *branch, gn_lanes *yes, gn_lanes *no)
{
    steer((gn_checker *)m, branch);
    gn_binary32_decide(m, branch, yes, no);
}

void gn_checked_move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived)
{
    gn_checker *c = (gn_checker *)m;
    gn_binary32_move(m, instr, arrived);
    c->interpreter.kernels->move(m, c->faults, m->program->moves + instr->moves, instr->move_count,
                                 arrived);
}

const gn_algebra gn_checked = {gn_checked_compute, gn_checked_decide, gn_checked_move};

bool gn_checker_init(gn_checker *c, const gn_algebra *algebra, const gn_shader_state *state,
                     const gn_sites *sites, gn_error *err)
{
    *c = (gn_checker){
        .faults = gn_zalloc(sites->program->plane_size, sizeof(uint32_t), err),
        .sites = sites,
        .buffers = state->faults,
        .fills_buffer = !state->module->source.opaque,
        .kernels = GN_ISA_PICK(gn_shader_faults, state->isa),
        .bit_of = g_new0(uint32_t, sites->all->len),
        .tile_of = g_new0(uint32_t, sites->all->len),
        .next_bit = FIRST_BIT,
    };
    return c->faults && gn_interpreter_init(&c->interpreter, algebra, sites->program,
                                            gn_state_environment(state), GN_VARYING_ARGUMENTS, err);
}

void gn_checker_clear(gn_checker *c)
{
    gn_interpreter_clear(&c->interpreter);
    g_clear_pointer(&c->faults, free);
    g_clear_pointer(&c->bit_of, g_free);
    g_clear_pointer(&c->tile_of, g_free);
}

// A NaN or an infinity that came from a texture or a uniform, not from an operation.
static void blame_output(gn_checker *c, gn_slot slot)
{
    const uint32_t *values = c->interpreter.values;
    const gn_lanes lanes =
        c->kernels->unexplained(&c->interpreter.machine, values, c->faults, slot);
    GN_EACH_BIT (group, gn_lanes_groups(&lanes)) {
        GN_EACH_BIT (member, lanes.group[group]) {
            const unsigned lane = group * GN_GROUP + member;
            const bool nan = isnan(gn_float(values[gn_slot_lane(slot, lane)]));
            const uint32_t site = c->sites->output + (nan ? GN_SITE_NAN : GN_SITE_INFINITY);
            claim_bits(c, site, 1);
            c->steered[lane] |= c->bit_of[site];
        }
    }
}

bool gn_checker_run(gn_checker *c, gn_tile tile, bool again, gn_error *err)
{
    gn_vm *m = &c->interpreter.machine;
    c->tile += !again;
    release_bits(c);
    if (!c->lasting_bits && !gn_vm_prepare(m, err))
        return false;
    if (c->tile == 1 && !again && c->next_bit <= GN_FAULT_BITS / 2)
        c->lasting_bits = c->next_bit;
    memset(c->steered, 0, sizeof c->steered);
    if (!gn_vm_run(m, gn_tile_lanes(tile, c->interpreter.varyings), err))
        return false;
    for (uint32_t i = 0; i < m->program->output_count; i++)
        if (!c->fills_buffer || i >= 4 || !(m->program->raw_outputs >> i & 1))
            blame_output(c, m->program->outputs[i]);
    c->fresh = ~0u << (again ? MAX(c->lasting_bits, FIRST_BIT) : FIRST_BIT);
    return true;
}

void gn_checker_collect(const gn_checker *c, uint32_t reached[GN_LANES])
{
    const gn_vm *m = &c->interpreter.machine;
    memcpy(reached, c->steered, sizeof c->steered);
    for (uint32_t i = 0; i < m->program->output_count; i++)
        c->kernels->collect(m, c->faults, m->program->outputs[i], reached);
}
