#include "shader/bound/enclosure.h"

enum { MAX_FACTS_EACH = 8, MAX_DEPTH = 6, MAX_KEPT_FACTS = 4096 };

// Finding

// Instructions are counted from 1 here, so that 0 is none.
typedef struct finder {
    const gn_program *program;
    gn_facts *facts;
    uint32_t *writer;       // The last to write each slot.
    uint32_t (*sources)[3]; // The writers of each instruction's operands.
    uint32_t run;           // Those after this have all run, in the same lanes.
    uint32_t at;
} finder;

static const gn_instr *instr_at(const finder *f, uint32_t number)
{
    return &f->program->code[number - 1];
}

static bool is_constant(const finder *f, uint32_t number, uint32_t bits)
{
    return number && instr_at(f, number)->op == GN_OP_CONST && instr_at(f, number)->imm == bits;
}

static void add_facts(finder *f, uint32_t comparison, bool held, bool when)
{
    const gn_instr *instr = instr_at(f, comparison), *user = instr_at(f, f->at);
    if (f->writer[instr->from[0] / GN_LANES] > comparison ||
        f->writer[instr->from[1] / GN_LANES] > comparison)
        return;
    for (int side = 0; side < 2; side++) {
        gn_fact fact = {instr->from[side], instr->from[!side], instr->op, !side, held, when};
        uint32_t source = f->sources[comparison][side];
        bool wanted = user->op == GN_OP_SELECT ? user->from[2 - when] == fact.slot
                                               : f->facts->all->len < MAX_KEPT_FACTS;
        if (wanted && f->facts->all->len - f->facts->first[f->at - 1] < MAX_FACTS_EACH &&
            !(source && instr_at(f, source)->op == GN_OP_CONST))
            g_array_append_val(f->facts->all, fact);
    }
}

// Given that the result of `number` is `value`, as it is where the whole condition is `when`.
static void follow(finder *f, uint32_t number, bool value, bool when, int depth)
{
    if (number <= f->run || depth > MAX_DEPTH)
        return;
    const gn_op op = instr_at(f, number)->op;
    const uint32_t *from = f->sources[number], other = value ? 0 : ~0u;
    if (op == GN_OP_LESS || op == GN_OP_LESS_EQUAL || op == GN_OP_SLESS || op == GN_OP_ULESS) {
        add_facts(f, number, value, when);
    } else if (op == GN_OP_NOT) {
        follow(f, from[0], !value, when, depth + 1);
    } else if (op == (value ? GN_OP_BOTH : GN_OP_EITHER)) {
        follow(f, from[0], value, when, depth + 1);
        follow(f, from[1], value, when, depth + 1);
    } else if (op == GN_OP_SELECT) { // && and || that were cut short.
        bool taken = is_constant(f, from[2], other);
        if (!taken && !is_constant(f, from[1], other))
            return;
        follow(f, from[0], taken, when, depth + 1);
        follow(f, from[2 - taken], value, when, depth + 1);
    }
}

void gn_facts_find(gn_facts *facts, const gn_program *program)
{
    g_autofree uint32_t *writer = g_new0(uint32_t, program->plane_size / GN_LANES + 1);
    g_autofree uint32_t(*sources)[3] = g_malloc_n(program->length + 1, sizeof *sources);
    *facts = (gn_facts){g_array_new(false, false, sizeof(gn_fact)),
                        g_new0(uint32_t, program->length + 1)};
    for (finder f = {program, facts, writer, sources, .at = 1}; f.at <= program->length; f.at++) {
        const gn_instr *instr = instr_at(&f, f.at);
        for (int i = 0; i < 3; i++)
            sources[f.at][i] = writer[instr->from[i] / GN_LANES];
        for (int when = 0; when < 2 && (instr->op == GN_OP_IF || instr->op == GN_OP_SELECT); when++)
            follow(&f, sources[f.at][0], when, when, 0);
        facts->first[f.at] = facts->all->len;
        if (gn_op_has_result(instr->op))
            writer[instr->to / GN_LANES] = f.at;
        for (uint32_t i = 0; i < instr->move_count; i++) // A BLOCK claims its results' slots.
            writer[program->moves[instr->moves + i].to / GN_LANES] = f.at;
        if (gn_op_is_control(instr->op) && instr->op != GN_OP_BLOCK)
            f.run = f.at;
    }
}

