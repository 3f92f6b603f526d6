#include "capture/outputs/layers.h"

void gn_layer_clear(gn_layer *layer)
{
    g_free(layer->path);
    gn_image_free(&layer->image);
    gn_region_clear(&layer->region);
}

static gn_layer *layer_at(const gn_layers *layers, unsigned index)
{
    return &g_array_index(layers->all, gn_layer, index);
}

static bool add(gn_run *run, gn_layers *layers, const char *path, gn_error *err)
{
    gn_file_state state;
    if (!gn_project_inspect(run->project, path, &state, err))
        return false;
    if (state.owner == GN_MISSING || layers->repainted)
        return true;
    if (state.owner == GN_EDITED)
        *layers = (gn_layers){g_array_set_size(layers->all, 0), .repainted = true};
    g_array_append_vals(layers->all, &(gn_layer){g_strdup(path)}, 1);
    layers->identity = gn_hash_pair(layers->identity, state.content);
    return true;
}

// What the footage never showed is excluded even where a mask has been repainted.
static bool add_coverage(gn_run *run, gn_layers *layers, const char *stem, gn_error *err)
{
    g_autofree char *path = gn_subject_path(run, GN_COVERAGE_FOLDER, stem, NULL, "png");
    gn_file_state state;
    if (!gn_project_inspect(run->project, path, &state, err))
        return false;
    if (state.owner != GN_MISSING) {
        g_array_append_vals(layers->all, &(gn_layer){g_steal_pointer(&path)}, 1);
        layers->identity = gn_hash_pair(layers->identity, state.content);
    }
    return true;
}

bool gn_layers_gather(gn_run *run, const gn_subject *subject, gn_layers *layers, gn_error *err)
{
    *layers = (gn_layers){g_array_new(false, false, sizeof(gn_layer))};
    g_array_set_clear_func(layers->all, (GDestroyNotify)gn_layer_clear);
    g_autofree char *first = gn_subject_path(run, GN_MASKS_FOLDER, subject->stem, NULL, "png");
    g_autofree char *second =
        gn_subject_path(run, GN_SECOND_MASKS_FOLDER, subject->stem, NULL, "png");
    bool ok = add(run, layers, first, err) && add(run, layers, second, err);
    for (unsigned i = 0; ok && subject->masks && i < subject->masks->len; i++)
        ok = g_str_equal(subject->masks->pdata[i], first) ||
             add(run, layers, subject->masks->pdata[i], err);
    return ok && add_coverage(run, layers, subject->stem, err);
}

void gn_layers_clear(gn_layers *layers)
{
    g_clear_pointer(&layers->all, g_array_unref);
}

void gn_layers_offer(gn_layers *layers, gn_layer *written)
{
    for (unsigned i = 0; written->image.data && i < layers->all->len; i++) {
        if (g_str_equal(layer_at(layers, i)->path, written->path)) {
            layer_at(layers, i)->image = written->image;
            written->image = (gn_image){0};
        }
    }
}

static const gn_layer *load(gn_run *run, gn_layers *layers, unsigned index, gn_error *err)
{
    gn_layer *layer = layer_at(layers, index);
    g_autofree char *path = gn_project_path(run->project, layer->path);
    if (!layer->image.data && !gn_mask_read(path, &layer->image, err))
        return NULL;
    if (!layer->region.spans)
        layer->region = gn_region_of(&layer->image, true);
    return layer;
}

bool gn_layers_paint(gn_run *run, gn_layers *layers, const gn_image *mask, gn_error *err)
{
    for (unsigned i = 0; i < layers->all->len; i++) {
        const gn_layer *layer = load(run, layers, i, err);
        if (!layer)
            return false;
        gn_region_paint(&layer->region, (gn_brush){GN_EXCLUDED}, mask);
    }
    return true;
}

static void unite(const gn_image *mask, const gn_image *other)
{
    uint8_t *restrict to = mask->data;
    const uint8_t *restrict from = other->data;
    for (size_t i = 0, count = (size_t)mask->width * mask->height; i < count; i++)
        to[i] &= from[i];
}

// Most faces show nobody, and are not sampled at all.
bool gn_layers_project(gn_run *run, gn_layers *layers, const gn_pinhole *view, gn_image *mask,
                       gn_error *err)
{
    if (!gn_mask_blank(mask, view->size, view->size, err))
        return false;
    for (unsigned i = 0; i < layers->all->len; i++) {
        const gn_layer *layer = load(run, layers, i, err);
        g_auto(gn_image) part = {0};
        if (layer && !gn_region_may_show(&layer->region, view))
            continue;
        if (!layer || !gn_pinhole_mask(&run->machine, &layer->image, view, &part, err))
            return false;
        unite(mask, &part);
    }
    return true;
}

bool gn_mask_write(gn_run *run, const gn_output *output, const gn_image *mask, gn_error *err)
{
    g_auto(gn_bytes) file = {0};
    return gn_image_encode(mask, &(gn_image_write_params){GN_FORMAT_PNG}, &file, err) &&
           gn_project_write(run->project, output, file.data, file.size, err);
}
