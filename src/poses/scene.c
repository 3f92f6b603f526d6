#include <gnomon/poses.h>

#include "base/memory.h"

bool gn_scene_alloc(gn_scene *scene, gn_error *err)
{
    scene->poses = gn_zalloc(scene->frame_count, sizeof *scene->poses, err);
    scene->points = gn_zalloc(scene->point_count, sizeof *scene->points, err);
    scene->observations = gn_zalloc(scene->observation_count, sizeof *scene->observations, err);
    if (scene->poses && scene->points && scene->observations)
        return true;
    gn_scene_clear(scene);
    return false;
}

void gn_scene_clear(gn_scene *scene)
{
    free(scene->poses);
    free(scene->points);
    free(scene->observations);
    *scene = (gn_scene){0};
}

static const struct {
    const char *cause, *remedy;
} losses[] = {
    [GN_POSED] = {"", ""},
    [GN_LOST_DARK] = {"it is too dark", "add light, or raise the exposure"},
    [GN_LOST_MASKED] = {"nearly all is masked", "mask less"},
    [GN_LOST_BLURRED] = {"it is blurred", "move more slowly, or use a faster shutter"},
    [GN_LOST_BARE] = {"the walls are bare", "keep things with texture in view"},
    [GN_LOST_STILL] = {"the camera stood still or only turned", "walk while you film"},
    [GN_LOST_UNMATCHED] = {"it shares too little with the frames next to it",
                           "take frames closer together"},
    [GN_LOST_APART] = {"this part never meets the rest", "film a walk that joins the two"},
    [GN_LOST_WEAK] = {"too few points hold its place",
                      "take frames closer together, or come back to where you began"},
    [GN_LOST_REPEATED] = {"the scene repeats itself too exactly",
                          "take frames closer together, or film a video"},
    [GN_LOST_JUMP] = {"its place jumps against its neighbours'",
                      "take frames closer together where the scene repeats itself"},
    [GN_LOST_ELSEWHERE] = {"it shows nothing that the panoramas do",
                           "add pictures that lead up to it, or walk there with the 360° camera"},
    [GN_LOST_AMBIGUOUS] = {"it shows only a pattern that repeats",
                           "keep something in view that is there only once"},
    [GN_LOST_SHALLOW] = {"it shows too little depth to fix its place",
                         "take it at a slant or from farther back, and leave the zoom alone"},
};

const char *gn_loss_cause(gn_loss loss)
{
    return losses[loss].cause;
}

const char *gn_loss_remedy(gn_loss loss)
{
    return losses[loss].remedy;
}

const char *gn_scene_verdict_name(gn_scene_verdict verdict)
{
    return (const char *const[]){"failed", "partial", "good"}[verdict];
}
