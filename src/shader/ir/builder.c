#include "shader/ir/builder.h"

#include <math.h>

#include "shader/run/kernels.h"

enum { MAX_WORK = 40 * GN_MAX_NODES };

void gn_builder_init(gn_builder *b, const gn_builder_params *params, gn_error *err)
{
    *b = (gn_builder){
        .params = *params,
        .nodes = g_array_new(false, false, sizeof(gn_node)),
        .edges = g_array_new(false, false, sizeof(gn_incoming)),
        .arrays = g_array_new(false, false, sizeof(gn_ir_array)),
        .origins = g_array_new(false, true, sizeof(gn_origin)),
        .assignments = g_array_new(false, false, sizeof(gn_assignment)),
        .strings = g_string_chunk_new(256),
        .shared = g_new0(gn_ref, 1024),
        .shared_size = 1024,
        .tables =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .err = err,
    };
    gn_flow_init(b);
    g_array_set_size(b->origins, 1);
    gn_append(b, (gn_node){GN_OP_CONST, GN_FLOAT, .hoisted = true});
    gn_array_new(b, 4); // GN_TEXEL
}

void gn_builder_clear(gn_builder *b)
{
    gn_flow_clear(b);
    g_array_unref(b->nodes);
    g_array_unref(b->edges);
    g_clear_pointer(&b->arrays, g_array_unref);
    g_clear_pointer(&b->origins, g_array_unref);
    g_clear_pointer(&b->assignments, g_array_unref);
    g_clear_pointer(&b->strings, g_string_chunk_free);
    g_free(b->shared);
    g_hash_table_unref(b->tables);
}

void gn_builder_fail(gn_builder *b, gn_status status, const char *format, ...)
{
    if (b->failed)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    gn_error_at(b->err, status, b->params.sources, b->origin.place, "%s", message);
    b->failed = true;
}

bool gn_builder_spend(gn_builder *b, size_t work)
{
    b->work += (int64_t)work;
    if (b->work > MAX_WORK || b->nodes->len + b->edges->len > GN_MAX_NODES)
        gn_builder_fail(b, GN_ERROR_LIMIT,
                        "with its calls inlined, the shader has more than %d operations",
                        GN_MAX_NODES);
    return !b->failed;
}

static uint32_t current_origin(gn_builder *b)
{
    const gn_origin *now = &b->origin;
    const gn_origin *last = &g_array_index(b->origins, gn_origin, b->origins->len - 1);
    if (now->place.line != last->place.line || now->place.file != last->place.file ||
        now->operation != last->operation || now->reason != last->reason ||
        now->quiet != last->quiet)
        g_array_append_vals(b->origins, now, 1);
    return b->origins->len - 1;
}

gn_ref gn_append(gn_builder *b, gn_node node)
{
    if (!gn_builder_spend(b, 1))
        return 0;
    node.origin = current_origin(b);
    node.scope = gn_innermost(b);
    g_array_append_val(b->nodes, node);
    return b->nodes->len - 1;
}

gn_ref gn_scope_of(const gn_builder *b, gn_ref ref)
{
    gn_node *node = gn_node_at(b, ref);
    while (gn_node_at(b, node->scope)->op == GN_OP_NOP)
        node->scope = gn_node_at(b, node->scope)->scope;
    return node->scope;
}

// Sharing

// When checking, an operation that can begin a fault is shared only within its line.
static bool keeps_origin(const gn_builder *b, const gn_node *node)
{
    return b->params.checking && node->op != GN_OP_CONST && node->op != GN_OP_INPUT &&
           node->op != GN_OP_VARYING && (node->type == GN_FLOAT || !gn_op_is_pure(node->op));
}

static bool same_node(const gn_builder *b, const gn_node *x, const gn_node *y)
{
    if (x->op != y->op || x->type != y->type || x->imm != y->imm ||
        memcmp(x->from, y->from, sizeof x->from) != 0)
        return false;
    const gn_origin *p = &g_array_index(b->origins, gn_origin, x->origin);
    const gn_origin *q = &g_array_index(b->origins, gn_origin, y->origin);
    return !keeps_origin(b, x) ||
           (p->place.line == q->place.line && p->place.file == q->place.file &&
            p->reason == q->reason && p->operation == q->operation);
}

static gn_ref *find_shared(const gn_builder *b, const gn_node *node)
{
    uint64_t hash = node->op + node->type * 256u + ((uint64_t)node->imm << 16);
    if (keeps_origin(b, node))
        hash += (uint64_t)g_array_index(b->origins, gn_origin, node->origin).place.line << 40;
    for (int i = 0; i < 3; i++)
        hash = ((hash ^ hash >> 29) + node->from[i]) * 0x9e3779b97f4a7c15u;
    for (uint32_t at = hash >> 32;; at++) {
        gn_ref *entry = &b->shared[at & (b->shared_size - 1)];
        if (!*entry || same_node(b, gn_node_at(b, *entry), node))
            return entry;
    }
}

