#include "capture/stages/poses/features.h"

#include <math.h>

#include "base/memory.h"
#include "capture/outputs/layers.h"
#include "capture/stages/extract/input.h"
#include "capture/stages/poses/poses.h"

enum { MASK_WIDTH = 1024 };

static bool store(gn_project *project, const char *name, double time, const gn_bytes *features,
                  gn_error *err)
{
    const size_t size = sizeof(gn_feature_file) + features->size;
    g_autofree gn_feature_file *file = gn_alloc(size, 1, err);
    if (!file)
        return false;
    file->time = time;
    memcpy(file->features, features->data, features->size);
    return gn_cache_put(project->record, name, file, size, err);
}

// Bridges are the frames whose numbers divide by this.
static int64_t bridge_step(double rate)
{
    return rate > 0 && rate < 1e6 ? MAX(lround(rate / GN_BRIDGES_PER_SECOND), 1) : 0;
}

static bool needs_bridges(int64_t gap, int64_t step)
{
    return step && 2 * gap > 3 * step;
}

static const char *bridge_name(const gn_project *project, gn_hash look, int64_t number)
{
    return gn_cache_name(project->record, GN_FEATURES_TOPIC,
                         gn_hash_of("bridge %d %d " GN_HASH_FORMAT, GN_FEATURES_VERSION,
                                    GN_BRIDGE_WIDTH, gn_view_recipe(look, number)));
}

typedef struct bridging {
    gn_project *project;
    gn_hash look;
} bridging;

static bool take_bridge(void *context, const gn_frame *frame, gn_error *err)
{
    const bridging *b = context;
    const char *name = bridge_name(b->project, b->look, gn_frame_number(frame));
    g_auto(gn_image) luma = {0};
    g_auto(gn_bytes) features = {0};
    if (gn_cache_has(b->project->record, name))
        return true;
    return gn_frame_luma(frame, GN_BRIDGE_WIDTH, &luma, err) &&
           gn_features_find(&(gn_features_params){.picture = &(gn_ycbcr){{luma}}, .bridge = true},
                            &features, err) &&
           store(b->project, name, gn_frame_time(frame), &features, err);
}

void gn_add_bridge_hook(gn_context *ctx, const gn_input *input, GArray *hooks)
{
    gn_poses_state *state = ctx->state;
    const gn_selection *selection = &input->params.selection;
    const int64_t step = bridge_step(input->record.rate);
    const int64_t widest =
        selection->mode == GN_SELECT_CHUNK ? 2 * selection->chunk_size - 1 : INT_MAX;
    if (state->params.engine != GN_ENGINE_BUILTIN || input->record.flat ||
        !needs_bridges(widest, step))
        return;
    bridging *b = state->bridging = g_realloc(state->bridging, sizeof *b); // One pass at a time.
    *b = (bridging){ctx->project, input->record.look};
    const gn_frame_hook hook = {take_bridge, b, .every = step, .luma_only = true};
    g_array_append_val(hooks, hook);
}

static bool fetch_bridges(gn_context *ctx, const char *name, const GArray *numbers, gn_error *err)
{
    g_autoptr(gn_input) input = gn_video_again(ctx, name);
    if (!input) {
        gn_note(ctx, "The video of %s is gone or has changed, so only its picks were matched.",
                name);
        return gn_proceed(ctx->monitor, err);
    }
    const gn_frame_hook hook = {take_bridge, &(bridging){ctx->project, input->record.look},
                                (const int64_t *)numbers->data, numbers->len, .luma_only = true};
    return gn_fetch_frames(ctx, input, "bridges", &hook, false, err);
}

// None is closer to a pick than half a step.
static void add_bridges(const gn_project *project, const gn_shot *shot, GArray *sources)
{
    const gn_input_record input = gn_input_find(project, shot->input);
    const int64_t step = bridge_step(input.rate), margin = (step + 1) / 2;
    const int64_t before = shot[-1].number;
    if (before < 0 || !needs_bridges(shot->number - before, step))
        return;
    for (int64_t number = (before + margin + step - 1) / step * step;
         number <= shot->number - margin && sources->len <= GN_MAX_SOLVED_FRAMES; number += step) {
        const gn_feature_source source = {bridge_name(project, input.look, number), shot, number};
        g_array_append_val(sources, source);
    }
}

