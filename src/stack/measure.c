// Streaming a stack through the statistics: all its samples, and each channel's.
#include <string.h>

#include "base/monitor.h"
#include "stack/stack.h"

typedef struct measuring {
    gn_stack *stack;
    gn_stats *stats;
    const gn_monitor *monitor;
    gn_progress progress;
    gn_stats_stream *all;
    gn_stats_stream *channels[GN_STACK_MAX_CHANNELS]; // If there are several.
    gn_display_totals *display;                       // During the first pass.
    gn_scratch split;
    gn_stack_summary *summary;
} measuring;

static bool is_counting(const gn_stats_stream *stream)
{
    return stream && !gn_stats_stream_summary(stream);
}

static bool add_display(measuring *m, const gn_piece *piece, gn_error *err)
{
    enum { ROW = 4096 }; // Rows are what the threads share.
    const int samples = m->stack->samples;
    for (size_t done = 0; done < piece->count;) {
        const size_t width = MIN(piece->count - done, ROW), height = (piece->count - done) / width;
        const gn_image image = {(int)width,      (int)height,
                                samples,         GN_U8,
                                width * samples, (void *)(piece->pixels + done * samples)};
        gn_display_histogram part;
        if (!gn_stats_display(m->stats, &image, &part, err))
            return false;
        gn_display_totals_add(m->display, &part);
        done += width * height;
    }
    return true;
}

static bool add_channels(measuring *m, const gn_piece *piece, gn_error *err)
{
    const size_t samples = m->stack->samples, size = gn_sample_size(m->stack->info.type);
    gn_stats_stream **streams = m->channels + piece->page % gn_pages_per_plane(m->stack) * samples;
    for (size_t s = 0; s < samples; s++) {
        if (!is_counting(streams[s]))
            continue;
        if (samples > 1) {
            if (!gn_scratch_reserve(&m->split, piece->count * size, err))
                return false;
            gn_copy_samples(m->split.data, 1, piece->pixels + s * size, samples, piece->count, size,
                            false);
        }
        if (!gn_stats_stream_add(streams[s], samples > 1 ? m->split.data : piece->pixels,
                                 piece->count, err))
            return false;
    }
    return true;
}

static bool add_piece(void *context, const gn_piece *piece, gn_error *err)
{
    measuring *m = context;
    const size_t count = piece->count * m->stack->samples;
    gn_advance(m->monitor, &m->progress, (int64_t)count);
    return gn_proceed(m->monitor, err) &&
           (!is_counting(m->all) || gn_stats_stream_add(m->all, piece->pixels, count, err)) &&
           add_channels(m, piece, err) && (!m->display || add_display(m, piece, err));
}

// Sets `more` if the stream needs another pass.
static bool end_pass(gn_stats_stream *stream, bool *more, gn_error *err)
{
    if (is_counting(stream) && !gn_stats_stream_end_pass(stream, err))
        return false;
    *more |= is_counting(stream);
    return true;
}

static bool run_passes(measuring *m, int64_t first, int64_t count, gn_error *err)
{
    for (int64_t page = first; page < first + (m->stack->tiff ? count : 1); page++) {
        const gn_page_array array = gn_stack_page(m->stack, page);
        m->progress.total +=
            array.width * array.height * m->stack->samples * (m->stack->tiff ? 1 : count);
    }
    bool more = true;
    for (int pass = 1; more; pass++) {
        g_autofree char *task = g_strdup_printf("%s, pass %d", m->stack->path, pass);
        m->progress = (gn_progress){task, "samples", 0, m->progress.total};
        more = false;
        if (!gn_stack_visit(m->stack, first, count, add_piece, m, err) ||
            !end_pass(m->all, &more, err))
            return false;
        for (int c = 0; c < m->stack->info.channels; c++)
            if (!end_pass(m->channels[c], &more, err))
                return false;
        m->display = NULL;
    }
    return true;
}

