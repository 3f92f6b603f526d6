#include "capture/stages/cubemap/faces.h"

#include "capture/media/pixels/gpu.h"

const char *gn_face_path(const gn_project *project, const gn_frame_record *frame, int camera)
{
    return gn_text(project, GN_FACES_FOLDER "/%s_%s.%s", frame->stem,
                   project->cameras.all[camera].name, frame->extension);
}

static gn_output face_output(const gn_context *ctx, const gn_frame_record *frame, int camera)
{
    const gn_cameras *cameras = &ctx->project->cameras;
    const char *path = gn_face_path(ctx->project, frame, camera);
    const bool jpeg = gn_image_format_of(path) == GN_FORMAT_JPEG;
    return (gn_output){path, gn_face_recipe(frame->identity, cameras->geometry, ctx->faces, jpeg),
                       frame->stem, .camera = cameras->all[camera].name,
                       .geometry = cameras->geometry};
}

// A face that the user has edited, or that is being resumed, stays while it has the right size.
static bool is_due(gn_context *ctx, const gn_output *output, bool *due, gn_error *err)
{
    gn_file_state state;
    gn_output entry;
    gn_image size;
    if (!gn_project_inspect(ctx->project, output->path, &state, err))
        return false;
    const bool resumed = state.owner == GN_FOREIGN && ctx->faces->resume;
    const bool edited = state.owner == GN_EDITED &&
                        gn_project_find(ctx->project, output->path, &entry) &&
                        !g_strcmp0(entry.geometry, output->geometry);
    const bool stays = (resumed || edited) &&
                       gn_project_image_size(ctx->project, output->path, &size, NULL) &&
                       size.width == ctx->faces->size && size.height == size.width;
    *due = !stays && !gn_is_current(&state, output);
    return !(stays && resumed) || gn_project_adopt(ctx->project, output, err);
}

bool gn_faces_due(gn_context *ctx, const gn_frame_record *frame, unsigned *due, gn_error *err)
{
    *due = 0;
    for (int camera = 0; !gn_is_flat(frame) && camera < ctx->project->cameras.count; camera++) {
        const gn_output output = face_output(ctx, frame, camera);
        bool this_due = false;
        if (ctx->project->cameras.wanted >> camera & 1 && !is_due(ctx, &output, &this_due, err))
            return false;
        *due |= (unsigned)this_due << camera;
    }
    return true;
}

// The faces of a frame that are due. They are projected in batches, and encoded one by one.
typedef struct projection {
    gn_context *ctx;
    const gn_frame_record *frame;
    const gn_planes *panorama;
    size_t count, batch;
    gn_output outputs[GN_MAX_CAMERAS];
    gn_pinhole views[GN_MAX_CAMERAS];
} projection;

typedef struct batch {
    const projection *projection;
    const gn_output *outputs;
    gn_planes faces[GN_MAX_CAMERAS];
} batch;

static bool write_face(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const batch *b = context;
    gn_context *ctx = b->projection->ctx;
    const gn_face_params *params = ctx->faces;
    const gn_output *output = &b->outputs[index];
    g_auto(gn_bytes) file = {0};
    if (!gn_planes_encode(&ctx->machine, &b->faces[index], gn_image_format_of(output->path),
                          params->quality, &file, err) ||
        (!params->no_gps && !gn_position_embed(&b->projection->frame->position, params->size,
                                               params->size, &file, err)))
        return gn_fail_in(err, "%s/%s", ctx->project->folder, output->path);
    gn_offer_face(ctx, output, &b->faces[index]);
    return gn_project_write(ctx->project, output, file.data, file.size, err);
}

static bool write_batch(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const projection *p = context;
    const size_t first = index * p->batch, count = MIN(p->batch, p->count - first);
    batch b = {p, p->outputs + first};
    if (!gn_pinhole_views(&p->ctx->machine, p->panorama, p->views + first, count, b.faces, err))
        return gn_fail_in(err, "%s/%s", p->ctx->project->folder, p->frame->path);
    const bool ok = gn_each(p->ctx, NULL, NULL, count, write_face, &b, err);
    for (size_t i = 0; i < count; i++)
        gn_planes_clear(&b.faces[i]);
    return ok;
}

bool gn_faces_write(gn_context *ctx, const gn_frame_record *frame, const gn_planes *panorama,
                    gn_error *err)
{
    const int64_t size = ctx->faces->size, fitting = 1 + GN_BATCH_BYTES / (3 * size * size);
    projection p = {ctx, frame, panorama,
                    .batch = gn_gpu_is_on(ctx->machine.gpu) ? MIN(ctx->faces->batch, fitting) : 1};
    unsigned due;
    if (!gn_faces_due(ctx, frame, &due, err))
        return false;
    for (int camera = 0; camera < ctx->project->cameras.count; camera++) {
        if (due >> camera & 1) {
            p.outputs[p.count] = face_output(ctx, frame, camera);
            p.views[p.count++] = gn_cameras_view(&ctx->project->cameras, camera, (int)size);
        }
    }
    return gn_each(ctx, NULL, NULL, (p.count + p.batch - 1) / p.batch, write_batch, &p, err);
}
