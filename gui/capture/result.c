#include "capture/result.h"

enum { MAX_LOSSES = 2 };

static char *describe(const gn_overview_scene *read)
{
    const gn_assessment *a = &read->assessment;
    GString *text = g_string_new(NULL);
    if (a->verdict == GN_VERDICT_FAILED)
        g_string_append(text, "Failed: no part of the footage is usable.");
    else
        g_string_printf(
            text, "%s: %zu of %zu frames are posed, with %zu points and a median error of %.3f°.",
            a->verdict == GN_VERDICT_GOOD ? "Good" : "Partial", a->posed,
            read->scene.frame_count - read->unsolved, read->scene.point_count, a->error_degrees);
    if (a->verdict != GN_VERDICT_FAILED && read->up_source == GN_UP_GUESS)
        g_string_append(text, " Up is a guess.");
    if (read->unsolved)
        g_string_append_printf(text, " Run finds the poses of %zu newer frame%s.", read->unsolved,
                               read->unsolved == 1 ? "" : "s");
    for (int i = 0; i < MAX_LOSSES && read->losses[i]; i++)
        g_string_append_printf(text, "\n%s", read->losses[i]);
    return g_string_free(text, false);
}

static result *reduce(const gn_overview_scene *read, gn_error *err)
{
    cloud *points = cloud_create(&read->scene, err);
    if (!points)
        return NULL;
    const size_t count = read->scene.frame_count;
    result *self = g_new(result, 1);
    *self = (result){
        .verdict = read->assessment.verdict,
        .description = describe(read),
        .pose_count = count,
        .poses = g_memdup2(read->scene.poses, count * sizeof(gn_pose)),
        .walks = g_new(int, count),
        .by_stem = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .cloud = points,
        .in_metres = read->scale_source != GN_SCALE_NONE,
    };
    for (size_t i = 0; i < count; i++) {
        self->walks[i] = read->frames[i].moment.walk;
        if (read->frames[i].solved)
            g_hash_table_insert(self->by_stem, g_strdup(read->frames[i].stem), &self->poses[i]);
    }
    return self;
}

bool result_read(const char *folder, result **found, gn_error *err)
{
    *found = NULL;
    gn_overview_scene *read = gn_overview_read_scene(folder, err);
    const bool ok =
        read && (read->scene.frame_count == read->unsolved || (*found = reduce(read, err)));
    gn_overview_scene_free(read);
    return ok;
}

void result_free(result *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->by_stem);
    cloud_unref(self->cloud);
    g_free(self->description);
    g_free(self->poses);
    g_free(self->walks);
    g_free(self);
}

const gn_pose *result_pose(const result *self, const gn_overview_frame *frame)
{
    return self && frame && !frame->dropped ? g_hash_table_lookup(self->by_stem, frame->stem)
                                            : NULL;
}

bool result_has_lost(const result *self, const gn_overview_frame *frame)
{
    const gn_pose *pose = result_pose(self, frame);
    return pose && pose->loss != GN_POSED;
}
