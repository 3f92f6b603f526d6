// What the summary says of the poses.
#include <math.h>

#include "capture/stages/poses/poses.h"

enum { MAX_STRETCHES = 12, LOSSES = GN_LOST_JUMP + 1 };

// Frames of one walk that are lost one after another.
typedef struct stretch {
    const gn_shot *first, *last;
    gn_loss loss; // That of most of them.
} stretch;

static stretch stretch_from(const gn_walks *walks, const gn_scene *scene, size_t first)
{
    size_t counts[LOSSES] = {0}, end = first;
    gn_loss loss = scene->poses[first].loss;
    for (; end < walks->count && scene->poses[end].loss != GN_POSED &&
           walks->shots[end].moment.walk == walks->shots[first].moment.walk;
         end++)
        if (++counts[scene->poses[end].loss] > counts[loss])
            loss = scene->poses[end].loss;
    return (stretch){&walks->shots[first], &walks->shots[end - 1], loss};
}

// As --start and --end take it, such as "1:02.5".
static char *moment_text(const gn_shot *shot)
{
    if (isnan(shot->moment.time))
        return g_strdup(shot->stem);
    const long tenths = lround(shot->moment.time * 10);
    return g_strdup_printf("%ld:%02ld.%ld", tenths / 600, tenths / 10 % 60, tenths % 10);
}

static void note_stretch(gn_context *ctx, const stretch *s)
{
    g_autofree char *from = moment_text(s->first), *to = moment_text(s->last);
    const int count = (int)(s->last - s->first) + 1;
    g_autofree char *span =
        count > 1 ? g_strdup_printf("from %s to %s", from, to) : g_strdup_printf("at %s", from);
    gn_note(ctx, "Lost %d frame%s%s%s %s: %s. Remedy: %s.", count, gn_plural(count),
            *s->first->input ? " of " : "", s->first->input, span, gn_loss_cause(s->loss),
            gn_loss_remedy(s->loss));
}

static int longest_first(const void *first, const void *second)
{
    const stretch *a = first, *b = second;
    const ptrdiff_t order = (b->last - b->first) - (a->last - a->first);
    return (int)(order ? order : a->first - b->first);
}

static int in_order(const void *a, const void *b)
{
    return (int)(((const stretch *)a)->first - ((const stretch *)b)->first);
}

static void note_losses(gn_context *ctx, const gn_walks *walks, const gn_scene *scene)
{
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(stretch));
    for (size_t i = 0; i < walks->count; i++) {
        if (scene->poses[i].loss == GN_POSED)
            continue;
        const stretch s = stretch_from(walks, scene, i);
        g_array_append_val(stretches, s);
        i = s.last - walks->shots;
    }
    const unsigned count = stretches->len;
    g_array_sort(stretches, longest_first);
    g_array_sort(g_array_set_size(stretches, MIN(count, MAX_STRETCHES)), in_order);
    for (unsigned i = 0; i < stretches->len; i++)
        note_stretch(ctx, &g_array_index(stretches, stretch, i));
    if (count > MAX_STRETCHES)
        gn_note(ctx, "Lost %u shorter stretches too, which poses.csv lists.",
                count - MAX_STRETCHES);
}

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
    if (axes->up_source == GN_UP_GUESS)
        gn_note(ctx, "Up is a guess: the scene has few verticals, and the footage is not level.");
    else
        gn_say(ctx, "%s", ups[axes->up_source]);
    if (axes->scale_source == GN_SCALE_NONE)
        gn_note(ctx, "The units are arbitrary; " GN_OPT("camera-height") " or " GN_OPT(
                         "distance") " gives metres.");
    else
        gn_say(ctx, "The units are metres, by %s%s.", scales[axes->scale_source],
               axes->points_north ? "; x points east and z north" : "");
}

gn_scene_verdict gn_poses_sum_up(gn_context *ctx, const gn_walks *walks, const gn_scene *scene)
{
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
        .up_source = gn_up_source_name(axes->up_source),
        .scale_source = gn_scale_source_name(axes->scale_source),
    };
    note_losses(ctx, walks, scene);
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
                   summary->frames == 1 ? "it takes several frames, from different places"
                                        : "no usable part of the frames could be posed");
}
