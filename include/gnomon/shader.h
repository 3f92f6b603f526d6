// Runs GLSL fragment shaders on the CPU. Every operation rounds to binary32 as it is written, and
// the bits are the same for every executor, instruction set and number of threads.
#ifndef GNOMON_SHADER_H
#define GNOMON_SHADER_H

#include <gnomon/image.h>

// Programs

// A compiled shader. It never changes, and any number of threads may share it.
typedef struct gn_shader gn_shader;

typedef enum gn_shader_dialect {
    GN_SHADER_DETECT,
    GN_SHADER_SHADERTOY, // mainImage() and iResolution. Alpha means nothing.
    GN_SHADER_OPENGL,    // WebGL 1, ES 3 and desktop GLSL.
    GN_SHADER_VULKAN,    // Pixels are counted from the top.
} gn_shader_dialect;

typedef enum gn_shader_sampler_kind {
    GN_SHADER_2D,
    GN_SHADER_CUBE,
    GN_SHADER_3D,
    GN_SHADER_2D_ARRAY,
} gn_shader_sampler_kind;

typedef struct gn_shader_params {
    const char *path;   // The file to read. With `source`, only its name and folder; may be NULL.
    const char *source; // The text, if it is not to be read from `path`.
    const char *common; // A file that is read first, like Shadertoy's Common tab.
    const char *const *include_folders; // For #include, after the shader's own. Ends with NULL.
    const char *expression;             // A call such as "f(1.0, vec2(2))"; see gn_shader_call().
    gn_shader_dialect dialect;
    const char *const *defines; // Macros as "NAME", which is 1, or "NAME=TEXT". Ends with NULL.
    gn_shader_sampler_kind channels[4]; // What iChannel0 to 3 are, unless the source declares them.
    const char *pass;  // Of an export: "Buffer A" or "Cube A +x", to be shown in place of "Image".
    const char *media; // For an export: a folder with the files that it names. May be NULL.
} gn_shader_params;

// The source is GLSL, or a Shadertoy export in JSON. For an export the result stands for the pass
// that is shown, and the others run as it needs them; see gn_shader_prepare(). GLSL needs no main()
// to compile; its functions can still be called.
GN_API gn_shader *gn_shader_compile(const gn_shader_params *params, gn_error *err);
GN_API void gn_shader_free(gn_shader *shader); // Accepts NULL. Free its states first.
GN_API gn_shader_dialect gn_shader_dialect_of(const gn_shader *shader);
GN_API bool gn_shader_is_opaque(const gn_shader *shader); // Alpha means nothing, as in mainImage().

// The names below last as long as the shader. This one is the `file` of its own lines: its path,
// or for an export "toy.json/Image".
GN_API const char *gn_shader_name(const gn_shader *shader);

// The pass that is shown, or NULL if the shader is no export.
GN_API const char *gn_shader_pass(const gn_shader *shader);

// Each pass whose picture that one reads, and NULL after the last. Derivatives, fits and bounds
// hold those pictures fixed.
GN_API const char *gn_shader_buffer(const gn_shader *shader, size_t index);

// What the user should be told of a shader that compiled, or NULL. It lasts as long as the shader.
GN_API const char *gn_shader_warning(const gn_shader *shader);

// The text of each file that went into a shader, its own first, and NULL after the last.
GN_API const char *gn_shader_text(const gn_shader *shader, size_t index);

// Inputs

// What a shader runs with: size, time, globals and textures. For one thread at a time.
typedef struct gn_shader_state gn_shader_state;

// Starts at 640x360 and time 0.
GN_API gn_shader_state *gn_shader_state_create(const gn_shader *shader);
GN_API void gn_shader_state_free(gn_shader_state *state); // Accepts NULL.

// These two also feed iResolution, u_time and their like, unless those were set by name.
GN_API bool gn_shader_set_size(gn_shader_state *state, int width, int height, gn_error *err);
GN_API void gn_shader_set_time(gn_shader_state *state, double seconds, int frame,
                               double frame_rate); // 0 for a still.

// The row of a picture, from the top, that shows the pixels at `y`; and the other way round.
GN_API int gn_shader_row(const gn_shader_state *state, int y);

// Sets a uniform, an input or any other global, or a part of one: "pc.params", "lights[2].at.x".
// The value takes the place of the global's initialiser. Give one number for each scalar in it,
// matrices by columns and booleans as 0 or 1. In an export it is set in each pass that has it.
GN_API bool gn_shader_set(gn_shader_state *state, const char *name, const double *values,
                          size_t count, gn_error *err);

typedef struct gn_shader_lookup {
    int sampler; // Counted from 0; see gn_shader_sampler().
    bool fetch;  // texelFetch(): `u` and `v` count texels. Otherwise they span 0 to 1.
    float u, v;
    float level; // Of detail.
    int layer;   // Of an array; a cube's face; or a volume's slice at that level.
} gn_shader_lookup;

