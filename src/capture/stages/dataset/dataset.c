#include "capture/stages/dataset/dataset.h"

#include "capture/outputs/layers.h"
#include "capture/outputs/losses.h"
#include "capture/run/stages.h"
#include "capture/stages/poses/features.h"
#include "capture/stages/poses/poses.h"
#include "capture/stages/rig/rig.h"

#define PANORAMAS_FOLDER GN_DATASET_FOLDER "/panoramas"

static void clear_view(void *context)
{
    gn_dataset_view *view = context;
    g_free(view->name);
    g_free(view->source);
    g_free(view->mask);
    g_clear_pointer(&view->keypoints, g_array_unref);
}

static void clear_dataset(gn_dataset *d)
{
    g_array_unref(d->views);
    free(d->ids);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_dataset, clear_dataset)

static gn_dataset dataset_in(const char *folder, gn_context *ctx, const gn_walks *walks,
                             const gn_scene *scene)
{
    GArray *views = g_array_new(false, false, sizeof(gn_dataset_view));
    g_array_set_clear_func(views, clear_view);
    return (gn_dataset){ctx, walks, scene, folder, views};
}

bool gn_dataset_put(gn_dataset *d, const char *name, void (*pack)(gn_packer *, const void *),
                    const void *context, gn_error *err)
{
    g_autofree char *path = g_build_filename(d->folder, name, NULL);
    gn_want(d->ctx, path);
    g_auto(gn_bytes) file = {0};
    return gn_proceed(d->ctx->monitor, err) && gn_pack(pack, context, &file, err) &&
           gn_project_update(d->ctx->project,
                             &(gn_output){path, .axes = gn_poses_of(d->ctx)->solution->axes.id},
                             file.data, file.size, err);
}

// Ours that have other axes than `axes`, after what others have made of them beside them.
static GPtrArray *list_old_model(gn_project *project, gn_hash axes)
{
    GPtrArray *paths = gn_project_files(project, GN_DATASET_FOLDER "/");
    for (unsigned i = paths->len; i-- > 0;) {
        const char *path = paths->pdata[i];
        const json_t *entry = gn_record_get(project->record, "files", path);
        if (strstr(path, "/images/") || strstr(path, "/masks/") ||
            (axes && gn_json_hash(entry, "axes") == axes) || !gn_project_has(project, path))
            g_ptr_array_remove_index_fast(paths, i);
    }
    GN_EACH_NEW (char, path, paths->len ? gn_project_paths(project, GN_MODEL_FOLDER, NULL) : NULL)
        if (!gn_project_find(project, path, NULL))
            g_ptr_array_insert(paths, 0, path);
    return paths;
}

typedef struct shelf {
    const gn_project *project;
    const GPtrArray *paths;
} shelf;

static char *place_in(const char *folder, const char *path)
{
    return g_strconcat(folder, path + strlen(GN_DATASET_FOLDER), NULL);
}

static bool has_any(void *context, const char *folder)
{
    const shelf *s = context;
    for (unsigned i = 0; i < s->paths->len; i++) {
        g_autofree char *place = place_in(folder, s->paths->pdata[i]);
        if (gn_project_has(s->project, place))
            return true;
    }
    return false;
}

// A splat may have been trained in the old axes. The files keep their names, so that they load.
static bool keep_old_model(gn_context *ctx, gn_hash axes, gn_error *err)
{
    gn_project *project = ctx->project;
    g_autoptr(GPtrArray) paths = list_old_model(project, axes);
    g_autofree char *folder =
        gn_free_name(GN_KEPT_FOLDER "/" GN_DATASET_FOLDER, "", has_any, &(shelf){project, paths});
    for (unsigned i = 0; i < paths->len; i++, project->removed++) {
        g_autofree char *place = place_in(folder, paths->pdata[i]);
        if (!gn_record_withdraw(project->record, paths->pdata[i], place, err))
            return false;
        gn_project_remove_empty_folders(project, paths->pdata[i]);
    }
    if (paths->len)
        gn_note(ctx, "The old model is in %s/%s, for any splat that was trained on it.",
                project->folder, folder);
    return true;
}

