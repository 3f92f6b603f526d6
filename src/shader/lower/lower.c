// The globals, the entry and the outputs.
#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

enum { DEFAULT_FLATTEN_COST = 20, MAX_ATTEMPTS = 8 };

static gn_ref pixel_coordinate(gn_lowerer *c, uint32_t axis)
{
    return gn_input(c->b, GN_OP_VARYING, GN_FLOAT, GN_VARYING_X + axis);
}

// The scalar, vector or matrix of a block or array that holds `*cell`, which then counts within it.
static const gn_spv_id *part_holding(const gn_module *m, const gn_spv_id *type, uint32_t *cell)
{
    while (type->offsets || gn_opcode(type->def) == SpvOpTypeArray) {
        uint32_t index = type->offsets ? type->elements - 1 : *cell / m->ids[type->element].cells;
        while (type->offsets && type->offsets[index] > *cell)
            index--;
        uint32_t start = 0;
        type = &m->ids[gn_type_part(m, type - m->ids, index, &start)];
        *cell -= start;
    }
    return type;
}

// False if the rasteriser does not provide this input.
static bool interpolate(gn_lowerer *c, uint32_t variable, uint32_t cell, gn_ref *value)
{
    gn_builder *b = c->b;
    const gn_module *m = c->module;
    const gn_spv_id *type = part_holding(m, gn_type_of(m, variable), &cell);
    uint32_t builtin = m->ids[variable].builtin;
    bool texture_coordinate = g_str_equal(m->ids[variable].name, "gl_TexCoord");
    float depth = m->source.dialect == GN_SHADER_VULKAN ? 0 : 0.5f;
    if (builtin == SpvBuiltInFragCoord + 1)
        *value = cell < 2 ? SUB(pixel_coordinate(c, cell), REAL(m->whole_centres ? 0.5f : 0))
                          : REAL(cell == 2 ? depth : 1);
    else if (builtin == SpvBuiltInFrontFacing + 1)
        *value = gn_bool(b, true);
    else if (texture_coordinate && cell == 3)
        *value = REAL(1);
    else if ((type->cells == 2 && type->kind == 'f') || (texture_coordinate && cell < 2))
        *value = DIV(pixel_coordinate(c, cell),
                     gn_input(b, GN_OP_INPUT, GN_FLOAT, gn_size_input(m) + cell));
    else
        return false;
    return true;
}

static gn_ref first_value(gn_lowerer *c, uint32_t variable, uint32_t cell)
{
    const gn_module *m = c->module;
    uint32_t index = m->ids[variable].first_cell + cell, storage = m->ids[variable].def[3];
    gn_type type = gn_type_of_kind(m->global_kinds[index]);
    gn_ref value;
    if (!c->overridden[index]) {
        if (m->global_kinds[index] == 's' || storage == SpvStorageClassPrivate)
            return gn_const(c->b, type, m->global_values[index]);
        if (storage == SpvStorageClassOutput)
            return gn_unset(c->b, type);
        if (storage == SpvStorageClassInput && interpolate(c, variable, cell, &value))
            return value;
    }
    return gn_input(c->b, GN_OP_INPUT, type, index);
}

static void declare_globals(gn_lowerer *c)
{
    for (guint i = 0; i < c->module->globals->len; i++) {
        uint32_t variable = g_array_index(c->module->globals, uint32_t, i);
        g_autofree gn_ref *values = g_new(gn_ref, gn_cells_of(c, variable) + 1);
        for (uint32_t cell = 0; cell < gn_cells_of(c, variable); cell++)
            values[cell] = first_value(c, variable, cell);
        gn_declare(c, variable, values);
    }
}

static gn_ref *extend(GArray *outputs, uint32_t count)
{
    g_array_set_size(outputs, outputs->len + count);
    return &g_array_index(outputs, gn_ref, outputs->len - count);
}

static void read_output(gn_lowerer *c, const gn_module_output *output, gn_ref color[4])
{
    gn_builder *b = c->b;
    const gn_module *m = c->module;
    g_autofree gn_ref *values = g_new(gn_ref, gn_cells_of(c, output->variable));
    b->origin.place = m->ids[m->pixel].place;
    gn_load_from(c, output->variable, values);
    // Shadertoy shows no alpha, so neither it nor what only it depends on is checked.
    uint32_t channels = c->how->checking && m->source.opaque ? 3 : 4;
    for (uint32_t i = 0; i < MIN(output->cells, channels) && !b->failed; i++) {
        const gn_ref value = values[output->cell + i];
        const char kind = gn_type_of(m, output->variable)->kind;
        const gn_node *node = gn_node_at(b, value);
        // Of gl_FragData, a shader has only the elements that it writes.
        if (!output->cell || node->op != GN_OP_READ ||
            gn_node_at(b, node->from[0])->op != GN_OP_UNSET)
            color[i] = kind == 'i'   ? OP1(FROM_INT, value)
                       : kind == 'u' ? OP1(FROM_UINT, value)
                                     : value;
    }
}

