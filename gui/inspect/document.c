#include "document.h"

#include <math.h>
#include <string.h>

enum { RAW_SIDE = 8192 }; // One pixel for each cell of the mosaic, up to 180 megapixels.

bool document_is_named(const char *path)
{
    return gn_raw_is_named(path) || gn_stack_is_named(path);
}

char **document_find(const char *const *paths)
{
    return gn_files_find(paths, document_is_named);
}

bool engine_start(engine *self, int workers, gn_error *err)
{
    if (!self->device)
        self->device = gn_device_open(&(gn_device_params){"cpu", .workers = workers}, err);
    if (self->device && !self->stats)
        self->stats = gn_stats_create(self->device, err);
    return self->stats;
}

void engine_stop(engine *self)
{
    gn_stats_destroy(self->stats);
    gn_device_close(self->device);
}

static void clear_source(void *data)
{
    source *self = data;
    gn_stack_close(self->stack);
    gn_raw_close(self->raw);
    g_free(self->path);
}

static bool open_source(source *self, const engine *computer, const char *path, gn_error *err)
{
    self->path = g_strdup(path);
    if (!gn_raw_is_named(path))
        return (self->stack = gn_stack_open(path, err));
    return (self->raw = gn_raw_open(path, NULL, err)) &&
           gn_raw_analyse(self->raw, computer->device, NULL, &self->report, err);
}

static bool load_plane(document *self, const engine *computer, const gn_monitor *monitor,
                       gn_error *err)
{
    gn_stack *stack = self->source->stack;
    const document_request *request = &self->request;
    const gn_stack_info *info = self->info = gn_stack_get_info(stack);
    const gn_stack_measure_params params = {
        request->plane, {request->scale, &request->fractions}, monitor};
    if (!(self->summary = gn_stack_measure(stack, computer->stats, &params, err)))
        return false;
    const bool all = request->channel == ALL_CHANNELS;
    self->first_channel = all ? 0 : request->channel;
    self->layer_count = !all ? 1 : info->rgb ? 3 : MIN(info->channels, MAX_LAYERS);
    for (int i = 0; i < self->layer_count; i++) {
        gn_image *layer = &self->layers[i];
        if (!gn_stack_read(stack, request->plane, self->first_channel + i, layer, err))
            return false;
        if (layer->width != self->layers->width || layer->height != self->layers->height) {
            g_snprintf(err->message, sizeof err->message, "%s: the channels differ in size",
                       self->source->path);
            return false;
        }
    }
    return true;
}

static bool load_preview(document *self, gn_error *err)
{
    const gn_raw_preview_params params = {RAW_SIDE, self->request.mark_clipping};
    self->layer_count = 1;
    return gn_raw_preview(self->source->raw, &params, self->layers, err);
}

document *document_load(engine *computer, const char *path, const document *sibling,
                        const document_request *request, const gn_monitor *monitor, gn_error *err)
{
    g_autoptr(document) self = g_atomic_rc_box_new0(document);
    self->source =
        sibling ? g_atomic_rc_box_acquire(sibling->source) : g_atomic_rc_box_new0(source);
    self->request = *request;
    const bool ok =
        engine_start(computer, 0, err) &&
        (sibling || open_source(self->source, computer, path, err)) &&
        (self->source->raw ? load_preview(self, err) : load_plane(self, computer, monitor, err));
    return ok ? g_steal_pointer(&self) : NULL;
}

document *document_ref(document *self)
{
    return self ? g_atomic_rc_box_acquire(self) : NULL;
}

static void clear_document(void *data)
{
    document *self = data;
    for (int i = 0; i < MAX_LAYERS; i++)
        gn_image_free(&self->layers[i]);
    gn_stack_summary_free(self->summary);
    g_atomic_rc_box_release_full(self->source, clear_source);
}

void document_unref(document *self)
{
    if (self)
        g_atomic_rc_box_release_full(self, clear_document);
}

