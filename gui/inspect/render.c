#include "render.h"

#include <string.h>

static inline void pick(char *restrict to, const char *restrict from, const int *columns, int count,
                        size_t size)
{
    for (int x = 0; x < count; x++)
        memcpy(to + x * size, from + columns[x] * size, size);
}

static void pick_row(char *to, const char *from, const int *columns, int count, double step,
                     size_t size)
{
    if (step == 1 && columns[count - 1] - columns[0] == count - 1) {
        memcpy(to, from + columns[0] * size, count * size);
        return;
    }
    switch (size) { // A constant size makes the copy one move.
    case 1: pick(to, from, columns, count, 1); break;
    case 2: pick(to, from, columns, count, 2); break;
    case 3: pick(to, from, columns, count, 3); break;
    case 4: pick(to, from, columns, count, 4); break;
    default: pick(to, from, columns, count, 8); break;
    }
}

static int nearest(double origin, double step, int pixel, int size)
{
    return (int)CLAMP(origin + (pixel + 0.5) * step, 0, size - 1);
}

// A pan keeps its memory, since touching new pages takes longer than filling them.
static bool make_room(const gn_image *layer, region area, gn_image *samples, gn_error *err)
{
    if (samples->data && samples->width == area.width && samples->height == area.height &&
        samples->channels == layer->channels && samples->type == layer->type)
        return true;
    gn_image_free(samples);
    *samples = (gn_image){area.width, area.height, layer->channels, layer->type};
    return gn_image_alloc(samples, err);
}

static bool gather(const gn_image *layer, region area, gn_image *samples, gn_error *err)
{
    if (!make_room(layer, area, samples, err))
        return false;
    g_autofree int *columns = g_new0(int, area.width);
    for (int x = 0; x < area.width; x++)
        columns[x] = nearest(area.left, area.step, x, layer->width);
    for (int y = 0; y < area.height; y++)
        pick_row(gn_image_row(samples, y),
                 gn_image_row(layer, nearest(area.top, area.step, y, layer->height)), columns,
                 area.width, area.step, layer->channels * gn_sample_size(layer->type));
    return true;
}

static void forget(renderer *self)
{
    g_clear_pointer(&self->document, document_unref);
    for (int i = 0; i < MAX_LAYERS; i++)
        gn_image_free(&self->samples[i]);
}

static bool update_samples(renderer *self, document *doc, region area, gn_error *err)
{
    const region *last = &self->region;
    if (doc == self->document && area.left == last->left && area.top == last->top &&
        area.step == last->step && area.width == last->width && area.height == last->height)
        return true;
    g_clear_pointer(&self->document, document_unref);
    for (int i = 0; i < doc->layer_count; i++)
        if (!gather(&doc->layers[i], area, &self->samples[i], err))
            return false;
    self->document = document_ref(doc);
    self->region = area;
    return true;
}

static bool color(const renderer *self, const look *how, int layer, gn_colormap colormap,
                  gn_image *pixels, gn_error *err)
{
    const gn_stack_info *info = self->document->info;
    const gn_coloring coloring = {
        .scale = self->document->request.scale,
        .colormap = colormap,
        .limits = how->limits[layer],
        .nodata = info->has_nodata ? &info->nodata : NULL,
        .reversed = info->inverted,
    };
    return gn_stats_colorize(self->engine.stats, &self->samples[layer], &coloring, pixels, err);
}

static bool compose(const renderer *self, const look *how, gn_image *pixels, gn_error *err)
{
    *pixels = (gn_image){self->region.width, self->region.height, 3};
    if (!gn_image_alloc(pixels, err))
        return false;
    memset(pixels->data, 0, pixels->stride * pixels->height);
    for (int i = 0; i < self->document->layer_count; i++) {
        gn_image layer;
        if (!color(self, how, i, GN_COLORMAP_GRAY, &layer, err)) {
            gn_image_free(pixels);
            return false;
        }
        gn_stack_add_channel(self->document->info, i, &layer, pixels);
        gn_image_free(&layer);
    }
    return true;
}

bool render(renderer *self, document *doc, region area, const look *how, gn_image *pixels,
            gn_error *err)
{
    *pixels = (gn_image){0};
    if (doc->source->raw) {
        forget(self);
        return gather(doc->layers, area, pixels, err);
    }
    return engine_start(&self->engine, 0, err) && update_samples(self, doc, area, err) &&
           (doc->layer_count > 1 ? compose(self, how, pixels, err)
                                 : color(self, how, 0, how->colormap, pixels, err));
}

void renderer_clear(renderer *self)
{
    forget(self);
    engine_stop(&self->engine);
}
