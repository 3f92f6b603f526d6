// Streaming a stack through the statistics: all its samples, and each channel's.
#include <math.h>
#include <string.h>

#include "base/monitor.h"
#include "stack/stack.h"

enum { RUN = 1024 };

// All samples, or those of one channel.
typedef struct population {
    gn_summary *summary;
    gn_stats_stream *stream;
    uint64_t blanks;

    double *picks; // For zscale: every so manyth finite sample.
    size_t picked;
    uint64_t until_pick;
} population;

typedef struct measuring measuring;
typedef bool consumer(measuring *m, population *p, const uint8_t *samples, size_t count,
                      gn_error *err);

struct measuring {
    gn_stack *stack;
    gn_stats *stats;
    const gn_stack_measure_params *params;
    int64_t first, pages;
    population
        populations[1 + GN_STACK_MAX_CHANNELS]; // All, and the channels if there are several.
    int population_count;

    int pass;
    consumer *consume;
    gn_progress progress;
    gn_display_totals *display; // During the first pass.
    gn_scratch split, kept;
};

// Leaves the pixels that have all their samples.
static bool drop_blank_pixels(measuring *m, gn_piece *piece, gn_error *err)
{
    const size_t samples = m->stack->samples;
    if (!gn_scratch_reserve(&m->kept, piece->count * samples, err))
        return false;
    const uint8_t blank = (uint8_t)m->stack->info.nodata, *from = piece->pixels;
    uint8_t *to = m->kept.data;
    for (size_t i = 0; i < piece->count; i++, from += samples) {
        bool whole = true;
        for (size_t s = 0; s < samples; s++)
            whole &= (to[s] = from[s]) != blank;
        to += whole ? samples : 0;
    }
    *piece = (gn_piece){piece->page, m->kept.data, (size_t)(to - m->kept.data) / samples};
    return true;
}

static bool add_display(measuring *m, gn_piece piece, gn_error *err)
{
    if (m->stack->info.has_nodata && !drop_blank_pixels(m, &piece, err))
        return false;
    enum { ROW = 4096 }; // Rows are what the threads share.
    const int samples = m->stack->samples;
    for (size_t done = 0; done < piece.count;) {
        const size_t width = MIN(piece.count - done, ROW), height = (piece.count - done) / width;
        const gn_image image = {(int)width,      (int)height,
                                samples,         GN_U8,
                                width * samples, (void *)(piece.pixels + done * samples)};
        gn_display_histogram part;
        if (!gn_stats_display(m->stats, &image, &part, err))
            return false;
        gn_display_totals_add(m->display, &part);
        done += width * height;
    }
    return true;
}

static bool feed(measuring *m, population *p, const uint8_t *samples, size_t count, gn_error *err)
{
    const gn_stack_info *info = &m->stack->info;
    if (!info->has_nodata)
        return m->consume(m, p, samples, count, err);
    if (!gn_scratch_reserve(&m->kept, count * gn_sample_size(info->type), err))
        return false;
    const size_t kept = gn_copy_others(info->type, info->nodata, m->kept.data, samples, count);
    p->blanks += m->pass == 1 ? count - kept : 0;
    return m->consume(m, p, m->kept.data, kept, err);
}

static bool feed_channels(measuring *m, const gn_piece *piece, gn_error *err)
{
    const size_t samples = m->stack->samples, size = gn_sample_size(m->stack->info.type);
    population *channels =
        m->populations + 1 + piece->page % gn_pages_per_plane(m->stack) * samples;
    if (samples == 1)
        return feed(m, channels, piece->pixels, piece->count, err);
    if (!gn_scratch_reserve(&m->split, piece->count * size, err))
        return false;
    for (size_t s = 0; s < samples; s++) {
        gn_copy_samples(m->split.data, 1, piece->pixels + s * size, samples, piece->count, size,
                        false);
        if (!feed(m, channels + s, m->split.data, piece->count, err))
            return false;
    }
    return true;
}

static bool feed_piece(void *context, const gn_piece *piece, gn_error *err)
{
    measuring *m = context;
    const size_t count = piece->count * m->stack->samples;
    gn_advance(m->params->monitor, &m->progress, (int64_t)count);
    return gn_proceed(m->params->monitor, err) &&
           feed(m, m->populations, piece->pixels, count, err) &&
           (m->population_count == 1 || feed_channels(m, piece, err)) &&
           (!m->display || add_display(m, *piece, err));
}

static bool run_pass(measuring *m, consumer *consume, gn_error *err)
{
    g_autofree char *task = g_strdup_printf("%s, pass %d", m->stack->path, ++m->pass);
    const int64_t total = gn_stack_count_pixels(m->stack, m->first, m->pages) * m->stack->samples;
    m->progress = (gn_progress){task, "samples", 0, total};
    m->consume = consume;
    const bool ok = gn_stack_visit(m->stack, m->first, m->pages, feed_piece, m, err);
    m->display = NULL;
    return ok;
}