static void output_colors(gn_lowerer *c, GArray *outputs)
{
    const GArray *all = c->module->outputs;
    const uint32_t first = c->how->checking ? 0 : c->how->output;
    const uint32_t end = c->how->checking ? MAX(all->len, 1) : first + 1;
    for (uint32_t i = first; i < end && !c->b->failed; i++) {
        gn_ref *color = extend(outputs, 4);
        color[3] = gn_real(c->b, 1);
        if (i < all->len)
            read_output(c, &g_array_index(all, gn_module_output, i), color);
    }
}

// Gives each parameter a meaning, as a variable of its own if it is a pointer.
static void pass_arguments(gn_lowerer *c, uint32_t function, GArray *parameters)
{
    const gn_module *m = c->module;
    uint32_t varying = GN_VARYING_ARGUMENTS;
    for (gn_words w = m->ids[function].def; gn_opcode(w) != SpvOpLabel; w = gn_next(w)) {
        gn_ref *values = gn_opcode(w) == SpvOpFunctionParameter ? gn_define(c, w[2]) : NULL;
        if (!values)
            continue;
        g_autofree char *kinds = gn_type_kinds(m, m->ids[w[2]].type);
        for (uint32_t i = 0; kinds[i]; i++)
            values[i] = gn_input(c->b, GN_OP_VARYING, gn_type_of_kind(kinds[i]), varying++);
        gn_declare(c, w[2], values);
        g_array_append_val(parameters, w[2]);
    }
}

static void call_function(gn_lowerer *c, uint32_t function, GArray *outputs)
{
    g_autoptr(GArray) parameters = g_array_new(false, false, sizeof(uint32_t));
    pass_arguments(c, function, parameters);
    if (!gn_check_type(c, function))
        return;
    gn_inline(c, function, extend(outputs, gn_cells_of(c, function)));
    for (guint i = 0; i < parameters->len && !c->b->failed; i++) {
        uint32_t parameter = g_array_index(parameters, uint32_t, i);
        gn_load_from(c, parameter, extend(outputs, gn_cells_of(c, parameter)));
    }
}

static void run_entry(gn_lowerer *c, GArray *outputs)
{
    const gn_module *m = c->module;
    uint32_t function = c->how->function;
    if (function && function == m->pixel) {
        gn_inline(c, function, NULL);
        output_colors(c, outputs);
    } else if (function) {
        call_function(c, function, outputs);
    }
    if (function && function == m->expression && m->expression_value && !c->b->failed) {
        uint32_t count = gn_cells_of(c, m->expression_value);
        const gn_ref *value = c->meanings[m->expression_value].cells;
        gn_ref *result = extend(outputs, count);
        if (value && c->b->reachable)
            memcpy(result, value, count * sizeof *result);
    }
    for (guint i = 0; c->how->output_globals && i < m->globals->len && !c->b->failed; i++) {
        uint32_t variable = g_array_index(m->globals, uint32_t, i);
        gn_load_from(c, variable, extend(outputs, gn_cells_of(c, variable)));
    }
}

static void forget_meanings(gn_lowerer *c)
{
    for (uint32_t id = 0; id < c->module->id_count; id++) {
        g_free(c->meanings[id].cells);
        g_free(c->meanings[id].pointer);
        g_clear_pointer(&c->meanings[id].globals_set, g_array_unref);
    }
    g_free(c->meanings);
}

static gn_program *attempt(gn_lowerer *c, gn_error *err)
{
    const gn_lowering *how = c->how;
    int flatten_cost = how->flatten_cost ? how->flatten_cost : DEFAULT_FLATTEN_COST;
    gn_builder_init(c->b = &c->builder,
                    &(gn_builder_params){&c->module->source.sources, how->checking, how->all_wide,
                                         flatten_cost, how->pictures, c->module->source.exported},
                    err);
    c->meanings = g_new0(gn_meaning, c->module->id_count);
    c->retry = false;
    g_autoptr(GArray) outputs = g_array_sized_new(false, true, sizeof(gn_ref), 4);
    declare_globals(c);
    c->initialising = true;
    gn_inline(c, c->module->initialisers, NULL);
    c->initialising = false;
    run_entry(c, outputs);
    if (c->judging && g_hash_table_size(c->rounds)) {
        memset(c->in_memory, false, c->module->id_count); // Their indices may now be constant.
        c->retry = true;
    }
    c->b->origin = (gn_origin){c->module->ids[how->function].place, "output"};
    gn_program *program =
        c->retry ? NULL : gn_builder_finish(c->b, (gn_ref *)outputs->data, outputs->len);
    forget_meanings(c);
    gn_builder_clear(c->b);
    return program;
}

gn_program *gn_lower(const gn_module *module, const gn_lowering *how, const bool *overridden,
                     gn_error *err)
{
    g_autofree bool *in_memory = g_new0(bool, module->id_count);
    g_autoptr(GHashTable) rounds = g_hash_table_new(NULL, NULL);
    gn_lowerer c = {.module = module,
                    .how = how,
                    .overridden = overridden,
                    .in_memory = in_memory,
                    .rounds = rounds};
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        c.judging = i == 0;
        gn_program *program = attempt(&c, err);
        if (!c.retry || c.builder.failed)
            return program;
    }
    gn_error_at(err, GN_ERROR_LIMIT, &module->source.sources, (gn_place){0},
                "arrays that are indexed at run time are copied through too many others");
    return NULL;
}
