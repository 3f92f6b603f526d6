#include "capture/outputs/layers.h"

static void clear_layer(void *layer)
{
    gn_image_free(&((gn_layer *)layer)->image);
    gn_region_clear(&((gn_layer *)layer)->region);
}

static void append(const gn_project *project, gn_layers *layers, const char *path, gn_hash content)
{
    g_array_append_vals(layers->all, &(gn_layer){gn_project_path(project, path)}, 1);
    layers->identity = gn_hash_pair(layers->identity, content);
}

static bool add(gn_project *project, gn_layers *layers, const char *path, const char *for_poses,
                gn_error *err)
{
    gn_file_state state;
    if (!gn_project_inspect(project, path, &state, err))
        return false;
    if (for_poses && state.owner == GN_OURS && state.entry.has_guess &&
        !gn_project_inspect(project, path = for_poses, &state, err))
        return false;
    if (state.owner == GN_MISSING || layers->repainted)
        return true;
    if (state.owner == GN_EDITED)
        *layers = (gn_layers){g_array_set_size(layers->all, 0), .repainted = true};
    append(project, layers, path, state.content);
    return true;
}

// What the footage never showed is excluded even where a mask has been repainted.
static bool add_coverage(gn_project *project, gn_layers *layers, const char *stem, gn_error *err)
{
    const char *path = gn_text(project, GN_COVERAGE_FOLDER "/%s.png", stem);
    gn_file_state state;
    if (!gn_project_inspect(project, path, &state, err))
        return false;
    if (state.owner != GN_MISSING)
        append(project, layers, path, state.content);
    return true;
}

const char *gn_mask_path(const gn_project *project, const char *stem, bool second)
{
    return gn_text(project, "%s/%s.png", second ? GN_SECOND_MASKS_FOLDER : GN_MASKS_FOLDER, stem);
}

const char *gn_pose_mask_path(const gn_project *project, const char *stem)
{
    return gn_text(project, GN_POSE_MASKS_FOLDER "/%s.png", stem);
}

static bool gather(gn_project *project, const gn_frame_record *frame, const char *for_poses,
                   gn_layers *layers, gn_error *err)
{
    *layers = (gn_layers){GN_LIST_OF(gn_layer, clear_layer)};
    const char *first = gn_mask_path(project, frame->stem, false);
    bool ok = add(project, layers, first, for_poses, err) &&
              add(project, layers, gn_mask_path(project, frame->stem, true), for_poses, err);
    GN_EACH (const char, path, frame->masks)
        ok = ok && (g_str_equal(path, first) || add(project, layers, path, NULL, err));
    return ok && add_coverage(project, layers, frame->stem, err);
}

bool gn_layers_gather(gn_project *project, const gn_frame_record *frame, gn_layers *layers,
                      gn_error *err)
{
    return gather(project, frame, NULL, layers, err);
}

bool gn_layers_for_poses(gn_project *project, const gn_frame_record *frame, gn_layers *layers,
                         gn_error *err)
{
    return gather(project, frame, gn_pose_mask_path(project, frame->stem), layers, err);
}

void gn_layers_clear(gn_layers *layers)
{
    g_clear_pointer(&layers->all, g_array_unref);
}

void gn_layers_offer(gn_layers *layers, const char *path, gn_image *image)
{
    GN_EACH (gn_layer, layer, layers->all) {
        if (image->data && g_str_equal(layer->path, path)) {
            layer->image = *image;
            *image = (gn_image){0};
        }
    }
}

static bool load(gn_layer *layer, gn_error *err)
{
    if (!layer->image.data && !gn_mask_read(layer->path, &layer->image, err))
        return false;
    if (!layer->region.spans)
        layer->region = gn_region_of(&layer->image, true);
    return true;
}

bool gn_layers_paint(gn_layers *layers, const gn_image *mask, gn_error *err)
{
    GN_EACH (gn_layer, layer, layers->all) {
        if (!load(layer, err))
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
bool gn_layers_project(const gn_machine *machine, gn_layers *layers, const gn_pinhole *view,
                       gn_image *mask, gn_error *err)
{
    if (!gn_mask_blank(mask, view->size, view->size, err))
        return false;
    GN_EACH (gn_layer, layer, layers->all) {
        g_auto(gn_image) part = {0};
        if (!load(layer, err))
            return false;
        if (!gn_region_may_show(&layer->region, view))
            continue;
        if (!gn_pinhole_mask(machine, &layer->image, view, &part, err))
            return false;
        unite(mask, &part);
    }
    return true;
}
