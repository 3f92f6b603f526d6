// The dataset's axes: y down along gravity, metres where they are known, and the origin at the
// first camera.
#include <math.h>

#include "capture/stages/poses/poses.h"

typedef struct yardstick {
    char *stems[2];
    double metres; // 0 if none is given.
} yardstick;

static void clear_yardstick(yardstick *y)
{
    g_free(y->stems[0]);
    g_free(y->stems[1]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yardstick, clear_yardstick)

// A frame may be named by its stem or by its file. The two names may hold commas themselves, if
// they hold as many.
static bool read_yardstick(const gn_context *ctx, yardstick *y, gn_error *err)
{
    const char *text = gn_options_text(ctx->options, "distance");
    if (!text || !*text || g_ascii_strcasecmp(text, "off") == 0)
        return true;
    g_auto(GStrv) words = g_strsplit(text, ",", 0);
    const unsigned count = g_strv_length(words), half = count / 2;
    char *end = NULL;
    if (half && count % 2)
        y->metres = g_ascii_strtod(g_strstrip(words[count - 1]), &end);
    if (!end || (*end && !g_str_equal(end, "m")) || !(y->metres > 1e-6 && y->metres < 1e7))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       GN_OPT("distance") " takes two frames and the metres between them, such as "
                                          "walk_000012,walk_000315,8.5, not '%s'",
                       text);
    for (unsigned i = 0; i < 2; i++) {
        g_autofree char **part = g_new0(char *, half + 1);
        g_autofree char *name =
            g_strjoinv(",", memcpy(part, words + (size_t)i * half, half * sizeof *part));
        g_strstrip(name);
        y->stems[i] = gn_frame_extension(name) ? gn_safe_stem(name) : g_strdup(name);
    }
    return true;
}

bool gn_world_check(gn_context *ctx, gn_error *err)
{
    g_auto(yardstick) y = {0};
    return read_yardstick(ctx, &y, err);
}

static const gn_pose *pose_named(const gn_solution *solution, const char *stem, gn_error *err)
{
    for (unsigned i = 0; i < solution->frames->len; i++) {
        const gn_pose *pose = &solution->scene.poses[i];
        if (!g_str_equal(g_array_index(solution->frames, gn_solved_frame, i).stem, stem))
            continue;
        if (pose->loss == GN_POSED)
            return pose;
        gn_error_set(err, GN_ERROR_ARGUMENT, GN_OPT("distance") ": %s has no pose", stem);
        return NULL;
    }
    gn_error_set(err, GN_ERROR_ARGUMENT, GN_OPT("distance") ": there is no frame '%s'", stem);
    return NULL;
}

static double distance_between(const gn_pose *a, const gn_pose *b)
{
    const double *p = a->position, *q = b->position;
    return hypot(hypot(p[0] - q[0], p[1] - q[1]), p[2] - q[2]);
}

static bool scale_by_distance(gn_solution *solution, const yardstick *y, gn_error *err)
{
    const gn_pose *a = pose_named(solution, y->stems[0], err);
    const gn_pose *b = a ? pose_named(solution, y->stems[1], err) : NULL;
    if (!b)
        return false;
    solution->axes.scale = y->metres / distance_between(a, b);
    solution->axes.scale_source = GN_SCALE_DISTANCE;
    return isfinite(solution->axes.scale) ||
           gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("distance") ": %s and %s are at one place",
                   y->stems[0], y->stems[1]);
}

bool gn_world_update(gn_context *ctx, G_GNUC_UNUSED const gn_walks *walks, gn_error *err)
{
    gn_solution *solution = gn_poses_of(ctx)->solution;
    const gn_scene *scene = &solution->scene;
    g_auto(yardstick) y = {0};
    if (!read_yardstick(ctx, &y, err))
        return false;
    const gn_hash recipe =
        gn_hash_of("%s", y.metres ? gn_options_text(ctx->options, "distance") : "");
    if (solution->axes.recipe == recipe || gn_scene_assess(scene).verdict == GN_VERDICT_FAILED)
        return true;
    const gn_pose *first = scene->poses;
    while (first->loss != GN_POSED)
        first++;
    solution->axes =
        (gn_axes){gn_rotation_from_matrix(first->rotation), .scale = 1, .recipe = recipe};
    memcpy(solution->axes.origin, first->position, sizeof first->position);
    if (y.metres && !scale_by_distance(solution, &y, err))
        return false;
    gn_solution_identify(solution);
    return true;
}
