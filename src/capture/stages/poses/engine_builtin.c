// Hands the frames' features to the solver.
#include "base/memory.h"
#include "capture/stages/poses/features.h"
#include "capture/stages/poses/poses.h"

// Linux allows a process 65,530 mappings. The files beyond these are read instead.
enum { MAX_MAPPED = 40000 };

typedef struct loaded {
    GArray *frames;    // gn_solver_frame.
    GArray *mapped;    // gn_cached.
    GPtrArray *copies; // From gn_alloc().
} loaded;

static void clear_loaded(loaded *l)
{
    g_array_unref(l->frames);
    g_array_unref(l->mapped);
    g_ptr_array_unref(l->copies);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(loaded, clear_loaded)

// Takes the mapping, or copies it.
static const gn_feature_file *hold(loaded *l, gn_cached *file, gn_error *err)
{
    const void *data = file->data;
    if (l->mapped->len < MAX_MAPPED) {
        g_array_append_val(l->mapped, *file);
        *file = (gn_cached){0};
        return data;
    }
    void *copy = gn_alloc(file->size, 1, err);
    if (copy)
        g_ptr_array_add(l->copies, memcpy(copy, data, file->size));
    return copy;
}

static bool load(const gn_project *project, const gn_feature_source *source, loaded *l,
                 gn_error *err)
{
    g_auto(gn_cached) file = {0};
    gn_solver_frame frame = {.moment = source->shot->moment, .bridge = source->bridge >= 0};
    if (!gn_cache_get(project->record, source->name, &file, err))
        return false;
    if (file.size <= sizeof(gn_feature_file))
        return frame.bridge ||
               gn_fail(err, GN_ERROR_IO, "%s/" GN_WORK_FOLDER ": cannot read the features of %s",
                       project->folder, source->shot->stem);
    frame.size = file.size - sizeof(gn_feature_file);
    const gn_feature_file *held = hold(l, &file, err);
    if (!held)
        return false;
    frame.features = held->features;
    if (frame.bridge)
        frame.moment.time = held->time;
    g_array_append_val(l->frames, frame);
    return true;
}

// With bridges, it is for a new solution, and all other features are deleted.
static bool load_all(gn_context *ctx, const gn_walks *walks, bool bridges, loaded *l, gn_error *err)
{
    *l = (loaded){g_array_new(false, false, sizeof(gn_solver_frame)),
                  g_array_new(false, false, sizeof(gn_cached)),
                  g_ptr_array_new_with_free_func(free)};
    g_array_set_clear_func(l->mapped, (GDestroyNotify)gn_cached_clear);
    g_autoptr(GArray) sources = gn_find_features(ctx, walks, bridges, err);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; sources && i < sources->len; i++)
        g_hash_table_add(names, (char *)g_array_index(sources, gn_feature_source, i).name);
    if (sources && bridges)
        gn_cache_trim(ctx->project->record, GN_FEATURES_TOPIC, names);
    for (unsigned i = 0; sources && i < sources->len; i++)
        if (!gn_proceed(ctx->monitor, err) ||
            !load(ctx->project, &g_array_index(sources, gn_feature_source, i), l, err))
            return false;
    return sources;
}

bool gn_solve_builtin(gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err)
{
    g_auto(loaded) l = {0};
    if (!load_all(ctx, walks, true, &l, err))
        return false;
    gn_debug(ctx, "solving %zu frames with %zu bridges", walks->count,
             l.frames->len - walks->count);
    const gn_solver_params params = {(const gn_solver_frame *)l.frames->data, l.frames->len,
                                     ctx->machine.workers, ctx->monitor};
    return gn_solve(&params, scene, err);
}

bool gn_place_flat_frames(gn_context *ctx, const gn_walks *walks, gn_error *err)
{
    const double half_diagonal = 21.63; // Of 35 mm film.
    gn_solution *solution = gn_poses_of(ctx)->solution;
    const size_t count = walks->count - walks->panoramas;
    g_auto(loaded) l = {0};
    if (!load_all(ctx, walks, false, &l, err))
        return false;
    const gn_solver_frame *found = (const gn_solver_frame *)l.frames->data;
    g_autofree int *places = gn_solution_match(solution, walks);
    g_autofree gn_solver_frame *panoramas = g_new0(gn_solver_frame, solution->frames->len + 1);
    g_autofree const char **paths = g_new0(const char *, solution->frames->len + 1);
    for (unsigned i = 0; i < solution->frames->len; i++) {
        if (places[i] < 0)
            continue;
        panoramas[i] = found[places[i]];
        paths[i] = gn_project_path(ctx->project, walks->shots[places[i]].frame->path);
    }
    g_autofree gn_flat_frame *frames = g_new(gn_flat_frame, count);
    for (size_t i = 0, shot = walks->panoramas; i < count; i++, shot++) {
        const gn_frame_record *frame = walks->shots[shot].frame;
        frames[i] = (gn_flat_frame){
            found[shot].features, found[shot].size, (int)(frame->source.lens % INT_MAX),
            frame->source.focal / half_diagonal, gn_project_path(ctx->project, frame->path)};
    }
    gn_debug(ctx, "placing %zu flat frames", count);
    const gn_flat_params params = {&solution->scene,     panoramas,   paths, frames, count,
                                   ctx->machine.workers, ctx->monitor};
    gn_flat_scene flats;
    const bool ok =
        gn_place_flat(&params, &flats, err) && gn_solution_add_flat(solution, walks, &flats, err);
    gn_flat_scene_clear(&flats);
    return ok;
}
