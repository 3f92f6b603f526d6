#include "base/error.h"
#include "base/memory.h"
#include "stats/gpu.h"
#include "stats/sweep.h"

enum { MAX_SWEEP = 1 << 30 };

struct gn_stats_stream {
    gn_sweeper *sweeper;
    gn_uploader *uploader; // NULL where the CPU counts.
    int workers;
    bool failed;
    gn_tally tally;
    gn_summary summary;
};

static bool start(gn_stats_stream *stream, gn_stats *stats, gn_sample_type type,
                  gn_stats_options options, gn_error *err)
{
    const bool on_gpu = !gn_device_is_cpu(stats->device) && type != GN_F64;
    if (!gn_stats_check_type(type, err) || !gn_stats_check_options(&options, err) ||
        !(stream->sweeper = gn_sweeper_take(stats, err)) ||
        (on_gpu && !(stream->uploader = gn_uploader_create(stats, err))))
        return false;
    const gn_tally_params params = {
        .type = type,
        .options = options,
        .bins = true,
        .limits = true,
        .digit_bits = on_gpu ? 8 : 16,
        .isa = stats->device->isa,
        .digits = gn_sweeper_digits(stream->sweeper),
    };
    gn_tally_start(&stream->tally, &params);
    stream->workers = stats->device->workers;
    return true;
}

gn_stats_stream *gn_stats_stream_create(gn_stats *stats, gn_sample_type type,
                                        const gn_stats_options *options, gn_error *err)
{
    gn_stats_stream *stream = gn_zalloc(1, sizeof *stream, err);
    if (stream && !start(stream, stats, type, options ? *options : (gn_stats_options){0}, err))
        g_clear_pointer(&stream, gn_stats_stream_destroy);
    return stream;
}

void gn_stats_stream_destroy(gn_stats_stream *stream)
{
    if (!stream)
        return;
    if (stream->sweeper)
        gn_sweeper_return(stream->sweeper);
    gn_uploader_destroy(stream->uploader);
    free(stream);
}

static bool check_open(const gn_stats_stream *stream, gn_error *err)
{
    return (!stream->failed && !gn_tally_done(&stream->tally)) ||
           gn_fail(err, GN_ERROR_ARGUMENT, "the stream has %s",
                   stream->failed ? "failed" : "had all its passes");
}

static bool sweep_all(gn_stats_stream *stream, const char *samples, size_t count, gn_error *err)
{
    const size_t size = gn_type_size(stream->tally.type);
    for (size_t done = 0; done < count; done += MAX_SWEEP) {
        const gn_host_rows row = {samples + done * size, 1, MIN(count - done, MAX_SWEEP)};
        if (!gn_sweep(stream->sweeper, &stream->tally, row, stream->workers, err))
            return false;
    }
    return true;
}

bool gn_stats_stream_add(gn_stats_stream *stream, const void *samples, size_t count, gn_error *err)
{
    if (!check_open(stream, err))
        return false;
    stream->failed = stream->uploader
                         ? !gn_upload(stream->uploader, &stream->tally, samples, count, err)
                         : !sweep_all(stream, samples, count, err);
    return !stream->failed;
}

static void summarize(const gn_tally *tally, gn_summary *summary)
{
    summary->axis =
        (gn_axis){tally->type, tally->scale, gn_extent_values(tally->type, gn_tally_range(tally))};
    summary->limits = gn_extent_values(tally->type, gn_tally_limits(tally));
    memcpy(summary->bins, tally->bins, sizeof summary->bins);
    gn_summary_complete(summary, tally->total, &tally->fractions);
    gn_summary_set_moments(summary, tally->wants_sums ? &tally->sums : NULL);
}

bool gn_stats_stream_end_pass(gn_stats_stream *stream, gn_error *err)
{
    gn_tally *tally = &stream->tally;
    if (!check_open(stream, err))
        return false;
    gn_sweeper_collect(stream->sweeper, tally);
    stream->failed = (stream->uploader && !gn_uploader_collect(stream->uploader, tally, err)) ||
                     !gn_tally_end_pass(tally, err);
    if (gn_tally_done(tally))
        summarize(tally, &stream->summary);
    return !stream->failed;
}

const gn_summary *gn_stats_stream_summary(const gn_stats_stream *stream)
{
    return gn_tally_done(&stream->tally) ? &stream->summary : NULL;
}
