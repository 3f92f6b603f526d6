// SPIR-V's blocks and branches as the program's constructs.
#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

#define BACK_EDGE UINT32_MAX // The target of a loop's header.

enum { MAX_NESTING = 1024 };

static void walk(gn_lowerer *c, uint32_t label);

static bool goes_on(const gn_lowerer *c)
{
    return c->b->reachable && !c->b->failed;
}

static gn_words skip_lines(gn_words w)
{
    while (gn_opcode(w) == SpvOpLine)
        w = gn_next(w);
    return w;
}

static gn_words first_of(const gn_lowerer *c, uint32_t label)
{
    return skip_lines(gn_next(c->module->ids[label].def));
}

// glslang makes an OpPhi for && and || alone: one boolean, where a selection merges.
static gn_words phi_at(const gn_lowerer *c, uint32_t label)
{
    return gn_opcode(first_of(c, label)) == SpvOpPhi ? first_of(c, label) : NULL;
}

// Takes an edge. Returns `to` if the code there is to be lowered next, or else 0.
static uint32_t jump(gn_lowerer *c, uint32_t from, uint32_t to)
{
    gn_words phi = phi_at(c, to);
    for (uint32_t i = 3; phi && i < gn_word_count(phi); i += 2)
        if (phi[i + 1] == from)
            gn_cell_set(c->b, c->meanings[phi[2]].first_cell, *gn_value(c, phi[i]));
    uint32_t target = c->meanings[to].target;
    if (target && target != BACK_EDGE)
        gn_exit(c->b, target - 1);
    return target ? 0 : to;
}

static void open_block(gn_lowerer *c, uint32_t end_label)
{
    c->meanings[end_label].target = gn_block(c->b) + 1;
}

static uint32_t close_block(gn_lowerer *c, uint32_t end_label)
{
    gn_close(c->b);
    c->meanings[end_label].target = 0;
    return goes_on(c) ? end_label : 0;
}

static void jump_if(gn_lowerer *c, gn_ref condition, uint32_t from, uint32_t to)
{
    bool certain = gn_is_const(c->b, condition);
    if (!goes_on(c) || (certain && !gn_node_at(c->b, condition)->imm))
        return;
    if (!certain)
        gn_if(c->b, condition);
    walk(c, jump(c, from, to));
    if (!certain)
        gn_close(c->b);
}

// A loop's test, of which one side leaves the loop.
static uint32_t lower_test(gn_lowerer *c, uint32_t label, gn_words w)
{
    gn_builder *b = c->b;
    jump_if(c, OP1(NOT, *gn_value(c, w[1])), label, w[3]);
    return goes_on(c) ? jump(c, label, w[2]) : 0;
}

static uint32_t lower_selection(gn_lowerer *c, uint32_t label, uint32_t merge, gn_words w)
{
    gn_words phi = phi_at(c, merge);
    // Cut short, && is false and ||, which tests a negation, is true. Intervals need the constant.
    bool cut_short = phi && phi[phi[4] == label ? 3 : 5] != w[1];
    uint32_t cell = gn_cell_push(c->b, gn_bool(c->b, cut_short));
    if (phi)
        c->meanings[phi[2]].first_cell = cell;
    open_block(c, merge);
    jump_if(c, *gn_value(c, w[1]), label, w[2]);
    if (!phi)
        jump_if(c, gn_bool(c->b, true), label, w[3]);
    close_block(c, merge);
    gn_ref *result = phi ? gn_define(c, phi[2]) : NULL;
    if (result)
        *result = gn_cell_get(c->b, cell);
    gn_cells_pop(c->b, cell);
    return goes_on(c) ? merge : 0;
}

