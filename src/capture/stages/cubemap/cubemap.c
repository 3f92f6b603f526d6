// The cubemap stage: from 01_frames to 03_cubemap/images. Frames that are being extracted come to
// it while they are in memory, so its own run cuts only what is still missing.
#include "capture/media/pixels/gpu.h"
#include "capture/media/sphere.h"
#include "capture/run/stages.h"
#include "capture/stages/extract/input.h"

static const char *face_path(const gn_project *project, const gn_frame_record *frame, int camera)
{
    return gn_text(project, GN_FACES_FOLDER "/%s_%s.%s", frame->stem,
                   project->cameras.all[camera].name, frame->extension);
}

static gn_output face_output(const gn_context *ctx, const gn_frame_record *frame, int camera)
{
    const gn_cameras *cameras = &ctx->project->cameras;
    const char *path = face_path(ctx->project, frame, camera);
    const bool jpeg = gn_image_format_of(path) == GN_FORMAT_JPEG;
    return (gn_output){path, gn_face_recipe(frame->identity, cameras->geometry, ctx->faces, jpeg),
                       frame->stem, .camera = cameras->all[camera].name,
                       .geometry = cameras->geometry};
}

// A face that the user has edited, or that is being resumed, stays while it has the right size.
static bool is_due(gn_context *ctx, const gn_output *output, bool *due, gn_error *err)
{
    gn_file_state state;
    gn_image size;
    if (!gn_project_inspect(ctx->project, output->path, &state, err))
        return false;
    const bool resumed = state.owner == GN_FOREIGN && ctx->faces->resume;
    const bool edited =
        state.owner == GN_EDITED && !g_strcmp0(state.entry.geometry, output->geometry);
    const bool stays = (resumed || edited) &&
                       gn_project_image_size(ctx->project, output->path, &size, NULL) &&
                       size.width == ctx->faces->size && size.height == size.width;
    *due = !stays && !gn_is_current(&state, output);
    return !(stays && resumed) || gn_project_adopt(ctx->project, output, err);
}

// A bit for each camera whose face of the frame has yet to be written.
static bool find_due(gn_context *ctx, const gn_frame_record *frame, unsigned *due, gn_error *err)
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

static bool write_faces(gn_context *ctx, const gn_frame_record *frame, const gn_planes *panorama,
                        gn_error *err)
{
    const int64_t size = ctx->faces->size, fitting = 1 + GN_BATCH_BYTES / (3 * size * size);
    projection p = {ctx, frame, panorama,
                    .batch = gn_gpu_is_on(ctx->machine.gpu) ? MIN(ctx->faces->batch, fitting) : 1};
    unsigned due;
    if (!find_due(ctx, frame, &due, err))
        return false;
    for (int camera = 0; camera < ctx->project->cameras.count; camera++) {
        if (due >> camera & 1) {
            p.outputs[p.count] = face_output(ctx, frame, camera);
            p.views[p.count++] = gn_cameras_view(&ctx->project->cameras, camera, (int)size);
        }
    }
    return gn_each(ctx, NULL, NULL, (p.count + p.batch - 1) / p.batch, write_batch, &p, err);
}

typedef struct cubemap {
    int64_t *pixels; // Of each frame that lacks faces, and 0 for the others.
} cubemap;

static bool is_stale(const gn_context *ctx)
{
    return gn_faces_are_outdated(ctx->project);
}

static bool prepare(gn_context *ctx, G_GNUC_UNUSED gn_error *err)
{
    return ctx->reads_frames = true;
}

static bool check_frame(gn_context *ctx, gn_frame_record *frame, size_t index, gn_error *err)
{
    gn_project *project = ctx->project;
    unsigned due = 0;
    gn_image size = {0};
    if (gn_is_flat(frame))
        return true;
    for (int camera = 0; frame->path && camera < project->cameras.count; camera++)
        if (project->cameras.wanted >> camera & 1)
            gn_want(ctx, face_path(project, frame, camera));
    if ((frame->path &&
         !(gn_frame_identify(project, frame, err) && find_due(ctx, frame, &due, err))) ||
        (due && !gn_project_image_size(project, frame->path, &size, err)))
        return false;
    ((cubemap *)ctx->state)->pixels[index] = (int64_t)size.width * size.height;
    return !due ||
           gn_require_panorama(gn_project_path(project, frame->path), size.width, size.height, err);
}

typedef struct video_source {
    gn_context *ctx;
    const gn_input *input;
} video_source;

static bool cut_decoded(void *context, const gn_frame *decoded, gn_error *err)
{
    const video_source *source = context;
    const gn_frame_record frame =
        gn_input_frame(source->ctx->project, source->input, decoded->number, decoded->time);
    g_auto(gn_planes) planes = {0};
    return gn_frame_develop(decoded, gn_space_for(gn_image_format_of(frame.path)), &planes, err) &&
           write_faces(source->ctx, &frame, &planes, err);
}