const gn_summary *document_summary(const document *self, int channel)
{
    const bool pooled = channel == ALL_CHANNELS || (self->info->rgb && self->layer_count > 1);
    return pooled ? &self->summary->all : &self->summary->channels[channel];
}

const char *format_sample(char text[32], gn_sample_type type, double value)
{
    g_snprintf(text, 32, "%.*g", type == GN_F64 ? 15 : type < GN_F16 ? 10 : 7, value + 0.0);
    return text;
}

static double sample_at(const gn_image *layer, int x, int y)
{
    const void *row = gn_image_row(layer, y);
    switch (layer->type) {
    case GN_U8: return ((const uint8_t *)row)[x];
    case GN_I8: return ((const int8_t *)row)[x];
    case GN_U16: return ((const uint16_t *)row)[x];
    case GN_I16: return ((const int16_t *)row)[x];
    case GN_U32: return ((const uint32_t *)row)[x];
    case GN_I32: return ((const int32_t *)row)[x];
    case GN_F32: return ((const float *)row)[x];
    case GN_F64: return ((const double *)row)[x];
    case GN_F16: break;
    }
    const gn_image half = {1, 1, 1, GN_F16, sizeof(uint16_t), (uint16_t *)row + x};
    gn_image wide = {.channels = 1, .type = GN_F32};
    const double value = gn_image_convert(&half, &wide, NULL) ? *(const float *)wide.data : NAN;
    gn_image_free(&wide);
    return value;
}

static void describe_photosites(GString *text, const document *self, int x, int y)
{
    const gn_raw_report *report = &self->source->report;
    double levels[GN_RAW_MAX_CHANNELS];
    if (!gn_raw_probe(self->source->raw, &(gn_raw_preview_params){RAW_SIDE}, x, y, levels, NULL))
        return;
    for (int c = 0; c < report->channel_count; c++) {
        const gn_raw_channel *channel = &report->channels[c];
        g_string_append_printf(text, "   %c %.0f (%.1f EV)", channel->name,
                               channel->black + levels[c] * (channel->white - channel->black),
                               fmax(log2(levels[c]), -GN_RAW_STOPS));
    }
}

char *document_describe_pixel(const document *self, int x, int y)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d, %d:", x, y);
    if (self->source->raw)
        describe_photosites(text, self, x, y);
    for (int i = 0; self->info && i < self->layer_count; i++) {
        const gn_image *layer = &self->layers[i];
        char number[32];
        g_string_append_printf(text, "   %s",
                               format_sample(number, layer->type, sample_at(layer, x, y)));
    }
    return g_string_free(text, false);
}

static bool render_first_plane(engine *computer, const char *path, gn_image *picture)
{
    gn_stack *stack = engine_start(computer, 1, NULL) ? gn_stack_open(path, NULL) : NULL;
    gn_stack_summary *summary =
        stack ? gn_stack_measure(stack, computer->stats, &(gn_stack_measure_params){0}, NULL)
              : NULL;
    const bool ok =
        summary && gn_stack_render(stack, computer->stats, &(gn_stack_render_params){0, summary},
                                   picture, NULL);
    gn_stack_summary_free(summary);
    gn_stack_close(stack);
    return ok;
}

bool document_thumbnail(engine *computer, const char *path, int max_side, gn_image *thumbnail)
{
    if (gn_image_format_of(path) == GN_FORMAT_JPEG)
        return gn_image_read_small(path, max_side, thumbnail, NULL);
    if (gn_raw_is_named(path)) {
        gn_raw *raw = gn_raw_open(path, &(gn_raw_params){.workers = 1}, NULL);
        const bool ok =
            raw && gn_raw_preview(raw, &(gn_raw_preview_params){max_side}, thumbnail, NULL);
        gn_raw_close(raw);
        return ok;
    }
    gn_image picture = {0};
    const bool ok = render_first_plane(computer, path, &picture) &&
                    gn_image_shrink(&picture, max_side, thumbnail, NULL);
    gn_image_free(&picture);
    return ok;
}