static void grow_shared(gn_builder *b)
{
    g_autofree gn_ref *old = b->shared;
    b->shared = g_new0(gn_ref, b->shared_size *= 2);
    for (uint32_t i = 0; i < b->shared_size / 2; i++)
        if (old[i])
            *find_shared(b, gn_node_at(b, old[i])) = old[i];
}

static gn_ref share(gn_builder *b, gn_node node)
{
    if (!gn_builder_spend(b, 4))
        return 0;
    node.hoisted = gn_op_is_lookup(node.op) ? gn_reads_picture(b, &node) : node.op != GN_OP_VARYING;
    for (int i = 0; i < 3; i++)
        node.hoisted &= gn_node_at(b, node.from[i])->hoisted;
    if (keeps_origin(b, &node))
        node.origin = current_origin(b);
    if (2 * b->shared_count > b->shared_size)
        grow_shared(b);
    gn_ref *entry = find_shared(b, &node);
    if (*entry && (node.hoisted || !gn_node_at(b, gn_scope_of(b, *entry))->closed))
        return *entry;
    b->shared_count += !*entry;
    return *entry = gn_append(b, node);
}

gn_ref gn_const(gn_builder *b, gn_type type, uint32_t bits)
{
    return type == GN_FLOAT && !bits ? 0 : share(b, (gn_node){GN_OP_CONST, type, .imm = bits});
}

gn_ref gn_input(gn_builder *b, gn_op op, gn_type type, uint32_t index)
{
    return share(b, (gn_node){op, type, .imm = index});
}

// Folding

static bool is_bits(const gn_builder *b, gn_ref ref, uint32_t bits)
{
    return gn_is_const(b, ref) && gn_node_at(b, ref)->imm == bits;
}

static bool is_power_of_two(const gn_builder *b, gn_ref ref)
{
    uint32_t bits = gn_node_at(b, ref)->imm;
    return gn_is_const(b, ref) && !(bits & 0x7fffff) && isnormal(gn_float(bits)) &&
           isnormal(1 / gn_float(bits));
}

static bool commutes(const gn_builder *b, gn_op op, gn_ref x)
{
    switch (op) {
    case GN_OP_MIN:
    case GN_OP_MAX: // The order decides only between zeros.
        return gn_is_const(b, x) && gn_float(gn_node_at(b, x)->imm) != 0;
    case GN_OP_ADD:
    case GN_OP_MUL:
    case GN_OP_EQUAL:
    case GN_OP_BOTH:
    case GN_OP_EITHER:
    case GN_OP_IADD:
    case GN_OP_IMUL:
    case GN_OP_AND:
    case GN_OP_OR:
    case GN_OP_XOR:
    case GN_OP_IEQUAL: return true;
    default: return false;
    }
}

// Identities that hold for every bit pattern. Sets `*x` to the result.
static bool simplify(gn_builder *b, gn_op op, gn_ref *x, gn_ref y, gn_ref z)
{
    gn_node first = *gn_node_at(b, *x);
    switch (op) {
    case GN_OP_SUB:
    case GN_OP_IADD:
    case GN_OP_ISUB:
    case GN_OP_OR:
    case GN_OP_XOR: return is_bits(b, y, 0);
    case GN_OP_MUL: return is_bits(b, y, gn_bits(1));
    case GN_OP_IMUL: return is_bits(b, y, 1);
    case GN_OP_DIV:
        if (!is_power_of_two(b, y))
            return false;
        *x = gn_op2(b, GN_OP_MUL, *x, gn_real(b, 1 / gn_float(gn_node_at(b, y)->imm)));
        return true;
    case GN_OP_MOD:
        if (!is_bits(b, y, gn_bits(1)))
            return false;
        *x = gn_op1(b, GN_OP_FRACT, *x);
        return true;
    case GN_OP_POW:
        if (is_bits(b, y, gn_bits(2)))
            *x = gn_op2(b, GN_OP_MUL, *x, *x);
        return is_bits(b, y, gn_bits(2));
    case GN_OP_NEG:
    case GN_OP_NOT: *x = first.op == op ? first.from[0] : *x; return first.op == op;
    case GN_OP_BOTH:
    case GN_OP_EITHER:
        if (is_bits(b, y, op == GN_OP_BOTH ? 0 : ~0u))
            *x = y;
        return gn_is_const(b, y);
    case GN_OP_SELECT:
        if (first.op == GN_OP_NOT)
            *x = gn_select(b, first.from[0], z, y);
        else if (first.op == GN_OP_CONST || y == z)
            *x = first.imm ? y : z;
        else
            return false;
        return true;
    default: return false;
    }
}

static bool fold(gn_builder *b, const gn_node *node, gn_ref *result)
{
    uint32_t bits[3];
    for (int i = 0; i < 3; i++) {
        if (!gn_is_const(b, node->from[i]))
            return false;
        bits[i] = gn_node_at(b, node->from[i])->imm;
    }
    uint32_t folded = gn_evaluate(node->op, bits[0], bits[1], bits[2]);
    if (b->params.checking && node->type == GN_FLOAT && !isfinite(gn_float(folded)))
        return false;
    *result = gn_const(b, node->type, folded);
    return true;
}