typedef enum gn_shader_filter {
    GN_SHADER_LINEAR,
    GN_SHADER_NEAREST,
    GN_SHADER_MIPMAP, // Trilinear.
} gn_shader_filter;

typedef enum gn_shader_wrap { GN_SHADER_REPEAT, GN_SHADER_CLAMP, GN_SHADER_MIRROR } gn_shader_wrap;

// A picture, or else a callback.
typedef struct gn_shader_texture {
    const gn_image *image; // Copied. It appears upright: v runs the way that pixels are counted.
    gn_shader_filter filter;
    gn_shader_wrap wrap;

    // Called from many threads at once. It must give the same answer to the same question.
    void (*sample)(void *user, const gn_shader_lookup *lookup, float rgba[4]);
    void *user;
    int width, height; // What textureSize() gives for the callback. 0: 1.

    // The picture holds so many, one below the other: an array's layers, a volume's slices from
    // w = 0, or a cube's faces in the order +x, -x, +y, -y, +z, -z. 0: 1, or for a cube 6.
    int layers;
    bool flip; // Each is turned upside down.
    bool srgb; // Red, green and blue are decoded to linear light before they are filtered.
} gn_shader_texture;

// The index of a sampler such as "iChannel0" or "layers[1]", or -1.
GN_API int gn_shader_sampler(const gn_shader *shader, const char *name);

// Writes a sampler's kind, and into `usual` the filter, wrap, flip and srgb that the shader asks
// for.
GN_API bool gn_shader_describe(const gn_shader *shader, const char *name,
                               gn_shader_sampler_kind *kind, gn_shader_texture *usual,
                               gn_error *err);

// A sampler that is left unbound is an error only once a pixel uses it. In an export the texture
// replaces an input of the pass that is shown, or of the one named as in "Buffer A/iChannel0".
GN_API bool gn_shader_bind(gn_shader_state *state, const char *name,
                           const gn_shader_texture *texture, gn_error *err);

// The name of each output by rising location, such as "normal" or "gl_FragData[1]", and NULL after
// the last. It lasts as long as the shader.
GN_API const char *gn_shader_output(const gn_shader *shader, size_t index);

// Makes an output the colour, in place of the first. `name` may also be its location.
GN_API bool gn_shader_set_output(gn_shader_state *state, const char *name, gn_error *err);

// Rasters

typedef enum gn_shader_executor {
    GN_SHADER_AUTO, // Interprets at once, and changes to native code if the job will repay it.
    GN_SHADER_INTERPRETER,
    GN_SHADER_NATIVE, // An error where LLVM is missing.
} gn_shader_executor;

typedef struct gn_shader_render_params {
    gn_shader_executor executor;
    int workers;        // 0: every core.
    int frames_to_come; // Tells GN_SHADER_AUTO how much work follows.
    bool to_u8;         // Clamped and rounded, NaN as 0. Otherwise GN_F32.
    bool opaque;        // Alpha is 1 unless the pixel is discarded, as Shadertoy shows it.
    const gn_monitor *monitor;
} gn_shader_render_params;

// Renders RGBA, top row first; a discarded pixel is all zero. `image` is zeroed, and is then
// allocated, or has the right size and type already. The caller frees it, even after a failure.
// `params` may be NULL.
GN_API bool gn_shader_render(gn_shader_state *state, const gn_shader_render_params *params,
                             gn_image *image, gn_error *err);

// Runs an export's buffers up to the frame of gn_shader_set_time(), with earlier frames as far
// apart as its rate says, and logs which media have stand-ins. A later frame goes on from the last.
// An earlier one, another size, or the same frame after anything was set starts again from frame 0.
// Every function that runs a shader does this itself; call it to choose the executor, workers and
// monitor for those that take none. `params` may be NULL.
GN_API bool gn_shader_prepare(gn_shader_state *state, const gn_shader_render_params *params,
                              gn_error *err);

// Whether GN_SHADER_NATIVE works here. Loads LLVM.
GN_API bool gn_shader_has_native(void);

// Single runs. Each starts from the initialisers and the caller's values, never from the last run.

typedef struct gn_shader_value {
    const char *type; // As GLSL spells it.
    size_t count;
    const double *scalars;
    const char *kinds; // A letter for each scalar: f, i, u, b, or s for a sampler's index.
} gn_shader_value;

// Writes and returns the shortest text that reads back as `value`, with a point or an exponent.
#define GN_SHADER_FLOAT_SIZE 24
GN_API const char *gn_shader_format(float value, char text[GN_SHADER_FLOAT_SIZE]);

