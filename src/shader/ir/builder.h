// Builds a program. It folds constants and shares equal values as it goes, never changing a bit of
// any result, and it turns variables into SSA form.
#pragma once

#include "shader/ir/ir.h"

#define GN_MAX_NODES      2000000
#define GN_MAX_CONSTRUCTS 16384 // Inside one another.

// A node, and the value that it computes. 0 is the constant 0.0, and is all that a builder gives
// once it has failed.
typedef uint32_t gn_ref;

typedef struct gn_node {
    uint8_t op, type;
    bool hoisted;      // The same for all pixels, and computed in the prologue.
    bool may_be_unset; // Worth a READ.
    bool closed;       // A construct whose end has been built.
    gn_ref from[3];
    uint32_t imm; // END, ENDIF, REPEAT, EXIT and PHI: their construct.
    uint32_t origin;
    gn_ref scope;               // The construct around it, or 0. Look through those that are NOPs.
    uint32_t edges, edge_count; // EXIT, LOOP and REPEAT: into gn_builder.edges.
} gn_node;

// A value for a PHI.
typedef struct gn_incoming {
    gn_ref to, from;
} gn_incoming;

typedef struct gn_builder_params {
    const gn_sources *sources;
    bool checking;     // Keeps each fault at its own line, and emits UNSET, READ and FLAG.
    bool all_wide;     // No slot is narrow.
    int flatten_cost;  // Branches that cost no more than this become SELECTs.
    uint32_t pictures; // See gn_lowering.
    bool has_buffers;  // Which may hold packed data.
} gn_builder_params;

typedef struct gn_builder {
    gn_builder_params params;
    GArray *nodes, *edges, *arrays, *origins, *assignments;
    GStringChunk *strings;
    gn_ref *shared; // A hash table of pure nodes.
    uint32_t shared_size, shared_count;
    GHashTable *tables; // By their values.
    gn_origin origin;   // Of the nodes to come.
    int64_t work;
    bool failed;
    gn_error *err;

    // For flow.c.
    GArray *cells, *journal, *constructs;
    uint32_t visit;
    bool reachable; // False after an EXIT or DISCARD, up to the end of the construct.
} gn_builder;

void gn_builder_init(gn_builder *b, const gn_builder_params *params, gn_error *err);
void gn_builder_clear(gn_builder *b);

// The first failure stands, at the current origin.
void gn_builder_fail(gn_builder *b, gn_status status, const char *format, ...) GN_PRINTF(3, 4);
bool gn_builder_spend(gn_builder *b, size_t work); // Fails once building has taken too long.

// Removes what the outputs do not need, and assigns slots.
gn_program *gn_builder_finish(gn_builder *b, const gn_ref *results, uint32_t count);

static inline gn_node *gn_node_at(const gn_builder *b, gn_ref ref)
{
    return &g_array_index(b->nodes, gn_node, ref);
}

static inline gn_incoming *gn_edge_at(const gn_builder *b, uint32_t index)
{
    return &g_array_index(b->edges, gn_incoming, index);
}

// Values

gn_ref gn_append(gn_builder *b, gn_node node); // As it is, with the current origin and scope.
gn_ref gn_const(gn_builder *b, gn_type type, uint32_t bits);
gn_ref gn_input(gn_builder *b, gn_op op, gn_type type, uint32_t index); // INPUT or VARYING.
gn_ref gn_unset(gn_builder *b, gn_type type);
gn_ref gn_op3(gn_builder *b, gn_op op, gn_ref x, gn_ref y, gn_ref z); // One that has a kernel.

// These two give `value` itself unless the builder is checking.
gn_ref gn_read(gn_builder *b, gn_ref value, uint32_t variable);
gn_ref gn_flag(gn_builder *b, gn_ref value, gn_ref wrong, gn_shader_fault kind, const char *reason);

// `index == place ? x : y`. When checking, a fault in the index passes on even if x is y.
gn_ref gn_select_at(gn_builder *b, gn_ref index, uint32_t place, gn_ref x, gn_ref y);

uint32_t gn_array_new(gn_builder *b, uint32_t count);
gn_ref gn_load(gn_builder *b, gn_type type, uint32_t array, gn_ref index);
void gn_store(gn_builder *b, uint32_t array, gn_ref index, gn_ref value);
gn_ref gn_lookup(gn_builder *b, const gn_ref *values, uint32_t count, gn_ref index); // All hoisted.
void gn_sample(gn_builder *b, gn_node lookup, gn_ref texel[4]); // A SAMPLE or a FETCH.

// Whether a node is a lookup that can neither fail nor be observed, and so is like a pure one.
static inline bool gn_reads_picture(const gn_builder *b, const gn_node *node)
{
    return gn_op_is_lookup(node->op) && node->imm < 32 && (b->params.pictures >> node->imm & 1);
}

static inline gn_ref gn_op2(gn_builder *b, gn_op op, gn_ref x, gn_ref y)
{
    return gn_op3(b, op, x, y, 0);
}

static inline gn_ref gn_op1(gn_builder *b, gn_op op, gn_ref x)
{
    return gn_op3(b, op, x, 0, 0);
}

static inline gn_ref gn_select(gn_builder *b, gn_ref condition, gn_ref yes, gn_ref no)
{
    return gn_op3(b, GN_OP_SELECT, condition, yes, no);
}

static inline gn_ref gn_real(gn_builder *b, float value)
{
    return gn_const(b, GN_FLOAT, gn_bits(value));
}

static inline gn_ref gn_int(gn_builder *b, uint32_t value)
{
    return gn_const(b, GN_INT, value);
}

static inline gn_ref gn_bool(gn_builder *b, bool value)
{
    return gn_const(b, GN_BOOL, value ? ~0u : 0);
}

static inline bool gn_is_const(const gn_builder *b, gn_ref ref)
{
    return gn_node_at(b, ref)->op == GN_OP_CONST;
}

// The construct around a node, or 0.
gn_ref gn_scope_of(const gn_builder *b, gn_ref ref);

// Variables: a stack of cells, each holding a value.

uint32_t gn_cell_push(gn_builder *b, gn_ref value);
void gn_cells_pop(gn_builder *b, uint32_t first);
gn_ref gn_cell_get(const gn_builder *b, uint32_t index);
void gn_cell_set(gn_builder *b, uint32_t index, gn_ref value);

// Control; see ir.h. Cells that a construct pushed must be popped before it is closed.

gn_ref gn_innermost(const gn_builder *b); // The open construct, or 0.
uint32_t gn_block(gn_builder *b);         // Returns the depth by which gn_exit() names it.
void gn_if(gn_builder *b, gn_ref condition);
void gn_loop(gn_builder *b, const uint32_t *cells, size_t count); // The cells that it may set.
void gn_close(gn_builder *b); // Falling out of a block is an EXIT, and out of a loop a REPEAT.
void gn_exit(gn_builder *b, uint32_t block);
void gn_discard(gn_builder *b);

void gn_flow_init(gn_builder *b);
void gn_flow_clear(gn_builder *b);
