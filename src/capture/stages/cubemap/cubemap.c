// The cubemap stage: from 01_frames to 03_cubemap/images. Frames that are being extracted come to
// it while they are in memory, so its own run cuts only what is still missing.
#include "capture/media/sphere.h"
#include "capture/run/stages.h"
#include "capture/stages/cubemap/faces.h"
#include "capture/stages/extract/examine.h"
#include "capture/stages/extract/opening.h"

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
            gn_want(ctx, gn_face_path(project, frame, camera));
    if ((frame->path &&
         !(gn_frame_identify(project, frame, err) && gn_faces_due(ctx, frame, &due, err))) ||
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
           gn_faces_write(source->ctx, &frame, &planes, err);
}

// Decoding again spares the faces a generation of JPEG. It serves the frames whose files show just
// what the video would give now.
static bool cut_from_video(gn_context *ctx, const char *name, const GPtrArray *frames,
                           gn_error *err)
{
    g_autoptr(gn_input) input = gn_input_create(ctx, name, NULL, false, NULL, err);
    if (!input || !input->record.path || input->record.stills)
        return input;
    const bool same = gn_video_examine(ctx, input, NULL) && !input->altered &&
                      (input->telemetry.source || !input->record.track);
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
    for (unsigned i = 0; same && i < frames->len; i++) {
        const gn_frame_record *frame = frames->pdata[i];
        if (frame->identity == gn_frame_recipe(input->record.look, input->record.track,
                                               frame->source.number, &input->params))
            g_array_append_val(numbers, frame->source.number);
    }
    if (!numbers->len) {
        gn_say(ctx, "%s is gone or has changed, so faces come from its frames' files.",
               input->record.path);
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
    g_autoptr(GPtrArray) names = gn_input_names(ctx->project);
    for (unsigned i = 0; i < names->len; i++) {
        const GPtrArray *due = g_hash_table_lookup(by_input, names->pdata[i]);
        if (due && !cut_from_video(ctx, names->pdata[i], due, err))
            return false;
    }
    return true;
}

// Our frames were recognised when they were extracted. The user's are checked here.
static bool cut_from_file(gn_context *ctx, gn_frame_record *frame, size_t index, gn_error *err)
{
    unsigned due = 0;
    if (((cubemap *)ctx->state)->pixels[index] && !gn_faces_due(ctx, frame, &due, err))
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
           gn_faces_write(ctx, frame, &planes, err);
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
    .on_frame = gn_faces_write,
    .run = run,
    .folders = {GN_FACES_FOLDER},
};
