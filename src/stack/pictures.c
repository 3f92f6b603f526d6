// A stack to look at: a plane through its limits, and the plot of its histograms.
#include <math.h>
#include <string.h>

#include "stack/stack.h"

enum { MAX_PLOTTED = 16, TICKS = 8 };

// The colour that a channel adds. Green and magenta stay apart for red-green blind eyes.
static uint32_t tint_of(const gn_stack_info *info, int channel)
{
    static const uint32_t tints[] = {0xFF0000, 0x00FF00, 0x0000FF, 0xFFFFFF,
                                     0x00FFFF, 0xFF00FF, 0xFFFF00};
    if (info->channels == 2)
        return channel ? 0xFF00FF : 0x00FF00;
    return tints[channel % G_N_ELEMENTS(tints)];
}

void gn_stack_add_channel(const gn_stack_info *info, int channel, const gn_image *layer,
                          const gn_image *picture)
{
    const uint32_t tint = tint_of(info, channel);
    for (int y = 0; y < layer->height; y++) {
        uint8_t *to = gn_image_row(picture, y);
        const uint8_t *from = gn_image_row(layer, y);
        for (int x = 0; x < layer->width; x++, to += 3, from += 4)
            for (int c = 0; c < 3; c++) {
                const bool finite = from[0] == from[1] && from[1] == from[2]; // Else not gray.
                to[c] = MIN(to[c] + (finite ? from[c] & tint >> (16 - 8 * c) : from[c]), 255);
            }
    }
}

static void place(const gn_image *picture, const gn_image *layer, int left)
{
    for (int y = 0; y < layer->height; y++) {
        uint8_t *to = (uint8_t *)gn_image_row(picture, y) + (size_t)3 * left;
        const uint8_t *from = gn_image_row(layer, y);
        for (size_t x = 0; x < (size_t)layer->width; x++)
            memcpy(to + 3 * x, from + 4 * x, 3);
    }
}

static bool color_channel(gn_stack *stack, gn_stats *stats, const gn_stack_render_params *params,
                          int channel, gn_image *layer, gn_error *err)
{
    gn_image samples;
    if (!gn_stack_read(stack, params->plane, channel, &samples, err))
        return false;
    const gn_stack_summary *summary = params->summary;
    gn_coloring coloring = {
        .scale = summary->all.axis.scale,
        .colormap = params->colormap ? *params->colormap : GN_COLORMAP_GRAY,
        .limits = params->limits                        ? *params->limits
                  : stack->info.rgb && !params->channel ? summary->all.limits
                                                        : summary->channels[channel].limits,
        .reversed =
            gn_stack_part_of(stack, params->plane * gn_pages_per_plane(stack))->series->inverted,
        .nodata = stack->info.has_nodata ? &stack->info.nodata : NULL,
    };
    const bool ok = (!params->limits || gn_limits_fit(samples.type, &coloring.limits, err)) &&
                    gn_stats_colorize(stats, &samples, &coloring, layer, err);
    gn_image_free(&samples);
    return ok || gn_fail_in(err, "%s", stack->path);
}

static bool start_picture(gn_image *picture, const gn_image *layer, int abreast, gn_error *err)
{
    *picture = (gn_image){(int)MIN((int64_t)layer->width * abreast, INT32_MAX), layer->height, 3};
    return gn_image_alloc(picture, err) &&
           memset(picture->data, 0, picture->stride * picture->height);
}

static void flip_rows(const gn_image *picture)
{
    const size_t size = picture->stride;
    g_autofree void *held = g_malloc(size);
    for (int top = 0, bottom = picture->height - 1; top < bottom; top++, bottom--) {
        memcpy(held, gn_image_row(picture, top), size);
        memcpy(gn_image_row(picture, top), gn_image_row(picture, bottom), size);
        memcpy(gn_image_row(picture, bottom), held, size);
    }
}