static bool add_to_stream(G_GNUC_UNUSED measuring *m, population *p, const uint8_t *samples,
                          size_t count, gn_error *err)
{
    return gn_stats_stream_summary(p->stream) ||
           gn_stats_stream_add(p->stream, samples, count, err);
}

static bool run_streams(measuring *m, gn_error *err)
{
    population *const end = m->populations + m->population_count;
    gn_stats_options options = m->params->options;
    options.whole = m->stack->info.whole;
    for (population *p = m->populations; p < end; p++)
        if (!(p->stream = gn_stats_stream_create(m->stats, m->stack->info.type, &options, err)))
            return false;
    for (bool more = true; more;) {
        if (!run_pass(m, add_to_stream, err))
            return false;
        more = false;
        for (population *p = m->populations; p < end; p++) {
            if (!gn_stats_stream_summary(p->stream) && !gn_stats_stream_end_pass(p->stream, err))
                return false;
            more |= !gn_stats_stream_summary(p->stream);
        }
    }
    for (population *p = m->populations; p < end; p++) {
        gn_summary *s = p->summary;
        *s = *gn_stats_stream_summary(p->stream);
        s->nonfinite += p->blanks;
        s->saturated = s->axis.range.high == m->stack->ceiling ? s->at_high : 0;
    }
    return true;
}

static bool pick_samples(measuring *m, population *p, const uint8_t *samples, size_t count,
                         G_GNUC_UNUSED gn_error *err)
{
    const gn_sample_type type = m->stack->info.type;
    const uint64_t stride = MAX(p->summary->count / GN_ZSCALE_SAMPLES, 1);
    const bool all_finite = p->summary->nonfinite == p->blanks;
    for (size_t done = 0; done < count && p->picked < GN_ZSCALE_SAMPLES; done += RUN) {
        const size_t n = MIN(RUN, count - done);
        if (all_finite && p->until_pick >= n) {
            p->until_pick -= n;
            continue;
        }
        double values[RUN];
        gn_to_doubles(type, samples + done * gn_sample_size(type), n, values);
        for (size_t i = 0; i < n && p->picked < GN_ZSCALE_SAMPLES; i++)
            if (isfinite(values[i]) && !p->until_pick--) {
                p->picks[p->picked++] = values[i];
                p->until_pick = stride - 1;
            }
    }
    return true;
}

// As with percentiles, limits that the samples' type cannot tell apart give way to the range.
static bool find_zscale(measuring *m, gn_error *err)
{
    g_autofree double *picks = g_new(double, (size_t)m->population_count *GN_ZSCALE_SAMPLES);
    for (size_t i = 0; i < (size_t)m->population_count; i++)
        m->populations[i].picks = picks + i * GN_ZSCALE_SAMPLES;
    if (!run_pass(m, pick_samples, err))
        return false;
    for (const population *p = m->populations; p < m->populations + m->population_count; p++) {
        gn_summary *s = p->summary;
        gn_interval fitted = s->limits = gn_zscale(p->picks, p->picked);
        if (!gn_limits_fit(s->axis.type, &fitted, NULL))
            s->limits = s->axis.range;
    }
    return true;
}

static bool measure(measuring *m, gn_stack_summary *summary, gn_error *err)
{
    const gn_stack_info *info = &m->stack->info;
    const gn_stack_measure_params *params = m->params;
    const bool pooled = params->plane == GN_ALL_PLANES;
    if (!pooled && !gn_stack_check_plane(m->stack, params->plane, err))
        return false;
    m->pages = pooled ? m->stack->pages : gn_pages_per_plane(m->stack);
    m->first = pooled ? 0 : params->plane * m->pages;
    summary->channels = g_new(gn_summary, info->channels);
    m->population_count = info->channels > 1 ? 1 + info->channels : 1;
    for (int i = 0; i < m->population_count; i++)
        m->populations[i].summary = i ? &summary->channels[i - 1] : &summary->all;
    if (info->rgb && info->type == GN_U8 && info->channels <= 4)
        m->display = summary->display = g_new0(gn_display_totals, 1);

    if (!run_streams(m, err) || (params->zscale && !find_zscale(m, err)))
        return false;
    if (info->channels == 1)
        summary->channels[0] = summary->all;
    return true;
}

gn_stack_summary *gn_stack_measure(gn_stack *stack, gn_stats *stats,
                                   const gn_stack_measure_params *params, gn_error *err)
{
    gn_stack_summary *summary = g_new0(gn_stack_summary, 1);
    measuring m = {.stack = stack, .stats = stats, .params = params};
    if (!measure(&m, summary, err)) {
        gn_error_prefix(err, "%s", stack->path);
        g_clear_pointer(&summary, gn_stack_summary_free);
    }
    for (int i = 0; i < m.population_count; i++)
        gn_stats_stream_destroy(m.populations[i].stream);
    free(m.split.data);
    free(m.kept.data);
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
