#include "capture/stages/poses/poses.h"

#include "capture/run/stages.h"

enum { KEPT = GN_OPTION_RECORDED, COMMON = GN_OPTION_COMMON };

const gn_option_group gn_reconstruct_options = {
    "Poses and the dataset",
    (const gn_option[]){
        {"engine", GN_OPTION_CHOICE, "builtin|colmap", "colmap", "What finds the poses",
         .flags = KEPT},
        {"colmap", GN_OPTION_TEXT, "PROGRAM", "colmap",
         "COLMAP's command, version 3.12 or later; implies --engine colmap"},
        {"solve-again", GN_OPTION_FLAG, .help = "Find the poses afresh, though they are kept"},
        {"camera-height", GN_OPTION_REAL, "METRES", NULL,
         "Scale the scene by the camera's median height above the floor", 0.01, 10000,
         KEPT | COMMON},
        {"distance", GN_OPTION_TEXT, "FRAME,FRAME,METRES", NULL,
         "Scale the scene by two places where the camera was; or off", .flags = KEPT},
        {"export", GN_OPTION_CHOICE, "none|panoramas", "none",
         "Also write the frames, with a model for COLMAP 4's equirectangular camera",
         .flags = KEPT},
        {0},
    },
};

static gn_engine engine_of(const gn_context *ctx)
{
    return gn_options_choice(ctx->options, "engine");
}

static bool is_of_the_engine(const gn_context *ctx, const gn_solution *solution)
{
    if (solution->engine != GN_ENGINE_ADOPTED)
        return solution->engine == engine_of(ctx);
    return engine_of(ctx) == GN_ENGINE_COLMAP || !gn_options_given(ctx->options, "engine");
}

bool gn_poses_load(gn_context *ctx, gn_error *err)
{
    if (gn_options_flag(ctx->options, "solve-again"))
        return true;
    return gn_solution_read(ctx->project, &gn_poses_of(ctx)->solution, err) &&
           (gn_poses_of(ctx)->solution || gn_adopt_dataset(ctx, err));
}

// Checks the options, and that the engine can run.
static bool prepare(gn_context *ctx, gn_error *err)
{
    if (!gn_poses_load(ctx, err))
        return false;
    if (gn_options_given(ctx->given, "colmap") && !gn_options_given(ctx->given, "engine") &&
        !gn_options_set(ctx->options, "engine", "colmap", err))
        return false;
    const bool may_be_solved =
        gn_poses_of(ctx)->solution && is_of_the_engine(ctx, gn_poses_of(ctx)->solution);
    return gn_world_check(ctx, err) &&
           (engine_of(ctx) != GN_ENGINE_COLMAP || may_be_solved || gn_colmap_check(ctx, err));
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

static bool can_be_kept(gn_context *ctx, const gn_walks *walks, bool *keeps, gn_error *err)
{
    const gn_solution *solution = gn_poses_of(ctx)->solution;
    *keeps = false;
    if (!solution || !is_of_the_engine(ctx, solution))
        return true;
    g_autofree int *places = gn_solution_match(solution, walks);
    size_t covered = 0;
    for (unsigned i = 0; i < solution->frames->len; i++)
        covered += places[i] >= 0;
    g_auto(gn_scene) scene = {0};
    if (covered < walks->count)
        return true;
    if (!gn_solution_place(solution, places, walks->count, &scene, err))
        return false;
    *keeps = still_serves(&scene, covered < solution->frames->len);
    return true;
}

static bool solve(gn_context *ctx, const gn_walks *walks, gn_error *err)
{
    gn_solution_free(gn_poses_of(ctx)->solution);
    gn_poses_of(ctx)->solution = gn_solution_create(engine_of(ctx), walks);
    return (engine_of(ctx) == GN_ENGINE_COLMAP ? gn_solve_with_colmap : gn_solve_builtin)(
               ctx, walks, &gn_poses_of(ctx)->solution->scene, err) &&
           gn_solution_write(ctx->project, gn_poses_of(ctx)->solution, err);
}

// Makes the solution cover the frames, solving only if it must, and gives it its axes.
static bool run(gn_context *ctx, gn_error *err)
{
    const gn_poses_state *state = ctx->state;
    g_auto(gn_walks) walks = {0};
    bool keeps;
    return gn_walks_list(ctx, &walks, err) && can_be_kept(ctx, &walks, &keeps, err) &&
           (keeps || solve(ctx, &walks, err)) &&
           gn_solution_forget(state->solution, ctx->project->record, err) &&
           gn_world_update(ctx, &walks, err) &&
           gn_solution_write(ctx->project, state->solution, err);
}

void gn_poses_state_clear(void *state)
{
    gn_solution_free(((gn_poses_state *)state)->solution);
}

const gn_stage_type gn_poses_stage = {
    .name = "poses",
    .stage = GN_STAGE_RECONSTRUCT,
    .needs = {&gn_rig_stage},
    .takes_whole_job = true,
    .sharding = GN_NEEDS_ALL,
    .state_size = sizeof(gn_poses_state),
    .remembers = {&gn_reconstruct_options},
    .prepare = prepare,
    .run = run,
    .clear = gn_poses_state_clear,
};