bool gn_stack_render(gn_stack *stack, gn_stats *stats, const gn_stack_render_params *params,
                     gn_image *picture, gn_error *err)
{
    const gn_stack_info *info = &stack->info;
    const int count = params->channel ? 1 : info->rgb ? 3 : info->channels;
    const bool added = count > 1 && !params->colormap;
    const int abreast = added ? 1 : count;
    *picture = (gn_image){0};
    for (int i = 0; i < count; i++) {
        gn_image layer = {0};
        bool ok = color_channel(stack, stats, params, params->channel ? *params->channel : i,
                                &layer, err) &&
                  (picture->data || start_picture(picture, &layer, abreast, err) ||
                   gn_fail_in(err, "%s", stack->path));
        if (ok && (layer.width != picture->width / abreast || layer.height != picture->height))
            ok = gn_fail(err, GN_ERROR_FORMAT, "%s: the channels differ in size", stack->path);
        if (ok && added)
            gn_stack_add_channel(info, i, &layer, picture);
        else if (ok)
            place(picture, &layer, i * layer.width);
        gn_image_free(&layer);
        if (!ok) {
            gn_image_free(picture);
            return false;
        }
    }
    if (params->origin_lower)
        flip_rows(picture);
    return true;
}

static void set_mark(gn_plot_mark *mark, const gn_axis *axis, const char *prefix, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    // Enough digits to tell marks apart, however narrow the range.
    const double size = fmax(fabs(axis->range.low), fabs(axis->range.high)),
                 span = axis->range.high - axis->range.low;
    const int digits = axis->type < GN_F16 ? 10
                       : span > 0          ? (int)CLAMP(4 + log10(size / span), 4, 15)
                                           : 6;
    g_autofree char *format = g_strdup_printf("%%.%dg", digits);
    mark->position = gn_axis_position(axis, value);
    g_snprintf(mark->label, sizeof mark->label, "%s%s", prefix,
               g_ascii_formatd(text, sizeof text, format, value + 0.0));
}

// Near each of some evenly spread places, the roundest value.
static void set_ticks(gn_plot *plot, const gn_axis *axis)
{
    gn_plot_mark *tick = plot->ticks;
    double last = NAN;
    for (int i = 0; i <= TICKS; i++) {
        double value = gn_axis_value(axis, (double)i / TICKS);
        const double room = gn_axis_value(axis, (i + 0.25) / TICKS) / 2 -
                            gn_axis_value(axis, (i - 0.25) / TICKS) / 2;
        const double unit = pow(10, floor(log10(room)));
        if (i > 0 && i < TICKS && isnormal(unit))
            value = round(value / unit) * unit;
        if (axis->type < GN_F16)
            value = round(value);
        if (value != last)
            set_mark(tick++, axis, "", value);
        last = value;
    }
}

static void plot_summary(gn_plot *plot, const gn_summary *s, uint32_t color, GStringChunk *texts)
{
    char note[96];
    g_snprintf(note, sizeof note,
               s->nonfinite ? "%llu samples, and %llu without a value" : "%llu samples",
               (unsigned long long)s->count, (unsigned long long)s->nonfinite);
    plot->note = g_string_chunk_insert(texts, note);
    g_autofree char *axis = g_strdup_printf("sample value, %s scale", gn_scale_name(s->axis.scale));
    plot->axis = s->axis.scale ? g_string_chunk_insert(texts, axis) : "sample value";
    plot->series[0] = (gn_plot_series){NULL, s->bins, color};
    set_ticks(plot, &s->axis);
    set_mark(&plot->lines[0], &s->axis, "low limit ", s->limits.low);
    set_mark(&plot->lines[1], &s->axis, "high limit ", s->limits.high);
}

bool gn_stack_plot(const gn_stack *stack, const gn_stack_summary *summary, gn_image *picture,
                   gn_error *err)
{
    const gn_stack_info *info = &stack->info;
    const gn_display_totals *display = summary->display;
    const bool pooled = display || info->channels == 1 || info->channels > MAX_PLOTTED;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    g_autofree gn_plot *plots = g_new0(gn_plot, MAX_PLOTTED);
    g_autofree char *name = g_path_get_basename(stack->path);
    size_t count = 0;
    for (; count < (size_t)(pooled ? 1 : info->channels); count++) {
        g_autofree char *title =
            g_strconcat(name, pooled ? NULL : ": ", info->channel_names[count], NULL);
        plots[count].title = g_string_chunk_insert(texts, title);
        plot_summary(&plots[count], pooled ? &summary->all : &summary->channels[count],
                     pooled ? GN_PLOT_WHITE : tint_of(info, (int)count) | 0x505050, texts);
    }
    if (display)
        gn_plot_display(&plots[count++], display);
    return gn_plot_draw(plots, count, picture, err) || gn_fail_in(err, "%s", stack->path);
}
