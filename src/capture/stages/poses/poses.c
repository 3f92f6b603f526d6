#include "capture/stages/poses/poses.h"

#include <math.h>

#include "capture/run/stages.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/poses/features.h"

enum { KEPT = GN_OPTION_RECORDED, COMMON = GN_OPTION_COMMON };

#define TO(member) .to = GN_MEMBER(gn_poses_params, member)

const gn_option_group gn_reconstruct_options = {
    "Poses and the dataset",
    (const gn_option[]){
        {"engine", GN_OPTION_CHOICE, "builtin|colmap", "builtin", "What finds the poses",
         .flags = KEPT, TO(engine), .given = GN_MEMBER(gn_poses_params, has_engine)},
        {"colmap", GN_OPTION_TEXT, "PROGRAM", "colmap",
         "COLMAP's command, version 3.12 or later; naming it chooses that engine", TO(colmap)},
        {"solve-again", GN_OPTION_FLAG, .help = "Find the poses afresh, though they are kept",
         TO(solve_again)},
        {"camera-height", GN_OPTION_REAL, "METRES", NULL,
         "Scale the scene by the camera's median height above the floor", 0.01, 10000,
         KEPT | COMMON, TO(camera_height)},
        {"distance", GN_OPTION_TEXT, "FRAME,FRAME,METRES", NULL,
         "Scale the scene by two places where the camera was; or off", .flags = KEPT, TO(distance)},
        {"export", GN_OPTION_CHOICE, "none|panoramas", "none",
         "Also write the frames, with a model for COLMAP 4's equirectangular camera", .flags = KEPT,
         TO(export)},
        {0},
    },
};

// An adopted scene is COLMAP's, but only asking for the other engine replaces it.
static bool is_of_the_engine(const gn_poses_state *state)
{
    const gn_poses_params *params = &state->params;
    if (state->solution && state->solution->engine == GN_ENGINE_ADOPTED)
        return params->engine == GN_ENGINE_COLMAP || !params->has_engine;
    return state->solution && state->solution->engine == params->engine;
}

bool gn_poses_load(gn_context *ctx, gn_error *err)
{
    gn_poses_state *state = ctx->state;
    return state->params.solve_again || (gn_solution_read(ctx->project, &state->solution, err) &&
                                         (state->solution || gn_adopt_dataset(ctx, err)));
}

bool gn_poses_refresh(gn_context *ctx, const gn_walks *walks, gn_error *err)
{
    gn_solution *solution = gn_poses_of(ctx)->solution;
    if (!gn_project_has(ctx->project, GN_SOLUTION_FILE))
        gn_adopt_remade_frames(ctx, walks);
    g_autofree int *places = gn_solution_match(solution, walks);
    for (unsigned i = 0; i < solution->frames->len; i++)
        if (places[i] >= 0)
            g_array_index(solution->frames, gn_solved_frame, i).view = walks->shots[places[i]].view;
    return gn_solution_forget(solution, ctx->project->record, err);
}

// Of the widest input, or else of the user's first frame. 0 if there is neither.
static int footage_width(gn_context *ctx)
{
    const gn_extraction *extraction = gn_state_of(ctx, &gn_extract_stage);
    int width = 0;
    for (unsigned i = 0; extraction && i < extraction->inputs->len; i++) {
        const gn_input *input = extraction->inputs->pdata[i];
        width = MAX(width, input->record.stills ? input->widest_still
                           : input->record.flat ? 0
                                                : input->record.width);
    }
    g_autoptr(GArray) frames = width ? NULL : gn_list_frames(ctx->project, NULL);
    gn_image size = {width};
    for (unsigned i = 0; frames && i < frames->len && !size.width; i++)
        if (gn_frame_at(frames, i)->path && !gn_is_flat(gn_frame_at(frames, i)))
            gn_project_image_size(ctx->project, gn_frame_at(frames, i)->path, &size, NULL);
    return size.width;
}

