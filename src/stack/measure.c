// Streaming a stack through the statistics: all its samples, and each channel's.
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
        const gn_array array = gn_stack_page(m->stack, page);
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

static bool measure(measuring *m, const gn_stack_measure_params *params, gn_stack_summary *summary,
                    gn_error *err)
{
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
    if (!run_passes(m, pooled ? 0 : params->plane * pages, pooled ? m->stack->pages : pages, err))
        return false;
    summary->all = *gn_stats_stream_summary(m->all);
    summary->channels = g_new(gn_summary, info->channels);
    for (int c = 0; c < info->channels; c++)
        summary->channels[c] =
            m->channels[c] ? *gn_stats_stream_summary(m->channels[c]) : summary->all;
    return true;
}

gn_stack_summary *gn_stack_measure(gn_stack *stack, gn_stats *stats,
                                   const gn_stack_measure_params *params, gn_error *err)
{
    measuring m = {stack, stats, params->monitor};
    gn_stack_summary *summary = g_new0(gn_stack_summary, 1);
    if (!measure(&m, params, summary, err)) {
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