void gn_facts_clear(gn_facts *facts)
{
    g_clear_pointer(&facts->all, g_array_unref);
    g_clear_pointer(&facts->first, g_free);
}

// Assuming

// Each fact has two spare slots, for both sides as they were when the IF was decided.
static gn_slot saved(const gn_enclosure *e, const gn_fact *fact, bool other)
{
    size_t index = fact - (const gn_fact *)e->domain->facts.all->data;
    return e->spare + (1 + 2 * index + other) * GN_LANES;
}

static gn_vm only(const gn_enclosure *e, gn_lanes lanes)
{
    gn_vm m = e->interpreter.machine;
    gn_vm_activate(&m, lanes);
    return m;
}

static void narrow(gn_enclosure *e, const gn_assumption *a, bool when)
{
    const gn_vm m = only(e, a->lanes);
    size_t count;
    const gn_fact *facts = gn_facts_at(&e->domain->facts, a->branch, &count);
    for (size_t i = 0; i < count; i++)
        if (facts[i].when == when)
            e->kernels->narrow(&m, e->planes, &facts[i], saved(e, &facts[i], true));
}

void gn_assume(gn_enclosure *e, const gn_instr *branch, gn_lanes undecided)
{
    const gn_vm m = only(e, undecided);
    const gn_assumption a = {undecided, branch - m.program->code};
    size_t count;
    const gn_fact *facts = gn_facts_at(&e->domain->facts, a.branch, &count);
    if (!m.groups || !count)
        return;
    for (size_t i = 0; i < count; i++) {
        e->kernels->move(&m, e->planes, saved(e, &facts[i], false), facts[i].slot, (gn_merge){0},
                         NULL);
        e->kernels->move(&m, e->planes, saved(e, &facts[i], true), facts[i].other, (gn_merge){0},
                         NULL);
    }
    e->work += (int64_t)__builtin_popcount(m.groups) * 12 * (int64_t)count;
    narrow(e, &a, true);
    g_array_append_val(e->assumptions, a);
}

static bool is_set_by(const gn_program *program, const gn_instr *repeat, gn_slot slot)
{
    for (uint32_t i = 0; repeat && i < repeat->move_count; i++)
        if (program->moves[repeat->moves + i].to == slot)
            return true;
    return false;
}

// Of the slots that `repeat` sets, or of the others. It may be NULL.
static void restore(gn_enclosure *e, const gn_assumption *a, const gn_instr *repeat, bool set)
{
    const gn_vm m = only(e, a->lanes);
    const gn_lanes kept = gn_lanes_not(a->lanes);
    size_t count;
    const gn_fact *facts = gn_facts_at(&e->domain->facts, a->branch, &count);
    for (size_t i = 0; i < count; i++)
        if (is_set_by(m.program, repeat, facts[i].slot) == set)
            e->kernels->move(&m, e->planes, facts[i].slot, saved(e, &facts[i], false),
                             (gn_merge){&kept}, NULL);
}

static const gn_assumption *assumption_at(const gn_enclosure *e, guint index)
{
    return &g_array_index(e->assumptions, gn_assumption, index);
}

// The newest first. Returns how many were made outside the construct that `closer` closes.
static guint restore_inside(gn_enclosure *e, const gn_instr *closer, bool set)
{
    guint count = e->assumptions->len;
    for (; count && assumption_at(e, count - 1)->branch > closer->imm; count--)
        restore(e, assumption_at(e, count - 1), closer->op == GN_OP_REPEAT ? closer : NULL, set);
    return count;
}

void gn_resume(gn_vm *m, const gn_instr *closer)
{
    gn_enclosure *e = (gn_enclosure *)m;
    guint count = e->assumptions->len = restore_inside(e, closer, false);
    if (!count || assumption_at(e, count - 1)->branch != closer->imm)
        return;
    restore(e, assumption_at(e, count - 1), NULL, false);
    narrow(e, assumption_at(e, count - 1), false);
}

void gn_forget_round(gn_enclosure *e, const gn_instr *repeat, bool before_moves)
{
    guint count = restore_inside(e, repeat, before_moves);
    e->assumptions->len = before_moves ? e->assumptions->len : count;
}
