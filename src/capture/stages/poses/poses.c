#include "capture/stages/poses/poses.h"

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

static gn_engine engine_of(const gn_run *run)
{
    return gn_options_choice(run->options, "engine");
}

static bool is_of_the_engine(const gn_run *run, const gn_solution *solution)
{
    if (solution->engine != GN_ENGINE_ADOPTED)
        return solution->engine == engine_of(run);
    return engine_of(run) == GN_ENGINE_COLMAP || !gn_options_given(run->options, "engine");
}

bool gn_poses_load(gn_run *run, gn_error *err)
{
    if (gn_options_flag(run->options, "solve-again"))
        return true;
    return gn_solution_read(run->project, &run->solution, err) &&
           (run->solution || run->shard.count || gn_adopt_dataset(run, err));
}

bool gn_poses_prepare(gn_run *run, gn_error *err)
{
    if (gn_options_given(run->given, "colmap") && !gn_options_given(run->given, "engine") &&
        !gn_options_set(run->options, "engine", "colmap", err))
        return false;
    const bool may_be_solved = run->solution && is_of_the_engine(run, run->solution);
    return gn_world_check(run, err) && (engine_of(run) != GN_ENGINE_COLMAP || may_be_solved ||
                                        run->shard.count || gn_colmap_check(run, err));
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

static bool can_be_kept(gn_run *run, const gn_walks *walks, bool *keeps, gn_error *err)
{
    const gn_solution *solution = run->solution;
    *keeps = false;
    if (!solution || !is_of_the_engine(run, solution))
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

static bool solve(gn_run *run, const gn_walks *walks, gn_error *err)
{
    gn_solution_free(run->solution);
    run->solution = gn_solution_create(engine_of(run), walks);
    return (engine_of(run) == GN_ENGINE_COLMAP ? gn_solve_with_colmap : gn_solve_builtin)(
               run, walks, &run->solution->scene, err) &&
           gn_solution_write(run->project, run->solution, err);
}

bool gn_poses_update(gn_run *run, const gn_walks *walks, gn_error *err)
{
    bool keeps;
    return can_be_kept(run, walks, &keeps, err) && (keeps || solve(run, walks, err)) &&
           gn_solution_forget(run->solution, run->project->record, err) &&
           gn_world_update(run, walks, err) && gn_solution_write(run->project, run->solution, err);
}
