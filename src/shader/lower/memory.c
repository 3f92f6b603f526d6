// Variables. One lives in the builder's cells, and so in no memory at all, unless it is both large
// and indexed at run time; then the lowering starts again, with that variable in an array.
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

// Up to so many elements, a run-time index picks by comparing, which is faster than a gather.
enum { MAX_SELECTED = 8, MAX_REPLACED = 4 };

static gn_meaning *home_of(const gn_lowerer *c, uint32_t pointer)
{
    return &c->meanings[c->meanings[pointer].pointer->variable];
}

static gn_pointer *define_pointer(gn_lowerer *c, uint32_t id, gn_pointer pointer)
{
    gn_meaning *meaning = &c->meanings[id];
    meaning->pointer = meaning->pointer ? meaning->pointer : g_new(gn_pointer, 1);
    *meaning->pointer = pointer;
    return meaning->pointer;
}

void gn_make_unset(gn_lowerer *c, uint32_t variable)
{
    const gn_meaning *home = &c->meanings[variable];
    if (home->array) {
        gn_append(c->b, (gn_node){GN_OP_CLEAR, .imm = home->array});
        return;
    }
    g_autofree char *kinds = gn_type_kinds(c->module, c->module->ids[variable].type);
    for (uint32_t i = 0; kinds[i]; i++)
        gn_cell_set(c->b, home->first_cell + i, gn_unset(c->b, gn_type_of_kind(kinds[i])));
}

void gn_declare(gn_lowerer *c, uint32_t variable, const gn_ref *values)
{
    gn_builder *b = c->b;
    const gn_spv_id *id = &c->module->ids[variable];
    gn_meaning *home = &c->meanings[variable];
    uint32_t cells = gn_cells_of(c, variable);
    define_pointer(c, variable, (gn_pointer){variable, .name = id->is_temporary ? NULL : id->name});
    if (id->is_unset || !gn_check_type(c, variable) || !gn_builder_spend(b, 4 * (size_t)cells))
        return;
    if (c->in_memory[variable] && !home->array)
        home->array = gn_array_new(b, cells);
    home->first_cell = b->cells->len;
    for (uint32_t i = 0; i < cells; i++) {
        if (!home->array)
            gn_cell_push(b, values ? values[i] : 0);
        else if (values)
            gn_store(b, home->array, INT(i), values[i]);
    }
    if (!values && !home->array) // Its declaration clears one in memory; see GN_UNSET.
        gn_make_unset(c, variable);
}

static void add_index(gn_lowerer *c, gn_pointer *pointer, gn_dynamic_index index)
{
    if (pointer->index_count < GN_MAX_RUNTIME_INDICES)
        pointer->indices[pointer->index_count++] = index;
    else
        gn_builder_fail(c->b, GN_ERROR_LIMIT, "more than %d run-time indices in a row",
                        GN_MAX_RUNTIME_INDICES);
}

void gn_access(gn_lowerer *c, gn_words w)
{
    gn_builder *b = c->b;
    const gn_module *m = c->module;
    if (w[3] == m->literals) {
        define_pointer(
            c, w[2],
            (gn_pointer){w[3], m->ids[w[4]].def[3] * GN_LITERAL_ROW + m->ids[w[6]].def[3]});
        return;
    }
    gn_pointer *pointer = define_pointer(c, w[2], *c->meanings[w[3]].pointer);
    bool named = pointer->name && (c->how->tracing || c->how->checking);
    g_autoptr(GString) name = named ? g_string_new(pointer->name) : NULL;
    uint32_t type = m->ids[w[3]].type;
    b->origin.operation = "[]";
    for (uint32_t i = 4; i < gn_word_count(w); i++) {
        const gn_spv_id *whole = &m->ids[type];
        gn_ref index = gn_clamp_index(b, *gn_value(c, w[i]), whole->elements);
        bool known = gn_is_const(b, index);
        uint32_t part = known ? gn_node_at(b, index)->imm : 0;
        if (!known)
            add_index(c, pointer,
                      (gn_dynamic_index){index, whole->elements, m->ids[whole->element].cells});
        if (named && known)
            gn_type_name_part(m, type, part, name);
        else if (named)
            g_string_append(name, c->how->tracing ? "[%]" : "[]");
        type = gn_type_part(m, type, part, &pointer->cell);
    }
    if (named)
        pointer->name = g_string_chunk_insert_const(b->strings, name->str);
}

// The places that a pointer may stand for are numbered, the last index counting fastest.
static uint32_t count_places(const gn_pointer *pointer)
{
    uint32_t count = 1;
    for (uint32_t i = 0; i < pointer->index_count; i++)
        count *= pointer->indices[i].count;
    return count;
}

