#include "base/error.h"
#include "base/memory.h"
#include "stats/gpu.h"
#include "stats/samples.h"
#include "stats/sweep.h"

enum { ACCESSES_PER_REQUEST = 5 };

// Checks a request by itself, and lists what it reads and writes.
static bool check_request(const gn_device *device, const gn_stats_request *request,
                          gn_access **next, gn_error *err)
{
    if (!gn_samples_check(device, &request->samples, err) ||
        !gn_stats_check_options(&request->options, err))
        return false;
    if (request->moments.buffer && (!request->bins.buffer || request->reuse_range))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "the moments need the bins, and a range of their own");
    *(*next)++ = (gn_access){gn_cell_grid_range(gn_samples_grid(&request->samples))};

    const size_t size = gn_sample_size(request->samples.type);
    const struct {
        const char *name;
        gn_access access;
        size_t alignment;
        bool optional;
    } outputs[] = {
        {"the range", {{request->range, 2 * size}, !request->reuse_range}, size, false},
        {"the bins", {{request->bins, GN_BINS * sizeof(uint32_t)}, true}, sizeof(uint32_t), true},
        {"the limits", {{request->limits, 2 * size}, true}, size, true},
        {"the moments", {{request->moments, GN_MOMENTS_SIZE}, true}, sizeof(uint32_t), true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        const gn_range range = outputs[i].access.range;
        if (outputs[i].optional && !range.at.buffer)
            continue;
        if (!gn_range_check(device, range, outputs[i].alignment, outputs[i].name, err))
            return false;
        *(*next)++ = outputs[i].access;
    }
    return true;
}

static bool check_batch(const gn_device *device, const gn_stats_request *requests, size_t count,
                        gn_error *err)
{
    g_autofree gn_access *accesses = gn_alloc(count, ACCESSES_PER_REQUEST * sizeof *accesses, err);
    if (!accesses)
        return false;
    gn_access *next = accesses;
    for (size_t i = 0; i < count; i++)
        if (!check_request(device, &requests[i], &next, err))
            return count > 1 && gn_fail_in(err, "request %zu", i);
    return gn_accesses_check(accesses, (size_t)(next - accesses), err);
}

bool gn_stats_encode(gn_stats *stats, gn_commands *commands, const gn_stats_request *requests,
                     size_t count, gn_error *err)
{
    if (!gn_stats_check_commands(stats, commands, err) ||
        !check_batch(stats->device, requests, count, err))
        return false;
    return gn_device_is_cpu(stats->device) ? gn_cpu_encode(stats, commands, requests, count, err)
                                           : gn_gpu_encode(commands, requests, count, err);
}
