// States, their variants, and numbers as callers see them.
#include "shader/state.h"

#include <math.h>

#include "shader/toy/passes.h"

static void free_variant(void *data)
{
    gn_variant *variant = data;
    gn_native_free(variant->native);
    gn_program_free(variant->program);
    g_free(variant);
}

gn_shader_state *gn_shader_state_create(const gn_shader *shader)
{
    const gn_module *m = &shader->module;
    gn_shader_state *state = g_new(gn_shader_state, 1);
    *state = (gn_shader_state){
        .module = m,
        .export = shader->export,
        .inputs = g_new0(uint32_t, gn_input_count(m)),
        .given = g_new0(bool, m->global_cells + 1),
        .offered = g_new0(bool, m->global_cells + 1),
        .faults = g_new0(gn_sampler, m->samplers->len),
        .samplers = g_new0(gn_sampler, m->samplers->len),
        .isa = gn_isa_best(),
        .variants = g_ptr_array_new_with_free_func(free_variant),
    };
    memcpy(state->inputs, m->global_values, m->global_cells * sizeof(uint32_t));
    for (guint i = 0; i < m->source.literals->len; i++)
        state->inputs[gn_literal_input(m, i)] =
            gn_bits(g_array_index(m->source.literals, gn_literal, i).value);
    for (guint i = 0; i < m->samplers->len; i++)
        state->samplers[i] = (gn_sampler){m->samplers->pdata[i], m->sampler_kinds->data[i]};
    gn_shader_set_size(state, 640, 360, NULL);
    gn_shader_set_time(state, 0, 0, 0);
    // These mean something at 0.
    gn_state_offer(state,
                   GN_NAMES("iMouse", "u_mouse", "iDate", "u_date", "iSampleRate", "iChannelTime",
                            "iChannelResolution", GN_EYE),
                   NULL, 0);
    state->passes = shader->export ? gn_passes_create(state, shader->export) : NULL;
    return state;
}

void gn_shader_state_free(gn_shader_state *state)
{
    if (!state)
        return;
    gn_passes_free(state->passes);
    for (guint i = 0; i < state->module->samplers->len; i++)
        gn_sampler_clear(&state->samplers[i]);
    g_ptr_array_unref(state->variants);
    g_free(state->samplers);
    g_free(state->inputs);
    g_free(state->given);
    g_free(state->offered);
    g_free(state->faults);
    g_free(state->globals);
    g_free(state->scalars);
    g_free(state->kinds);
    g_free(state);
}

bool gn_scalar_to_bits(double value, char kind, const char *what, uint32_t *bits, gn_error *err)
{
    bool whole = value == floor(value);
    if (kind == 'f')
        *bits = gn_bits((float)value);
    else if (kind == 'b' && (value == 0 || value == 1))
        *bits = value ? ~0u : 0;
    else if (kind == 'i' && whole && value >= INT32_MIN && value <= INT32_MAX)
        *bits = (int32_t)value;
    else if (kind == 'u' && whole && value >= 0 && value <= UINT32_MAX)
        *bits = (uint32_t)value;
    else if (kind == 's')
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: a sampler takes a texture, not a number", what);
    else
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: %g is not %s", what, value,
                       kind == 'b'   ? "a bool"
                       : kind == 'i' ? "an int"
                                     : "a uint");
    return true;
}

double gn_scalar_from_bits(uint32_t bits, char kind)
{
    switch (kind) {
    case 'f': return isnan(gn_float(bits)) ? NAN : gn_float(bits);
    case 'b': return bits != 0;
    case 'i': return (int32_t)bits;
    default: return bits;
    }
}

const char *gn_shader_format(float value, char text[GN_SHADER_FLOAT_SIZE])
{
    static const char *const formats[] = {"%.6g", "%.7g", "%.8g", "%.9g"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(text, GN_SHADER_FLOAT_SIZE, formats[i], isnan(value) ? NAN : value);
        if ((float)g_ascii_strtod(text, NULL) == value)
            break;
    }
    if (isfinite(value) && !strpbrk(text, ".e"))
        g_strlcat(text, ".0", GN_SHADER_FLOAT_SIZE);
    return text;
}