static int compare_labels(const void *a, const void *b)
{
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

// Each case is the end of a block, the first innermost, so that one falls through to the next.
// glslang numbers their labels in the order of the source.
static uint32_t lower_switch(gn_lowerer *c, uint32_t label, uint32_t merge, gn_words w)
{
    gn_builder *b = c->b;
    g_autoptr(GArray) cases = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 2; i < gn_word_count(w); i += 2)
        g_array_append_val(cases, w[i]);
    g_array_sort(cases, compare_labels);
    uint32_t *labels = (uint32_t *)cases->data;
    open_block(c, merge);
    for (guint i = cases->len; i--;)
        if (!c->meanings[labels[i]].target)
            open_block(c, labels[i]);
    for (uint32_t i = 3; i < gn_word_count(w); i += 2)
        jump_if(c, IMM(IEQUAL, *gn_value(c, w[1]), w[i]), label, w[i + 1]);
    jump_if(c, gn_bool(b, true), label, w[2]);
    for (guint i = 0; i < cases->len; i++)
        if (labels[i] != merge && c->meanings[labels[i]].target)
            walk(c, close_block(c, labels[i]));
    return close_block(c, merge);
}

static void lower_round(gn_lowerer *c, gn_words loop_merge)
{
    uint32_t first = skip_lines(gn_next(loop_merge))[1], continuing = loop_merge[2];
    open_block(c, continuing);
    walk(c, first);
    walk(c, close_block(c, continuing));
}

// Two call paths with the same hash share an unrolling decision, which may be slower but is still
// correct.
static uint32_t extend_path(uint32_t path, uint32_t id)
{
    return (path ^ path >> 15) * 0x9e3779b1u + id;
}

static uint32_t lower_loop(gn_lowerer *c, uint32_t header, gn_words w)
{
    uint32_t merge = w[1];
    gn_origin origin = {c->b->origin.place, "loop"};
    open_block(c, merge);
    c->meanings[header].target = BACK_EDGE;
    uint32_t place = extend_path(c->call_path, header);
    int rounds =
        c->judging ? 0 : GPOINTER_TO_INT(g_hash_table_lookup(c->rounds, GUINT_TO_POINTER(place)));
    for (int round = 0; round < rounds && goes_on(c); round++)
        lower_round(c, w);
    if (goes_on(c)) {
        g_autoptr(GArray) cells = g_array_new(false, false, sizeof(uint32_t));
        gn_cells_set_by(c, w, c->module->ids[merge].def, cells);
        c->b->origin = origin;
        gn_loop(c->b, (uint32_t *)cells->data, cells->len);
        gn_ref loop = gn_innermost(c->b);
        int growth = c->growth;
        c->loop_depth++;
        lower_round(c, w);
        c->loop_depth--;
        gn_close(c->b);
        if (c->judging)
            gn_judge_loop(c, loop, place, growth);
    }
    c->meanings[header].target = 0;
    return close_block(c, merge);
}

static void lower_return(gn_lowerer *c, gn_words w)
{
    if (gn_opcode(w) == SpvOpReturnValue) {
        const gn_ref *value = gn_value(c, w[1]);
        for (uint32_t i = 0; i < gn_cells_of(c, w[1]) && !c->b->failed; i++)
            gn_cell_set(c->b, c->result_cell + i, value[i]);
        gn_trace(c, "return", c->module->ids[w[1]].type, value);
    }
    gn_exit(c->b, c->return_block);
}

static void pass_argument(gn_lowerer *c, uint32_t parameter, uint32_t argument)
{
    gn_meaning *from = &c->meanings[argument], *to = &c->meanings[parameter];
    const gn_spv_id *ids = c->module->ids;
    if (gn_opcode(ids[ids[parameter].def[1]].def) != SpvOpTypePointer) {
        gn_ref *cells = gn_define(c, parameter);
        const gn_ref *value = gn_value(c, argument);
        if (!c->b->failed)
            memcpy(cells, value, gn_cells_of(c, parameter) * sizeof *cells);
        return;
    }
    if (ids[argument].is_temporary && from->pointer->variable == argument && !from->filled) {
        gn_make_unset(c, argument);                // An `out` parameter.
        from->pointer->name = ids[parameter].name; // For when the caller copies it back.
    }
    to->pointer = to->pointer ? to->pointer : g_new(gn_pointer, 1);
    *to->pointer = *from->pointer;
    to->pointer->name = ids[parameter].name;
}

