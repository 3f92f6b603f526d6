#include "capture/stages/masks/offload.h"

#include <math.h>

#include "base/background.h"

#define TOLERANCE 0.01 // Of the largest value.

struct gn_offload {
    gn_context *ctx;
    gn_network_params params;
    gn_network *cpu, *device;

    gn_background *trial;
    atomic_bool tried;
    void *sample; // The first run's images.
    int sample_count;

    atomic_int seats; // How many runs may be on the device or wait for it. 0 until it has passed.
    atomic_int seated, runs, offloaded;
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
    g_free(offload->sample);
    g_free(offload);
}

// Gives the fastest of some rounds.
static bool time_sample(const gn_offload *o, gn_network *network, int rounds, gn_tensors *outputs,
                        double *seconds, gn_error *err)
{
    for (*seconds = INFINITY; rounds--;) {
        const int64_t start = g_get_monotonic_time();
        gn_tensors_clear(outputs);
        if (!gn_network_run(network, o->sample, o->sample_count, outputs, err))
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

// A worker that waits for the device leaves its core idle. One run on it and one in waiting keep
// it busy, unless it is so fast that all the cores would add little.
static int count_seats(double speedup, int workers)
{
    return speedup > 2 * workers ? INT_MAX : (int)fmin(speedup, 2);
}

static void try_device(void *data)
{
    gn_offload *o = *(gn_offload **)data;
    g_auto(gn_tensors) expected = {0}, got = {0};
    double on_cpu, on_device;
    gn_error cause;
    if ((o->device = gn_network_open(&o->params, &cause)) &&
        time_sample(o, o->device, 3, &got, &on_device, &cause) &&
        time_sample(o, o->cpu, 1, &expected, &on_cpu, &cause) &&
        check_results(&expected, &got, &cause)) {
        gn_debug(o->ctx, "masks: a run takes %.1f ms on %s and %.1f ms on a core", 1e3 * on_device,
                 o->params.provider, 1e3 * on_cpu);
        o->seats = count_seats(on_cpu / on_device, o->ctx->machine.workers);
    } else {
        gn_debug(o->ctx, "masks: %s is not used: %s", o->params.provider, cause.message);
    }
}

static bool run_on_device(gn_offload *o, void *images, int count, gn_tensors *outputs)
{
    gn_error cause;
    const bool has_seat = o->seated++ < o->seats;
    const bool done = has_seat && gn_network_run(o->device, images, count, outputs, &cause);
    o->seated--;
    o->offloaded += done;
    if (has_seat && !done) {
        gn_tensors_clear(outputs);
        if (atomic_exchange(&o->seats, 0))
            gn_log(o->ctx->monitor, GN_LOG_WARNING, "Using only the CPU, since %s failed: %s",
                   o->params.provider, cause.message);
    }
    return done;
}

bool gn_offload_run(gn_offload *offload, void *images, int count, gn_tensors *outputs,
                    gn_error *err)
{
    gn_offload *o = offload;
    o->runs++;
    if (!atomic_exchange(&o->tried, true)) {
        const gn_network_input input = gn_network_takes(o->cpu);
        o->sample = g_memdup2(images, count * gn_network_image_size(&input));
        o->sample_count = count;
        gn_background_add(o->trial, try_device, &o, sizeof(gn_offload *));
    }
    return run_on_device(o, images, count, outputs) ||
           gn_network_run(o->cpu, images, count, outputs, err);
}
