#include "shader/ir/analysis.h"

enum { SIMPLIFY_ROUNDS = 3, MAX_VARYING_ROUNDS = 32 };

#define NONE UINT32_MAX
#define MANY (UINT32_MAX - 1)

static void add_candidate(gn_ref *only, gn_ref candidate)
{
    *only = *only == NONE || *only == candidate ? candidate : MANY;
}

static bool is_loop_phi(const gn_builder *b, gn_ref ref)
{
    const gn_node *node = gn_node_at(b, ref);
    return node->op == GN_OP_PHI && gn_node_at(b, node->imm)->op == GN_OP_LOOP;
}

// A loop gets a PHI for every part of each variable that it sets, and many never change.
static bool find_idle_phis(gn_builder *b, gn_ref *same)
{
    g_autofree gn_ref *source = g_new(gn_ref, b->nodes->len);  // Of a PHI.
    g_autofree gn_ref *carried = g_new(gn_ref, b->nodes->len); // The loop's PHI that it feeds.
    memset(source, 0xff, b->nodes->len * sizeof *source);
    memset(carried, 0xff, b->nodes->len * sizeof *carried);
    for (uint32_t i = 0; i < b->edges->len; i++) {
        gn_incoming edge = *gn_edge_at(b, i);
        if (edge.from != edge.to)
            add_candidate(&source[edge.to], edge.from);
        if (edge.from > edge.to && is_loop_phi(b, edge.to))
            add_candidate(&carried[edge.from], edge.to);
    }
    bool found = false;
    for (gn_ref ref = 0; ref < b->nodes->len; ref++) {
        gn_node *node = gn_node_at(b, ref);
        if (node->op != GN_OP_PHI || source[ref] >= MANY)
            continue;
        gn_ref value = same[source[ref]];
        bool clashes = is_loop_phi(b, value) && carried[ref] != NONE && carried[ref] != value;
        if (!clashes && (value < node->imm || gn_node_at(b, value)->hoisted)) {
            same[ref] = value;
            node->op = GN_OP_NOP;
            found = true;
        }
    }
    return found;
}

static bool is_table(const gn_builder *b, uint32_t array)
{
    return !gn_slot_is_wide(g_array_index(b->arrays, gn_ir_array, array).first);
}

static void remove_idle_phis(gn_builder *b, gn_ref *outputs, uint32_t count)
{
    g_autofree gn_ref *same = g_new(gn_ref, b->nodes->len);
    for (gn_ref ref = 0; ref < b->nodes->len; ref++)
        same[ref] = ref;
    for (int round = 0; round < SIMPLIFY_ROUNDS && find_idle_phis(b, same); round++) {
        for (gn_ref ref = 0; ref < b->nodes->len; ref++) {
            gn_node *node = gn_node_at(b, ref);
            bool hoisted = gn_op_is_pure(node->op);
            for (int i = 0; i < 3; i++) {
                node->from[i] = same[node->from[i]];
                hoisted &= gn_node_at(b, node->from[i])->hoisted;
            }
            node->hoisted |= hoisted;
        }
        for (uint32_t i = 0; i < b->edges->len; i++)
            gn_edge_at(b, i)->from = same[gn_edge_at(b, i)->from];
        for (uint32_t i = 0; i < count; i++)
            outputs[i] = same[outputs[i]];
    }
}

// Beside its operands and the construct around it, a PHI needs its values, a BLOCK its EXITs, and
// an array whatever writes it. These are lists; the arrays' come after the nodes'.
typedef struct need {
    gn_ref ref;
    uint32_t next;
} need;

typedef struct marker {
    gn_builder *b;
    gn_analysis *a;
    uint32_t *first_need;
    GArray *needs, *pending;
} marker;

static void add_need(marker *m, uint32_t owner, gn_ref ref)
{
    need added = {ref, m->first_need[owner]};
    m->first_need[owner] = m->needs->len;
    g_array_append_val(m->needs, added);
}

static void mark(marker *m, gn_ref ref)
{
    if (!m->a->live[ref])
        g_array_append_val(m->pending, ref);
    m->a->live[ref] = true;
}

static void mark_needs(marker *m, uint32_t owner)
{
    for (uint32_t i = m->first_need[owner]; i; i = g_array_index(m->needs, need, i).next)
        mark(m, g_array_index(m->needs, need, i).ref);
}