static bool forget_outcome(gn_project *project, gn_error *err)
{
    return gn_record_set(project->record, "dataset", "written", NULL, err) &&
           gn_record_set(project->record, "dataset", "all_masked", NULL, err);
}

static bool remove_dataset(gn_context *ctx, gn_error *err)
{
    return forget_outcome(ctx->project, err) && keep_old_model(ctx, 0, err) &&
           gn_project_discard_folder(ctx->project, GN_DATASET_FOLDER "/", err);
}

static bool add_file(gn_project *project, const char *path, gn_hash *recipe, gn_error *err)
{
    gn_hash content = 0;
    if (path && !gn_project_content(project, path, &content, err))
        return false;
    *recipe = gn_hash_of(GN_HASH_FORMAT "%s" GN_HASH_FORMAT, *recipe, path ? path : "", content);
    return true;
}

// Of all that decides the dataset, which spares a rerun the reading of its masks.
static bool find_recipe(const gn_dataset *const models[2], gn_hash *recipe, gn_error *err)
{
    gn_context *ctx = models[0]->ctx;
    *recipe = gn_hash_of(GN_HASH_FORMAT " %s %zu", gn_poses_of(ctx)->solution->axes.id,
                         ctx->project->cameras.geometry, models[0]->scene->observation_count);
    for (unsigned i = 0; i < models[0]->views->len; i++) { // The axes' id leaves flat frames out.
        const gn_dataset_view *view = gn_view_at(models[0], i);
        if (view->lens)
            *recipe =
                gn_hash_pair(*recipe, gn_hash_bytes(models[0]->scene->poses[view->frame].position,
                                                    sizeof(double[3])));
    }
    for (int m = 0; m < 2; m++)
        for (unsigned i = 0; i < models[m]->views->len; i++)
            if (!add_file(ctx->project, gn_view_at(models[m], i)->source, recipe, err) ||
                !add_file(ctx->project, gn_view_at(models[m], i)->mask, recipe, err))
                return false;
    return true;
}

// Those that are there, of all or of a set.
static json_int_t count_files(gn_project *project, GHashTable *among)
{
    g_autoptr(GPtrArray) paths = gn_project_files(project, GN_DATASET_FOLDER "/");
    json_int_t count = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        gn_file_state state;
        count += (!among || g_hash_table_contains(among, paths->pdata[i])) &&
                 gn_project_inspect(project, paths->pdata[i], &state, NULL) &&
                 state.owner != GN_MISSING && state.recipe;
    }
    return count;
}

static json_int_t written_count(gn_project *project, const char *key)
{
    const json_t *written = gn_record_get(project->record, "dataset", "written");
    return json_integer_value(json_object_get(written, key));
}

static bool is_current(gn_project *project, gn_hash recipe)
{
    const json_t *written = gn_record_get(project->record, "dataset", "written");
    return gn_json_hash(written, "recipe") == recipe &&
           written_count(project, "files") == count_files(project, NULL);
}

static bool write_files(gn_dataset *faces, gn_dataset *panoramas, gn_hash recipe, gn_error *err)
{
    gn_project *project = faces->ctx->project;
    const gn_hash axes = gn_poses_of(faces->ctx)->solution->axes.id;
    if (!forget_outcome(project, err) || !gn_find_tracks(faces, err))
        return false;
    if (!faces->views->len)
        return remove_dataset(faces->ctx, err) &&
               gn_record_set(project->record, "dataset", "all_masked", json_true(), err);
    if (!keep_old_model(faces->ctx, axes, err) || !gn_copy_views(faces, err) ||
        !gn_write_transforms(faces, err) || !gn_write_model(faces, err) ||
        (panoramas->views->len &&
         !(gn_find_tracks(panoramas, err) && gn_copy_views(panoramas, err) &&
           gn_write_model(panoramas, err))))
        return false;
    faces->ctx->idle = false;
    return gn_record_set(project->record, "dataset", "written",
                         json_pack("{s:o, s:I, s:i, s:I}", "recipe", gn_hash_json(recipe), "files",
                                   count_files(project, faces->ctx->wanted), "images",
                                   faces->views->len, "points", (json_int_t)faces->point_count),
                         err);
}

