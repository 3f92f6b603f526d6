#include "capture/outputs/frames.h"

void gn_frame_file_clear(gn_frame_file *frame)
{
    g_free(frame->path);
    g_free(frame->stem);
    g_free(frame->input);
}

static bool is_in_set(void *set, const char *name)
{
    return g_hash_table_contains(set, name);
}

static char *unique_stem(GHashTable *taken, const char *name)
{
    g_autofree char *plain = gn_safe_stem(name);
    char *stem = gn_free_name(plain, "", is_in_set, taken);
    g_hash_table_add(taken, g_strdup(stem));
    return stem;
}

typedef struct listing {
    gn_project *project;
    GArray *frames;
} listing;

static bool identify(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const listing *l = context;
    gn_frame_file *frame = &g_array_index(l->frames, gn_frame_file, index);
    gn_file_state state;
    if (!gn_project_inspect(l->project, frame->path, &state, err))
        return false;
    g_autoptr(json_t) entry = gn_record_get(l->project->record, "files", frame->path);
    frame->identity = gn_identity(&state);
    frame->input = state.owner == GN_OURS ? g_strdup(gn_json_text(entry, "origin")) : NULL;
    return true;
}

static bool is_in_share(const gn_run *run, const char *stem, unsigned index)
{
    if (run->share)
        return g_hash_table_contains(run->share, stem);
    return !run->shard.count || (int)index % run->shard.count == run->shard.index;
}

static GArray *name_frames(gn_run *run, bool *any, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, GN_FRAMES_FOLDER, err);
    g_autoptr(GHashTable) taken = gn_string_set();
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(gn_frame_file));
    g_array_set_clear_func(frames, (GDestroyNotify)gn_frame_file_clear);
    for (unsigned i = 0; names && i < names->len; i++) {
        gn_frame_file frame = {.extension = gn_frame_extension(names->pdata[i])};
        if (!frame.extension)
            continue;
        frame.stem = unique_stem(taken, names->pdata[i]);
        frame.path = g_build_filename(GN_FRAMES_FOLDER, names->pdata[i], NULL);
        if (is_in_share(run, frame.stem, g_hash_table_size(taken) - 1))
            g_array_append_val(frames, frame);
        else
            gn_frame_file_clear(&frame);
    }
    *any = g_hash_table_size(taken);
    return names ? g_steal_pointer(&frames) : NULL;
}

GArray *gn_name_frames(gn_run *run, gn_error *err)
{
    return name_frames(run, &(bool){false}, err);
}

bool gn_fail_without_frames(const gn_run *run, gn_error *err)
{
    return gn_fail(err, GN_ERROR_ARGUMENT, "%s/" GN_FRAMES_FOLDER ": no frames; %s",
                   run->project->folder,
                   run->inputs->len ? "none passed the filters, or all were dropped"
                                    : "add footage with --video or --images");
}

GArray *gn_list_frames(gn_run *run, gn_error *err)
{
    bool any;
    g_autoptr(GArray) frames = name_frames(run, &any, err);
    if (frames && !any && !run->share) {
        gn_fail_without_frames(run, err);
        return NULL;
    }
    listing l = {run->project, frames};
    return frames && gn_run_each(run, NULL, NULL, frames->len, identify, &l, err)
               ? g_steal_pointer(&frames)
               : NULL;
}

bool gn_retire_frames(gn_run *run, GHashTable *stems, gn_error *err)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, stems);
    for (void *stem; g_hash_table_iter_next(&each, &stem, NULL);)
        g_ptr_array_extend_and_steal(paths, gn_record_find(run->project->record, "frame", stem));
    return gn_project_discard_all(run->project, paths, err);
}

bool gn_keep_frames(gn_run *run, GHashTable *stems, gn_error *err)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, stems);
    for (void *stem; g_hash_table_iter_next(&each, &stem, NULL);) {
        g_autoptr(GPtrArray) paths = gn_record_find(run->project->record, "frame", stem);
        for (unsigned i = 0; i < paths->len; i++) {
            const char *path = paths->pdata[i];
            g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", path);
            const gn_output output = {path, gn_json_hash(entry, "recipe"), stem,
                                      gn_json_text(entry, "origin")};
            if (g_str_has_prefix(path, GN_FRAMES_FOLDER) &&
                !gn_project_adopt(run->project, &output, err))
                return false;
        }
    }
    return gn_retire_frames(run, stems, err);
}

bool gn_read_header(const gn_run *run, const char *path, gn_image *header, gn_error *err)
{
    g_autofree char *full = gn_project_path(run->project, path);
    return gn_image_read(full, &(gn_image_read_params){.header_only = true}, header, err);
}