static uint32_t cell_of_place(const gn_pointer *pointer, uint32_t place)
{
    uint32_t cell = pointer->cell;
    for (uint32_t i = pointer->index_count; i--; place /= pointer->indices[i].count)
        cell += place % pointer->indices[i].count * pointer->indices[i].stride;
    return cell;
}

static gn_ref chosen_place(gn_builder *b, const gn_pointer *pointer)
{
    gn_ref place = INT(0);
    for (uint32_t i = 0; i < pointer->index_count; i++)
        place = OP2(IADD, IMM(IMUL, place, pointer->indices[i].count), pointer->indices[i].value);
    return place;
}

static gn_ref chosen_cell(gn_builder *b, const gn_pointer *pointer, uint32_t offset)
{
    gn_ref cell = INT(0);
    for (uint32_t i = 0; i < pointer->index_count; i++)
        cell = OP2(IADD, cell, IMM(IMUL, pointer->indices[i].value, pointer->indices[i].stride));
    return IMM(IADD, cell, pointer->cell + offset);
}

static void ask_for_memory(gn_lowerer *c, uint32_t variable)
{
    c->in_memory[variable] = c->retry = true;
}

static gn_ref load_cell(gn_lowerer *c, const gn_pointer *pointer, uint32_t offset)
{
    gn_builder *b = c->b;
    uint32_t first = c->meanings[pointer->variable].first_cell + offset;
    uint32_t count = count_places(pointer);
    if (!pointer->index_count || !gn_builder_spend(b, count))
        return gn_cell_get(b, first + pointer->cell);
    g_autofree gn_ref *values = g_new0(gn_ref, count);
    bool hoisted = true;
    for (uint32_t place = 0; place < count; place++) {
        values[place] = gn_cell_get(b, first + cell_of_place(pointer, place));
        hoisted &= gn_node_at(b, values[place])->hoisted;
    }
    if (count <= MAX_SELECTED)
        return gn_choose(b, values, count, chosen_place(b, pointer));
    if (hoisted)
        return gn_lookup(b, values, count, chosen_place(b, pointer));
    ask_for_memory(c, pointer->variable);
    return gn_load(b, gn_node_at(b, values[0])->type, GN_TEXEL, chosen_place(b, pointer)); // Any.
}

static gn_ref load_literal(gn_lowerer *c, uint32_t index)
{
    const gn_literal *literal = &g_array_index(c->module->source.literals, gn_literal, index);
    if (c->how->literals_vary && !literal->fixed)
        return gn_input(c->b, GN_OP_INPUT, GN_FLOAT, gn_literal_input(c->module, index));
    return gn_real(c->b, literal->value);
}

void gn_load_from(gn_lowerer *c, uint32_t id, gn_ref *values)
{
    gn_builder *b = c->b;
    const gn_pointer *pointer = c->meanings[id].pointer;
    if (b->failed || pointer->variable == c->module->literals) {
        *values = b->failed ? 0 : load_literal(c, pointer->cell);
        return;
    }
    uint32_t array = home_of(c, id)->array;
    g_autofree char *kinds = array ? gn_type_kinds(c->module, c->module->ids[id].type) : NULL;
    b->origin.operation = pointer->name ? pointer->name : "out";
    for (uint32_t i = 0; i < gn_cells_of(c, id); i++) {
        gn_ref value =
            array ? gn_load(b, gn_type_of_kind(kinds[i]), array, chosen_cell(b, pointer, i))
                  : load_cell(c, pointer, i);
        values[i] = gn_read(b, value, pointer->variable);
    }
}

static void store_cell(gn_lowerer *c, const gn_pointer *pointer, uint32_t offset, gn_ref value)
{
    gn_builder *b = c->b;
    const gn_spv_id *variable = &c->module->ids[pointer->variable];
    const gn_meaning *home = &c->meanings[pointer->variable];
    uint32_t count = count_places(pointer);
    if (c->initialising && variable->is_global &&
        c->overridden[variable->first_cell + pointer->cell + offset])
        return;
    if (home->array) {
        gn_store(b, home->array, chosen_cell(b, pointer, offset), value);
        return;
    }
    if (count > MAX_REPLACED)
        ask_for_memory(c, pointer->variable);
    for (uint32_t place = 0; place < count && gn_builder_spend(b, 1); place++) {
        uint32_t cell = home->first_cell + cell_of_place(pointer, place) + offset;
        if (!pointer->index_count || count > MAX_REPLACED)
            gn_cell_set(b, cell, value);
        else
            gn_cell_set(
                b, cell,
                gn_select_at(b, chosen_place(b, pointer), place, value, gn_cell_get(b, cell)));
    }
}

