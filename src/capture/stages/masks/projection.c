// The face_masks stage projects the masks in 02_masks onto the faces, whoever made either. If only
// the rig is being laid out, it does so just for the frames whose masks have changed.
#include <math.h>

#include "capture/run/stages.h"
#include "capture/stages/masks/detections.h"
#include "capture/stages/masks/face_masks.h"

typedef struct projector {
    gn_mask_params params;
    GPtrArray *paths;    // The masks to check.
    atomic_int outdated; // Frames whose pictures are not those that were searched.
} projector;

static bool decode(G_GNUC_UNUSED void *unused, const char *path, gn_hash *value, gn_error *err)
{
    g_auto(gn_image) mask = {0};
    *value = 0;
    return gn_image_read(path, &(gn_image_read_params){0}, &mask, err);
}

static bool check_mask(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    gn_context *ctx = context;
    const char *path = ((projector *)ctx->state)->paths->pdata[index];
    gn_file_state state;
    return gn_project_inspect(ctx->project, path, &state, err) &&
           (!gn_is_users(&state) ||
            gn_memo_digest(ctx->project->memo, &(gn_digest){"decodes", decode},
                           gn_project_path(ctx->project, path), &(gn_hash){0}, err));
}

// Reads each new mask of the user's, so that a damaged one stops the run before it begins.
static bool check(gn_context *ctx, gn_error *err)
{
    g_autoptr(GPtrArray) paths = ((projector *)ctx->state)->paths = g_ptr_array_new();
    for (const char *const *folder = (const char *[]){GN_MASKS_FOLDER, GN_FACE_MASKS_FOLDER, NULL};
         *folder; folder++) {
        g_autoptr(GPtrArray) files = gn_project_paths(ctx->project, *folder, err);
        if (!files)
            return false;
        GN_EACH (char, path, files)
            if (gn_image_format_of(path) == GN_FORMAT_PNG)
                g_ptr_array_add(paths, path);
    }
    return gn_each(ctx, NULL, NULL, paths->len, check_mask, ctx, err);
}

static bool is_outdated(gn_project *project, gn_frame_record *frame)
{
    gn_output detection;
    if (gn_detection_find(project, frame, NULL, &detection))
        return frame->path && gn_frame_identify(project, frame, NULL) &&
               frame->identity != detection.picture;
    int searched = 0, current = 0;
    for (int i = 0; i < frame->face_count; i++) {
        gn_file_state state;
        if (!gn_detection_find(project, frame, &frame->faces[i], &detection))
            continue;
        searched++;
        current += gn_project_inspect(project, frame->faces[i].path, &state, NULL) &&
                   gn_identity(&state) == detection.picture;
    }
    return searched && current < frame->face_count;
}

static bool project_frame(gn_context *ctx, gn_frame_record *frame, G_GNUC_UNUSED size_t index,
                          gn_error *err)
{
    projector *p = ctx->state;
    gn_project *project = ctx->project;
    gn_want(ctx, frame->stem);
    for (int i = 0; i < frame->face_count; i++)
        gn_want(ctx, gn_face_mask_path(project, &frame->faces[i]));
    if (gn_state_of(ctx, &gn_masks_stage)) // It has projected each mask while that was in memory.
        return true;
    // A deleted mask of ours leaves the record, so that a later file of its name is not
    // "repainted".
    for (int second = 0; second < 2; second++) {
        const char *path = gn_mask_path(project, frame->stem, second);
        if (!gn_project_has(project, path) && !gn_project_withdraw(project, path, err))
            return false;
    }
    g_auto(gn_layers) layers = {0};
    if (!gn_layers_gather(project, frame, &layers, err))
        return false;
    if (!ctx->after_needs && !gn_face_masks_lag(ctx, &p->params, frame, &layers))
        return true;
    p->outdated += !layers.repainted && is_outdated(project, frame);
    gn_hash from;
    const bool was_blank = !isnan(gn_masked_share(project, frame->stem, &from)) && !from;
    return gn_mask_faces(ctx, &p->params, NULL, frame, &layers, was_blank, err);
}

static bool run(gn_context *ctx, gn_error *err)
{
    const projector *p = ctx->state;
    const bool shown =
        gn_project_has(ctx->project, GN_MASKS_FOLDER) && !gn_state_of(ctx, &gn_masks_stage);
    if (!gn_each_frame(ctx, shown ? "project masks" : NULL, ctx->frames, 0, project_frame, err))
        return false;
    if (p->outdated)
        gn_note(ctx,
                "The pictures of %d frame%s have changed since they were masked, and keep the "
                "old masks. `gnomon masks` renews those.",
                (int)p->outdated, gn_plural(p->outdated));
    return true;
}

// Forgets the shares of frames that are gone, and names masks that are for no frame.
static bool finish(gn_context *ctx, gn_error *err)
{
    GN_EACH_NEW (const char, stem, gn_record_keys(ctx->project->record, "masked", ""))
        if (!g_hash_table_contains(ctx->wanted, stem) &&
            !gn_set_masked_share(ctx->project, stem, NAN, 0, err))
            return false;
    g_autoptr(GPtrArray) paths = gn_project_paths(ctx->project, GN_MASKS_FOLDER, err);
    const char *example = NULL;
    int count = 0;
    GN_EACH (const char, path, paths) {
        g_autofree char *stem = gn_mask_stem(path);
        const bool used = stem && (g_hash_table_contains(ctx->wanted, stem) ||
                                   gn_is_dropped(ctx->project, stem, NULL));
        if (gn_frame_extension(path) && !used && !count++)
            example = strrchr(path, '/') + 1;
    }
    if (count)
        gn_note(ctx,
                "Did not use %d file%s in " GN_MASKS_FOLDER
                ", such as %s: a mask is a PNG with its frame's stem.",
                count, gn_plural(count), example);
    return paths;
}

static bool always(G_GNUC_UNUSED const gn_context *ctx)
{
    return true;
}

const gn_stage_type gn_face_masks_stage = {
    .name = "face_masks",
    .stage = GN_STAGE_MASKS,
    .needs = {&gn_cubemap_stage, &gn_masks_stage},
    .implied = true,
    .follows = always,
    .sharding = GN_BY_FRAMES,
    .state_size = sizeof(projector),
    .params = &gn_mask_options,
    .check = check,
    .run = run,
    .folders = {GN_FACE_MASKS_FOLDER},
    .finish = finish,
};
