// Control flow and variables, in SSA form as they are built. A journal of stores lets a construct
// be undone, and tells an EXIT which cells have changed since its block began.
#include "shader/ir/builder.h"

typedef struct cell {
    gn_ref value;
    gn_ref journalled; // The construct whose part of the journal has this cell already.
    uint32_t visit;
    uint32_t position; // In a list of changed cells, during a visit.
} cell;

typedef struct entry {
    uint32_t cell;
    gn_ref value, journalled;
} entry;

typedef struct way_out {
    gn_ref node;
    uint32_t first, count; // Its changes.
} way_out;

typedef struct construct {
    gn_ref node;
    uint32_t cells;   // Those from here on are its own.
    uint32_t journal; // Where its part begins.
    GArray *exits;    // BLOCK: way_out.
    GArray *changes;  // entry. BLOCK: what each EXIT brings. LOOP: its PHIs.
} construct;

static void clear_construct(void *data)
{
    construct *c = data;
    g_clear_pointer(&c->exits, g_array_unref);
    g_clear_pointer(&c->changes, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(construct, clear_construct)

void gn_flow_init(gn_builder *b)
{
    b->cells = g_array_new(false, false, sizeof(cell));
    b->journal = g_array_new(false, false, sizeof(entry));
    b->constructs = g_array_new(false, false, sizeof(construct));
    b->reachable = true;
}

static construct *construct_at(const gn_builder *b, uint32_t depth)
{
    return &g_array_index(b->constructs, construct, depth);
}

void gn_flow_clear(gn_builder *b)
{
    for (uint32_t depth = 0; depth < b->constructs->len; depth++)
        clear_construct(construct_at(b, depth));
    g_array_unref(b->cells);
    g_array_unref(b->journal);
    g_array_unref(b->constructs);
}

static construct *innermost(const gn_builder *b)
{
    return b->constructs->len ? construct_at(b, b->constructs->len - 1) : NULL;
}

gn_ref gn_innermost(const gn_builder *b)
{
    return innermost(b) ? innermost(b)->node : 0;
}

static cell *cell_at(const gn_builder *b, uint32_t index)
{
    return &g_array_index(b->cells, cell, index);
}

static entry *entry_at(const GArray *entries, uint32_t index)
{
    return &g_array_index(entries, entry, index);
}

uint32_t gn_cell_push(gn_builder *b, gn_ref value)
{
    cell pushed = {value};
    g_array_append_val(b->cells, pushed);
    return b->cells->len - 1;
}

void gn_cells_pop(gn_builder *b, uint32_t first)
{
    b->cells->len = first;
}

gn_ref gn_cell_get(const gn_builder *b, uint32_t index)
{
    return cell_at(b, index)->value;
}

void gn_cell_set(gn_builder *b, uint32_t index, gn_ref value)
{
    cell *c = cell_at(b, index);
    const construct *top = innermost(b);
    if (c->value != value && top && index < top->cells && c->journalled != top->node) {
        entry old = {index, c->value, c->journalled};
        g_array_append_val(b->journal, old);
        c->journalled = top->node;
    }
    c->value = value;
}

static void undo(gn_builder *b, const construct *c)
{
    while (b->journal->len > c->journal) {
        const entry *old = entry_at(b->journal, --b->journal->len);
        cell_at(b, old->cell)->value = old->value;
        cell_at(b, old->cell)->journalled = old->journalled;
    }
}

static construct *open_construct(gn_builder *b, gn_op op, gn_ref condition)
{
    if (b->constructs->len == GN_MAX_CONSTRUCTS)
        gn_builder_fail(b, GN_ERROR_LIMIT, "more than %d cases and branches within one another",
                        GN_MAX_CONSTRUCTS);
    construct c = {gn_append(b, (gn_node){op, .from = {condition}}), b->cells->len, b->journal->len,
                   g_array_new(false, false, sizeof(way_out)),
                   g_array_new(false, false, sizeof(entry))};
    g_array_append_val(b->constructs, c);
    return innermost(b);
}

uint32_t gn_block(gn_builder *b)
{
    open_construct(b, GN_OP_BLOCK, 0);
    return b->constructs->len - 1;
}

void gn_if(gn_builder *b, gn_ref condition)
{
    open_construct(b, GN_OP_IF, condition);
}

static void add_edge(gn_builder *b, gn_ref node, gn_ref to, gn_ref from)
{
    if (!gn_builder_spend(b, 1))
        return;
    if (!gn_node_at(b, node)->edge_count++)
        gn_node_at(b, node)->edges = b->edges->len;
    gn_incoming edge = {to, from};
    g_array_append_val(b->edges, edge);
}

void gn_loop(gn_builder *b, const uint32_t *cells, size_t count)
{
    construct *c = open_construct(b, GN_OP_LOOP, 0);
    for (size_t i = 0; i < count; i++) {
        gn_ref first = gn_cell_get(b, cells[i]);
        gn_node node = {GN_OP_PHI, gn_node_at(b, first)->type,
                        .may_be_unset = gn_node_at(b, first)->may_be_unset, .imm = c->node};
        entry phi = {cells[i], gn_append(b, node)};
        add_edge(b, c->node, phi.value, first);
        g_array_append_val(c->changes, phi);
        gn_cell_set(b, cells[i], phi.value);
    }
}

void gn_exit(gn_builder *b, uint32_t block)
{
    construct *c = construct_at(b, block);
    way_out way = {gn_append(b, (gn_node){GN_OP_EXIT, .imm = c->node}), c->changes->len};
    b->reachable = false;
    if (!gn_builder_spend(b, 8 * (size_t)(b->journal->len - c->journal)))
        return;
    b->visit++;
    for (uint32_t i = c->journal; i < b->journal->len; i++) {
        entry change = {entry_at(b->journal, i)->cell};
        if (change.cell >= c->cells || cell_at(b, change.cell)->visit == b->visit)
            continue;
        cell_at(b, change.cell)->visit = b->visit;
        change.value = gn_cell_get(b, change.cell);
        g_array_append_val(c->changes, change);
    }
    way.count = c->changes->len - way.first;
    g_array_append_val(c->exits, way);
}

void gn_discard(gn_builder *b)
{
    gn_append(b, (gn_node){GN_OP_DISCARD});
    b->reachable = false;
}

// What each cell that a block changes holds at each of its exits.
typedef struct meeting {
    GArray *cells;
    gn_ref *values; // By exit, then by cell.
    uint32_t exits;
} meeting;

static void clear_meeting(meeting *m)
{
    g_array_unref(m->cells);
    g_free(m->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(meeting, clear_meeting)

static gn_ref *value_at_exit(const meeting *m, uint32_t exit, uint32_t position)
{
    return &m->values[(size_t)exit * m->cells->len + position];
}

static const way_out *exit_at(const construct *c, uint32_t index)
{
    return &g_array_index(c->exits, way_out, index);
}

static meeting gather(gn_builder *b, const construct *c)
{
    meeting m = {g_array_new(false, false, sizeof(uint32_t)), NULL, c->exits->len};
    b->visit++;
    for (uint32_t i = 0; i < c->changes->len; i++) {
        cell *changed = cell_at(b, entry_at(c->changes, i)->cell);
        if (changed->visit != b->visit) {
            changed->visit = b->visit;
            changed->position = m.cells->len;
            g_array_append_val(m.cells, entry_at(c->changes, i)->cell);
        }
    }
    if (!gn_builder_spend(b, 2 * (size_t)m.exits * m.cells->len))
        m.exits = 0;
    m.values = g_new(gn_ref, (size_t)m.exits * m.cells->len + 1);
    for (uint32_t e = 0; e < m.exits; e++) {
        for (uint32_t i = 0; i < m.cells->len; i++)
            *value_at_exit(&m, e, i) = gn_cell_get(b, g_array_index(m.cells, uint32_t, i));
        for (uint32_t i = 0; i < exit_at(c, e)->count; i++) {
            const entry *change = entry_at(c->changes, exit_at(c, e)->first + i);
            *value_at_exit(&m, e, cell_at(b, change->cell)->position) = change->value;
        }
    }
    return m;
}

// Whether every lane can run all of a block: it is cheap, does nothing but compute, and has no
// branch other than IFs at its top level that leave it.
static bool can_flatten(gn_builder *b, const construct *c)
{
    int cost = 0;
    for (gn_ref ref = c->node + 1; ref < b->nodes->len && gn_builder_spend(b, 1); ref++) {
        const gn_node *node = gn_node_at(b, ref);
        bool harmless = gn_op_is_pure(node->op) || node->op == GN_OP_LOAD ||
                        node->op == GN_OP_READ || node->op == GN_OP_FLAG;
        if (node->hoisted || node->op == GN_OP_NOP || node->op == GN_OP_ENDIF)
            continue;
        if (node->op == GN_OP_IF     ? gn_scope_of(b, ref) != c->node
            : node->op == GN_OP_EXIT ? node->imm != c->node
                                     : !harmless)
            return false;
        cost += harmless ? gn_ops[node->op].cost : 0;
        if (cost > b->params.flatten_cost)
            return false;
    }
    return b->params.flatten_cost > 0;
}

// Removes the block. Each exit but the last is the whole of an IF, whose condition selects.
static void flatten(gn_builder *b, const construct *c, const meeting *m)
{
    g_autofree gn_ref *conditions = g_new(gn_ref, m->exits);
    for (uint32_t e = 0; e < m->exits; e++) {
        gn_ref exit = exit_at(c, e)->node, scope = gn_scope_of(b, exit);
        conditions[e] = gn_node_at(b, scope)->from[0];
        gn_node_at(b, exit)->op = gn_node_at(b, scope)->op = GN_OP_NOP;
        if (scope != c->node)
            gn_node_at(b, exit + 1)->op = GN_OP_NOP;
    }
    for (uint32_t i = 0; i < m->cells->len; i++) {
        gn_ref value = *value_at_exit(m, m->exits - 1, i);
        for (uint32_t e = m->exits - 1; e--;)
            value = gn_select(b, conditions[e], *value_at_exit(m, e, i), value);
        gn_cell_set(b, g_array_index(m->cells, uint32_t, i), value);
    }
}

static void merge(gn_builder *b, const construct *c, const meeting *m)
{
    gn_append(b, (gn_node){GN_OP_END, .imm = c->node});
    g_autofree gn_ref *phis = g_new0(gn_ref, m->cells->len + 1);
    for (uint32_t i = 0; i < m->cells->len; i++) {
        gn_ref value = *value_at_exit(m, 0, i);
        gn_node phi = {GN_OP_PHI, gn_node_at(b, value)->type, .imm = c->node};
        bool needed = value > c->node && !gn_node_at(b, value)->hoisted;
        for (uint32_t e = 0; e < m->exits; e++) {
            needed |= *value_at_exit(m, e, i) != value;
            phi.may_be_unset |= gn_node_at(b, *value_at_exit(m, e, i))->may_be_unset;
        }
        if (needed)
            value = phis[i] = gn_append(b, phi);
        gn_cell_set(b, g_array_index(m->cells, uint32_t, i), value);
    }
    for (uint32_t e = 0; e < m->exits; e++)
        for (uint32_t i = 0; i < m->cells->len; i++)
            if (phis[i])
                add_edge(b, exit_at(c, e)->node, phis[i], *value_at_exit(m, e, i));
}

static void close_block(gn_builder *b, const construct *c)
{
    g_auto(meeting) m = gather(b, c);
    b->reachable = m.exits > 0;
    bool falls_out = m.exits && gn_scope_of(b, exit_at(c, m.exits - 1)->node) == c->node;
    if (!m.exits)
        gn_node_at(b, c->node)->op = GN_OP_NOP;
    else if (falls_out && (m.exits == 1 || can_flatten(b, c)))
        flatten(b, c, &m);
    else
        merge(b, c, &m);
}

static void close_loop(gn_builder *b, const construct *c)
{
    gn_origin inside = b->origin;
    b->origin = g_array_index(b->origins, gn_origin, gn_node_at(b, c->node)->origin);
    uint32_t count = b->reachable ? c->changes->len : 0;
    g_autofree gn_ref *values = g_new(gn_ref, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        gn_node *node = gn_node_at(b, values[i] = gn_cell_get(b, entry_at(c->changes, i)->cell));
        // The moves run one after another, so none may read a PHI that another one sets.
        if (node->op == GN_OP_PHI && node->imm == c->node &&
            values[i] != entry_at(c->changes, i)->value)
            values[i] = gn_append(b, (gn_node){GN_OP_COPY, node->type, .from = {values[i]}});
    }
    gn_ref repeat = gn_append(b, (gn_node){GN_OP_REPEAT, .imm = c->node});
    for (uint32_t i = 0; i < count; i++)
        add_edge(b, repeat, entry_at(c->changes, i)->value, values[i]);
    b->origin = inside;
    b->reachable = false;
}

void gn_close(gn_builder *b)
{
    gn_op op = gn_node_at(b, gn_innermost(b))->op;
    if (op == GN_OP_BLOCK && b->reachable)
        gn_exit(b, b->constructs->len - 1);
    if (op == GN_OP_LOOP)
        close_loop(b, innermost(b));
    if (op == GN_OP_IF) {
        gn_append(b, (gn_node){GN_OP_ENDIF, .imm = gn_innermost(b)});
        b->reachable = true;
    }
    g_auto(construct) c = *construct_at(b, --b->constructs->len);
    if (b->failed)
        return;
    undo(b, &c);
    gn_node_at(b, c.node)->closed = true;
    if (op == GN_OP_BLOCK)
        close_block(b, &c);
}
