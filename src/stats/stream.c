#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "image/array.h"
#include "stats/gpu.h"
#include "stats/sweep.h"

enum { MAX_SWEEP = 1 << 30, ARRAY_PIECE = 1 << 20 };

struct gn_stats_stream {
    gn_sweeper *sweeper;
    gn_uploader *uploader; // NULL where the CPU counts.
    int workers;
    bool failed;
    bool rebins; // A pass for exact bins is due once the tally is done.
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
        .bins = !options.limits_only,
        .limits = true,
        .digit_bits = on_gpu ? 8 : 16,
        .isa = stats->device->isa,
        .digits = gn_sweeper_digits(stream->sweeper),
    };
    gn_tally_start(&stream->tally, &params);
    stream->workers = stats->device->workers;
    stream->rebins =
        params.bins && options.whole && type == GN_F64 && options.scale == GN_SCALE_LINEAR;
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

gn_stats_stream *gn_stats_stream_create_for(gn_stats *stats, const gn_array *like,
                                            const gn_stats_options *options, gn_error *err)
{
    gn_stats_options chosen = options ? *options : (gn_stats_options){0};
    chosen.whole = gn_array_is_wide(like);
    gn_sample_type type;
    return gn_array_check(like, &type, err) ? gn_stats_stream_create(stats, type, &chosen, err)
                                            : NULL;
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
    return (!stream->failed && !gn_stats_stream_summary(stream)) ||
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

// Doubles give the exact range and limits of 64-bit integers, but round at the edges of bins.
static void bin_exactly(gn_summary *s, const char *samples, size_t count)
{
    const gn_interval range = s->axis.range;
    const int64_t low = (int64_t)range.low, span = (int64_t)range.high - low;
    for (size_t i = 0; i < count; i++) {
        double sample;
        memcpy(&sample, samples + i * sizeof sample, sizeof sample);
        if (!(sample >= range.low && sample <= range.high))
            continue;
        const uint64_t above = (int64_t)sample - low;
        s->bins[span ? MIN(above * GN_BINS / span, GN_BINS - 1) : GN_BINS / 2]++;
    }
}

bool gn_stats_stream_add(gn_stats_stream *stream, const void *samples, size_t count, gn_error *err)
{
    if (!check_open(stream, err))
        return false;
    if (gn_tally_done(&stream->tally)) {
        bin_exactly(&stream->summary, samples, count);
        return true;
    }
    stream->failed = stream->uploader
                         ? !gn_upload(stream->uploader, &stream->tally, samples, count, err)
                         : !sweep_all(stream, samples, count, err);
    return !stream->failed;
}

bool gn_stats_stream_add_array(gn_stats_stream *stream, const gn_array *array,
                               const gn_monitor *monitor, gn_error *err)
{
    gn_sample_type type;
    if (!gn_array_check(array, &type, err))
        return false;
    if (type != stream->tally.type)
        return gn_fail(err, GN_ERROR_ARGUMENT, "a piece of %s among those of %s",
                       gn_sample_name(type), gn_sample_name(stream->tally.type));
    const gn_array simple = gn_array_simplify(array, false);
    const int64_t count = gn_array_count(&simple, simple.axes);
    g_autofree void *room = gn_alloc(MIN(count, ARRAY_PIECE), array->size, err);
    bool ok = room;
    for (int64_t first = 0; ok && first < count; first += ARRAY_PIECE) {
        const int64_t n = MIN(count - first, ARRAY_PIECE);
        const void *samples = gn_array_read(&simple, first, n, room, stream->workers, err);
        ok = samples && gn_proceed(monitor, err) && gn_stats_stream_add(stream, samples, n, err);
    }
    return ok;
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
    if (gn_tally_done(tally)) {
        gn_summary_complete(&stream->summary, tally->total, &tally->fractions);
        stream->rebins = false;
        return true;
    }
    gn_sweeper_collect(stream->sweeper, tally);
    stream->failed = (stream->uploader && !gn_uploader_collect(stream->uploader, tally, err)) ||
                     !gn_tally_end_pass(tally, err);
    if (gn_tally_done(tally))
        summarize(tally, &stream->summary);
    if (stream->rebins)
        memset(stream->summary.bins, 0, sizeof stream->summary.bins);
    return !stream->failed;
}

const gn_summary *gn_stats_stream_summary(const gn_stats_stream *stream)
{
    return gn_tally_done(&stream->tally) && !stream->rebins ? &stream->summary : NULL;
}
