// Running once: a pixel, a function, or the initialisers alone.
#include "base/monitor.h"
#include "shader/state.h"

typedef struct single {
    gn_interpreter interpreter;
    const gn_shader_run_params *params;
    unsigned lane;
    GArray *traced; // The bits so far of the assignment that is being traced.
} single;

static void clear_single(single *s)
{
    gn_interpreter_clear(&s->interpreter);
    g_clear_pointer(&s->traced, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(single, clear_single)

static uint32_t read_slot(const single *s, gn_slot slot)
{
    return s->interpreter.values[gn_slot_lane(slot, s->lane)];
}

void gn_report_assignment(const gn_program *program, const gn_assignment *assignment,
                          const uint32_t *bits, const gn_shader_run_params *params)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *at = assignment->name; *at; at++) {
        if (*at == '%')
            g_string_append_printf(name, "%u", *bits++);
        else
            g_string_append_c(name, *at);
    }
    size_t count = strlen(assignment->kinds);
    g_autofree double *scalars = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        scalars[i] = gn_scalar_from_bits(bits[i], assignment->kinds[i]);
    const gn_sources *sources = program->sources;
    params->trace(params->user,
                  &(gn_shader_assignment){gn_sources_file(sources, assignment->place.file)->name,
                                          (int)assignment->place.line,
                                          name->str,
                                          assignment->function,
                                          {assignment->type, count, scalars, assignment->kinds}});
}

static void compute_and_trace(gn_vm *m, const gn_instr *instr, const gn_instr *end)
{
    single *s = (single *)m;
    for (; instr < end && !m->failed; instr++) {
        gn_interpret(&s->interpreter, instr);
        if (instr->op != GN_OP_TRACE || !gn_lanes_has(&m->active, s->lane))
            continue;
        const gn_assignment *assignment = &m->program->assignments[instr->imm];
        g_array_append_vals(s->traced, &(uint32_t){read_slot(s, instr->from[0])}, 1);
        if (s->traced->len == gn_assignment_size(assignment)) {
            gn_report_assignment(m->program, assignment, (uint32_t *)s->traced->data, s->params);
            s->traced->len = 0;
            m->failed = !gn_proceed(s->params->monitor, m->err);
        }
    }
}

static const gn_algebra tracing = {compute_and_trace, gn_binary32_decide, gn_binary32_move};

static gn_lowering lowering_for(const gn_shader_run_params *params, uint32_t function)
{
    return (gn_lowering){function, .output_globals = true, .tracing = params && params->trace};
}

bool gn_state_has_pixel(const gn_shader_state *state, int x, int y, gn_error *err)
{
    return (x >= 0 && y >= 0 && x < state->raster.width && y < state->raster.height) ||
           gn_fail(err, GN_ERROR_ARGUMENT, "pixel %d,%d is outside the %dx%d picture", x, y,
                   state->raster.width, state->raster.height);
}

// Runs the pixel's whole quad, for the sake of derivatives, and keeps the globals.
static bool run(single *s, gn_shader_state *state, gn_variant *variant, const uint32_t *arguments,
                size_t count, gn_error *err)
{
    static const gn_shader_run_params defaults;
    const gn_shader_run_params *params = s->params = s->params ? s->params : &defaults;
    gn_interpreter *in = &s->interpreter;
    bool native = params->executor == GN_SHADER_NATIVE;
    g_clear_pointer(&state->globals, g_free);
    if (!gn_state_has_pixel(state, params->x, params->y, err))
        return false;
    if (native && params->trace)
        return gn_fail(err, GN_ERROR_ARGUMENT, "only the interpreter can trace assignments");
    if (!variant || (native && !gn_variant_compile(variant, state->isa, err)) ||
        !gn_interpreter_init(in, &tracing, variant->program, gn_state_environment(state),
                             GN_VARYING_ARGUMENTS + count, err))
        return false;
    s->traced = g_array_new(false, false, sizeof(uint32_t));
    s->lane = params->x % 2 + params->y % 2 * 2;
    gn_lanes quad = gn_tile_lanes((gn_tile){params->x & ~1, params->y & ~1, 2, 2}, in->varyings);
    for (size_t i = 0; i < count * GN_LANES; i++)
        in->varyings[GN_VARYING_ARGUMENTS * GN_LANES + i] = arguments[i / GN_LANES];
    if (!gn_vm_prepare(&in->machine, err) ||
        !(native ? gn_native_run(variant->native, in, quad, err)
                 : gn_vm_run(&in->machine, quad, err)))
        return false;
    if (gn_lanes_has(&in->machine.active, s->lane)) {
        uint32_t cells = state->module->global_cells;
        const gn_slot *globals = variant->program->outputs + variant->program->output_count - cells;
        state->globals = g_new(uint32_t, cells + 1);
        for (uint32_t i = 0; i < cells; i++)
            state->globals[i] = read_slot(s, globals[i]);
    }
    return true;
}