typedef struct gn_shader_assignment {
    const char *file;
    int line;
    const char *name; // Such as "p.xy" or "hit.normal"; "return" for a function's result.
    const char *function;
    gn_shader_value value;
} gn_shader_assignment;

typedef struct gn_shader_run_params {
    int x, y; // The pixel, counted as gl_FragCoord counts.
    // Hears of each assignment in turn, which is valid during the call. Needs the interpreter.
    void (*trace)(void *user, const gn_shader_assignment *assignment);
    void *user;
    gn_shader_executor executor;
    const gn_monitor *monitor; // Can cancel a trace.
    int workers;               // For the buffers that gn_shader_explain() checks. 0: every core.
} gn_shader_run_params;

typedef struct gn_shader_pixel {
    float color[4];
    bool discarded;
} gn_shader_pixel;

// Runs main() for one pixel. `params` may be NULL.
GN_API bool gn_shader_run(gn_shader_state *state, const gn_shader_run_params *params,
                          gn_shader_pixel *pixel, gn_error *err);

// Calls a function by its name, or as "f(vec2,float)" where the number of scalars does not tell
// its overloads apart. `arguments` holds the scalars of all parameters in turn, and receives those
// of `out` and `inout` ones. A NULL `function` stands for gn_shader_params.expression. The result
// is valid until the state is next used.
GN_API bool gn_shader_call(gn_shader_state *state, const gn_shader_run_params *params,
                           const char *function, double *arguments, size_t count,
                           gn_shader_value *result, gn_error *err);

typedef struct gn_shader_batch {
    const char *function; // Named as above. It takes only floats, and returns a bool.
    // For each scalar of its parameters, `count` values. NULL is an error if the function reads it.
    const float *const *arguments;
    size_t scalars, count;
} gn_shader_batch;

// Calls a function `count` times, in vector lanes on this thread. A result is 255 for true, and 0
// for false or a discard.
GN_API bool gn_shader_test(gn_shader_state *state, const gn_shader_batch *batch, uint8_t *results,
                           gn_error *err);

// A global, or a part of one, as the last run or call left it. If anything was set since, as the
// initialisers leave it. Valid until the state is next used.
GN_API bool gn_shader_get(gn_shader_state *state, const char *name, gn_shader_value *value,
                          gn_error *err);

// Faults

typedef enum gn_shader_fault {
    GN_SHADER_NAN,
    GN_SHADER_INFINITY,
    GN_SHADER_UNINITIALIZED,
    GN_SHADER_UNDEFINED, // The language leaves the result open.
    GN_SHADER_INDEX,
    GN_SHADER_NOTE, // Works here and on most drivers. Not a failure.
} gn_shader_fault;

GN_API const char *gn_shader_fault_name(gn_shader_fault kind);

// The strings last until the state is next changed.
typedef struct gn_shader_finding {
    gn_shader_fault kind;
    const char *file;
    int line;              // Where the fault began.
    const char *operation; // Such as "pow" or "/"; for an unset variable, its name.
    const char *reason;
    int64_t pixels;   // How many it reached or steered.
    int x, y;         // The first of them; if it came through a buffer, the first where it began.
    const char *pass; // In which it began, for an export. Otherwise NULL.
    int frame;        // The first in which it did.
    bool accepted;    // By a comment such as "// gnomon: allow nan". Not a failure.
} gn_shader_finding;

typedef struct gn_shader_report {
    gn_shader_finding *findings; // By file and line, notes included. One for each cause.
    size_t count;
    gn_image map; // One byte a pixel, top row first, with bit `kind` set for each that reached it.
} gn_shader_report;

// Finds the faults that reach a pixel's colour or steer the way to it. Of `params`, which may be
// NULL, it reads `workers` and `monitor`.
GN_API bool gn_shader_check(gn_shader_state *state, const gn_shader_render_params *params,
                            gn_shader_report *report, gn_error *err);

typedef struct gn_shader_check_params {
    int frames; // From the state's own on, at its frame rate. 0: 1.
    // Bit `kind` for each that the caller will not count as a failure. They are still reported, but
    // no longer stand for the faults that follow from them.
    unsigned tolerated;
    int workers; // 0: every core.
    const gn_monitor *monitor;
} gn_shader_check_params;

// The same over several frames, which the map joins. `params` may be NULL.
GN_API bool gn_shader_check_frames(gn_shader_state *state, const gn_shader_check_params *params,
                                   gn_shader_report *report, gn_error *err);

// Finds the failures of one pixel, without a map. If it has any, `params->trace` hears of only
// those assignments through which one came about and reached the pixel.
GN_API bool gn_shader_explain(gn_shader_state *state, const gn_shader_run_params *params,
                              gn_shader_report *report, gn_error *err);

GN_API void gn_shader_report_free(gn_shader_report *report);

#endif
