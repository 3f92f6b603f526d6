// The masks stage. All frames are searched first, since each one's mask also goes by its
// neighbours. Then each is united and projected on one worker.
#include <math.h>

#include "capture/run/stages.h"
#include "capture/stages/masks/detections.h"
#include "capture/stages/masks/face_masks.h"
#include "capture/stages/masks/neighbours.h"
#include "capture/stages/masks/review.h"
#include "capture/stages/masks/search.h"

static bool plan_frame(gn_context *ctx, gn_frame_record *frame, size_t index, gn_error *err)
{
    gn_masker *m = ctx->state;
    GArray *plan =
        gn_frame_identify(ctx->project, frame, err) ? gn_search_plan(ctx, frame, err) : NULL;
    return (m->plans->pdata[index] = plan);
}

static bool search_frame(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    gn_context *ctx = context;
    gn_masker *m = ctx->state;
    const GArray *plan = m->plans->pdata[index];
    const int64_t start = g_get_monotonic_time();
    if (!gn_search_frames(ctx, plan, err))
        return false;
    const double rounds = fmax((double)m->plans->len / ctx->machine.workers, 1);
    const double seconds = ceil((double)(g_get_monotonic_time() - start) / 1e6 * rounds);
    if (!atomic_exchange(&m->estimated, true))
        gn_log(ctx->monitor, GN_LOG_INFO, "Searching %d frame%s with %s will take about %.0f %s.",
               (int)m->plans->len, gn_plural(m->plans->len), m->model.description,
               seconds < 120 ? seconds : seconds / 60, seconds < 120 ? "s" : "min");
    return true;
}

// What a frame's panorama mask is made from, besides the masker's sources.
typedef struct design {
    gn_image size;
    bool searched;
    gn_output detection;
    const gn_region *filled; // From the neighbours.
    double reach;            // The dilation, in radians, or in a flat frame's pixels.
} design;

// Pixels are largest in the middle of a face, so the dilation is at least as wide elsewhere.
static bool measure(gn_context *ctx, const gn_frame_record *frame, design *d, gn_error *err)
{
    const gn_masker *m = ctx->state;
    gn_image face = {ctx->faces->size};
    if (gn_is_flat(frame)) {
        const bool ok = gn_project_image_size(ctx->project, frame->path, &d->size, err);
        d->reach = gn_dilation(&m->params, MIN(d->size.width, d->size.height));
        return ok;
    }
    if (frame->face_count && !gn_project_image_size(ctx->project, frame->faces->path, &face, err))
        return false;
    d->reach = atan(2 * gn_dilation(&m->params, face.width) / face.width *
                    tan(ctx->project->cameras.fov * M_PI / 360));
    d->size = (gn_image){4 * face.width, 2 * face.width};
    if (!frame->path && m->sources.reads_color)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s: %s reads colours, which needs the frame and not only its faces",
                       frame->stem, GN_OPT("mask-shader"));
    return !frame->path || gn_project_image_size(ctx->project, frame->path, &d->size, err);
}

static bool paint_sources(gn_context *ctx, const gn_frame_record *frame, bool guesses,
                          const gn_image *mask, gn_error *err)
{
    const gn_masker *m = ctx->state;
    const char *picture = frame->path ? gn_project_path(ctx->project, frame->path) : NULL;
    return gn_mask_sources_paint(&m->sources, guesses,
                                 &(gn_mask_canvas){mask, frame, picture, &m->params, ctx->monitor},
                                 err);
}

// All but the guesses.
static bool draw(gn_context *ctx, const gn_frame_record *frame, const design *d, gn_image *mask,
                 gn_error *err)
{
    const gn_masker *m = ctx->state;
    g_auto(gn_region) found = {0};
    if (!gn_mask_blank(mask, d->size.width, d->size.height, err) ||
        (d->searched && !gn_detection_read(ctx->project, &d->detection, &found, NULL, err)))
        return false;
    gn_region_paint(&found, (gn_brush){GN_EXCLUDED, d->reach}, mask);
    gn_region_paint(d->filled, (gn_brush){GN_EXCLUDED, d->reach}, mask);
    if (gn_is_flat(frame))
        return true;
    // A pixel wider, so that none of it shows along the edges of the other faces.
    const double pixel = m->outside.spans ? M_PI / MIN(m->outside.height, mask->height) : 0;
    gn_region_paint(&m->outside, (gn_brush){GN_KEPT, 1.5 * pixel}, mask);
    return paint_sources(ctx, frame, false, mask, err);
}

