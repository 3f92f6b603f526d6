#include "capture/stages/masks/face_masks.h"

#include <math.h>

#include "capture/stages/masks/detections.h"

enum { MEASURING_WIDTH = 2048 };

const char *gn_face_mask_path(const gn_project *project, const gn_face *face)
{
    return gn_text(project, GN_FACE_MASKS_FOLDER "/%s.png", face->stem);
}

static double share_of(const gn_image *mask, bool spherical)
{
    g_auto(gn_region) region = gn_region_of(mask, spherical);
    return gn_region_share(&region);
}

// What a face's mask is made from.
typedef struct design {
    const gn_mask_params *params;
    const gn_face *face;
    gn_twins *twins;
    gn_image size;
    gn_layers *layers;   // NULL if there are none, or the face is not square.
    gn_output detection; // Its recipe is 0 unless the face was searched.
} design;

static gn_hash recipe_of(const gn_project *project, const design *d)
{
    return gn_face_mask_recipe(d->layers ? d->layers->identity : 0, d->detection.recipe,
                               gn_dilation(d->params, d->size.width), project->cameras.geometry,
                               &d->size, d->params->blanks);
}

// The face may have changed in size or field of view since it was searched.
static bool draw(gn_context *ctx, const design *d, gn_image *mask, gn_error *err)
{
    const gn_cameras *cameras = &ctx->project->cameras;
    const gn_pinhole view = gn_cameras_view(cameras, d->face->camera, d->size.width);
    g_auto(gn_region) found = {0};
    if (!(d->layers ? gn_layers_project(&ctx->machine, d->layers, &view, mask, err)
                    : gn_mask_blank(mask, d->size.width, d->size.height, err)) ||
        (d->detection.recipe && !gn_detection_read(ctx->project, &d->detection, &found, NULL, err)))
        return false;
    const double zoom = (double)d->detection.slope / GN_BILLION / gn_face_slope(cameras, view.size);
    gn_region_paint(&found, (gn_brush){GN_EXCLUDED, gn_dilation(d->params, view.size), zoom}, mask);
    return true;
}

static bool write_mask(gn_context *ctx, const design *d, gn_output *output, gn_error *err)
{
    const gn_hash key = gn_hash_pair(output->recipe, d->face->camera);
    const char *twin = gn_twins_find(d->twins, key);
    if (twin)
        return gn_twin_copy(ctx->project, twin, *output, err);
    g_auto(gn_image) mask = {0};
    if (!draw(ctx, d, &mask, err))
        return false;
    if (!d->params->blanks && gn_mask_is_blank(&mask))
        return gn_project_withdraw(ctx->project, output->path, err);
    output->share = llround(share_of(&mask, false) * GN_BILLION);
    gn_offer_face(ctx, output, &(gn_planes){GN_SPACE_GREY, {mask}});
    if (!gn_project_write_image(ctx->project, output, &mask, 0, err))
        return false;
    gn_twins_add(d->twins, key, output->path);
    return true;
}

// A mask that the user has painted stays while it has the face's size.
static bool mask_face(gn_context *ctx, design d, const gn_frame_record *frame, gn_layers *layers,
                      gn_error *err)
{
    gn_project *project = ctx->project;
    gn_output output = {gn_face_mask_path(project, d.face), .frame = frame->stem};
    const bool searched =
        !layers->repainted && gn_detection_find(project, frame, d.face, &d.detection);
    gn_file_state state;
    gn_image painted = {0};
    if (!gn_project_inspect(project, output.path, &state, err))
        return false;
    if ((layers->all->len || searched || gn_is_users(&state)) &&
        !gn_project_image_size(project, d.face->path, &d.size, err))
        return false;
    if (gn_is_users(&state) && !gn_project_image_size(project, output.path, &painted, err))
        return false;
    if (painted.width && painted.width == d.size.width && painted.height == d.size.height)
        return true;
    d.layers = layers->all->len && d.size.width == d.size.height ? layers : NULL;
    if (!d.layers && !searched)
        return gn_project_withdraw(project, output.path, err);
    output.recipe = recipe_of(project, &d);
    return gn_is_current(&state, &output) || write_mask(ctx, &d, &output, err);
}

