// What the summary says of the poses.
#include <math.h>

#include "capture/outputs/losses.h"
#include "capture/stages/poses/poses.h"

static void describe_axes(gn_context *ctx, const gn_axes *axes)
{
    static const char *const ups[] = {
        [GN_UP_VERTICALS] = "Up comes from the scene's verticals.",
        [GN_UP_LEVEL_FOOTAGE] = "Up comes from the footage, which is level.",
    };
    static const char *const scales[] = {
        [GN_SCALE_CAMERA_HEIGHT] = "the camera's height",
        [GN_SCALE_DISTANCE] = "the distance given",
        [GN_SCALE_GPS] = "GPS",
    };
    if (axes->up.source == GN_UP_GUESS)
        gn_note(ctx, "Up is a guess: the scene has few verticals, and the footage is not level.");
    else
        gn_say(ctx, "%s", ups[axes->up.source]);
    const gn_world *world = &axes->world;
    const bool has_height = !isnan(gn_poses_of(ctx)->params.camera_height);
    if (has_height && world->scale_source != GN_SCALE_CAMERA_HEIGHT)
        gn_note(ctx, "No floor is seen, so " GN_OPT("camera-height") " gives no scale.");
    else if (has_height && world->rough_floor)
        gn_note(ctx, "The floor is indistinct, so the scale may be a tenth off; " GN_OPT(
                         "distance") " is surer.");
    if (world->scale_source != GN_SCALE_NONE)
        gn_say(ctx, "The units are metres, by %s%s.", scales[world->scale_source],
               world->points_north ? "; x points east and z north" : "");
    else
        gn_note(ctx, "The units are arbitrary; %s" GN_OPT("distance") " gives metres.",
                has_height ? "" : GN_OPT("camera-height") " or ");
}

gn_scene_verdict gn_poses_sum_up(gn_context *ctx, const gn_placed *placed)
{
    const gn_walks *walks = &placed->walks;
    const gn_scene *scene = &placed->scene;
    const gn_assessment assessment = gn_scene_assess(scene);
    const gn_axes *axes = &gn_poses_of(ctx)->solution->axes;
    char **lost = g_new0(char *, walks->count + 1);
    for (size_t i = 0, count = 0; i < walks->count; i++)
        if (scene->poses[i].loss != GN_POSED)
            lost[count++] = g_strdup(walks->shots[i].stem);
    ctx->outcome->summary.frames = (int)walks->count;
    ctx->outcome->summary.poses = (gn_capture_poses){
        .judged = true,
        .verdict = assessment.verdict,
        .posed = (int)assessment.posed,
        .lost = lost,
        .error_degrees = assessment.posed ? assessment.error_degrees : NAN,
        .up_source = gn_up_source_name(axes->up.source),
        .scale_source = gn_scale_source_name(axes->world.scale_source),
    };
    g_auto(GStrv) losses = gn_describe_losses(placed);
    for (char **loss = losses; *loss; loss++)
        gn_note(ctx, "%s", *loss);
    if (assessment.verdict != GN_VERDICT_FAILED)
        describe_axes(ctx, axes);
    return assessment.verdict;
}

bool gn_poses_conclude(gn_context *ctx, gn_error *err)
{
    const gn_capture_summary *summary = &ctx->outcome->summary;
    return !summary->poses.judged || summary->poses.verdict != GN_VERDICT_FAILED ||
           gn_fail(err, GN_ERROR_FORMAT, "%s: reconstruction failed, and there is no dataset: %s",
                   ctx->project->folder,
                   gn_is_all_masked(ctx->project) ? GN_ALL_MASKED
                   : summary->frames == 1         ? "it takes several frames, from different places"
                                                  : "no usable part of the frames could be posed");
}
