// An algebra on top of the checked one, for a single lane. Each value remembers the assignments
// that it was last made from, and each assignment those of its values.
#include "shader/check/chain.h"

#include "base/monitor.h"

enum {
    LINKS = 3,
    CAUSE_DEPTH = 2, // How far the chain goes back from where the fault began.
};

// Assignments, the faulty first and then the latest. 0 is none.
typedef struct links {
    uint32_t to[LINKS];
} links;

// One run of an assignment.
typedef struct event {
    const gn_assignment *assignment;
    uint32_t first_word; // In `words`.
    links parents;
    bool faulty, chosen;
} event;

typedef struct chain {
    gn_checker checker;
    const gn_shader_run_params *params;
    unsigned lane;
    links *links; // By slot.
    GArray *events, *words;
    event open;    // The one whose scalars are being traced.
    links steered; // Of the first faulty condition.
    bool was_steered;
} chain;

static void clear_chain(chain *c)
{
    gn_checker_clear(&c->checker);
    g_free(c->links);
    g_array_unref(c->events);
    g_array_unref(c->words);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(chain, clear_chain)

static event *event_at(const chain *c, uint32_t index)
{
    return &g_array_index(c->events, event, index);
}

static links *links_of(const chain *c, gn_slot slot)
{
    return &c->links[slot / GN_GROUP];
}

static uint32_t value_of(const chain *c, gn_slot slot)
{
    return c->checker.interpreter.values[gn_slot_lane(slot, c->lane)];
}

static bool is_faulty(const chain *c, gn_slot slot)
{
    return c->checker.faults[gn_slot_lane(slot, c->lane)] & c->checker.classes.failing;
}

static uint64_t weight_of(const chain *c, uint32_t index)
{
    return (uint64_t)event_at(c, index)->faulty << 32 | index;
}

// Leaves out the event that is still open.
static links join(const chain *c, links a, links b)
{
    for (int i = 0; i < LINKS && b.to[i]; i++) {
        uint32_t carried = b.to[i] < c->events->len ? b.to[i] : 0;
        for (int k = 0; k < LINKS && carried != a.to[k]; k++) {
            const uint32_t old = a.to[k];
            if (weight_of(c, carried) > weight_of(c, old))
                a.to[k] = carried, carried = old;
        }
    }
    return a;
}

static void trace_scalar(chain *c, const gn_instr *instr)
{
    gn_vm *m = &c->checker.interpreter.machine;
    const gn_slot slot = instr->from[0];
    event *e = &c->open;
    if (!e->assignment)
        *e = (event){&m->program->assignments[instr->imm], c->words->len};
    e->parents = join(c, e->parents, *links_of(c, slot));
    e->faulty |= is_faulty(c, slot);
    g_array_append_vals(c->words, &(uint32_t){value_of(c, slot)}, 1);
    const size_t count = c->words->len - e->first_word;
    if (count > e->assignment->indices)
        *links_of(c, slot) = (links){{c->events->len}};
    if (count == gn_assignment_size(e->assignment)) {
        g_array_append_vals(c->events, e, 1);
        e->assignment = NULL;
        m->failed = !gn_proceed(c->params->monitor, m->err);
    }
}

static void note_steering(chain *c, const gn_instr *instr)
{
    if (!c->was_steered && is_faulty(c, instr->from[0]))
        c->steered = *links_of(c, instr->from[0]), c->was_steered = true;
}

static links *element_of(const chain *c, const gn_instr *instr)
{
    const gn_ir_array array = c->checker.sites->program->arrays[instr->imm];
    return links_of(c, gn_array_slot(array, value_of(c, instr->from[0])));
}

static void link_result(chain *c, const gn_instr *instr)
{
    links all = {0};
    for (int i = 0; i < gn_ops[instr->op].operands; i++)
        if (instr->op != GN_OP_SELECT || i != (value_of(c, instr->from[0]) ? 2 : 1))
            all = join(c, all, *links_of(c, instr->from[i]));
    if (instr->op == GN_OP_STORE) {
        *element_of(c, instr) = all;
        note_steering(c, instr);
    }
    for (uint32_t i = 0; gn_op_is_lookup(instr->op) && i < 4; i++)
        *links_of(c, gn_array_slot(c->checker.sites->program->arrays[GN_TEXEL], i)) = all;
    if (gn_op_has_result(instr->op))
        *links_of(c, instr->to) =
            instr->op == GN_OP_LOAD ? join(c, all, *element_of(c, instr)) : all;
}

static void compute(gn_vm *m, const gn_instr *instr, const gn_instr *end)
{
    for (chain *c = (chain *)m; instr < end && !m->failed; instr++) {
        gn_checked_compute(m, instr, instr + 1);
        if (gn_lanes_has(&m->active, c->lane))
            (instr->op == GN_OP_TRACE ? trace_scalar : link_result)(c, instr);
    }
}

static void decide(gn_vm *m, const gn_instr *branch, gn_lanes *yes, gn_lanes *no)
{
    if (gn_lanes_has(&m->active, ((chain *)m)->lane))
        note_steering((chain *)m, branch);
    gn_checked_decide(m, branch, yes, no);
}

static void move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived)
{
    const chain *c = (chain *)m;
    const gn_move *moves = m->program->moves + instr->moves;
    gn_checked_move(m, instr, arrived);
    for (uint32_t i = 0; gn_lanes_has(&m->active, c->lane) && i < instr->move_count; i++)
        *links_of(c, moves[i].to) = *links_of(c, moves[i].from);
}