static GArray *list_sources(const gn_project *project, const gn_walks *walks, bool bridges)
{
    GArray *sources = g_array_new(false, false, sizeof(gn_feature_source));
    for (const gn_shot *shot = walks->shots; shot < walks->shots + walks->count; shot++) {
        if (bridges && shot > walks->shots && shot[-1].moment.walk == shot->moment.walk)
            add_bridges(project, shot, sources);
        g_array_append_vals(sources, &(gn_feature_source){NULL, shot, -1}, 1);
    }
    return sources;
}

// One pass for each video that lacks any.
static bool find_bridges(gn_context *ctx, const GArray *sources, gn_error *err)
{
    g_autoptr(GArray) lacking = g_array_new(false, false, sizeof(int64_t));
    for (unsigned i = 0; i < sources->len; i++) {
        const gn_feature_source *s = &g_array_index(sources, gn_feature_source, i);
        if (s->bridge >= 0 && !gn_cache_has(ctx->project->record, s->name))
            g_array_append_val(lacking, s->bridge);
        const bool ends = i + 1 == sources->len || s[1].shot->moment.walk != s->shot->moment.walk;
        if (ends && lacking->len && !fetch_bridges(ctx, s->shot->input, lacking, err))
            return false;
        if (ends)
            g_array_set_size(lacking, 0);
    }
    return true;
}

typedef struct search {
    gn_project *project;
    GPtrArray *sources; // Of the shots.
} search;

// Always from the file, so that no pose depends on whether the frame was still in memory.
static bool find_in_frame(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const search *s = context;
    gn_feature_source *source = s->sources->pdata[index];
    const gn_frame_record *frame = source->shot->frame;
    g_auto(gn_layers) layers = {0};
    g_auto(gn_image) mask = {0};
    g_auto(gn_bytes) features = {0};
    if (!gn_layers_for_poses(s->project, frame, &layers, err))
        return false;
    const gn_hash key =
        gn_hash_of("%s %d " GN_HASH_FORMAT GN_HASH_FORMAT, gn_is_flat(frame) ? "flat" : "frame",
                   GN_FEATURES_VERSION, frame->identity, layers.identity);
    source->name = gn_cache_name(s->project->record, GN_FEATURES_TOPIC, key);
    if (gn_cache_has(s->project->record, source->name))
        return true;
    if (layers.all->len && !(gn_mask_blank(&mask, MASK_WIDTH, MASK_WIDTH / 2, err) &&
                             gn_layers_paint(&layers, &mask, err)))
        return false;
    const gn_features_params params = {gn_project_path(s->project, frame->path),
                                       .mask = mask.data ? &mask : NULL, .flat = gn_is_flat(frame)};
    return gn_features_find(&params, &features, err) &&
           store(s->project, source->name, NAN, &features, err);
}

static bool find_in_frames(gn_context *ctx, const GArray *sources, gn_error *err)
{
    g_autoptr(GPtrArray) shots = g_ptr_array_new();
    for (unsigned i = 0; i < sources->len; i++) {
        gn_feature_source *source = &g_array_index(sources, gn_feature_source, i);
        if (source->bridge < 0)
            g_ptr_array_add(shots, source);
    }
    gn_image size = {0};
    if (shots->len) {
        const gn_feature_source *first = shots->pdata[0];
        gn_project_image_size(ctx->project, first->shot->frame->path, &size, NULL);
    }
    return gn_each_panorama(ctx, "features", "frames", shots->len,
                            (int64_t)size.width * size.height, find_in_frame,
                            &(search){ctx->project, shots}, err);
}

static bool check(const gn_context *ctx, const gn_walks *walks, size_t count, gn_error *err)
{
    for (size_t i = 0; i < walks->count; i++)
        if (!walks->shots[i].frame->path)
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s: %s has faces but no panorama in " GN_FRAMES_FOLDER
                           ", so only " GN_OPT_IS("engine", "colmap") " can find its pose",
                           ctx->project->folder, walks->shots[i].stem);
    return count <= GN_MAX_SOLVED_FRAMES ||
           gn_fail(err, GN_ERROR_LIMIT,
                   "%s: more than %d frames to solve, counting %d for each second of video; split "
                   "the footage among projects",
                   ctx->project->folder, GN_MAX_SOLVED_FRAMES, GN_BRIDGES_PER_SECOND);
}

GArray *gn_find_features(gn_context *ctx, const gn_walks *walks, bool bridges, gn_error *err)
{
    g_autoptr(GArray) sources = list_sources(ctx->project, walks, bridges);
    return check(ctx, walks, sources->len, err) && find_bridges(ctx, sources, err) &&
                   find_in_frames(ctx, sources, err)
               ? g_steal_pointer(&sources)
               : NULL;
}
