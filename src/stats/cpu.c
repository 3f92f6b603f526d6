// A batch on the CPU: each request is a tally. Threads share out the images, and large ones' rows.
#include "base/memory.h"
#include "stats/samples.h"
#include "stats/tails.h"

// Samples that are shared out even in a batch that has work for every thread.
enum { LARGE = 1 << 20 };

typedef struct job {
    gn_stats_request request;
    gn_interval fractions; // The request's pointer does not outlive the recording.
} job;

typedef struct batch {
    gn_stats *stats;
    size_t count;
    job jobs[];
} batch;

static void store_extent(gn_sample_type type, gn_address to, gn_extent extent)
{
    gn_store_key(type, gn_address_data(to), 0, extent.low);
    gn_store_key(type, gn_address_data(to), 1, extent.high);
}

static void publish(const gn_stats_request *request, const gn_tally *tally)
{
    if (!request->reuse_range)
        store_extent(tally->type, request->range, gn_tally_range(tally));
    if (request->limits.buffer)
        store_extent(tally->type, request->limits, gn_tally_limits(tally));
    if (request->moments.buffer)
        gn_sums_store(&tally->sums, gn_address_data(request->moments));
    uint32_t *bins = request->bins.buffer ? gn_address_data(request->bins) : NULL;
    for (int bin = 0; bins && bin < GN_BINS; bin++)
        bins[bin] = (uint32_t)tally->bins[bin];
}

static void start_tally(gn_tally *tally, const job *j, gn_sweeper *sweeper, bool limits)
{
    const gn_stats_request *request = &j->request;
    const gn_sample_type type = request->samples.type;
    gn_extent range;
    if (request->reuse_range)
        range = gn_load_extent(type, gn_address_data(request->range));
    const gn_tally_params params = {
        .type = type,
        .options = {request->options.scale, &j->fractions, request->moments.buffer},
        .range = request->reuse_range ? &range : NULL,
        .bins = request->bins.buffer,
        .limits = limits,
        .samples = request->samples.rows * request->samples.columns,
    };
    gn_sweeper_start(sweeper, tally, params);
}

static bool run_job(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const batch *b = context;
    const job *j = &b->jobs[index];
    const gn_cell_grid grid = gn_samples_grid(&j->request.samples);
    const gn_host_rows samples = {gn_address_data(grid.at), grid.rows, grid.columns, grid.stride};
    const int all = b->stats->device->workers;
    const int workers = b->count < (size_t)all || grid.rows * grid.columns >= LARGE ? all : 1;

    gn_survey survey;
    const bool surveyed =
        j->request.limits.buffer && gn_survey_by_tails(b->stats, j->request.samples.type, samples,
                                                       j->fractions, workers, &survey);
    g_autoptr(gn_sweeper) sweeper = gn_sweeper_take(b->stats, err);
    if (!sweeper)
        return false;
    gn_tally tally;
    start_tally(&tally, j, sweeper, j->request.limits.buffer && !surveyed);
    if (surveyed)
        gn_tally_adopt(&tally, &survey);
    if (!gn_sweep_to_end(sweeper, &tally, samples, workers, err))
        return false;
    publish(&j->request, &tally);
    return true;
}

static bool run_batch(const void *data, gn_error *err)
{
    const batch *b = data;
    return gn_parallel_for(b->stats->device->workers, b->count, run_job, (void *)b, err);
}

bool gn_cpu_encode(gn_stats *stats, gn_commands *commands, const gn_stats_request *requests,
                   size_t count, gn_error *err)
{
    const size_t size = sizeof(batch) + count * sizeof(job);
    g_autofree batch *b = gn_alloc(1, size, err);
    if (!b)
        return false;
    *b = (batch){stats, count};
    for (size_t i = 0; i < count; i++)
        b->jobs[i] = (job){requests[i], gn_fractions_clamp(requests[i].options.fractions)};
    return gn_commands_call(commands, run_batch, b, size, err);
}