// Ours goes beside a file of the user's. If they have repainted ours, `*path` stays NULL.
static bool choose_path(gn_context *ctx, const char *stem, const char **path, gn_error *err)
{
    const char *first = gn_mask_path(ctx->project, stem, false),
               *second = gn_mask_path(ctx->project, stem, true);
    gn_file_state state, second_state;
    gn_want(ctx, first);
    gn_want(ctx, second);
    if (!gn_project_inspect(ctx->project, first, &state, err) ||
        !gn_project_inspect(ctx->project, second, &second_state, err))
        return false;
    if (state.owner == GN_EDITED || second_state.owner == GN_EDITED)
        return true;
    const bool taken = state.owner == GN_FOREIGN;
    *path = taken ? second : first;
    return taken || gn_project_withdraw(ctx->project, second, err);
}

// Leaves the image in `mask` if it had to be drawn.
static bool update_file(gn_context *ctx, const gn_frame_record *frame, const design *d,
                        gn_output output, gn_image *mask, gn_error *err)
{
    gn_masker *m = ctx->state;
    const GArray *spans = d->filled->spans;
    const gn_hash found =
        spans ? gn_hash_pair(d->detection.recipe,
                             gn_hash_bytes(spans->data, spans->len * sizeof(gn_span)))
              : d->detection.recipe;
    const gn_hash grown = gn_grown_recipe(found, d->reach, ctx->project->cameras.geometry,
                                          m->outside.spans ? m->faces : 0);
    output.recipe = gn_panorama_mask_recipe(
        d->searched ? grown : 0, gn_mask_sources_recipe(&m->sources, frame, output.has_guess),
        &d->size, m->params.blanks);
    gn_file_state state;
    gn_want(ctx, output.path);
    if (!gn_project_inspect(ctx->project, output.path, &state, err))
        return false;
    if (gn_is_current(&state, &output))
        return true;
    const char *twin = gn_twins_find(&m->twins, output.recipe);
    if (twin)
        return gn_twin_copy(ctx->project, twin, output, err);
    if (!draw(ctx, frame, d, mask, err) ||
        (output.has_guess && !paint_sources(ctx, frame, true, mask, err)))
        return false;
    if (!m->params.blanks && gn_mask_is_blank(mask))
        return gn_project_withdraw(ctx->project, output.path, err);
    if (!gn_project_write_image(ctx->project, &output, mask, 0, err))
        return false;
    gn_twins_add(&m->twins, output.recipe, output.path);
    return true;
}

static bool update_panorama(gn_context *ctx, const gn_frame_record *frame, const gn_region *filled,
                            gn_output *output, gn_image *mask, gn_error *err)
{
    const gn_masker *m = ctx->state;
    design d = {.filled = filled};
    d.searched = gn_detection_find(ctx->project, frame, NULL, &d.detection);
    const gn_hash certain = gn_mask_sources_recipe(&m->sources, frame, false);
    output->has_guess = gn_mask_sources_recipe(&m->sources, frame, true) != certain;
    if (!choose_path(ctx, frame->stem, &output->path, err))
        return false;
    if (!output->path || !(d.searched || certain || output->has_guess))
        return !output->path || gn_project_withdraw(ctx->project, output->path, err);
    const gn_output for_poses = {gn_pose_mask_path(ctx->project, frame->stem),
                                 .frame = frame->stem};
    if (!measure(ctx, frame, &d, err) || (output->has_guess && (d.searched || certain) &&
                                          !update_file(ctx, frame, &d, for_poses, mask, err)))
        return false;
    gn_image_free(mask);
    return update_file(ctx, frame, &d, *output, mask, err);
}

static bool mask_frame(gn_context *ctx, gn_frame_record *frame, size_t index, gn_error *err)
{
    gn_masker *m = ctx->state;
    g_auto(gn_region) filled = {0};
    gn_output ours = {.frame = frame->stem};
    g_auto(gn_image) mask = {0};
    g_auto(gn_layers) layers = {0};
    if (!gn_fill_in(ctx, m->frames, index, &filled, err) ||
        !update_panorama(ctx, frame, &filled, &ours, &mask, err) ||
        !gn_layers_gather(ctx->project, frame, &layers, err))
        return false;
    if (mask.data)
        gn_layers_offer(&layers, gn_project_path(ctx->project, ours.path), &mask);
    m->mended[index] = layers.repainted || filled.spans;
    m->filled += filled.spans && !layers.repainted;
    gn_output detection;
    // A frame in which nobody was found counts as masked, even if it has no file.
    return gn_mask_faces(ctx, &m->params, &m->twins, frame, &layers,
                         gn_detection_find(ctx->project, frame, NULL, &detection), err) &&
           gn_update_previews(ctx, &m->params, frame, &layers, err);
}

