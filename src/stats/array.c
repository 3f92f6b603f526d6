// Measuring and colouring arrays. What kernels cannot read in place is gathered, a piece at a time.
#include "image/array.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "stats/samples.h"

enum {
    MOST_GATHERED = 1 << 20, // Samples. More are streamed, in constant memory.
    MOST_AT_ONCE = 1 << 28,  // More are streamed, so that cancelling takes a moment.
    COLOR_PIECE = 1 << 15,   // Its colours stay in the cache.
};

static bool measure_rows(gn_stats *stats, const void *data, gn_samples samples,
                         const gn_stats_options *options, gn_summary *summary, gn_error *err)
{
    const size_t size = gn_cell_grid_range(gn_samples_grid(&samples)).size;
    g_autoptr(gn_buffer) buffer = gn_buffer_import(stats->device, data, size, err);
    samples.at.buffer = buffer;
    return buffer && gn_stats_measure(stats, &samples, options, summary, err);
}

static bool stream_array(gn_stats *stats, const gn_array *array,
                         const gn_stats_array_params *params, gn_summary *summary, gn_error *err)
{
    gn_stats_stream *stream = gn_stats_stream_create_for(stats, array, &params->options, err);
    bool ok = stream;
    while (ok && !gn_stats_stream_summary(stream))
        ok = gn_stats_stream_add_array(stream, array, params->monitor, err) &&
             gn_stats_stream_end_pass(stream, err);
    if (ok)
        *summary = *gn_stats_stream_summary(stream);
    gn_stats_stream_destroy(stream);
    return ok;
}

// The array is simplified.
static bool measure(gn_stats *stats, const gn_array *a, const gn_stats_array_params *params,
                    gn_summary *summary, gn_error *err)
{
    const int64_t count = gn_array_count(a, a->axes), columns = a->shape[a->axes - 1];
    gn_samples samples = {.rows = 1, .columns = count};
    if (!gn_array_check(a, &samples.type, err))
        return false;
    if (gn_array_has_plain_rows(a) && count <= MOST_AT_ONCE) {
        samples.rows = count / columns;
        samples.columns = columns;
        samples.stride = a->axes == 2 ? a->strides[0] : 0;
        return measure_rows(stats, a->data, samples, &params->options, summary, err);
    }
    if (count > MOST_GATHERED || gn_array_is_wide(a))
        return stream_array(stats, a, params, summary, err);
    g_autofree void *room = gn_alloc(count, a->size, err);
    return room && gn_array_read(a, 0, count, room, stats->device->workers, err) &&
           measure_rows(stats, room, samples, &params->options, summary, err);
}

// Most arrays of 64-bit integers need far fewer bits, and each 16 would take a pass.
static bool measure_wide(gn_stats *stats, const gn_array *a, const gn_stats_array_params *params,
                         gn_summary *summary, gn_error *err)
{
    const bool is_brief = gn_array_count(a, a->axes) <= MOST_AT_ONCE;
    const gn_array narrow = is_brief ? gn_array_narrow(a, stats->device->workers) : *a;
    if (!measure(stats, &narrow, params, summary, err))
        return false;
    summary->axis.type = GN_F64;
    summary->saturated = 0;
    return true;
}

typedef struct measuring {
    gn_stats *stats;
    const gn_array *array;
    const gn_stats_array_params *params;
    gn_summary *summaries;
} measuring;

static bool measure_slice(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const measuring *m = context;
    const gn_array slice = gn_array_slice(m->array, m->params->kept_axes, (int64_t)index);
    const gn_array a = gn_array_simplify(&slice, false);
    return gn_proceed(m->params->monitor, err) &&
           (gn_array_is_wide(&a) ? measure_wide : measure)(m->stats, &a, m->params,
                                                           &m->summaries[index], err);
}

bool gn_stats_measure_array(gn_stats *stats, const gn_array *array,
                            const gn_stats_array_params *params, gn_summary *summaries,
                            gn_error *err)
{
    gn_sample_type type;
    if (!gn_array_check(array, &type, err))
        return false;
    if (params->kept_axes < 0 || params->kept_axes > array->axes)
        return gn_fail(err, GN_ERROR_ARGUMENT, "cannot keep %d axes of %d", params->kept_axes,
                       array->axes);
    if (!gn_array_count(array, array->axes))
        return gn_fail(err, GN_ERROR_ARGUMENT, "the array is empty");
    return gn_parallel_for(stats->device->workers, gn_array_count(array, params->kept_axes),
                           measure_slice, &(measuring){stats, array, params, summaries}, err);
}

typedef struct coloring {
    gn_stats *stats;
    gn_array array;
    gn_sample_type type;
    const gn_coloring *how;
    const gn_monitor *monitor;
    uint8_t *rgb;
} coloring;

// Each pixel is written as four bytes, of which the next overwrites the last.
static void drop_alpha(uint8_t *restrict rgb, const gn_rgba *restrict colors, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++)
        memcpy(rgb + 3 * i, colors + i, 4);
    memcpy(rgb + 3 * (count - 1), colors + count - 1, 3);
}

static bool color_piece(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const coloring *c = context;
    const int64_t first = (int64_t)index * COLOR_PIECE;
    const int count = (int)MIN(gn_array_count(&c->array, c->array.axes) - first, COLOR_PIECE);
    g_autofree void *room = gn_alloc(count, c->array.size, err);
    if (!room || !gn_proceed(c->monitor, err))
        return false;
    const void *samples = gn_array_read(&c->array, first, count, room, 1, err);
    const gn_image row = {count, 1, 1, c->type, (size_t)count * c->array.size, (void *)samples};
    gn_image colors;
    if (!samples || !gn_stats_colorize(c->stats, &row, c->how, &colors, err))
        return false;
    drop_alpha(c->rgb + 3 * first, colors.data, count);
    gn_image_free(&colors);
    return true;
}

bool gn_stats_colorize_array(gn_stats *stats, const gn_array *array, const gn_coloring *how,
                             const gn_monitor *monitor, uint8_t *rgb, gn_error *err)
{
    gn_sample_type type;
    if (!gn_array_check(array, &type, err))
        return false;
    coloring c = {stats, gn_array_simplify(array, true), type, how, monitor, rgb};
    const size_t pieces = (gn_array_count(array, array->axes) + COLOR_PIECE - 1) / COLOR_PIECE;
    return gn_parallel_for(stats->device->workers, pieces, color_piece, &c, err);
}
