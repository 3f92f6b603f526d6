// Derivatives, fits and bounds of a shader. All describe the very bits that gn_shader_render()
// computes, and give the same answer for every instruction set and number of threads.
#ifndef GNOMON_SHADER_ANALYSIS_H
#define GNOMON_SHADER_ANALYSIS_H

#include <gnomon/shader.h>

// Parameters

// A float literal, once for all uses of the macro that it may stand in, or one float of a uniform.
// An integer in a float constructor, as in vec3(1, 0, 0), counts as a float literal.
typedef struct gn_shader_parameter {
    char *name;       // Of a uniform, such as "light.x". NULL for a literal.
    const char *file; // Of a literal, as are the line and the column in bytes, both from 1.
    int line, column;
    float value; // The functions below use this, which the caller may change, and not the state's.
    uint32_t id;
} gn_shader_parameter;

typedef struct gn_shader_parameters {
    gn_shader_parameter *items;
    size_t count;
} gn_shader_parameters;

enum {
    GN_SHADER_OWN_LITERALS = 1 << 0,      // Those in the shader's own file.
    GN_SHADER_INCLUDED_LITERALS = 1 << 1, // Those in its common and included files.
    GN_SHADER_UNIFORMS = 1 << 2,
};

// Picks, among `kinds`, the parameters that `names` (to NULL) lists: "LINE:COL", "FILE:LINE:COL",
// "LINE" for all literals on it, or a uniform or a part of one. Without names it picks them all.
// Literals come first, in the order of the source. Free the result, also after a failure.
GN_API bool gn_shader_pick(gn_shader_state *state, unsigned kinds, const char *const *names,
                           gn_shader_parameters *parameters, gn_error *err);
GN_API void gn_shader_parameters_free(gn_shader_parameters *parameters);

// The shader's own file, without a byte-order mark, in which each literal among `parameters` has
// its new value and no other byte differs. The text is followed by a NUL that `size` leaves out.
// For an export it is the whole JSON, with that done to the code of the pass that is shown.
GN_API bool gn_shader_rewrite(const gn_shader *shader, const gn_shader_parameters *parameters,
                              gn_bytes *source, gn_error *err);

// Derivatives. A step contributes 0, and so does an operation where its slope is not finite.

// Runs one pixel. `gradient` receives the slopes of red, green, blue and alpha for each parameter.
GN_API bool gn_shader_gradient(gn_shader_state *state, const gn_shader_parameters *parameters,
                               int x, int y, gn_shader_pixel *pixel, float (*gradient)[4],
                               gn_error *err);

// Allocates `image` as GN_F32 RGBA, top row first, with every pixel's slopes for one parameter. Of
// `params`, which may be NULL, it reads `workers` and `monitor`. Free it also after a failure.
GN_API bool gn_shader_influence(gn_shader_state *state, const gn_shader_parameter *parameter,
                                const gn_shader_render_params *params, gn_image *image,
                                gn_error *err);

// Fitting

typedef struct gn_shader_fit_params {
    // Required, of the state's size. The shader is clamped as for a picture unless this has floats.
    // Alpha counts if it has one, except in the Shadertoy dialect. A NaN or infinity is left out.
    const gn_image *target;
    int steps;   // At most this many linearisations. 0: 500.
    int workers; // 0: every core.
    const gn_monitor *monitor;
} gn_shader_fit_params;

// The mean squared error between a shader and a target, for optimisers of the caller's own. The
// state must outlive it and stay as it is. The target is copied.
typedef struct gn_shader_loss gn_shader_loss;

GN_API gn_shader_loss *gn_shader_loss_create(gn_shader_state *state,
                                             const gn_shader_parameters *parameters,
                                             const gn_shader_fit_params *params, gn_error *err);
GN_API void gn_shader_loss_free(gn_shader_loss *loss); // Accepts NULL.

// The loss at `values`, one for each parameter, and unless `gradient` is NULL its slopes. `edges`
// is 0 for the true slopes, or the distance in pixels over which those of step(), sign() and
// comparisons are spread. It never changes the loss itself.
GN_API bool gn_shader_loss_at(gn_shader_loss *loss, const float *values, float edges, double *value,
                              double *gradient, gn_error *err);

typedef struct gn_shader_fit_report {
    double loss_before, loss_after; // Mean squared errors. The second is never the greater.
    int steps;
    bool cancelled; // The result is the best so far.
} gn_shader_fit_report;

// Changes the values in `parameters` so that the picture comes closer to the target. Cancelling is
// an error only until the first loss is known.
GN_API bool gn_shader_fit(gn_shader_state *state, gn_shader_parameters *parameters,
                          const gn_shader_fit_params *params, gn_shader_fit_report *report,
                          gn_error *err);

// Bounds

#define GN_SHADER_MAX_RANGED 16 // Scalars in all ranges together.

// Each scalar of a global, or of a part of one, takes every value from `low` to `high`.
typedef struct gn_shader_range {
    const char *name;
    double low, high;
} gn_shader_range;

typedef struct gn_shader_bounds_params {
    int x0, y0, x1, y1; // The pixels, ending before x1 and y1. All 0: the whole picture.
    const gn_shader_range *ranges;
    size_t range_count;
    // How many boxes the region may be cut into; more are tighter and slower. 0: 1024 for bounds,
    // and for a proof as many as take about ten seconds.
    int64_t boxes;
    int workers; // 0: every core.
    const gn_monitor *monitor;
} gn_shader_bounds_params;

// Of the pixels that are not discarded. Where a channel has no number at all, min > max.
typedef struct gn_shader_bounds {
    float min[4], max[4];
    bool may_be_nan[4];
    bool may_discard;

    // If a channel may be infinite or NaN, an operation that makes it so from finite operands; for
    // a loop that was widened, "loop". Otherwise `file` is NULL. It lasts as long as the shader.
    const char *file;
    int line;
    char operation[32];
} gn_shader_bounds;

// Encloses the colour of every pixel of the region, at all values of the ranges. For one pixel and
// one value of each input, min and max are that colour. `params` may be NULL.
GN_API bool gn_shader_bound(gn_shader_state *state, const gn_shader_bounds_params *params,
                            gn_shader_bounds *bounds, gn_error *err);

typedef enum gn_shader_verdict {
    GN_SHADER_PROVED,
    GN_SHADER_REFUTED,
    GN_SHADER_UNDECIDED, // Only with ranges: without them, each pixel can be tried.
} gn_shader_verdict;

typedef struct gn_shader_proof {
    gn_shader_verdict verdict;
    gn_shader_bounds bounds; // What was learnt. They hold whatever the verdict.
    int64_t boxes;

    // If refuted, a pixel that breaks the claim. If undecided, one near which it is still open.
    int x, y;
    double inputs[GN_SHADER_MAX_RANGED];       // The scalars of each range in turn.
    uint8_t input_range[GN_SHADER_MAX_RANGED]; // The range that each belongs to.
    size_t input_count;
    float color[4];
} gn_shader_proof;

// Decides whether each channel of each pixel that is not discarded is a number from `low` to
// `high`. Alpha is left out in the Shadertoy dialect. `params` may be NULL.
GN_API bool gn_shader_prove(gn_shader_state *state, const gn_shader_bounds_params *params,
                            float low, float high, gn_shader_proof *proof, gn_error *err);

#endif
