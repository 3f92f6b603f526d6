// What the files of the lowering share. Calls are inlined and nothing recurses, so each SPIR-V id
// needs just one current meaning.
#pragma once

#include "shader/ir/builder.h"
#include "shader/lower/lower.h"

enum { GN_MAX_RUNTIME_INDICES = 4 };

// An index that is known only at run time, and is in range.
typedef struct gn_dynamic_index {
    gn_ref value;
    uint32_t count, stride;
} gn_dynamic_index;

typedef struct gn_pointer {
    uint32_t variable;
    uint32_t cell; // Within the variable, if all run-time indices are 0.
    uint32_t index_count;
    gn_dynamic_index indices[GN_MAX_RUNTIME_INDICES];
    const char *name; // Its parts are spelled out only when tracing or checking.
} gn_pointer;

typedef struct gn_meaning {
    gn_ref *cells;       // A value.
    gn_pointer *pointer; // A variable, a parameter or an access chain.
    uint32_t first_cell; // A variable in the builder's cells,
    uint32_t array;      // or in memory.
    bool filled;         // A temporary has been stored to since it was last passed.
    uint32_t target;     // A label: one more than the depth of the block that ends at it.
    uint32_t visit;
    GArray *globals_set; // A function: the ids of those that it may store to.
} gn_meaning;

typedef struct gn_lowerer {
    gn_builder builder, *b;
    const gn_module *module;
    const gn_lowering *how;
    const bool *overridden;
    gn_meaning *meanings;

    // What one attempt at lowering learns for the next.
    bool *in_memory;    // By variable.
    GHashTable *rounds; // By a loop's place, how many of them to write out.
    bool retry;         // This attempt is void.
    bool judging;       // It is the first, and looks for loops to write out.
    int growth;         // What those found so far will add.

    bool initialising; // Stores to overridden cells are dropped.
    uint32_t visit;

    // The function that is being inlined.
    uint32_t function, return_block, result_cell;
    uint32_t call_path; // A hash of the calls that lead to it.
    int call_depth, loop_depth, nesting;
} gn_lowerer;

static inline uint32_t gn_cells_of(const gn_lowerer *c, uint32_t id)
{
    return gn_type_of(c->module, id)->cells;
}

// values.c

// Room for the cells of a value that is being defined. NULL if the builder has failed.
gn_ref *gn_define(gn_lowerer *c, uint32_t id);
const gn_ref *gn_value(gn_lowerer *c, uint32_t id);
bool gn_check_type(gn_lowerer *c, uint32_t id);
void gn_lower_operation(gn_lowerer *c, gn_words w);

// One component of each of some values; a scalar stands for all components.
void gn_components(gn_lowerer *c, gn_words operands, uint32_t count, uint32_t index, gn_ref *x);

// Keeps an index within 0 and count - 1.
gn_ref gn_clamp_index(gn_builder *b, gn_ref index, uint32_t count);
gn_ref gn_choose(gn_builder *b, const gn_ref *values, uint32_t count, gn_ref index);
gn_ref gn_dot(gn_builder *b, const gn_ref *x, size_t stride, const gn_ref *y, uint32_t count);
gn_ref gn_slope(gn_builder *b, uint32_t axis, gn_ref x); // dFdx or dFdy.

// memory.c

void gn_declare(gn_lowerer *c, uint32_t variable, const gn_ref *values); // NULL: unset.
void gn_make_unset(gn_lowerer *c, uint32_t variable);
void gn_access(gn_lowerer *c, gn_words w);
void gn_load_from(gn_lowerer *c, uint32_t id, gn_ref *values);
void gn_store_to(gn_lowerer *c, uint32_t id, const gn_ref *values);
void gn_trace(gn_lowerer *c, const char *name, uint32_t type, const gn_ref *values);

// Appends the builder's cells that the instructions from `first` up to `end` may set.
void gn_cells_set_by(gn_lowerer *c, gn_words first, gn_words end, GArray *cells);

// control.c

// Inlines a function whose parameters have their meanings. `result` may be NULL.
void gn_inline(gn_lowerer *c, uint32_t function, gn_ref *result);

// precision.c

// When checking, notes where a mediump operation first leaves its range.
void gn_check_precision(gn_lowerer *c, gn_words w, gn_ref *result);

// The same for a highp value that is stored as mediump: its cells, to g_free(). Otherwise NULL.
gn_ref *gn_check_narrowing(gn_lowerer *c, uint32_t pointer, uint32_t value);

// unroll.c

// Looks at the loop that has just been closed. `growth_before` is `growth` when it was opened.
void gn_judge_loop(gn_lowerer *c, gn_ref loop, uint32_t place, int growth_before);

// builtins.c, bits.c and textures.c. Those that return false do not know the instruction.

bool gn_lower_builtin(gn_lowerer *c, gn_words w, gn_ref *result);
bool gn_lower_packing(gn_lowerer *c, gn_words w, gn_ref *result);
bool gn_lower_bits(gn_lowerer *c, gn_words w, gn_ref *result);
bool gn_lower_texture(gn_lowerer *c, gn_words w, gn_ref *result);