// Decoding again spares the faces a generation of JPEG. It serves the frames whose files show just
// what the video would give now.
static bool cut_from_video(gn_context *ctx, const char *name, const GPtrArray *frames,
                           gn_error *err)
{
    const gn_input_record record = gn_input_find(ctx->project, name);
    if (record.stills)
        return true;
    g_autoptr(gn_input) input = gn_video_again(ctx, name);
    g_autoptr(GArray) numbers = GN_LIST_OF(int64_t, NULL);
    GN_EACH (const gn_frame_record, frame, frames)
        if (input && (input->telemetry.source || !input->record.track) &&
            frame->identity == gn_frame_recipe(input->record.look, input->record.track,
                                               frame->source.number, &input->params))
            g_array_append_val(numbers, frame->source.number);
    if (!numbers->len) {
        gn_say(ctx, "%s is gone or has changed, so faces come from its frames' files.",
               record.path);
        return true;
    }
    gn_debug(ctx, "cubemap: decoding %u frames of %s again", numbers->len, name);
    g_array_sort(numbers, gn_by_frame);
    const gn_frame_hook hook = {cut_decoded, &(video_source){ctx, input},
                                (const int64_t *)numbers->data, numbers->len};
    return gn_fetch_frames(ctx, input, "cubemap", &hook, true, err);
}

static bool cut_from_videos(gn_context *ctx, const GArray *frames, const int64_t *pixels,
                            gn_error *err)
{
    g_autoptr(GHashTable) by_input =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < frames->len; i++) {
        gn_frame_record *frame = gn_frame_at(frames, i);
        if (!pixels[i] || frame->is_users || !frame->source.input)
            continue;
        if (!g_hash_table_contains(by_input, frame->source.input))
            g_hash_table_insert(by_input, (char *)frame->source.input, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_input, frame->source.input), frame);
    }
    GN_EACH_NEW (const char, name, gn_input_names(ctx->project)) {
        const GPtrArray *due = g_hash_table_lookup(by_input, name);
        if (due && !cut_from_video(ctx, name, due, err))
            return false;
    }
    return true;
}

// Our frames were recognised when they were extracted. The user's are checked here.
static bool cut_from_file(gn_context *ctx, gn_frame_record *frame, size_t index, gn_error *err)
{
    unsigned due = 0;
    if (((cubemap *)ctx->state)->pixels[index] && !find_due(ctx, frame, &due, err))
        return false;
    if (!due)
        return true;
    const char *path = gn_project_path(ctx->project, frame->path);
    gn_metadata metadata;
    g_auto(gn_planes) planes = {0};
    if (!gn_metadata_read(path, &metadata, err) ||
        !gn_planes_read(&ctx->machine, path, &planes, err))
        return false;
    frame->position = metadata.position;
    const gn_picture picture = gn_planes_picture(&planes);
    return (frame->source.input ||
            gn_input_params_from(ctx->options).footage.projection == GN_PROJECTION_EQUIRECT ||
            gn_require_whole_sphere(&ctx->machine, &(gn_sample){path, NULL, &metadata, &picture, 1},
                                    err)) &&
           write_faces(ctx, frame, &planes, err);
}

static bool run(gn_context *ctx, gn_error *err)
{
    GArray *frames = ctx->frames;
    g_autofree int64_t *pixels = ((cubemap *)ctx->state)->pixels = g_new0(int64_t, frames->len + 1);
    if (!gn_each_frame(ctx, NULL, frames, 0, check_frame, err) ||
        !cut_from_videos(ctx, frames, pixels, err))
        return false;
    int64_t most = 0;
    int count = 0;
    for (unsigned i = 0; i < frames->len; i++) {
        most = MAX(most, pixels[i]);
        count += gn_frame_at(frames, i)->path && !gn_is_flat(gn_frame_at(frames, i));
    }
    const int faces = ctx->outcome->summary.faces = (int)g_hash_table_size(ctx->wanted);
    ctx->outcome->summary.frames = count;
    if (!gn_each_frame(ctx, "cubemap", frames, most, cut_from_file, err))
        return false;
    if (count || !frames->len || !gn_is_flat(gn_frame_at(frames, 0)))
        gn_say(ctx, "%d face%s of %d pixels from %d frame%s.", faces, gn_plural(faces),
               ctx->faces->size, count, gn_plural(count));
    return true;
}

const gn_stage_type gn_cubemap_stage = {
    .name = "cubemap",
    .stage = GN_STAGE_CUBEMAP,
    .needs = {&gn_drops_stage, &gn_extract_stage},
    .is_stale = is_stale,
    .sharding = GN_BY_FRAMES,
    .gathers = true,
    .state_size = sizeof(cubemap),
    .options = {&gn_cubemap_options, &gn_position_options, &gn_camera_options, &gn_decoder_options},
    .prepare = prepare,
    // What was painted for other cameras no longer fits, though it has the size.
    .outdates = {GN_RIG_FOLDER "/masks", GN_RIG_FOLDER "/images", GN_FACE_MASKS_FOLDER},
    .on_frame = write_faces,
    .run = run,
    .folders = {GN_FACES_FOLDER},
};