static void lower_call(gn_lowerer *c, gn_words w)
{
    gn_words parameter = c->module->ids[w[3]].def;
    for (uint32_t i = 4; i < gn_word_count(w); i++) {
        parameter = skip_lines(gn_next(parameter));
        pass_argument(c, parameter[2], w[i]);
    }
    gn_origin origin = c->b->origin;
    uint32_t path = c->call_path;
    c->call_path = extend_path(path, w[2]);
    gn_inline(c, w[3], gn_define(c, w[2]));
    c->call_path = path;
    c->b->origin = origin;
    for (uint32_t i = 4; i < gn_word_count(w); i++)
        c->meanings[w[i]].filled = false;
}

static uint32_t lower_terminator(gn_lowerer *c, uint32_t label, gn_words w)
{
    gn_words branch;
    c->b->origin.operation = "if";
    switch (gn_opcode(w)) {
    case SpvOpBranch: return jump(c, label, w[1]);
    case SpvOpBranchConditional: return lower_test(c, label, w);
    case SpvOpLoopMerge: return lower_loop(c, label, w);
    case SpvOpSelectionMerge:
        branch = skip_lines(gn_next(w));
        return gn_opcode(branch) == SpvOpSwitch ? lower_switch(c, label, w[1], branch)
                                                : lower_selection(c, label, w[1], branch);
    case SpvOpKill:
    case SpvOpTerminateInvocation:
    case SpvOpDemoteToHelperInvocation: gn_discard(c->b); return 0;
    default: lower_return(c, w); return 0;
    }
}

static bool terminates(SpvOp op)
{
    return (op >= SpvOpLoopMerge && op <= SpvOpUnreachable) || op == SpvOpTerminateInvocation ||
           op == SpvOpDemoteToHelperInvocation;
}

// Lowers until control leaves the innermost construct, or goes back to a loop's header.
static void walk(gn_lowerer *c, uint32_t label)
{
    if (++c->nesting > MAX_NESTING)
        gn_builder_fail(c->b, GN_ERROR_LIMIT, "branches and loops are nested more than %d deep",
                        MAX_NESTING);
    while (label && goes_on(c)) {
        gn_words w = gn_next(c->module->ids[label].def);
        for (; goes_on(c) && !terminates(gn_opcode(w)); w = gn_next(w)) {
            gn_builder_spend(c->b, 2);
            if (gn_opcode(w) == SpvOpLine)
                c->b->origin.place = gn_place_of_line(c->module, w);
            else if (gn_opcode(w) == SpvOpFunctionCall)
                lower_call(c, w);
            else if (gn_opcode(w) != SpvOpPhi)
                gn_lower_operation(c, w);
        }
        label = goes_on(c) ? lower_terminator(c, label, w) : 0;
    }
    c->nesting--;
}

static uint32_t first_label(const gn_lowerer *c, uint32_t function)
{
    gn_words w = c->module->ids[function].def;
    while (gn_opcode(w) != SpvOpLabel)
        w = gn_next(w);
    return w[1];
}

void gn_inline(gn_lowerer *c, uint32_t function, gn_ref *result)
{
    gn_builder *b = c->b;
    if (c->call_depth > GN_MAX_CALL_DEPTH + 1) // Our own entry and main() are not calls.
        gn_builder_fail(b, GN_ERROR_LIMIT, "calls are nested more than %d deep", GN_MAX_CALL_DEPTH);
    if (b->failed)
        return;
    uint32_t caller = c->function, caller_block = c->return_block, caller_result = c->result_cell;
    g_autofree char *kinds = gn_type_kinds(c->module, c->module->ids[function].type);
    c->function = function;
    c->result_cell = b->cells->len;
    b->origin = (gn_origin){c->module->ids[function].place, "return"};
    for (const char *kind = kinds; *kind; kind++)
        gn_cell_push(b, gn_unset(b, gn_type_of_kind(*kind)));
    uint32_t locals = b->cells->len;
    c->return_block = gn_block(b);
    c->call_depth++;
    walk(c, first_label(c, function));
    c->call_depth--;
    gn_close(b);
    for (uint32_t cell = c->result_cell; result && cell < locals; cell++)
        *result++ = gn_cell_get(b, cell);
    gn_cells_pop(b, c->result_cell);
    c->function = caller;
    c->return_block = caller_block;
    c->result_cell = caller_result;
}