static double read_output(const single *s, size_t index, char kind)
{
    return gn_scalar_from_bits(read_slot(s, s->interpreter.machine.program->outputs[index]), kind);
}

static gn_shader_value new_value(gn_shader_state *state, uint32_t type)
{
    const gn_spv_id *id = &state->module->ids[type];
    state->scalars = g_renew(double, state->scalars, id->cells + 1);
    g_free(state->kinds);
    state->kinds = gn_type_kinds(state->module, type);
    return (gn_shader_value){id->name, id->cells, state->scalars, state->kinds};
}

bool gn_shader_run(gn_shader_state *state, const gn_shader_run_params *params,
                   gn_shader_pixel *pixel, gn_error *err)
{
    g_auto(single) s = {.params = params};
    if (!gn_shader_prepare(state, NULL, err) ||
        !run(&s, state, gn_state_pixel_variant(state, lowering_for(params, 0), err), NULL, 0, err))
        return false;
    *pixel = (gn_shader_pixel){.discarded = !state->globals};
    for (int c = 0; c < 4 && !pixel->discarded; c++)
        pixel->color[c] = (float)read_output(&s, c, 'f');
    return true;
}

static uint32_t find_callee(const gn_module *m, const char *name, size_t count, gn_error *err)
{
    if (name)
        return gn_find_function(m, name, count, err);
    if (m->expression_value && !count)
        return m->expression;
    gn_error_set(err, GN_ERROR_ARGUMENT, "there is no call to run; give one such as 'f(1.0)'");
    return 0;
}

bool gn_shader_call(gn_shader_state *state, const gn_shader_run_params *params, const char *name,
                    double *arguments, size_t count, gn_shader_value *result, gn_error *err)
{
    const gn_module *m = state->module;
    uint32_t function = find_callee(m, name, count, err);
    if (!function || !gn_shader_prepare(state, NULL, err))
        return false;
    g_autofree char *kinds = gn_parameter_kinds(m, function);
    g_autofree uint32_t *bits = g_new(uint32_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        bool sampler = kinds[i] == 's' && arguments[i] < m->samplers->len;
        if (!gn_scalar_to_bits(arguments[i], sampler ? 'u' : kinds[i], name, &bits[i], err))
            return false;
    }
    g_auto(single) s = {.params = params};
    if (!run(&s, state, gn_state_variant(state, lowering_for(params, function), err), bits, count,
             err))
        return false;
    if (!state->globals)
        return gn_fail(err, GN_ERROR_ARGUMENT, "the call discards the pixel, and has no result");
    uint32_t type = m->ids[name ? function : m->expression_value].type;
    *result = new_value(state, type);
    for (size_t i = 0; i < result->count; i++)
        state->scalars[i] = read_output(&s, i, result->kinds[i]);
    for (size_t i = 0; i < count; i++)
        arguments[i] = read_output(&s, result->count + i, kinds[i]);
    return true;
}

bool gn_shader_get(gn_shader_state *state, const char *name, gn_shader_value *value, gn_error *err)
{
    const gn_module *m = state->module;
    gn_global global;
    g_auto(single) s = {0};
    if (!gn_find_global(m, name, &global, err) ||
        (!state->globals &&
         !(gn_shader_prepare(state, NULL, err) &&
           run(&s, state, gn_state_variant(state, lowering_for(NULL, 0), err), NULL, 0, err))))
        return false;
    if (!state->globals)
        return gn_fail(err, GN_ERROR_ARGUMENT, "an initialiser discards the pixel");
    *value = new_value(state, global.type);
    for (size_t i = 0, cell = global.first_cell; i < value->count; i++, cell++)
        state->scalars[i] = gn_scalar_from_bits(state->globals[cell], m->global_kinds[cell]);
    return true;
}
