#include <stdatomic.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "shader/state.h"

typedef struct worker {
    _Alignas(64) gn_interpreter interpreter;
} worker;

typedef struct renderer {
    gn_shader_state *state;
    const gn_shader_render_params *params;
    gn_variant *variant;
    gn_image *image;
    worker *workers;
    int worker_count;

    double compile_seconds;
    gn_native *_Atomic native;
    atomic_bool settled;                    // The choice of executor is made.
    atomic_llong pixels_done, microseconds; // Of interpreting, summed over the workers.
} renderer;

// Native code must repay its compilation from the work that is left. One worker compiles while the
// others go on interpreting, so a render also has to last that long.
static bool repays_compiling(const renderer *r, double seconds, double pixels_done)
{
    const double share_saved = 0.6;
    double cost = r->compile_seconds;
    if (seconds + r->variant->interpreted < cost / 16)
        return false; // Too early to tell.
    double pixels = (double)r->image->width * r->image->height;
    double here = seconds / pixels_done * (pixels - pixels_done);
    double later = seconds / pixels_done * pixels * r->params->frames_to_come;
    double saved = share_saved * (here + later - cost * (r->worker_count - 1));
    // A caller who has rendered for long will probably render again.
    return saved > cost || share_saved * r->variant->interpreted > cost * r->worker_count;
}

static void consider_compiling(renderer *r, gn_tile tile, int64_t started)
{
    r->microseconds += g_get_monotonic_time() - started;
    r->pixels_done += (long long)tile.width * tile.height;
    double seconds = 1e-6 * (double)r->microseconds, pixels_done = (double)r->pixels_done;
    if (pixels_done < 4 * GN_LANES * r->worker_count ||
        !repays_compiling(r, seconds, pixels_done) || atomic_exchange(&r->settled, true))
        return;
    r->native = gn_native_compile(r->variant->program, r->state->isa, NULL);
}

static void write_tile(const renderer *r, const gn_interpreter *in, gn_tile tile)
{
    _Alignas(64) char spare[GN_LANES * 4 * sizeof(float)];
    const gn_raster raster = r->state->raster;
    size_t pixel_size = 4 * gn_sample_size(r->image->type);
    char *corner =
        (char *)gn_image_row(r->image, gn_raster_row(raster, tile.y)) + tile.x * pixel_size;
    ptrdiff_t stride = (ptrdiff_t)r->image->stride * (raster.top_down ? 1 : -1);
    bool whole = tile.width == GN_TILE && tile.height == GN_TILE;
    char *rows = whole ? corner : spare;
    ptrdiff_t step = whole ? stride : (ptrdiff_t)(GN_TILE * pixel_size);
    (r->params->to_u8 ? in->pixels->to_bytes : in->pixels->to_floats)(
        &in->machine, in->values, r->variant->program->outputs, rows, step, r->params->opaque);
    for (int y = 0; !whole && y < tile.height; y++)
        memcpy(corner + y * stride, spare + y * step, tile.width * pixel_size);
}

static bool render_tile(void *context, gn_tile tile, int index, gn_error *err)
{
    renderer *r = context;
    gn_interpreter *in = &r->workers[index].interpreter;
    if (!in->values &&
        !(gn_interpreter_init(in, &gn_binary32, r->variant->program, gn_state_environment(r->state),
                              GN_VARYING_ARGUMENTS, err) &&
          gn_vm_prepare(&in->machine, err)))
        return false;
    const gn_native *native = r->native;
    int64_t started = r->settled ? 0 : g_get_monotonic_time();
    gn_lanes lanes = gn_tile_lanes(tile, in->varyings);
    if (!(native ? gn_native_run(native, in, lanes, err) : gn_vm_run(&in->machine, lanes, err)))
        return false;
    if (started)
        consider_compiling(r, tile, started);
    write_tile(r, in, tile);
    return true;
}

static bool prepare_image(const renderer *r, gn_error *err)
{
    gn_image wanted = {r->state->raster.width, r->state->raster.height, 4,
                       r->params->to_u8 ? GN_U8 : GN_F32};
    const gn_image *image = r->image;
    if (!image->data) {
        *r->image = wanted;
        return gn_image_alloc(r->image, err);
    }
    if (image->width != wanted.width || image->height != wanted.height || image->channels != 4 ||
        image->type != wanted.type)
        return gn_fail(err, GN_ERROR_ARGUMENT, "the image to render into is not %dx%d RGBA of %s",
                       wanted.width, wanted.height, r->params->to_u8 ? "bytes" : "floats");
    return true;
}

static bool choose_executor(renderer *r, gn_error *err)
{
    gn_variant *variant = r->variant;
    gn_shader_executor executor = r->params->executor;
    if (executor == GN_SHADER_NATIVE && !gn_variant_compile(variant, r->state->isa, err))
        return false;
    r->native = executor == GN_SHADER_INTERPRETER ? NULL : variant->native;
    r->settled = executor != GN_SHADER_AUTO || variant->native || variant->native_failed;
    r->compile_seconds = r->settled ? 0 : gn_native_cost(variant->program, r->state->isa);
    return true;
}

static gn_variant *find_variant(gn_shader_state *state, gn_error *err)
{
    gn_lowering how = {0};
    for (guint i = 0; i < MIN(state->module->samplers->len, 32); i++)
        how.pictures |= (uint32_t)(state->samplers[i].texels != NULL) << i;
    return gn_state_pixel_variant(state, how, err);
}

bool gn_shader_render(gn_shader_state *state, const gn_shader_render_params *params,
                      gn_image *image, gn_error *err)
{
    static const gn_shader_render_params defaults;
    params = params ? params : &defaults;
    renderer r = {state, params, find_variant(state, err), image,
                  .worker_count = gn_workers(params->workers)};
    if (!r.variant || !prepare_image(&r, err) || !choose_executor(&r, err))
        return false;
    r.workers = gn_zalloc(r.worker_count, sizeof(worker), err);
    if (!r.workers)
        return false;
    bool ok = gn_each_tile(state->raster, r.worker_count, params->monitor, "render", render_tile,
                           &r, err);
    if (params->executor == GN_SHADER_AUTO) {
        r.variant->native = r.native;
        r.variant->native_failed = r.settled && !r.native;
        r.variant->interpreted += 1e-6 * (double)r.microseconds;
    }
    for (int i = 0; i < r.worker_count; i++)
        gn_interpreter_clear(&r.workers[i].interpreter);
    free(r.workers);
    return ok;
}
