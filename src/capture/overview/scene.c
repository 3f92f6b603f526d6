// A project's poses and points, to look at.
#include "capture/outputs/losses.h"
#include "capture/overview/overview.h"

static void describe(gn_placed *placed, const gn_axes *axes, gn_overview_scene *shown)
{
    *shown = (gn_overview_scene){
        .frames = g_new0(gn_overview_pose, placed->walks.count + 1),
        .assessment = gn_scene_assess(&placed->scene),
        .unsolved = placed->unsolved,
        .losses = gn_describe_losses(placed),
        .up_source = axes->up.source,
        .scale_source = axes->world.scale_source,
        .points_north = axes->world.points_north,
    };
    for (size_t i = 0; i < placed->walks.count; i++) {
        const gn_shot *shot = &placed->walks.shots[i];
        shown->frames[i] =
            (gn_overview_pose){g_strdup(shot->stem), shot->moment, placed->solved[i]};
    }
    for (size_t i = 0; i < placed->scene.observation_count; i++)
        shown->frames[placed->scene.observations[i].frame].points++;
    shown->scene = placed->scene;
    placed->scene = (gn_scene){0};
}

gn_overview_scene *gn_overview_scene_of(gn_project *project, gn_error *err)
{
    g_autoptr(gn_solution) solution = NULL;
    g_auto(gn_placed) placed = {0};
    if (!gn_solution_read(project, &solution, err) ||
        (solution && !(gn_walks_list(&(gn_context){project}, &placed.walks, err) &&
                       gn_place_frames(solution, &placed, err))))
        return NULL;
    gn_overview_scene *shown = g_new0(gn_overview_scene, 1);
    if (solution)
        describe(&placed, &solution->axes, shown);
    else
        shown->losses = g_new0(char *, 1);
    if (solution && gn_is_all_masked(project)) {
        shown->assessment.verdict = GN_VERDICT_FAILED;
        g_strfreev(shown->losses);
        shown->losses = g_strdupv((char *[]){"The poses are kept, but " GN_ALL_MASKED ".", NULL});
    }
    return shown;
}

gn_overview_scene *gn_overview_read_scene(const char *folder, gn_error *err)
{
    g_autoptr(gn_project) project = gn_project_peek(folder, err);
    return project ? gn_overview_scene_of(project, err) : NULL;
}

void gn_overview_scene_free(gn_overview_scene *scene)
{
    if (!scene)
        return;
    for (size_t i = 0; i < scene->scene.frame_count; i++)
        g_free(scene->frames[i].stem);
    g_free(scene->frames);
    g_strfreev(scene->losses);
    gn_scene_clear(&scene->scene);
    g_free(scene);
}