static void collect_needs(marker *m)
{
    const gn_builder *b = m->b;
    for (gn_ref ref = 0; ref < b->nodes->len; ref++) {
        const gn_node *node = gn_node_at(b, ref);
        switch (node->op) {
        case GN_OP_PHI: add_need(m, ref, node->imm); break;
        case GN_OP_EXIT:
        case GN_OP_END:
        case GN_OP_ENDIF:
        case GN_OP_REPEAT: add_need(m, node->imm, ref); break;
        case GN_OP_STORE:
        case GN_OP_CLEAR: add_need(m, b->nodes->len + node->imm, ref); break;
        case GN_OP_DISCARD:
        case GN_OP_REQUIRE:
        case GN_OP_TRACE: mark(m, ref); break;
        default: break;
        }
    }
    for (uint32_t i = 0; i < b->edges->len; i++)
        add_need(m, gn_edge_at(b, i)->to, gn_edge_at(b, i)->from);
}

static void mark_pending(marker *m)
{
    const gn_builder *b = m->b;
    while (m->pending->len) {
        gn_ref ref = g_array_index(m->pending, gn_ref, --m->pending->len);
        const gn_node *node = gn_node_at(b, ref);
        for (int i = 0; i < 3; i++)
            mark(m, node->from[i]);
        if (!node->hoisted)
            mark(m, gn_scope_of(b, ref));
        mark_needs(m, ref);
        if (node->op == GN_OP_LOAD && !m->a->array_live[node->imm]) {
            m->a->array_live[node->imm] = true;
            mark_needs(m, b->nodes->len + node->imm);
        }
    }
}

static void find_live(gn_analysis *a, gn_builder *b, const gn_ref *outputs, uint32_t count)
{
    g_autofree uint32_t *first_need = g_new0(uint32_t, b->nodes->len + b->arrays->len);
    g_autoptr(GArray) needs = g_array_set_size(g_array_new(false, true, sizeof(need)), 1);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(gn_ref));
    marker m = {b, a, first_need, needs, pending};
    collect_needs(&m);
    mark(&m, 0);
    for (uint32_t i = 0; i < count; i++)
        mark(&m, outputs[i]);
    mark_pending(&m);
    a->useful = g_memdup2(a->live, b->nodes->len * sizeof *a->live);
    for (gn_ref ref = 0; ref < b->nodes->len; ref++)
        if (gn_node_at(b, ref)->op == GN_OP_LOOP) // One that never ends is an error, even unused.
            mark(&m, ref);
    mark_pending(&m);
}

// For each construct, the outermost block that an EXIT inside it names.
static gn_ref *find_reach(const gn_analysis *a, const gn_builder *b)
{
    gn_ref *reach = g_new0(gn_ref, b->nodes->len);
    memset(reach, 0xff, b->nodes->len * sizeof *reach);
    for (gn_ref ref = b->nodes->len; --ref;) {
        if (!a->live[ref] || !gn_op_is_control(gn_node_at(b, ref)->op))
            continue;
        if (gn_node_at(b, ref)->op == GN_OP_EXIT)
            reach[ref] = gn_node_at(b, ref)->imm;
        gn_ref scope = gn_scope_of(b, ref);
        reach[scope] = MIN(reach[scope], reach[ref]);
    }
    return reach;
}

static bool is_varying(const gn_analysis *a, const gn_builder *b, const gn_node *node)
{
    if (node->op == GN_OP_PHI)
        return gn_node_at(b, node->imm)->op == GN_OP_BLOCK && a->varying[node->imm];
    if (node->op == GN_OP_VARYING || node->op == GN_OP_DPDX || node->op == GN_OP_DPDY ||
        (node->op == GN_OP_LOAD && node->imm != GN_TEXEL && !is_table(b, node->imm)) ||
        (gn_op_is_lookup(node->op) && !gn_reads_picture(b, node)))
        return true;
    return a->varying[node->from[0]] || a->varying[node->from[1]] || a->varying[node->from[2]];
}

static bool spread_varying(gn_analysis *a, const gn_builder *b, const gn_ref *reach)
{
    bool again = false;
    for (gn_ref ref = 1; ref < b->nodes->len; ref++) {
        const gn_node *node = gn_node_at(b, ref);
        if (!a->live[ref])
            continue;
        a->varying[ref] |= is_varying(a, b, node);
        for (uint32_t i = 0; i < node->edge_count; i++) {
            gn_incoming edge = *gn_edge_at(b, node->edges + i);
            again |= a->varying[edge.from] && !a->varying[edge.to] && edge.to < ref;
            a->varying[edge.to] |= a->varying[edge.from];
        }
        // Lanes that diverge in a construct converge after it, unless some jump past it.
        bool closes = node->op == GN_OP_END || node->op == GN_OP_ENDIF || node->op == GN_OP_REPEAT;
        if (closes && a->varying[node->imm] && reach[node->imm] < node->imm)
            a->varying[gn_scope_of(b, node->imm)] = true;
    }
    return again;
}