static bool write_dataset(gn_context *ctx, const gn_placed *placed, gn_error *err)
{
    const gn_walks *walks = &placed->walks;
    const gn_scene *scene = &placed->scene;
    g_auto(gn_dataset) faces = dataset_in(GN_DATASET_FOLDER, ctx, walks, scene);
    g_auto(gn_dataset) panoramas = dataset_in(PANORAMAS_FOLDER, ctx, walks, scene);
    gn_hash recipe;
    return gn_add_faces(&faces, err) && gn_add_flat_views(&faces, placed->lenses, err) &&
           (gn_poses_of(ctx)->params.export != GN_EXPORT_PANORAMAS ||
            gn_add_panoramas(&panoramas, err)) &&
           find_recipe((const gn_dataset *[]){&faces, &panoramas}, &recipe, err) &&
           (is_current(ctx->project, recipe) || write_files(&faces, &panoramas, recipe, err));
}

static bool looks_up(const gn_cameras *cameras)
{
    for (int i = 0; i < cameras->count; i++)
        if (cameras->wanted >> i & 1 && cameras->all[i].pitch > 0)
            return true;
    return false;
}

static void sum_up(gn_context *ctx)
{
    gn_capture_summary *summary = &ctx->outcome->summary;
    g_autofree char *folder = gn_shell_path(ctx->project->folder, GN_DATASET_FOLDER);
    summary->faces = (int)written_count(ctx->project, "images");
    summary->poses.points = written_count(ctx->project, "points");
    if (gn_is_all_masked(ctx->project)) {
        summary->poses.verdict = GN_VERDICT_FAILED;
        return;
    }
    gn_say(ctx, "A dataset of %d image%s is in %s/" GN_DATASET_FOLDER ".", summary->faces,
           gn_plural(summary->faces), ctx->project->folder);
    if (gn_project_has(ctx->project, GN_RIG_CONFIG) && !looks_up(&ctx->project->cameras) &&
        !gn_options_given(ctx->options, "cubemap-skip-faces"))
        gn_note(ctx, "The dataset has no upper face, so ceilings and upper storeys are cut "
                     "off; " GN_OPT_IS("cubemap-skip-faces", "D") " adds it, and moves no camera.");
    summary->commands = g_new0(char *, 2);
    summary->commands[0] = g_strconcat(GN_TRAINER, folder, NULL);
}

// A failed verdict is no error here.
static bool write_all(gn_context *ctx, gn_error *err)
{
    g_auto(gn_placed) p = {0};
    g_clear_pointer(&ctx->outcome->summary.commands, g_strfreev);
    if (!gn_walks_list(ctx, &p.walks, err) ||
        !gn_place_frames(gn_poses_of(ctx)->solution, &p, err) || !gn_write_pose_table(ctx, &p, err))
        return false;
    if (gn_poses_sum_up(ctx, &p) == GN_VERDICT_FAILED)
        return remove_dataset(ctx, err);
    if (!write_dataset(ctx, &p, err))
        return false;
    sum_up(ctx);
    return true;
}

static bool has_model(const gn_project *project)
{
    g_autoptr(GPtrArray) paths = gn_project_files(project, GN_DATASET_FOLDER "/");
    return paths->len && gn_project_has(project, GN_DATASET_FOLDER);
}

static bool exists(const gn_context *ctx)
{
    const gn_project *project = ctx->project;
    return gn_project_has(project, GN_SOLUTION_FILE) || gn_project_has(project, GN_POSE_TABLE) ||
           has_model(project);
}

static bool withdraw_all(gn_context *ctx, gn_error *err)
{
    gn_cache_remove(ctx->project->record, GN_FEATURES_TOPIC);
    return remove_dataset(ctx, err) && gn_colmap_forget(ctx->project, err) &&
           gn_project_withdraw(ctx->project, GN_POSE_TABLE, err) &&
           gn_project_withdraw(ctx->project, GN_SOLUTION_FILE, err);
}

