// What a caller sets in a state: size, time, globals, textures and the output. For an export these
// reach every pass.
#include "shader/state.h"
#include "shader/toy/passes.h"

void gn_state_offer(gn_shader_state *state, const char *const *names, const double *values,
                    uint32_t count)
{
    const gn_module *m = state->module;
    g_clear_pointer(&state->globals, g_free);
    for (gn_global global; *names; names++) {
        if (!gn_find_global(m, *names, &global, NULL) || !gn_is_uniform(m, global.variable))
            continue;
        for (uint32_t i = 0, cell = global.first_cell; i < m->ids[global.type].cells; i++, cell++) {
            state->offered[cell] = true;
            if (i < count && !state->given[cell])
                gn_scalar_to_bits(values[i], m->global_kinds[cell], "", &state->inputs[cell], NULL);
        }
    }
}

// Size and time

void gn_state_resize(gn_shader_state *state, int width, int height)
{
    state->raster = (gn_raster){width, height, state->module->top_down};
    state->inputs[gn_size_input(state->module)] = gn_bits((float)width);
    state->inputs[gn_size_input(state->module) + 1] = gn_bits((float)height);
    gn_state_offer(state, GN_NAMES("iResolution", "u_resolution"), (double[]){width, height, 1}, 3);
}

bool gn_shader_set_size(gn_shader_state *state, int width, int height, gn_error *err)
{
    if (width < 1 || height < 1 || width > GN_MAX_RASTER_SIDE || height > GN_MAX_RASTER_SIDE ||
        (int64_t)width * height > GN_MAX_PIXELS)
        return gn_fail(
            err, GN_ERROR_LIMIT,
            "cannot render %dx%d: the sides are from 1 to %d, and the pixels at most %lld", width,
            height, GN_MAX_RASTER_SIDE, (long long)GN_MAX_PIXELS);
    const bool cube = state->export && state->export->shown == GN_PASS_CUBE;
    state->size = (gn_raster){width, height};
    gn_state_resize(state, cube ? GN_CUBE_SIDE : width, cube ? GN_CUBE_SIDE : height);
    return true;
}

int gn_shader_row(const gn_shader_state *state, int y)
{
    return gn_raster_row(state->raster, y);
}

void gn_state_show_frame(gn_shader_state *state, gn_clock clock, int frame)
{
    const double step = clock.rate ? 1 / clock.rate : 0,
                 seconds = gn_clock_at(clock, frame).seconds;
    gn_state_offer(state, GN_NAMES("iTime", "iGlobalTime", "u_time"), &seconds, 1);
    gn_state_offer(state, GN_NAMES("iFrame", "u_frame"), &(double){frame}, 1);
    gn_state_offer(state, GN_NAMES("iFrameRate"), &clock.rate, 1);
    gn_state_offer(state, GN_NAMES("iTimeDelta", "u_delta"), &step, 1);
}

void gn_shader_set_time(gn_shader_state *state, double seconds, int frame, double frame_rate)
{
    const gn_clock old = state->clock;
    state->clock = (gn_clock){seconds, frame_rate, frame};
    gn_state_show_frame(state, state->clock, frame);
    if (state->passes && (seconds != old.seconds || frame_rate != old.rate))
        gn_passes_touch(state->passes);
}

// Globals

static bool set_global(gn_shader_state *state, const char *name, const double *values, size_t count,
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

bool gn_shader_set(gn_shader_state *state, const char *name, const double *values, size_t count,
                   gn_error *err)
{
    bool found = false;
    for (int pass = 0; state->passes && pass < GN_PASSES; pass++) {
        gn_shader_state *own = gn_pass_state(state->passes, pass);
        if (!own || !gn_find_global(own->module, name, &(gn_global){0}, NULL))
            continue;
        gn_passes_touch(state->passes);
        if (!set_global(own, name, values, count, err))
            return false;
        found = true;
    }
    return found || set_global(state, name, values, count, err);
}

// Textures

// Tells the program what a sampler now holds.
static void publish(gn_shader_state *state, int index)
{
    const gn_sampler *s = &state->samplers[index];
    const uint32_t properties[GN_SAMPLER_PROPERTIES] = {s->width,  s->height, s->layers,
                                                        s->levels, s->filter, s->wrap};
    memcpy(state->inputs + gn_sampler_input(state->module, index), properties, sizeof properties);
    g_autofree char *size_name =
        g_str_has_prefix(s->name, "iChannel")
            ? g_strdup_printf("iChannelResolution[%s]", s->name + strlen("iChannel"))
            : g_strconcat(s->name, "Resolution", NULL);
    gn_state_offer(state, GN_NAMES(size_name),
                   (double[]){s->width, s->height, s->kind == GN_SHADER_CUBE ? 1 : s->layers}, 3);
}

void gn_state_lend(gn_shader_state *state, const char *name, const gn_sampler *colors,
                   const gn_sampler *faults, const gn_shader_texture *manner)
{
    const int index = gn_find_sampler(state->module, name, NULL);
    if (index < 0 || state->samplers[index].kind != colors->kind)
        return; // The source has a thing of its own by that name.
    gn_sampler_borrow(&state->samplers[index], colors, manner->filter, manner->wrap);
    gn_sampler_clear(&state->faults[index]);
    if (faults)
        gn_sampler_borrow(&state->faults[index], faults, manner->filter, manner->wrap);
    publish(state, index);
}

bool gn_shader_bind(gn_shader_state *state, const char *name, const gn_shader_texture *texture,
                    gn_error *err)
{
    gn_passes *passes = state->passes;
    const int pass = passes ? gn_export_find_pass(state->export, &name) : 0;
    state = passes ? gn_pass_state(passes, pass) : state;
    const int index = gn_find_sampler(state->module, name, err);
    if (index < 0 ||
        !gn_sampler_bind(&state->samplers[index], texture, state->module->top_down, err))
        return false;
    gn_sampler_clear(&state->faults[index]);
    publish(state, index);
    if (passes)
        gn_passes_release(passes, pass, name);
    return true;
}

bool gn_shader_set_output(gn_shader_state *state, const char *name, gn_error *err)
{
    const gn_module *m = state->module;
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < m->outputs->len; i++) {
        const gn_module_output *output = &g_array_index(m->outputs, gn_module_output, i);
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

bool gn_shader_prepare(gn_shader_state *state, const gn_shader_render_params *params, gn_error *err)
{
    static const gn_shader_render_params defaults;
    return !state->passes || gn_passes_run(state->passes, params ? params : &defaults, err);
}