static gn_node select_node(const gn_builder *b, gn_ref condition, gn_ref x, gn_ref y)
{
    return (gn_node){GN_OP_SELECT, gn_node_at(b, x)->type, .from = {condition, x, y},
                     .may_be_unset =
                         gn_node_at(b, x)->may_be_unset || gn_node_at(b, y)->may_be_unset};
}

gn_ref gn_op3(gn_builder *b, gn_op op, gn_ref x, gn_ref y, gn_ref z)
{
    bool swap = gn_is_const(b, x) != gn_is_const(b, y) ? gn_is_const(b, x) : x > y;
    if (swap && commutes(b, op, x)) {
        gn_ref first = x;
        x = y;
        y = first;
    }
    gn_node node = {op, gn_ops[op].type, .from = {x, y, z}};
    if (!gn_op_is_pure(op))
        return gn_append(b, node);
    if (op == GN_OP_SELECT)
        node = select_node(b, x, y, z);
    return fold(b, &node, &x) || simplify(b, op, &x, y, z) ? x : share(b, node);
}

// Faults

gn_ref gn_unset(gn_builder *b, gn_type type)
{
    return b->params.checking ? share(b, (gn_node){GN_OP_UNSET, type, .may_be_unset = true})
                              : gn_const(b, type, 0);
}

gn_ref gn_read(gn_builder *b, gn_ref value, uint32_t variable)
{
    const gn_node *node = gn_node_at(b, value);
    return b->params.checking && node->may_be_unset
               ? share(b, (gn_node){GN_OP_READ, node->type, .from = {value}, .imm = variable})
               : value;
}

gn_ref gn_select_at(gn_builder *b, gn_ref index, uint32_t place, gn_ref x, gn_ref y)
{
    gn_ref here = gn_op2(b, GN_OP_IEQUAL, index, gn_int(b, place));
    return b->params.checking && !gn_is_const(b, here) ? share(b, select_node(b, here, x, y))
                                                       : gn_select(b, here, x, y);
}

gn_ref gn_flag(gn_builder *b, gn_ref value, gn_ref wrong, gn_shader_fault kind, const char *reason)
{
    if (!b->params.checking || is_bits(b, wrong, 0))
        return value;
    b->origin.fault = kind;
    b->origin.reason = reason;
    value = share(b, (gn_node){GN_OP_FLAG, gn_node_at(b, value)->type, .from = {value, wrong}});
    b->origin.reason = NULL;
    return value;
}

// Memory. Until slots are assigned, an array's `first` only tells whether it is wide.

uint32_t gn_array_new(gn_builder *b, uint32_t count)
{
    gn_ir_array array = {1, count};
    g_array_append_val(b->arrays, array);
    return b->arrays->len - 1;
}

gn_ref gn_load(gn_builder *b, gn_type type, uint32_t array, gn_ref index)
{
    return gn_append(
        b, (gn_node){GN_OP_LOAD, type, .may_be_unset = true, .from = {index}, .imm = array});
}

void gn_store(gn_builder *b, uint32_t array, gn_ref index, gn_ref value)
{
    bool table = !gn_slot_is_wide(g_array_index(b->arrays, gn_ir_array, array).first);
    gn_append(b, (gn_node){GN_OP_STORE, gn_node_at(b, value)->type, .hoisted = table,
                           .from = {index, value}, .imm = array});
}

// The four LOADs come straight after their lookup, and name it as a second operand.
void gn_sample(gn_builder *b, gn_node lookup, gn_ref texel[4])
{
    gn_ref channels[4];
    for (uint32_t i = 0; i < 4; i++)
        channels[i] = gn_int(b, i);
    gn_ref fresh = b->nodes->len, ref = share(b, lookup);
    for (uint32_t i = 0; i < 4; i++) {
        if (ref == fresh)
            gn_append(b, (gn_node){GN_OP_LOAD, GN_FLOAT, gn_node_at(b, ref)->hoisted,
                                   .from = {channels[i], ref}, .imm = GN_TEXEL});
        texel[i] = b->failed ? 0 : ref + 1 + i;
    }
}

gn_ref gn_lookup(gn_builder *b, const gn_ref *values, uint32_t count, gn_ref index)
{
    g_autoptr(GBytes) key = g_bytes_new(values, count * sizeof *values);
    uint32_t table = GPOINTER_TO_UINT(g_hash_table_lookup(b->tables, key));
    if (!table) {
        table = gn_array_new(b, count);
        g_array_index(b->arrays, gn_ir_array, table).first = 0;
        g_hash_table_insert(b->tables, g_steal_pointer(&key), GUINT_TO_POINTER(table));
        for (uint32_t i = 0; i < count; i++)
            gn_store(b, table, gn_int(b, i), values[i]);
    }
    return share(b, (gn_node){GN_OP_LOAD, gn_node_at(b, values[0])->type, .may_be_unset = true,
                              .from = {index}, .imm = table});
}