static bool is_searched_by_faces(const gn_project *project, const gn_frame_record *frame)
{
    gn_output unused;
    for (int i = 0; i < frame->face_count; i++)
        if (gn_detection_find(project, frame, &frame->faces[i], &unused))
            return true;
    return false;
}

// A mask of ours has its share on record.
static bool measure_faces(gn_project *project, const gn_frame_record *frame, gn_error *err)
{
    double sum = 0;
    for (int i = 0; i < frame->face_count; i++) {
        gn_output entry;
        gn_file_state state;
        g_auto(gn_image) mask = {0};
        gn_project_find(project, gn_face_mask_path(project, &frame->faces[i]), &entry);
        if (!gn_project_inspect(project, entry.path, &state, err) ||
            (gn_is_users(&state) &&
             !gn_mask_read(gn_project_path(project, entry.path), &mask, err)))
            return false;
        sum += mask.data ? share_of(&mask, false) : (double)entry.share / GN_BILLION;
    }
    return gn_set_masked_share(project, frame->stem, sum / frame->face_count, gn_hash_of("faces"),
                               err);
}

static bool measure_sphere(gn_project *project, gn_twins *twins, const char *stem,
                           gn_layers *layers, gn_error *err)
{
    gn_hash from;
    if (!isnan(gn_masked_share(project, stem, &from)) && from == layers->identity)
        return true;
    const char *twin = gn_twins_find(twins, layers->identity);
    if (twin)
        return gn_set_masked_share(project, stem, gn_masked_share(project, twin, NULL),
                                   layers->identity, err);
    g_auto(gn_image) united = {0};
    if (!gn_mask_blank(&united, MEASURING_WIDTH, MEASURING_WIDTH / 2, err) ||
        !gn_layers_paint(layers, &united, err) ||
        !gn_set_masked_share(project, stem, share_of(&united, true), layers->identity, err))
        return false;
    gn_twins_add(twins, layers->identity, stem);
    return true;
}

bool gn_mask_faces(gn_context *ctx, const gn_mask_params *params, gn_twins *twins,
                   const gn_frame_record *frame, gn_layers *layers, bool counts_as_masked,
                   gn_error *err)
{
    for (int i = 0; i < frame->face_count; i++)
        if (!mask_face(ctx, (design){params, &frame->faces[i], twins}, frame, layers, err))
            return false;
    if (is_searched_by_faces(ctx->project, frame))
        return measure_faces(ctx->project, frame, err);
    return layers->all->len || counts_as_masked
               ? measure_sphere(ctx->project, twins, frame->stem, layers, err)
               : gn_set_masked_share(ctx->project, frame->stem, NAN, 0, err);
}

// The share on record tells which layers were projected, unless it was measured on the faces. Then
// a mask of ours tells, by showing more than its face's detections.
bool gn_face_masks_lag(gn_context *ctx, const gn_mask_params *params, const gn_frame_record *frame,
                       const gn_layers *layers)
{
    gn_project *project = ctx->project;
    gn_hash from;
    gn_masked_share(project, frame->stem, &from);
    if (layers->identity == from || layers->all->len || !is_searched_by_faces(project, frame))
        return layers->identity != from;
    for (int i = 0; i < frame->face_count; i++) {
        design d = {params, &frame->faces[i]};
        gn_file_state state;
        gn_detection_find(project, frame, d.face, &d.detection);
        if (gn_project_inspect(project, gn_face_mask_path(project, d.face), &state, NULL) &&
            state.owner == GN_OURS && gn_project_image_size(project, d.face->path, &d.size, NULL) &&
            state.recipe != recipe_of(project, &d))
            return true;
    }
    return false;
}
