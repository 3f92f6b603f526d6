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
    const char *text = gn_poses_of(ctx)->params.distance;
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

bool gn_axes_check(gn_context *ctx, gn_error *err)
{
    g_auto(yardstick) y = {0};
    return read_yardstick(ctx, &y, err);
}

static gn_solved_frame *frame_at(const gn_solution *solution, size_t index)
{
    return &g_array_index(solution->frames, gn_solved_frame, index);
}

static bool find_posed(const gn_solution *solution, const char *stem, size_t *index, gn_error *err)
{
    for (*index = 0; *index < solution->frames->len; ++*index)
        if (g_str_equal(frame_at(solution, *index)->stem, stem))
            return solution->scene.poses[*index].loss == GN_POSED ||
                   gn_fail(err, GN_ERROR_ARGUMENT, "%s has no pose", stem);
    return gn_fail(err, GN_ERROR_ARGUMENT, "there is no frame '%s' among the panoramas", stem);
}

// A distance that cannot be used must not stay on record in place of the scale that was there.
static bool refuse_distance(gn_context *ctx, gn_error *err)
{
    gn_record *record = ctx->project->record;
    json_t *options = json_deep_copy(gn_record_get(record, "options", "capture"));
    for (const char *const *name = (const char *[]){"distance", "camera-height", NULL}; *name;
         name++) {
        json_t *old = json_object_get(gn_poses_of(ctx)->old_options, *name);
        if (old)
            json_object_set(options, *name, old);
        else
            json_object_del(options, *name);
    }
    return gn_record_set(record, "options", "capture", options, err) &&
           gn_fail_in(err, GN_OPT("distance") " needs two other frames, or 'off'");
}

// One byte is enough to notice another track, and tells nothing of where it lies.
static uint8_t checksum_of(gn_fix fix)
{
    return isnan(fix.latitude) ? 0 : 1 + gn_hash_bytes(&fix, sizeof fix) % 255;
}

// Returns one for each of the solution's frames. Positions that are gone are no news, so that
// neither dropping a frame nor removing the positions moves a camera.
static gn_fix *read_fixes(const gn_context *ctx, const gn_walks *walks, const int *places,
                          bool *are_new)
{
    const gn_solution *solution = gn_poses_of(ctx)->solution;
    gn_fix *fixes = g_new(gn_fix, solution->frames->len + 1);
    for (unsigned i = 0; i < solution->frames->len; i++) {
        double place[3] = {NAN, NAN};
        if (places[i] >= 0)
            gn_shot_place(ctx->project, &walks->shots[places[i]], place);
        fixes[i] = (gn_fix){place[0], place[1]};
        *are_new |= !isnan(place[0]) && checksum_of(fixes[i]) != frame_at(solution, i)->fix;
    }
    return fixes;
}

static bool find_up(gn_context *ctx, const gn_walks *walks, const int *places, gn_error *err)
{
    gn_solution *solution = gn_poses_of(ctx)->solution;
    g_autofree const char **paths = g_new0(const char *, solution->frames->len + 1);
    for (unsigned i = 0; i < solution->frames->len; i++)
        if (places[i] >= 0 && walks->panoramas && walks->shots[places[i]].frame->path)
            paths[i] = gn_project_path(ctx->project, walks->shots[places[i]].frame->path);
    if (!gn_up_find(&solution->scene, &(gn_up_params){paths, ctx->machine.workers, ctx->monitor},
                    &solution->axes.up, err))
        return false;
    if (!walks->panoramas) // Nothing levels an ordinary camera.
        solution->axes.up.source = GN_UP_GUESS;
    return true;
}

static bool find_world(gn_context *ctx, const yardstick *y, const gn_fix *fixes, gn_error *err)
{
    gn_solution *solution = gn_poses_of(ctx)->solution;
    gn_world_params params = {solution->axes.up, y->metres, .fixes = fixes,
                              .camera_height = fmax(gn_poses_of(ctx)->params.camera_height, 0)};
    for (int i = 0; i < 2 && y->stems[i]; i++)
        if (!find_posed(solution, y->stems[i], &params.distance_frames[i], err))
            return refuse_distance(ctx, err);
    if (!gn_world_find(&solution->scene, &params, &solution->axes.world, err))
        return false;
    if (!y->metres || solution->axes.world.scale_source == GN_SCALE_DISTANCE)
        return true;
    gn_error_set(err, GN_ERROR_ARGUMENT, "%s and %s are at one place", y->stems[0], y->stems[1]);
    return refuse_distance(ctx, err);
}

bool gn_axes_update(gn_context *ctx, const gn_walks *walks, gn_error *err)
{
    gn_solution *solution = gn_poses_of(ctx)->solution;
    g_auto(yardstick) y = {0};
    if (gn_scene_assess(&solution->scene).verdict == GN_VERDICT_FAILED)
        return true;
    if (!read_yardstick(ctx, &y, err))
        return false;
    const double metres[] = {y.metres, fmax(gn_poses_of(ctx)->params.camera_height, 0)};
    const gn_hash recipe = gn_hash_of(GN_HASH_FORMAT "%s %s", gn_hash_bytes(metres, sizeof metres),
                                      y.metres ? y.stems[0] : "", y.metres ? y.stems[1] : "");
    bool is_due = solution->axes.recipe != recipe;
    g_autofree int *places = gn_solution_match(solution, walks);
    g_autofree gn_fix *fixes = read_fixes(ctx, walks, places, &is_due);
    if (!is_due)
        return true;
    if ((!solution->axes.recipe && !find_up(ctx, walks, places, err)) ||
        !find_world(ctx, &y, fixes, err))
        return false;
    for (unsigned i = 0; i < solution->frames->len; i++)
        if (places[i] >= 0)
            frame_at(solution, i)->fix = checksum_of(fixes[i]);
    solution->axes.recipe = recipe;
    gn_solution_identify(solution);
    return true;
}
