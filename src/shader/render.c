#include <stdatomic.h>

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "shader/state.h"

typedef struct worker {
    _Alignas(64) gn_interpreter interpreter;
} worker;

typedef struct renderer {
    gn_shader_state *state;
    const gn_shader_render_params *params;
    gn_variant *variant;
    gn_canvas canvas;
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
    double pixels = (double)r->state->raster.width * r->state->raster.height;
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
    const gn_vm *m = &in->machine;
    const size_t size = r->params->to_u8 ? 4 : 4 * sizeof(float);
    const ptrdiff_t stride = r->canvas.stride;
    char *corner = r->canvas.origin + tile.y * stride + tile.x * size;
    const bool has_holes = r->canvas.keeps && gn_lanes_groups(&m->discarded);
    const bool whole = tile.width == GN_TILE && tile.height == GN_TILE && !has_holes;
    const ptrdiff_t step = whole ? stride : (ptrdiff_t)(GN_TILE * size);
    (r->params->to_u8 ? in->pixels->to_bytes
                      : in->pixels->to_floats)(m, in->values, r->variant->program->outputs,
                                               whole ? corner : spare, step, r->params->opaque);
    for (int y = 0; !whole && !has_holes && y < tile.height; y++)
        memcpy(corner + y * stride, spare + y * step, tile.width * size);
    GN_EACH_BIT (group, has_holes ? m->groups : 0) {
        GN_EACH_BIT (member, m->active.group[group]) {
            const unsigned lane = group * GN_GROUP + member, x = gn_lane_x(lane),
                           y = gn_lane_y(lane);
            if (gn_tile_shows(tile, lane))
                memcpy(corner + y * stride + x * size, spare + y * step + x * size, size);
        }
    }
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

// A uniform that nobody has set is the likeliest cause of a blank picture.
static void warn_of_unset(const gn_shader_state *state, const gn_program *program,
                          const gn_monitor *monitor)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const gn_instr *instr = program->code; instr < program->code + program->body; instr++) {
        gn_place place;
        char *name = instr->op == GN_OP_INPUT ? gn_unset_uniform(state, instr->imm, &place) : NULL;
        if (name && g_hash_table_add(named, name))
            gn_log(monitor, GN_LOG_WARNING,
                   "%s:%u: `%s` was not set, and is 0; set it with " GN_OPT("set"),
                   gn_sources_file(program->sources, place.file)->name, place.line, name);
    }
}

bool gn_state_draw(gn_shader_state *state, const gn_shader_render_params *params, gn_canvas canvas,
                   gn_error *err)
{
    renderer r = {state, params, find_variant(state, err), canvas,
                  .worker_count = gn_workers(params->workers)};
    if (!r.variant || !choose_executor(&r, err))
        return false;
    if (!state->has_drawn)
        warn_of_unset(state, r.variant->program, params->monitor);
    state->has_drawn = true;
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

static bool prepare_image(gn_image *image, gn_raster raster, bool to_u8, gn_error *err)
{
    gn_image wanted = {raster.width, raster.height, 4, to_u8 ? GN_U8 : GN_F32};
    if (!image->data) {
        *image = wanted;
        return gn_image_alloc(image, err);
    }
    if (image->width != wanted.width || image->height != wanted.height || image->channels != 4 ||
        image->type != wanted.type)
        return gn_fail(err, GN_ERROR_ARGUMENT, "the image to render into is not %dx%d RGBA of %s",
                       wanted.width, wanted.height, to_u8 ? "bytes" : "floats");
    return true;
}

bool gn_shader_render(gn_shader_state *state, const gn_shader_render_params *params,
                      gn_image *image, gn_error *err)
{
    static const gn_shader_render_params defaults;
    params = params ? params : &defaults;
    if (!gn_shader_prepare(state, params, err) ||
        !prepare_image(image, state->raster, params->to_u8, err))
        return false;
    const gn_canvas canvas = {gn_image_row(image, gn_raster_row(state->raster, 0)),
                              (ptrdiff_t)image->stride * (state->raster.top_down ? 1 : -1)};
    return gn_state_draw(state, params, canvas, err);
}
