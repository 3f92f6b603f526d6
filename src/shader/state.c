#include "shader/state.h"

#include <math.h>

gn_shader *gn_shader_compile(const gn_shader_params *params, gn_error *err)
{
    gn_shader *shader = g_new0(gn_shader, 1);
    if (gn_module_read(&shader->module, params, err))
        return shader;
    gn_shader_free(shader);
    return NULL;
}

void gn_shader_free(gn_shader *shader)
{
    if (shader)
        gn_module_clear(&shader->module);
    g_free(shader);
}

gn_shader_dialect gn_shader_dialect_of(const gn_shader *shader)
{
    return shader->module.source.dialect;
}

const char *gn_shader_warning(const gn_shader *shader)
{
    return shader->module.source.warning;
}

const char *gn_shader_text(const gn_shader *shader, size_t index)
{
    const gn_sources *sources = &shader->module.source.sources;
    return index < sources->files->len ? gn_sources_file(sources, index)->text : NULL;
}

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
        .inputs = g_new0(uint32_t, gn_input_count(m)),
        .given = g_new0(bool, m->global_cells + 1),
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
    return state;
}

void gn_shader_state_free(gn_shader_state *state)
{
    if (!state)
        return;
    for (guint i = 0; i < state->module->samplers->len; i++)
        gn_sampler_clear(&state->samplers[i]);
    g_ptr_array_unref(state->variants);
    g_free(state->samplers);
    g_free(state->inputs);
    g_free(state->given);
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

// Gives values to the uniforms among `names`, where the caller has not.
static void offer(gn_shader_state *state, const char *const *names, const double *values,
                  uint32_t count)
{
    const gn_module *m = state->module;
    g_clear_pointer(&state->globals, g_free);
    for (gn_global global; *names; names++) {
        if (!gn_find_global(m, *names, &global, NULL) || !gn_is_uniform(m, global.variable))
            continue;
        for (uint32_t i = 0; i < MIN(count, m->ids[global.type].cells); i++) {
            uint32_t cell = global.first_cell + i;
            if (!state->given[cell])
                gn_scalar_to_bits(values[i], m->global_kinds[cell], "", &state->inputs[cell], NULL);
        }
    }
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

bool gn_shader_set_size(gn_shader_state *state, int width, int height, gn_error *err)
{
    if (width < 1 || height < 1 || width > GN_MAX_RASTER_SIDE || height > GN_MAX_RASTER_SIDE ||
        (int64_t)width * height > GN_MAX_PIXELS)
        return gn_fail(
            err, GN_ERROR_LIMIT,
            "cannot render %dx%d: the sides are from 1 to %d, and the pixels at most %lld", width,
            height, GN_MAX_RASTER_SIDE, (long long)GN_MAX_PIXELS);
    state->raster = (gn_raster){width, height, state->module->top_down};
    state->inputs[gn_size_input(state->module)] = gn_bits((float)width);
    state->inputs[gn_size_input(state->module) + 1] = gn_bits((float)height);
    offer(state, NAMES("iResolution", "u_resolution"), (double[]){width, height, 1}, 3);
    return true;
}

int gn_shader_row(const gn_shader_state *state, int y)
{
    return gn_raster_row(state->raster, y);
}

void gn_shader_set_time(gn_shader_state *state, double seconds, int frame, double frame_rate)
{
    offer(state, NAMES("iTime", "iGlobalTime", "u_time"), &seconds, 1);
    offer(state, NAMES("iFrame", "u_frame"), &(double){frame}, 1);
    offer(state, NAMES("iFrameRate"), &frame_rate, 1);
    offer(state, NAMES("iTimeDelta", "u_delta"), &(double){frame_rate ? 1 / frame_rate : 0}, 1);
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

bool gn_shader_set(gn_shader_state *state, const char *name, const double *values, size_t count,
                   gn_error *err)
{
    const gn_module *m = state->module;
    gn_global global;
    if (!gn_find_settable(m, name, &global, err))
        return false;
    const gn_spv_id *type = &m->ids[global.type];
    if (count != type->cells)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s is a %s, and takes %u number%s, not %zu", name,
                       type->name, type->cells, type->cells == 1 ? "" : "s", count);
    g_autofree uint32_t *bits = g_new(uint32_t, count + 1);
    for (size_t i = 0; i < count; i++)
        if (!gn_scalar_to_bits(values[i], m->global_kinds[global.first_cell + i], name, &bits[i],
                               err))
            return false;
    if (!gn_is_uniform(m, global.variable) &&
        memchr(state->given + global.first_cell, false, count))
        g_ptr_array_set_size(state->variants, 0); // They run an initialiser that is now replaced.
    memcpy(state->inputs + global.first_cell, bits, count * sizeof *bits);
    memset(state->given + global.first_cell, true, count);
    g_clear_pointer(&state->globals, g_free);
    return true;
}

static int find_sampler(const gn_module *m, const char *name)
{
    guint index;
    return g_ptr_array_find_with_equal_func(m->samplers, name, g_str_equal, &index) ? (int)index
                                                                                    : -1;
}

int gn_shader_sampler(const gn_shader *shader, const char *name)
{
    return find_sampler(&shader->module, name);
}

bool gn_shader_describe(const gn_shader *shader, const char *name, gn_shader_sampler_kind *kind,
                        gn_shader_texture *usual, gn_error *err)
{
    const gn_module *m = &shader->module;
    int index = find_sampler(m, name);
    if (index < 0)
        return gn_fail_at(err, GN_ERROR_ARGUMENT, &m->source.sources, (gn_place){0},
                          "there is no sampler named '%s'", name);
    *kind = m->sampler_kinds->data[index];
    *usual = (gn_shader_texture){0};
    return true;
}

bool gn_shader_bind(gn_shader_state *state, const char *name, const gn_shader_texture *texture,
                    gn_error *err)
{
    const gn_module *m = state->module;
    int index = find_sampler(m, name);
    if (index < 0)
        return gn_fail_at(err, GN_ERROR_ARGUMENT, &m->source.sources, (gn_place){0},
                          "there is no sampler named '%s'", name);
    gn_sampler *s = &state->samplers[index];
    if (!gn_sampler_bind(s, texture, m->top_down, err))
        return false;
    const uint32_t properties[GN_SAMPLER_PROPERTIES] = {s->width,  s->height, s->layers,
                                                        s->levels, s->filter, s->wrap};
    memcpy(state->inputs + gn_sampler_input(m, index), properties, sizeof properties);
    g_autofree char *size_name = g_str_has_prefix(name, "iChannel")
                                     ? g_strdup_printf("iChannelResolution[%s]", name + 8)
                                     : g_strconcat(name, "Resolution", NULL);
    offer(state, NAMES(size_name),
          (double[]){s->width, s->height, s->kind == GN_SHADER_CUBE ? 1 : s->layers}, 3);
    return true;
}

const char *gn_shader_output(const gn_shader *shader, size_t index)
{
    const GArray *outputs = shader->module.outputs;
    return index < outputs->len ? g_array_index(outputs, gn_output, index).name : NULL;
}

bool gn_shader_set_output(gn_shader_state *state, const char *name, gn_error *err)
{
    const gn_module *m = state->module;
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < m->outputs->len; i++) {
        const gn_output *output = &g_array_index(m->outputs, gn_output, i);
        g_autofree char *location = g_strdup_printf("%u", output->location);
        if (g_str_equal(name, output->name) || g_str_equal(name, location)) {
            state->output = i;
            return true;
        }
        g_string_append_printf(all, "%s%s at %s", i ? ", " : "; it has ", output->name, location);
    }
    return gn_fail_at(err, GN_ERROR_ARGUMENT, &m->source.sources, (gn_place){0},
                      "there is no output '%s'%s", name, all->str);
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