// Choosing

static void choose_causes(const chain *c, links from, int depth)
{
    for (int i = 0; depth && i < LINKS && from.to[i]; i++) {
        event_at(c, from.to[i])->chosen = true;
        choose_causes(c, event_at(c, from.to[i])->parents, depth - 1);
    }
}

// Walks back along the fault. Of the rounds of a loop, only the first that it passed is kept.
static void choose_events(const chain *c, links from)
{
    g_autoptr(GHashTable) earliest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (event *e; (e = event_at(c, from.to[0]))->faulty; from = e->parents) {
        const gn_assignment *a = e->assignment;
        char *key = g_strdup_printf("%u:%u %s", a->place.file, a->place.line, a->name);
        event *later = g_hash_table_lookup(earliest, key);
        if (later)
            later->chosen = false;
        e->chosen = true;
        g_hash_table_insert(earliest, key, e);
    }
    choose_causes(c, from, CAUSE_DEPTH);
}

static links find_end(const chain *c)
{
    const gn_vm *m = &c->checker.interpreter.machine;
    for (uint32_t i = 0; gn_lanes_has(&m->active, c->lane) && i < m->program->output_count; i++)
        if (is_faulty(c, m->program->outputs[i]))
            return *links_of(c, m->program->outputs[i]);
    return c->steered;
}

bool gn_trace_chain(gn_shader_state *state, const gn_site causes[GN_CAUSES],
                    const gn_shader_run_params *params, gn_error *err)
{
    static const gn_algebra chaining = {compute, decide, move};
    // Equal literals stay apart, so that each has the assignment that it stands in.
    const gn_lowering how = {.tracing = true, .literals_vary = true};
    g_auto(gn_sites) sites = {0};
    if (!gn_sites_find(&sites, state, how, 0, err))
        return false;
    memcpy(gn_site_at(&sites, 0), causes, GN_CAUSES * sizeof *causes);
    g_auto(chain) c = {
        .params = params,
        .lane = params->x % 2 + params->y % 2 * 2,
        .links = g_new0(links, sites.program->plane_size / GN_GROUP),
        .events = g_array_set_size(g_array_new(false, true, sizeof(event)), 1),
        .words = g_array_new(false, false, sizeof(uint32_t)),
    };
    if (!gn_checker_init(&c.checker, &chaining, state, &sites, err) ||
        !gn_checker_run(&c.checker, (gn_tile){params->x & ~1, params->y & ~1, 2, 2}, false, err))
        return false;
    choose_events(&c, find_end(&c));
    for (const event *e = event_at(&c, 0); e < event_at(&c, c.events->len); e++)
        if (e->chosen)
            gn_report_assignment(sites.program, e->assignment,
                                 &g_array_index(c.words, uint32_t, e->first_word), params);
    return true;
}
