// Hands the frames' features to the solver.
#include "base/memory.h"
#include "capture/stages/poses/features.h"
#include "capture/stages/poses/poses.h"

// Linux allows a process 65,530 mappings. The files beyond these are read instead.
enum { MAX_MAPPED = 40000 };

typedef struct loaded {
    GArray *frames;    // gn_solver_frame.
    GArray *mapped;    // gn_mapped.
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
static const gn_feature_file *hold(loaded *l, gn_mapped *file, gn_error *err)
{
    const void *data = file->data;
    if (l->mapped->len < MAX_MAPPED) {
        g_array_append_val(l->mapped, *file);
        *file = (gn_mapped){0};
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
    g_auto(gn_mapped) file = {0};
    gn_solver_frame frame = {.moment = source->shot->moment, .bridge = source->bridge >= 0};
    if (!gn_map_features(project, source->recipe, &file))
        return (frame.bridge && !gn_has_features(project, source->recipe)) ||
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

bool gn_solve_builtin(gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err)
{
    g_autoptr(GArray) sources = gn_find_features(ctx, walks, err);
    if (!sources)
        return false;
    gn_sweep_features(ctx->project, sources);
    g_auto(loaded)
        l = {g_array_new(false, false, sizeof(gn_solver_frame)),
             g_array_new(false, false, sizeof(gn_mapped)), g_ptr_array_new_with_free_func(free)};
    g_array_set_clear_func(l.mapped, (GDestroyNotify)gn_file_unmap);
    for (unsigned i = 0; i < sources->len; i++)
        if (!gn_proceed(ctx->monitor, err) ||
            !load(ctx->project, &g_array_index(sources, gn_feature_source, i), &l, err))
            return false;
    gn_debug(ctx, "solving %zu frames with %zu bridges", walks->count,
             l.frames->len - walks->count);
    const gn_solver_params params = {(const gn_solver_frame *)l.frames->data, l.frames->len,
                                     ctx->machine.workers, ctx->monitor};
    return gn_solve(&params, scene, err);
}
