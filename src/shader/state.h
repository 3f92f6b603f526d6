// The public objects, as the library's own commands see them.
#pragma once

#include "shader/lower/lower.h"
#include "shader/native/native.h"
#include "shader/run/interpreter.h"
#include "shader/run/raster.h"

#define GN_MAX_RASTER_SIDE 65536

struct gn_shader {
    gn_module module;
};

// One lowering of a shader.
typedef struct gn_variant {
    gn_lowering how;
    gn_program *program;
    gn_native *native;  // NULL until it is worth having.
    bool native_failed; // GN_SHADER_AUTO does not try twice.
    double interpreted; // Seconds spent on it so far.
} gn_variant;

struct gn_shader_state {
    const gn_module *module;
    gn_raster raster;
    uint32_t *inputs; // See gn_input_count(). The literals start at their values in the source.
    bool *given;      // For each cell of the globals, whether the caller has set it.
    gn_sampler *samplers;
    uint32_t output; // The one that is the colour.
    gn_isa isa;
    GPtrArray *variants;

    uint32_t *globals; // As the last run left them, or NULL.
    double *scalars;   // Of the last gn_shader_value.
    char *kinds;
};

// Lowers the shader, or finds that this was done. `how.levels` is filled in from the samplers. The
// result lasts until the next gn_shader_set().
gn_variant *gn_state_variant(gn_shader_state *state, gn_lowering how, gn_error *err);

// The same for the function that colours a pixel, which it is an error to lack.
gn_variant *gn_state_pixel_variant(gn_shader_state *state, gn_lowering how, gn_error *err);

// A program of the caller's own, in which the cells that are `given` are inputs.
gn_program *gn_state_lower_pixel(const gn_shader_state *state, gn_lowering how, const bool *given,
                                 gn_error *err);

bool gn_is_uniform(const gn_module *module, uint32_t variable);

// As gn_find_global(), but refuses a constant whose twin would keep the old value.
bool gn_find_settable(const gn_module *module, const char *name, gn_global *global, gn_error *err);

// Gives a variant its native code, unless it has that.
bool gn_variant_compile(gn_variant *variant, gn_isa isa, gn_error *err);

static inline gn_environment gn_state_environment(const gn_shader_state *state)
{
    return (gn_environment){state->inputs, state->samplers, state->isa};
}

// Between a cell's bits and a caller's number, by the cell's kind. `what` names it in an error.
bool gn_scalar_to_bits(double value, char kind, const char *what, uint32_t *bits, gn_error *err);
double gn_scalar_from_bits(uint32_t bits, char kind);