bool gn_is_uniform(const gn_module *m, uint32_t variable)
{
    uint32_t storage = m->ids[variable].def[3];
    return storage == SpvStorageClassUniformConstant || storage == SpvStorageClassUniform ||
           storage == SpvStorageClassPushConstant;
}

char *gn_unset_uniform(const gn_shader_state *state, uint32_t input, gn_place *place)
{
    const gn_module *m = state->module;
    if (input >= m->global_cells || state->given[input] || state->offered[input])
        return NULL;
    const uint32_t *variable = (const uint32_t *)m->globals->data;
    for (guint count = m->globals->len; count > 1; count -= count / 2)
        variable += m->ids[variable[count / 2]].first_cell <= input ? count / 2 : 0;
    const gn_spv_id *id = &m->ids[*variable], *type = gn_type_of(m, *variable);
    if (!gn_is_uniform(m, *variable) || gn_word_count(id->def) > 4)
        return NULL;
    GString *name = g_string_new(id->name);
    uint32_t member = type->offsets ? type->elements - 1 : 0;
    while (member && id->first_cell + type->offsets[member] > input)
        member--;
    if (type->offsets)
        gn_type_name_part(m, id->type, member, name);
    *place = id->place;
    return g_string_free(name, false);
}

bool gn_find_settable(const gn_module *m, const char *name, gn_global *global, gn_error *err)
{
    if (!gn_find_global(m, name, global, err))
        return false;
    const gn_spv_id *variable = &m->ids[global->variable];
    return !g_hash_table_contains(m->source.twinned, variable->name) ||
           gn_fail_at(err, GN_ERROR_ARGUMENT, &m->source.sources, variable->place,
                      "%s cannot be set, since an array's size, a uniform's default or the like "
                      "depends on it",
                      name);
}

static bool same_lowering(const gn_lowering *a, const gn_lowering *b)
{
    return a->function == b->function && a->output == b->output &&
           a->flatten_cost == b->flatten_cost && a->output_globals == b->output_globals &&
           a->literals_vary == b->literals_vary && a->all_wide == b->all_wide &&
           a->checking == b->checking && a->tracing == b->tracing && a->levels == b->levels &&
           a->pictures == b->pictures;
}

static uint32_t find_levels(const gn_shader_state *state)
{
    uint32_t levels = 0;
    for (guint i = 0; i < state->module->samplers->len; i++)
        levels |= (uint32_t)(state->samplers[i].levels > 1) << MIN(i, 31);
    return levels;
}

gn_variant *gn_state_variant(gn_shader_state *state, gn_lowering how, gn_error *err)
{
    how.levels = find_levels(state);
    for (guint i = 0; i < state->variants->len; i++)
        if (same_lowering(&((gn_variant *)state->variants->pdata[i])->how, &how))
            return state->variants->pdata[i];
    gn_program *program = gn_lower(state->module, &how, state->given, err);
    if (!program)
        return NULL;
    gn_variant *variant = g_new(gn_variant, 1);
    *variant = (gn_variant){how, program};
    g_ptr_array_add(state->variants, variant);
    return variant;
}

static bool choose_pixel(const gn_shader_state *state, gn_lowering *how, gn_error *err)
{
    const gn_module *m = state->module;
    how->output = state->output;
    how->function = m->pixel;
    return m->pixel || gn_fail_at(err, GN_ERROR_FORMAT, &m->source.sources, (gn_place){0},
                                  "there is neither a main() nor a mainImage()");
}

gn_variant *gn_state_pixel_variant(gn_shader_state *state, gn_lowering how, gn_error *err)
{
    return choose_pixel(state, &how, err) ? gn_state_variant(state, how, err) : NULL;
}

gn_program *gn_state_lower_pixel(const gn_shader_state *state, gn_lowering how, const bool *given,
                                 gn_error *err)
{
    how.levels = find_levels(state);
    return choose_pixel(state, &how, err) ? gn_lower(state->module, &how, given, err) : NULL;
}

bool gn_variant_compile(gn_variant *variant, gn_isa isa, gn_error *err)
{
    if (!variant->native)
        variant->native = gn_native_compile(variant->program, isa, err);
    return variant->native != NULL;
}
