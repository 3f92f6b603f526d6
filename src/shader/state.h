// The public objects, as the library's own commands see them.
#pragma once

#include "shader/lower/lower.h"
#include "shader/native/native.h"
#include "shader/run/interpreter.h"
#include "shader/run/raster.h"
#include "shader/toy/export.h"

#define GN_MAX_RASTER_SIDE 65536
#define GN_CUBE_SIDE       1024 // Of an export's cube. Shaders that keep data in it count on that.

struct gn_shader {
    gn_module module;
    gn_export *export; // NULL unless this is the pass of an export that is shown.
};

typedef struct gn_passes gn_passes;

typedef struct gn_clock {
    double seconds, rate; // In a still the rate is 0.
    int frame;
} gn_clock;

static inline gn_clock gn_clock_at(gn_clock clock, int frame)
{
    const double later = clock.rate ? ((double)frame - clock.frame) / clock.rate : 0;
    return (gn_clock){clock.seconds + later, clock.rate, frame};
}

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
    const gn_export *export; // These two are NULL, or the shader's and its state.
    gn_passes *passes;
    gn_raster size; // What the caller has set. A pass may be drawing another frame, or a cube.
    gn_clock clock;

    gn_raster raster;
    uint32_t *inputs; // See gn_input_count(). The literals start at their values in the source.
    bool *given;      // For each cell of the globals, whether the caller has set it.
    bool *offered;    // Likewise, whether it is one that we feed, such as iTime.
    gn_sampler *samplers;
    gn_sampler *faults; // For each sampler, what a check has found in its texels, if anything.
    uint32_t output;    // The one that is the colour.
    gn_isa isa;
    GPtrArray *variants;
    bool has_drawn;

    uint32_t *globals; // As the last run left them, or NULL.
    double *scalars;   // Of the last gn_shader_value.
    char *kinds;
};

#define GN_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

// Gives values to the uniforms among `names`, where the caller has not.
void gn_state_offer(gn_shader_state *state, const char *const *names, const double *values,
                    uint32_t count);

// These feed one pass, and leave `size` and `clock` as they are.
void gn_state_resize(gn_shader_state *state, int width, int height);
void gn_state_show_frame(gn_shader_state *state, gn_clock clock, int frame);

// Binds texels that stay their owner's, with the filter and wrap of `manner`. `faults` may be NULL.
void gn_state_lend(gn_shader_state *state, const char *name, const gn_sampler *colors,
                   const gn_sampler *faults, const gn_shader_texture *manner);

// Renders this one pass, with its samplers as they are.
bool gn_state_draw(gn_shader_state *state, const gn_shader_render_params *params, gn_canvas canvas,
                   gn_error *err);

// Lowers the shader, or finds that this was done. `how.levels` is filled in from the samplers. The
// result lasts until the next gn_shader_set().
gn_variant *gn_state_variant(gn_shader_state *state, gn_lowering how, gn_error *err);

// The same for the function that colours a pixel, which it is an error to lack.
gn_variant *gn_state_pixel_variant(gn_shader_state *state, gn_lowering how, gn_error *err);

// A program of the caller's own, in which the cells that are `given` are inputs.
gn_program *gn_state_lower_pixel(const gn_shader_state *state, gn_lowering how, const bool *given,
                                 gn_error *err);

bool gn_is_uniform(const gn_module *module, uint32_t variable);

// If an input belongs to a uniform that has no value from anyone: the name of that, or of its
// member if it is a block, to g_free(), and where it is declared. Otherwise NULL.
char *gn_unset_uniform(const gn_shader_state *state, uint32_t input, gn_place *place);

// As gn_find_global(), but refuses a constant whose twin would keep the old value.
bool gn_find_settable(const gn_module *module, const char *name, gn_global *global, gn_error *err);

bool gn_state_has_pixel(const gn_shader_state *state, int x, int y, gn_error *err);

// Tells `params->trace` of an assignment, whose TRACEs gave `bits`.
void gn_report_assignment(const gn_program *program, const gn_assignment *assignment,
                          const uint32_t *bits, const gn_shader_run_params *params);

// Gives a variant its native code, unless it has that.
bool gn_variant_compile(gn_variant *variant, gn_isa isa, gn_error *err);

static inline gn_environment gn_state_environment(const gn_shader_state *state)
{
    return (gn_environment){state->inputs, state->samplers, state->isa};
}

// Between a cell's bits and a caller's number, by the cell's kind. `what` names it in an error.
bool gn_scalar_to_bits(double value, char kind, const char *what, uint32_t *bits, gn_error *err);
double gn_scalar_from_bits(uint32_t bits, char kind);