static void find_varying(gn_analysis *a, const gn_builder *b)
{
    g_autofree gn_ref *reach = find_reach(a, b);
    for (int round = 1; spread_varying(a, b, reach); round++)
        for (gn_ref ref = 0; round == MAX_VARYING_ROUNDS && ref < b->nodes->len; ref++)
            a->varying[ref] |= gn_node_at(b, ref)->op == GN_OP_PHI;
}

static bool is_verbatim(const gn_analysis *a, const gn_node *node)
{
    switch (node->op) {
    case GN_OP_CONST:
    case GN_OP_UNSET:
    case GN_OP_FROM_BITS:
    case GN_OP_PHI: return true;
    case GN_OP_LOAD: return node->imm == GN_TEXEL;
    case GN_OP_SELECT: return a->verbatim[node->from[1]] && a->verbatim[node->from[2]];
    case GN_OP_COPY:
    case GN_OP_READ:
    case GN_OP_FLAG: return a->verbatim[node->from[0]];
    default: return false;
    }
}

static void find_verbatim(gn_analysis *a, const gn_builder *b)
{
    memset(a->verbatim, true, b->nodes->len);
    bool again = true;
    for (int round = 0; again && round < MAX_VARYING_ROUNDS; round++) {
        again = false;
        for (gn_ref ref = 0; ref < b->nodes->len; ref++) {
            const gn_node *node = gn_node_at(b, ref);
            a->verbatim[ref] &= is_verbatim(a, node);
            for (uint32_t i = 0; i < node->edge_count; i++) {
                const gn_incoming edge = *gn_edge_at(b, node->edges + i);
                again |= !a->verbatim[edge.from] && a->verbatim[edge.to] && edge.to < ref;
                a->verbatim[edge.to] &= a->verbatim[edge.from];
            }
        }
    }
    if (again)
        memset(a->verbatim, false, b->nodes->len);
}

// What a comparison is about: its operands, in either order, and its line. To g_free().
static char *subject_of(const gn_builder *b, const gn_node *node)
{
    const gn_place place = g_array_index(b->origins, gn_origin, node->origin).place;
    return g_strdup_printf("%u %u %u:%u", MIN(node->from[0], node->from[1]),
                           MAX(node->from[0], node->from[1]), place.file, place.line);
}

// A line that asks whether a value is below, at and above another, as in `x < 0. || x >= 0.`, can
// only be looking for a NaN.
static void find_guards(gn_analysis *a, const gn_builder *b)
{
    enum { BELOW = 1, AT = 2, ABOVE = 4 };
    g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int round = 0; round < 2; round++) {
        for (gn_ref ref = 0; ref < b->nodes->len; ref++) {
            const gn_node *node = gn_node_at(b, ref);
            if (!a->live[ref] || node->op < GN_OP_LESS || node->op > GN_OP_EQUAL)
                continue;
            char *subject = subject_of(b, node);
            unsigned cases = GPOINTER_TO_UINT(g_hash_table_lookup(asked, subject));
            cases |= node->op == GN_OP_LESS ? 0 : AT;
            cases |= node->op == GN_OP_EQUAL ? 0 : node->from[0] < node->from[1] ? BELOW : ABOVE;
            a->guard[ref] = cases == (BELOW | AT | ABOVE);
            g_hash_table_insert(asked, subject, GUINT_TO_POINTER(cases));
        }
    }
}

void gn_analyse(gn_analysis *a, gn_builder *b, gn_ref *outputs, uint32_t count)
{
    *a = (gn_analysis){.live = g_new0(bool, b->nodes->len),
                       .varying = g_new0(bool, b->nodes->len),
                       .guard = g_new0(bool, b->nodes->len),
                       .verbatim = g_new0(bool, b->nodes->len),
                       .array_live = g_new0(bool, b->arrays->len)};
    remove_idle_phis(b, outputs, count);
    find_live(a, b, outputs, count);
    if (b->params.checking)
        find_guards(a, b);
    if (b->params.has_buffers)
        find_verbatim(a, b);
    if (b->params.all_wide)
        memset(a->varying, true, b->nodes->len);
    else
        find_varying(a, b);
}

void gn_analysis_clear(gn_analysis *a)
{
    g_free(a->live);
    g_free(a->useful);
    g_free(a->varying);
    g_free(a->guard);
    g_free(a->verbatim);
    g_free(a->array_live);
}
