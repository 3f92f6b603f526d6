// The dataset's images and masks. They are copies, since people edit them in place, and they hold
// no position on Earth, since this is the folder that people share.
#include "capture/outputs/layers.h"
#include "capture/stages/dataset/dataset.h"
#include "capture/stages/rig/rig.h"

char *gn_view_mask_name(const gn_dataset_view *view)
{
    return g_strdup_printf("masks/%.*s.png", (int)(strrchr(view->name, '.') - view->name),
                           view->name);
}

// Some trainers keep only an image's base name, so those are unique.
static void add_face(gn_dataset *d, int frame, const gn_face *face, int size)
{
    const gn_context *ctx = d->ctx;
    const gn_camera *camera = &ctx->project->cameras.all[face->camera];
    const char *image = gn_rig_image_path(ctx->project, face),
               *mask = gn_rig_mask_path(ctx->project, face);
    if (!gn_project_has(ctx->project, image))
        return;
    const gn_dataset_view view = {
        .frame = frame,
        .name = g_strconcat(face->stem, strrchr(image, '.'), NULL),
        .source = g_strdup(image),
        .mask = gn_project_has(ctx->project, mask) ? g_strdup(mask) : NULL,
        .turn = gn_rotation_of(camera->yaw, camera->pitch, 0),
        .width = size,
        .height = size,
        .focal = gn_cameras_view(&ctx->project->cameras, face->camera, size).focal,
    };
    g_array_append_val(d->views, view);
}

bool gn_add_faces(gn_dataset *d, gn_error *err)
{
    gn_image size = {0};
    for (size_t i = 0; i < d->walks->count; i++) {
        const gn_frame_record *frame = d->walks->shots[i].frame;
        for (int k = 0; d->scene->poses[i].loss == GN_POSED && k < frame->face_count; k++) {
            if (!size.width &&
                !gn_project_image_size(d->ctx->project, frame->faces[k].path, &size, err))
                return false;
            add_face(d, (int)i, &frame->faces[k], size.width);
        }
    }
    return true;
}

static const gn_frame_record *frame_of(const gn_dataset *d, const gn_dataset_view *view)
{
    return d->walks->shots[view->frame].frame;
}

bool gn_dataset_is_due(gn_project *project, const gn_output *output, bool *due, gn_error *err)
{
    gn_file_state state;
    if (!gn_project_inspect(project, output->path, &state, err))
        return false;
    *due = state.owner == GN_MISSING || state.recipe != output->recipe;
    return true;
}

static bool prepare_panorama(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const gn_dataset *d = context;
    gn_dataset_view *view = gn_view_at(d, index);
    g_auto(gn_image) mask = {0};
    g_auto(gn_layers) layers = {0};
    gn_image header;
    if (!gn_project_image_size(d->ctx->project, view->source, &header, err) ||
        !gn_layers_gather(d->ctx->project, frame_of(d, view), &layers, err))
        return false;
    view->width = header.width;
    view->height = header.height;
    if (!gn_project_has(d->ctx->project, GN_RIG_FOLDER "/masks"))
        return true;
    g_autofree char *name = gn_view_mask_name(view);
    view->mask = g_build_filename(d->folder, name, NULL);
    const gn_output output = {view->mask, gn_whole_mask_recipe(layers.identity, &header),
                              frame_of(d, view)->stem};
    bool due;
    return gn_dataset_is_due(d->ctx->project, &output, &due, err) &&
           (!due || (gn_mask_blank(&mask, view->width, view->height, err) &&
                     gn_layers_paint(&layers, &mask, err) &&
                     gn_project_write_image(d->ctx->project, &output, &mask, 0, err)));
}

bool gn_add_panoramas(gn_dataset *d, gn_error *err)
{
    for (size_t i = 0; i < d->walks->count; i++) {
        const gn_frame_record *frame = d->walks->shots[i].frame;
        if (!frame->path || gn_is_flat(frame) || d->scene->poses[i].loss != GN_POSED)
            continue;
        const gn_dataset_view view = {(int)i, g_strconcat(frame->stem, ".", frame->extension, NULL),
                                      g_strdup(frame->path), .turn = {1}};
        g_array_append_val(d->views, view);
    }
    return gn_each(d->ctx, NULL, NULL, d->views->len, prepare_panorama, d, err);
}

static bool copy(const gn_dataset *d, const gn_dataset_view *view, const char *source,
                 const char *name, gn_error *err)
{
    gn_project *project = d->ctx->project;
    g_autofree char *path = g_build_filename(d->folder, name, NULL);
    const char *full = gn_project_path(project, source);
    g_auto(gn_bytes) clean = {0};
    gn_hash content;
    if (!gn_project_content(project, source, &content, err))
        return false;
    const gn_output output = {path, gn_copy_recipe(content), frame_of(d, view)->stem};
    bool due;
    if (!gn_dataset_is_due(project, &output, &due, err) ||
        (due && !gn_image_strip(full, &clean, err)))
        return false;
    if (!due)
        return true;
    return clean.data && gn_hash_bytes(clean.data, clean.size) != content
               ? gn_project_write(project, &output, clean.data, clean.size, err)
               : gn_project_link(project, &output, source, content, GN_LINK_COPY, err);
}

static bool copy_view(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const gn_dataset *d = context;
    const gn_dataset_view *view = gn_view_at(d, index);
    g_autofree char *image = g_build_filename("images", view->name, NULL);
    g_autofree char *mask = gn_view_mask_name(view);
    const bool has_its_mask = !view->mask || g_str_has_prefix(view->mask, d->folder);
    if (view->lens)
        return gn_write_undistorted(d, view, gn_text(d->ctx->project, "%s/%s", d->folder, image),
                                    err);
    return copy(d, view, view->source, image, err) &&
           (has_its_mask || copy(d, view, view->mask, mask, err));
}

bool gn_copy_views(gn_dataset *d, gn_error *err)
{
    int64_t pixels = 0; // Of the largest that is decoded.
    for (unsigned i = 0; i < d->views->len; i++) {
        const gn_dataset_view *view = gn_view_at(d, i);
        g_autofree char *mask = gn_view_mask_name(view);
        gn_want(d->ctx, gn_text(d->ctx->project, "%s/images/%s", d->folder, view->name));
        pixels = MAX(pixels, view->lens ? (int64_t)view->width * view->height : 0);
        if (view->mask)
            gn_want(d->ctx, gn_text(d->ctx->project, "%s/%s", d->folder, mask));
    }
    return gn_each_panorama(d->ctx, "dataset", "images", d->views->len, pixels, copy_view, d, err);
}
