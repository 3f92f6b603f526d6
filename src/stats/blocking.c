// Reading a request's outputs, and the calls that record, run and read in one go.
#include "base/memory.h"
#include "stats/moments.h"

typedef struct outputs {
    uint32_t bins[GN_BINS];
    double range[2], limits[2]; // Room for any type.
    uint32_t moments[GN_MOMENTS_SIZE / 4];
} outputs;

static bool read_interval(gn_sample_type type, gn_address from, gn_interval *interval,
                          gn_error *err)
{
    double room[2];
    if (!gn_buffer_read(room, from, 2 * gn_sample_size(type), err))
        return false;
    *interval = gn_extent_values(type, gn_load_extent(type, room));
    return true;
}

void gn_summary_complete(gn_summary *summary, uint64_t samples, const gn_interval *fractions)
{
    summary->count = 0;
    for (int bin = 0; bin < GN_BINS; bin++)
        summary->count += summary->bins[bin];
    summary->nonfinite = samples - summary->count;
    summary->window = gn_bins_window(summary->bins, GN_BINS, fractions);
}

static bool read_moments(gn_address from, gn_summary *summary, gn_error *err)
{
    uint32_t words[GN_MOMENTS_SIZE / 4] = {0};
    if (from.buffer && !gn_buffer_read(words, from, sizeof words, err))
        return false;
    gn_sums sums = {0};
    gn_sums_load(&sums, words);
    gn_summary_set_moments(summary, from.buffer ? &sums : NULL);
    return true;
}

bool gn_stats_read(const gn_stats_request *request, gn_summary *summary, gn_error *err)
{
    const gn_samples *samples = &request->samples;
    uint32_t bins[GN_BINS] = {0};
    summary->axis = (gn_axis){samples->type, request->options.scale};
    if (!gn_stats_check_type(samples->type, err) ||
        !read_interval(samples->type, request->range, &summary->axis.range, err) ||
        (request->bins.buffer && !gn_buffer_read(bins, request->bins, sizeof bins, err)))
        return false;
    for (int bin = 0; bin < GN_BINS; bin++)
        summary->bins[bin] = bins[bin];
    gn_summary_complete(summary, samples->rows * samples->columns, request->options.fractions);
    if (!read_moments(request->moments, summary, err))
        return false;
    if (request->limits.buffer)
        return read_interval(samples->type, request->limits, &summary->limits, err);
    summary->limits = gn_window_to_limits(&summary->axis, summary->window);
    return true;
}

bool gn_stats_measure_batch(gn_stats *stats, const gn_samples *samples, size_t count,
                            const gn_stats_options *options, gn_summary *summaries, gn_error *err)
{
    g_autofree gn_stats_request *requests = gn_alloc(count, sizeof *requests, err);
    g_autoptr(gn_workspace) workspace =
        requests ? gn_workspace_take(stats, count * sizeof(outputs), err) : NULL;
    if (!workspace)
        return false;
    for (size_t i = 0; i < count; i++) {
        const gn_address mine = {workspace->outputs, i * sizeof(outputs)};
        requests[i] = (gn_stats_request){
            .samples = samples[i],
            .options = options ? *options : (gn_stats_options){0},
            .range = gn_address_plus(mine, offsetof(outputs, range)),
            .limits = gn_address_plus(mine, offsetof(outputs, limits)),
        };
        if (requests[i].options.limits_only)
            continue;
        requests[i].bins = gn_address_plus(mine, offsetof(outputs, bins));
        if (requests[i].options.moments)
            requests[i].moments = gn_address_plus(mine, offsetof(outputs, moments));
    }
    bool ok = gn_stats_encode(stats, workspace->commands, requests, count, err) &&
              gn_commands_run(workspace->commands, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = gn_stats_read(&requests[i], &summaries[i], err);
    return ok;
}

bool gn_stats_measure(gn_stats *stats, const gn_samples *samples, const gn_stats_options *options,
                      gn_summary *summary, gn_error *err)
{
    return gn_stats_measure_batch(stats, samples, 1, options, summary, err);
}