// In the middle of a face of 90°, that size has the panorama's own resolution. Faces that have
// been cut stay as they are.
static bool fit_faces(gn_context *ctx, gn_error *err)
{
    g_autoptr(GPtrArray) faces = gn_project_files(ctx->project, GN_FACES_FOLDER);
    const bool has_faces = faces->len || gn_project_has(ctx->project, GN_FACES_FOLDER);
    if (gn_options_given(ctx->options, "cubemap-face-size") || (has_faces && !ctx->params->reset))
        return true;
    const int size = (int)fmin(footage_width(ctx) / M_PI, ctx->faces->size);
    return size < 2 || gn_options_set(ctx->options, "cubemap-face-size",
                                      gn_text(ctx->project, "%d", size), err);
}

static bool prepare(gn_context *ctx, gn_error *err)
{
    gn_poses_state *state = ctx->state;
    state->old_options = gn_record_get(ctx->project->record, "options", "capture");
    if (gn_options_given(ctx->given, "colmap") && !gn_options_given(ctx->given, "engine") &&
        !gn_options_set(ctx->options, "engine", "colmap", err))
        return false;
    gn_options_fill(ctx->options, &gn_reconstruct_options, &state->params);
    return gn_axes_check(ctx, err) && fit_faces(ctx, err);
}

// Loads the kept poses, and sees that the engine can run if they are not its own.
static bool check(gn_context *ctx, gn_error *err)
{
    const gn_poses_state *state = ctx->state;
    return gn_poses_load(ctx, err) && (state->params.engine != GN_ENGINE_COLMAP ||
                                       is_of_the_engine(state) || gn_colmap_check(ctx, err));
}

// Without some frames, what is left may be useless, or a smaller part than one that lies apart.
static bool still_serves(const gn_scene *scene, bool has_shrunk)
{
    const gn_assessment assessment = gn_scene_assess(scene);
    size_t apart = 0;
    for (size_t i = 0; i < scene->frame_count; i++)
        apart += scene->poses[i].loss == GN_LOST_APART;
    return assessment.verdict != GN_VERDICT_FAILED && !(has_shrunk && apart > assessment.posed);
}

static size_t count_covered(const gn_solution *solution, const gn_walks *walks)
{
    g_autofree int *places = gn_solution_match(solution, walks);
    size_t covered = 0;
    for (unsigned i = 0; i < solution->frames->len; i++)
        covered += places[i] >= 0;
    return covered;
}

static bool can_be_kept(gn_context *ctx, const gn_walks *walks, bool *keeps, gn_error *err)
{
    const gn_poses_state *state = ctx->state;
    *keeps = false;
    if (!is_of_the_engine(state))
        return true;
    const bool has_shrunk = walks->count < state->solution->frames->len;
    if (!gn_poses_refresh(ctx, walks, err))
        return false;
    if (count_covered(state->solution, walks) < walks->count)
        return true;
    g_autofree int *places = gn_solution_match(state->solution, walks);
    g_auto(gn_scene) scene = {0};
    if (!gn_solution_place(state->solution, places, walks->count, &scene, err))
        return false;
    *keeps = still_serves(&scene, has_shrunk);
    return true;
}

static bool solve(gn_context *ctx, const gn_walks *walks, gn_error *err)
{
    gn_poses_state *state = ctx->state;
    gn_solution_free(state->solution);
    state->solution = gn_solution_create(state->params.engine, walks);
    return (state->params.engine == GN_ENGINE_COLMAP ? gn_solve_with_colmap : gn_solve_builtin)(
        ctx, walks, &state->solution->scene, err);
}

static bool give_axes(gn_context *ctx, const gn_walks *walks, gn_error *err)
{
    gn_solution *solution = gn_poses_of(ctx)->solution;
    const gn_axes before = solution->axes;
    const bool ok = gn_axes_update(ctx, walks, err);
    if (!ok)
        solution->axes = before;
    return ok;
}

// Flat frames move no panorama and no axis, so those are settled without them. `*whole` gets the
// solution that has them, or stays NULL.
static bool set_flat_aside(gn_context *ctx, const gn_walks *walks, gn_solution **whole,
                           gn_error *err)
{
    gn_poses_state *state = ctx->state;
    if (!walks->panoramas || !state->solution ||
        gn_solution_count_panoramas(state->solution) == state->solution->frames->len)
        return true;
    if (!gn_poses_refresh(ctx, walks, err))
        return false;
    *whole = state->solution;
    return (state->solution = gn_solution_of_panoramas(*whole, err));
}