static void note_stale(gn_context *ctx, size_t unsolved)
{
    if (unsolved)
        gn_note(ctx,
                "%zu frame%s no pose yet, and %s not in the dataset; run `gnomon reconstruct`.",
                unsolved, unsolved == 1 ? " has" : "s have", unsolved == 1 ? "is" : "are");
    else
        gn_note(ctx, "%s/" GN_DATASET_FOLDER " is now stale; run `gnomon reconstruct`.",
                ctx->project->folder);
}

static bool lacks_faces(const gn_placed *p)
{
    for (size_t i = 0; i < p->walks.panoramas; i++)
        if (p->scene.poses[i].loss == GN_POSED && !p->walks.shots[i].frame->face_count)
            return true;
    return false;
}

static bool follow_dataset(gn_context *ctx, const gn_placed *p, gn_error *err)
{
    const gn_rig_contents rig = gn_rig_contents_of(ctx->project);
    const bool has_rig = rig.faces || (rig.flat_frames && !p->walks.panoramas);
    const bool changed = ctx->project->written || ctx->project->removed;
    if (p->unsolved || (changed && (!has_rig || lacks_faces(p))))
        note_stale(ctx, p->unsolved);
    return !has_rig || write_dataset(ctx, p, err);
}

// Keeps the results up to date after another command.
static bool follow(gn_context *ctx, gn_error *err)
{
    gn_project *project = ctx->project;
    const bool changed = project->written || project->removed;
    const bool is_adopted =
        gn_poses_of(ctx)->solution && !gn_project_has(project, GN_SOLUTION_FILE);
    g_auto(gn_placed) p = {0};
    if (!gn_walks_list(ctx, &p.walks, err))
        return false;
    // A run may have ended between solving and finding the axes.
    const gn_solution *solution = gn_poses_of(ctx)->solution;
    const bool is_usable =
        solution && (solution->engine == GN_ENGINE_ADOPTED || solution->axes.recipe ||
                     gn_scene_assess(&solution->scene).verdict == GN_VERDICT_FAILED);
    if (!is_usable && changed && has_model(project))
        note_stale(ctx, 0);
    if (!is_usable)
        return !changed || gn_project_withdraw(ctx->project, GN_POSE_TABLE, err);
    if (is_adopted && !changed && !ctx->faces->no_gps)
        return true;
    return gn_poses_refresh(ctx, &p.walks, err) &&
           gn_solution_write(project, gn_poses_of(ctx)->solution, err) &&
           gn_place_frames(gn_poses_of(ctx)->solution, &p, err) &&
           (!has_model(project) || follow_dataset(ctx, &p, err)) &&
           (!gn_project_find(project, GN_POSE_TABLE, NULL) || gn_write_pose_table(ctx, &p, err));
}

static bool prepare(gn_context *ctx, gn_error *err)
{
    return gn_state_of(ctx, &gn_poses_stage) || gn_poses_load(ctx, err);
}

static bool begin(gn_context *ctx, gn_error *err)
{
    return !(ctx->faces->no_gps && ctx->toggles_gps) || gn_colmap_forget(ctx->project, err);
}

static bool run(gn_context *ctx, gn_error *err)
{
    gn_poses_state *solved = gn_state_of(ctx, &gn_poses_stage);
    ctx->idle = true; // Unless the dataset is written.
    if (!solved)
        return follow(ctx, err);
    gn_poses_of(ctx)->solution = g_steal_pointer(&solved->solution);
    return write_all(ctx, err);
}

// The verdict fails the run only now, after the report.
static bool tidy(gn_context *ctx, gn_error *err)
{
    return ctx->outcome->emptied ? withdraw_all(ctx, err) : gn_poses_conclude(ctx, err);
}

const gn_stage_type gn_dataset_stage = {
    .name = "dataset",
    .stage = GN_STAGE_RECONSTRUCT,
    .follows = exists,
    .sharding = GN_NEEDS_ALL,
    .state_size = sizeof(gn_poses_state),
    .params = &gn_reconstruct_options,
    .prepare = prepare,
    .begin = begin,
    .run = run,
    .folders = {GN_DATASET_FOLDER "/"},
    .tidy = tidy,
    .clear = gn_poses_state_clear,
};
