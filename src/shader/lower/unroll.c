// Which loops to write out. That turns what depends only on a loop's counter into constants or
// work for the prologue, and arrays that it indexes into plain values, at the price of more code.
// One attempt at lowering builds each loop and judges it here; the next follows the advice.
#include "shader/lower/context.h"
#include "shader/run/kernels.h"

// Sizes are sums of costs.
enum {
    MAX_ROUNDS = 64,
    SMALL = 200,       // A loop of this size, written out, needs no other reason.
    LARGE = 2500,      // One of this size must save
    WORTH = 6,         // one part in so many.
    MAX_GROWTH = 9000, // Of the whole program. Most of it is kept for loops within loops.
};

typedef enum certainty { PER_PIXEL, PER_FRAME, CONSTANT } certainty;

typedef struct subdivision {
    gn_builder *b;
    gn_ref loop, end;
    uint8_t *certainties; // In any one round, for the nodes from `loop` on.
    uint32_t *bits;       // Of the constant ones, in the round that is being tried.
} subdivision;

static certainty certainty_of(const subdivision *s, gn_ref ref)
{
    if (ref > s->loop)
        return s->certainties[ref - s->loop];
    return gn_is_const(s->b, ref)           ? CONSTANT
           : gn_node_at(s->b, ref)->hoisted ? PER_FRAME
                                            : PER_PIXEL;
}

// Starts by assuming that every PHI of a loop is constant. Returns whether it lowered one.
static bool lower_certainties(subdivision *s)
{
    bool lowered = false;
    for (gn_ref ref = s->loop; ref < s->end; ref++) {
        const gn_node *node = gn_node_at(s->b, ref);
        uint8_t *own = &s->certainties[ref - s->loop];
        if (gn_op_is_pure(node->op))
            *own = MIN(MIN(certainty_of(s, node->from[0]), certainty_of(s, node->from[1])),
                       certainty_of(s, node->from[2]));
        else if (node->op == GN_OP_PHI && gn_node_at(s->b, node->imm)->op == GN_OP_LOOP)
            *own = MIN(*own, node->imm == s->loop ? CONSTANT : PER_FRAME);
        else if (node->op != GN_OP_CONST)
            *own = node->hoisted ? PER_FRAME : PER_PIXEL;
        for (uint32_t i = 0; node->op != GN_OP_EXIT && i < node->edge_count; i++) {
            gn_incoming edge = *gn_edge_at(s->b, node->edges + i);
            uint8_t *phi = &s->certainties[edge.to - s->loop];
            lowered |= certainty_of(s, edge.from) < *phi;
            *phi = MIN(*phi, certainty_of(s, edge.from));
        }
    }
    return lowered;
}

// The condition of the first constant way out that every round passes, or 0.
static gn_ref find_test(const subdivision *s)
{
    for (gn_ref ref = s->loop; ref + 1 < s->end; ref++) {
        const gn_node *node = gn_node_at(s->b, ref), *next = gn_node_at(s->b, ref + 1);
        if (node->op != GN_OP_IF || next->op != GN_OP_EXIT || next->imm > s->loop ||
            certainty_of(s, node->from[0]) != CONSTANT)
            continue;
        gn_ref scope = gn_scope_of(s->b, ref);
        if (scope == s->loop ||
            (gn_node_at(s->b, scope)->op == GN_OP_BLOCK && gn_scope_of(s->b, scope) == s->loop))
            return node->from[0];
    }
    return 0;
}

static uint32_t bits_of(const subdivision *s, gn_ref ref)
{
    return gn_is_const(s->b, ref) ? gn_node_at(s->b, ref)->imm
           : ref > s->loop        ? s->bits[ref - s->loop]
                                  : 0;
}

static void try_node(const subdivision *s, gn_ref ref)
{
    const gn_node *node = gn_node_at(s->b, ref);
    if (gn_op_is_pure(node->op) && certainty_of(s, ref) == CONSTANT)
        s->bits[ref - s->loop] = gn_evaluate(node->op, bits_of(s, node->from[0]),
                                             bits_of(s, node->from[1]), bits_of(s, node->from[2]));
    for (uint32_t i = 0; (ref == s->loop || ref + 1 == s->end) && i < node->edge_count; i++) {
        gn_incoming edge = *gn_edge_at(s->b, node->edges + i);
        s->bits[edge.to - s->loop] = bits_of(s, edge.from);
    }
}

// How many rounds begin, the one that leaves included. 0 if too many.
static int count_rounds(const subdivision *s, gn_ref test, int limit)
{
    try_node(s, s->loop);
    for (int round = 1; round <= limit; round++) {
        for (gn_ref ref = s->loop + 1; ref < s->end; ref++) {
            try_node(s, ref);
            if (ref == test && bits_of(s, test))
                return round;
        }
    }
    return 0;
}

// What a round would cost when written out, and what that would save.
static void weigh(const subdivision *s, int *size, int *saving)
{
    for (gn_ref ref = s->loop; ref < s->end; ref++) {
        const gn_node *node = gn_node_at(s->b, ref);
        bool indexes = node->op == GN_OP_LOAD && node->from[0] > s->loop &&
                       certainty_of(s, node->from[0]) == CONSTANT;
        if (node->hoisted || node->op == GN_OP_PHI)
            continue;
        if (indexes || (gn_op_is_pure(node->op) && certainty_of(s, ref) != PER_PIXEL))
            *saving += indexes ? 2 : gn_ops[node->op].cost;
        else
            *size += MIN(gn_ops[node->op].cost, 32);
    }
}

void gn_judge_loop(gn_lowerer *c, gn_ref loop, uint32_t place, int growth_before)
{
    enum { MAX_NODES = 8192, MAX_PASSES = 8 };
    uint32_t count = c->b->nodes->len - loop;
    if (c->b->failed || count > MAX_NODES || c->how->tracing)
        return;
    g_autofree uint8_t *certainties = memset(g_malloc(count), CONSTANT, count);
    g_autofree uint32_t *bits = g_new0(uint32_t, count);
    subdivision s = {c->b, loop, loop + count, certainties, bits};
    for (int pass = 0; lower_certainties(&s); pass++)
        if (pass == MAX_PASSES)
            return;
    int size = c->growth - growth_before + 1, saving = 0;
    weigh(&s, &size, &saving);
    int room = MIN(saving * WORTH >= size ? LARGE : SMALL,
                   MAX_GROWTH / (c->loop_depth ? 1 : 3) - c->growth);
    gn_ref test = find_test(&s);
    int rounds = test ? count_rounds(&s, test, MIN(room / size, MAX_ROUNDS) + 1) : 0;
    if (rounds) {
        g_hash_table_insert(c->rounds, GUINT_TO_POINTER(place), GINT_TO_POINTER(rounds));
        c->growth += MAX(rounds - 2, 0) * size;
    }
}