static void add_exactly(gn_summary *s, const uint8_t *samples, size_t step, size_t count)
{
    const int64_t low = (int64_t)s->axis.range.low, span = (int64_t)s->axis.range.high - low;
    for (size_t i = 0; i < count; i++) {
        double sample;
        memcpy(&sample, samples + i * step * sizeof sample, sizeof sample);
        const uint64_t above = CLAMP((int64_t)sample - low, 0, span); // The file may have changed.
        s->bins[span ? MIN(above * GN_BINS / span, GN_BINS - 1) : GN_BINS / 2]++;
    }
}

static bool rebin_piece(void *context, const gn_piece *piece, gn_error *err)
{
    const measuring *m = context;
    const size_t samples = m->stack->samples;
    gn_summary *channels =
        m->summary->channels + piece->page % gn_pages_per_plane(m->stack) * samples;
    add_exactly(&m->summary->all, piece->pixels, 1, piece->count * samples);
    for (size_t s = 0; m->stack->info.channels > 1 && s < samples; s++)
        add_exactly(channels + s, piece->pixels + s * sizeof(double), samples, piece->count);
    return gn_proceed(m->monitor, err);
}

// Doubles give the exact range and limits of 64-bit integers, but round at the edges of bins.
static bool rebin_exactly(measuring *m, int64_t first, int64_t count, const gn_interval *fractions,
                          gn_error *err)
{
    gn_summary *all = &m->summary->all, *channels = m->summary->channels;
    const int channel_count = m->stack->info.channels;
    memset(all->bins, 0, sizeof all->bins);
    for (int c = 0; c < channel_count; c++)
        memset(channels[c].bins, 0, sizeof all->bins);
    if (!gn_stack_visit(m->stack, first, count, rebin_piece, m, err))
        return false;
    all->window = gn_bins_window(all->bins, GN_BINS, fractions);
    for (int c = 0; c < channel_count; c++)
        channels[c].window = gn_bins_window(channels[c].bins, GN_BINS, fractions);
    if (channel_count == 1)
        channels[0] = *all;
    return true;
}

static bool measure(measuring *m, const gn_stack_measure_params *params, gn_error *err)
{
    gn_stack_summary *summary = m->summary;
    const gn_stack_info *info = &m->stack->info;
    const bool pooled = params->plane == GN_ALL_PLANES;
    if ((!pooled && !gn_stack_check_plane(m->stack, params->plane, err)) ||
        !(m->all = gn_stats_stream_create(m->stats, info->type, &params->options, err)))
        return false;
    for (int c = 0; info->channels > 1 && c < info->channels; c++)
        if (!(m->channels[c] = gn_stats_stream_create(m->stats, info->type, &params->options, err)))
            return false;
    if (info->rgb && info->type == GN_U8 && info->channels <= 4)
        m->display = summary->display = g_new0(gn_display_totals, 1);
    const int64_t pages = gn_pages_per_plane(m->stack);
    const int64_t first = pooled ? 0 : params->plane * pages,
                  count = pooled ? m->stack->pages : pages;
    if (!run_passes(m, first, count, err))
        return false;
    summary->all = *gn_stats_stream_summary(m->all);
    summary->channels = g_new(gn_summary, info->channels);
    for (int c = 0; c < info->channels; c++)
        summary->channels[c] =
            m->channels[c] ? *gn_stats_stream_summary(m->channels[c]) : summary->all;
    return !info->whole || info->type != GN_F64 || params->options.scale != GN_SCALE_LINEAR ||
           rebin_exactly(m, first, count, params->options.fractions, err);
}

gn_stack_summary *gn_stack_measure(gn_stack *stack, gn_stats *stats,
                                   const gn_stack_measure_params *params, gn_error *err)
{
    gn_stack_summary *summary = g_new0(gn_stack_summary, 1);
    measuring m = {stack, stats, params->monitor, .summary = summary};
    if (!measure(&m, params, err)) {
        gn_error_prefix(err, "%s", stack->path);
        g_clear_pointer(&summary, gn_stack_summary_free);
    }
    gn_stats_stream_destroy(m.all);
    for (int c = 0; c < stack->info.channels; c++)
        gn_stats_stream_destroy(m.channels[c]);
    free(m.split.data);
    return summary;
}

void gn_stack_summary_free(gn_stack_summary *summary)
{
    if (!summary)
        return;
    g_free(summary->channels);
    g_free(summary->display);
    g_free(summary);
}