static void free_plan(void *plan)
{
    if (plan)
        g_array_unref(plan);
}

static bool survey(gn_context *ctx, gn_error *err)
{
    gn_masker *m = ctx->state;
    const bool on_faces = m->params.projection == GN_MASK_CUBEMAP;
    const GArray *frames = m->frames = ctx->frames;
    for (unsigned i = 0; i < frames->len; i++)
        if (!on_faces || gn_frame_at(frames, i)->face_count || gn_is_flat(gn_frame_at(frames, i)))
            return gn_mask_sources_survey(&m->sources, ctx, err);
    return gn_fail(err, GN_ERROR_ARGUMENT, "%s: no %s first", ctx->project->folder,
                   on_faces ? "faces to mask; run `gnomon cubemap`"
                            : "frames to mask; run `gnomon extract`");
}

static bool run(gn_context *ctx, gn_error *err)
{
    gn_masker *m = ctx->state;
    GArray *frames = ctx->frames;
    g_autoptr(GPtrArray) plans = m->plans = g_ptr_array_new_with_free_func(free_plan);
    g_autofree bool *mended = m->mended = g_new0(bool, frames->len + 1);
    g_ptr_array_set_size(plans, (int)frames->len);
    if (!gn_each_frame(ctx, NULL, frames, 0, plan_frame, err) ||
        !gn_mask_sources_load(&m->sources, ctx, err))
        return false;
    unsigned due = 0;
    for (unsigned i = 0; i < plans->len; i++) {
        GArray *plan = g_steal_pointer(&plans->pdata[i]);
        if (plan->len)
            plans->pdata[due++] = plan;
        else
            g_array_unref(plan);
    }
    g_ptr_array_set_size(plans, (int)due);
    gn_debug(ctx, "masks: %u of %u frames are to be searched", due, frames->len);
    if ((due && !gn_each(ctx, "search", "frames", due, search_frame, ctx, err)) ||
        !gn_each_frame(ctx, "masks", frames, 0, mask_frame, err))
        return false;
    ctx->outcome->summary.frames = (int)frames->len;
    gn_masks_sum_up(ctx, &m->params, frames, mended);
    if (m->filled)
        gn_say(ctx, "In %d frame%s, someone was filled in from the frames around.", (int)m->filled,
               gn_plural(m->filled));
    if (!m->params.model)
        gn_tell(ctx, ctx->outcome->asked >> GN_STAGE_RECONSTRUCT & 1,
                "No model was found, so nobody was searched for; `gnomon model` gets one.");
    return true;
}

// A video is about to be decoded. This stage has no hook to add.
static void warm_up(gn_context *ctx, G_GNUC_UNUSED const struct gn_input *input,
                    G_GNUC_UNUSED GArray *hooks)
{
    const gn_masker *m = ctx->state;
    if (m->detector)
        gn_detector_warm_up(m->detector);
}

// A GPU, or cores that the decoders leave free, would idle until decoding ends. This searches the
// file, and not the picture in memory, so as to find what a later run would.
static void on_written(gn_context *ctx, const gn_frame_record *frame)
{
    enum { CORES_FOR_DECODING = 4 };
    const gn_masker *m = ctx->state;
    const bool gains = m->model.on_gpu || ctx->machine.workers > CORES_FOR_DECODING;
    g_autoptr(GArray) plan = gains && m->for_video.sphere ? gn_search_plan(ctx, frame, NULL) : NULL;
    if (plan && plan->len)
        gn_search_frames(ctx, plan, NULL);
}

const gn_stage_type gn_masks_stage = {
    .name = "masks",
    .stage = GN_STAGE_MASKS,
    .needs = {&gn_drops_stage, &gn_cubemap_stage},
    .sharding = GN_BY_FRAMES,
    .state_size = sizeof(gn_masker),
    .params = &gn_mask_options,
    .options = {&gn_mask_options},
    .prepare = gn_masker_prepare,
    .survey = survey,
    .run = run,
    .folders = {GN_MASKS_FOLDER, GN_DETECTIONS_FOLDER, GN_PREVIEWS_FOLDER},
    .finish = gn_note_own_face_masks,
    .clear = gn_masker_clear,
    .add_hooks = warm_up,
    .on_written = on_written,
};
