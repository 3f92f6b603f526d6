#include "capture/stages/masks/offload.h"

#include <math.h>

#include "base/background.h"
#include "capture/stages/masks/yolo.h"

#define TOLERANCE 0.01 // Of the largest value.

struct gn_offload {
    gn_context *ctx;
    gn_network_params params;
    gn_network *cpu, *device;

    gn_background *trial;
    atomic_bool tried;

    // As many runs as the device does while a core does one. 0 until it passes.
    atomic_int capacity;
    atomic_int in_flight, runs, offloaded;
};

gn_offload *gn_offload_create(gn_context *ctx, gn_network *cpu, const gn_network_params *params)
{
    g_auto(GStrv) providers = gn_network_providers(NULL);
    char **plugin = providers;
    while (plugin && *plugin && !gn_network_is_plugin(*plugin))
        plugin++;
    if (!plugin || !*plugin)
        return NULL;
    gn_offload *o = g_new(gn_offload, 1);
    *o = (gn_offload){ctx, *params, cpu, .trial = gn_background_create(1)};
    o->params.provider = gn_text(ctx->project, "%s", *plugin);
    return o;
}

void gn_offload_free(gn_offload *offload)
{
    if (!offload)
        return;
    gn_background_free(offload->trial);
    if (offload->runs)
        gn_debug(offload->ctx, "masks: %s did %d of %d runs", offload->params.provider,
                 (int)offload->offloaded, (int)offload->runs);
    gn_network_close(offload->device);
    g_free(offload);
}

// Gives the fastest of some rounds.
static bool time_sample(gn_network *network, void *sample, int rounds, gn_tensors *outputs,
                        double *seconds, gn_error *err)
{
    const int count = gn_network_takes(network).batch;
    for (*seconds = INFINITY; rounds--;) {
        const int64_t start = g_get_monotonic_time();
        gn_tensors_clear(outputs);
        if (!gn_network_run(network, sample, count, outputs, err))
            return false;
        *seconds = fmin(*seconds, (double)(g_get_monotonic_time() - start) / 1e6);
    }
    return true;
}

static bool is_near(const gn_tensor *a, const gn_tensor *b)
{
    if (a->rank != b->rank || memcmp(a->shape, b->shape, sizeof a->shape) != 0)
        return false;
    const int64_t count = a->shape[0] * a->shape[1] * a->shape[2] * a->shape[3];
    float largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = MAX(largest, fabsf(a->values[i]));
    for (int64_t i = 0; i < count; i++)
        if (!(fabsf(a->values[i] - b->values[i]) <= TOLERANCE * largest))
            return false;
    return true;
}

// Only the prototypes count, since rounding may put a list of boxes into another order.
static bool check_results(const gn_tensors *expected, const gn_tensors *got, gn_error *err)
{
    for (int i = 0; i < expected->count; i++)
        if (expected->all[i].rank == 4 && !is_near(&expected->all[i], &got->all[i]))
            return gn_fail(err, GN_ERROR_DEVICE, "its results are not the CPU's");
    return true;
}

static bool compare(gn_offload *o, void *sample, gn_error *err)
{
    g_auto(gn_tensors) expected = {0}, got = {0};
    double on_cpu, on_device;
    if (!(o->device = gn_network_open(&o->params, err)) ||
        !time_sample(o->device, sample, 3, &got, &on_device, err) ||
        !time_sample(o->cpu, sample, 1, &expected, &on_cpu, err) ||
        !check_results(&expected, &got, err))
        return false;
    gn_debug(o->ctx, "masks: a run takes %.1f ms on %s and %.1f ms on a core", 1e3 * on_device,
             o->params.provider, 1e3 * on_cpu);
    o->capacity = (int)fmin(on_cpu / on_device, INT_MAX);
    return true;
}

static void try_device(void *data)
{
    gn_offload *o = *(gn_offload **)data;
    const gn_network_input input = gn_network_takes(o->cpu);
    gn_error cause;
    void *sample = gn_yolo_sample(&o->ctx->machine, &input, &cause);
    if (!sample || !compare(o, sample, &cause))
        gn_debug(o->ctx, "masks: %s is not used: %s", o->params.provider, cause.message);
    free(sample);
}

void gn_offload_start(gn_offload *offload)
{
    if (!atomic_exchange(&offload->tried, true))
        gn_background_add(offload->trial, try_device, &offload, sizeof(gn_offload *));
}

static bool run_on_device(gn_offload *o, void *images, int count, gn_tensors *outputs)
{
    gn_error cause;
    const bool has_room = o->in_flight++ < o->capacity;
    const bool done = has_room && gn_network_run(o->device, images, count, outputs, &cause);
    o->in_flight--;
    o->offloaded += done;
    if (has_room && !done) {
        gn_tensors_clear(outputs);
        if (atomic_exchange(&o->capacity, 0))
            gn_log(o->ctx->monitor, GN_LOG_WARNING, "Using only the CPU, since %s failed: %s",
                   o->params.provider, cause.message);
    }
    return done;
}

bool gn_offload_run(gn_offload *offload, void *images, int count, gn_tensors *outputs,
                    gn_error *err)
{
    offload->runs++;
    gn_offload_start(offload);
    return run_on_device(offload, images, count, outputs) ||
           gn_network_run(offload->cpu, images, count, outputs, err);
}