static void take_flat_back(gn_poses_state *state, gn_solution *whole)
{
    whole->axes = state->solution->axes;
    for (unsigned i = 0; i < state->solution->frames->len; i++)
        g_array_index(whole->frames, gn_solved_frame, i).fix =
            g_array_index(state->solution->frames, gn_solved_frame, i).fix;
    gn_solution_free(state->solution);
    state->solution = whole;
}

// Takes `whole`, the solution that was kept with flat frames, or NULL. The panoramas' poses are
// saved even if the scale is refused or the rest is cancelled.
static bool complete(gn_context *ctx, const gn_walks *walks, gn_solution *whole, gn_error *err)
{
    gn_poses_state *state = ctx->state;
    const gn_walks backbone = gn_walks_backbone(walks);
    const bool is_due =
        backbone.count < walks->count && !(whole && count_covered(whole, walks) == walks->count);
    const bool ok =
        give_axes(ctx, &backbone, err) && (!is_due || gn_place_flat_frames(ctx, walks, err));
    if (whole && !(is_due && ok))
        take_flat_back(state, whole);
    else
        gn_solution_free(whole);
    return gn_solution_write(ctx->project, state->solution, ok ? err : NULL) && ok;
}

static bool prefetch(gn_context *ctx, gn_error *err)
{
    gn_poses_state *state = ctx->state;
    g_auto(gn_walks) walks = {0};
    if (!gn_walks_arrange(ctx, g_array_ref(ctx->frames), &walks, err) ||
        (!state->params.solve_again && !gn_solution_read(ctx->project, &state->solution, err)))
        return false;
    walks.count = walks.panoramas;
    if (state->params.engine != GN_ENGINE_BUILTIN ||
        (is_of_the_engine(state) && count_covered(state->solution, &walks) == walks.count))
        return true;
    g_autoptr(GArray) sources = gn_find_features(ctx, &walks, true, err);
    if (sources)
        gn_say(ctx, "Found the features of %zu frame%s.", walks.count,
               gn_plural((int64_t)walks.count));
    return sources;
}

// Makes the solution cover the frames, solving only if it must, and gives it its axes.
static bool run(gn_context *ctx, gn_error *err)
{
    g_auto(gn_walks) walks = {0};
    g_autoptr(gn_solution) whole = NULL;
    bool keeps;
    if (!gn_walks_list(ctx, &walks, err) || !set_flat_aside(ctx, &walks, &whole, err))
        return false;
    if (walks.count && !walks.panoramas) {
        gn_poses_of(ctx)->params.engine = GN_ENGINE_COLMAP;
        gn_say(ctx, "The project has no panoramas, so its poses are from " GN_OPT_IS("engine",
                                                                                     "colmap") ".");
    }
    const gn_walks backbone = gn_walks_backbone(&walks);
    if (!can_be_kept(ctx, &backbone, &keeps, err))
        return false;
    gn_debug(ctx, keeps ? "the kept poses cover every frame" : "no kept poses serve");
    return (keeps || solve(ctx, &backbone, err)) &&
           complete(ctx, &walks, keeps ? g_steal_pointer(&whole) : NULL, err);
}

void gn_poses_state_clear(void *state)
{
    gn_solution_free(((gn_poses_state *)state)->solution);
    g_free(((gn_poses_state *)state)->bridging);
}

const gn_stage_type gn_poses_stage = {
    .name = "poses",
    .stage = GN_STAGE_RECONSTRUCT,
    .needs = {&gn_rig_stage},
    .takes_whole_job = true,
    .sharding = GN_NEEDS_ALL,
    .state_size = sizeof(gn_poses_state),
    .options = {&gn_input_options, &gn_reconstruct_options},
    .defaults = (const char *const[]){"cubemap-skip-faces", "none", "extract-every", "1s",
                                      "mask-carried", "auto", NULL},
    .prepare = prepare,
    .check = check,
    .run = run,
    .prefetch = prefetch,
    .clear = gn_poses_state_clear,
    .add_hooks = gn_add_bridge_hook,
};