static void trace(gn_lowerer *c, const gn_pointer *pointer, uint32_t type, const gn_ref *values)
{
    gn_builder *b = c->b;
    const gn_module *m = c->module;
    if (!c->how->tracing || !pointer->name || c->function == m->pixel || b->failed)
        return;
    g_autofree char *kinds = gn_type_kinds(m, type);
    gn_assignment assignment = {
        b->origin.place,
        pointer->name,
        c->initialising ? "" : m->ids[c->function].name,
        m->ids[type].name,
        g_string_chunk_insert_const(b->strings, kinds),
        pointer->index_count,
    };
    for (uint32_t i = 0; i < pointer->index_count + m->ids[type].cells; i++) {
        gn_ref value =
            i < pointer->index_count ? pointer->indices[i].value : values[i - pointer->index_count];
        gn_append(b, (gn_node){GN_OP_TRACE, .from = {value}, .imm = b->assignments->len});
    }
    g_array_append_val(b->assignments, assignment);
}

void gn_trace(gn_lowerer *c, const char *name, uint32_t type, const gn_ref *values)
{
    trace(c, &(gn_pointer){.name = name}, type, values);
}

void gn_store_to(gn_lowerer *c, uint32_t id, const gn_ref *values)
{
    const gn_pointer *pointer = c->meanings[id].pointer;
    home_of(c, id)->filled = true;
    for (uint32_t i = 0; i < gn_cells_of(c, id) && gn_builder_spend(c->b, 1); i++)
        store_cell(c, pointer, i, values[i]);
    trace(c, pointer, c->module->ids[id].type, values);
}

// What a range of code may store to

static uint32_t root_of(const gn_module *m, uint32_t pointer)
{
    while (gn_opcode(m->ids[pointer].def) == SpvOpAccessChain)
        pointer = m->ids[pointer].def[3];
    return pointer;
}

static void add_roots(gn_lowerer *c, gn_words w, gn_words end, int depth, GArray *roots);

static void keep_distinct(gn_lowerer *c, GArray *ids, bool only_globals)
{
    guint kept = 0;
    c->visit++;
    for (guint i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        if (c->meanings[id].visit != c->visit && (!only_globals || c->module->ids[id].is_global))
            g_array_index(ids, uint32_t, kept++) = id;
        c->meanings[id].visit = c->visit;
    }
    ids->len = kept;
}

static const GArray *globals_set_by(gn_lowerer *c, uint32_t function, int depth)
{
    GArray **globals = &c->meanings[function].globals_set;
    if (!*globals) {
        *globals = g_array_new(false, false, sizeof(uint32_t));
        if (depth <= 2 * GN_MAX_CALL_DEPTH) // Inlining fails long before.
            add_roots(c, c->module->ids[function].def, NULL, depth + 1, *globals);
        keep_distinct(c, *globals, true);
    }
    return *globals;
}

static void add_roots(gn_lowerer *c, gn_words w, gn_words end, int depth, GArray *roots)
{
    const gn_module *m = c->module;
    for (; w != end && gn_opcode(w) != SpvOpFunctionEnd && gn_builder_spend(c->b, 1);
         w = gn_next(w)) {
        bool is_modf = gn_opcode(w) == SpvOpExtInst && w[4] == GLSLstd450Modf;
        if (gn_opcode(w) == SpvOpStore || is_modf)
            g_array_append_vals(roots, &(uint32_t){root_of(m, w[is_modf ? 6 : 1])}, 1);
        if (gn_opcode(w) != SpvOpFunctionCall)
            continue;
        const GArray *globals = globals_set_by(c, w[3], depth);
        gn_builder_spend(c->b, globals->len);
        g_array_append_vals(roots, globals->data, globals->len);
    }
}

// Arguments are left out: they are temporaries, which are dead before and after their call.
void gn_cells_set_by(gn_lowerer *c, gn_words first, gn_words end, GArray *cells)
{
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(uint32_t));
    add_roots(c, first, end, 0, roots);
    keep_distinct(c, roots, false);
    for (guint i = 0; i < roots->len; i++) {
        uint32_t root = g_array_index(roots, uint32_t, i);
        const gn_meaning *home = home_of(c, root);
        bool passing = c->module->ids[root].is_temporary &&
                       gn_opcode(c->module->ids[root].def) == SpvOpVariable;
        for (uint32_t cell = 0; !home->array && !passing && cell < gn_cells_of(c, root); cell++)
            g_array_append_vals(cells, &(uint32_t){home->first_cell + cell}, 1);
    }
}
