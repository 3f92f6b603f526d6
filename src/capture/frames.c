#include "capture/frames.h"

#include "capture/project/names.h"

void gn_frame_file_clear(gn_frame_file *frame)
{
    g_free(frame->path);
    g_free(frame->stem);
    g_free(frame->input);
}

static char *unique_stem(GHashTable *taken, const char *name)
{
    g_autofree char *plain = gn_safe_stem(name);
    char *stem = g_strdup(plain);
    for (int n = 2; g_hash_table_contains(taken, stem); n++) {
        g_free(stem);
        stem = g_strdup_printf("%s-%d", plain, n);
    }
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

static bool goes_with(void *stems, G_GNUC_UNUSED const char *path, const json_t *entry)
{
    return g_hash_table_contains(stems, gn_json_text(entry, "frame"));
}

bool gn_retire_frames(gn_run *run, GHashTable *stems, gn_error *err)
{
    return !g_hash_table_size(stems) || gn_project_sweep(run->project, "", goes_with, stems, err);
}

bool gn_is_dropped(gn_run *run, const char *stem)
{
    g_autoptr(json_t) input = gn_record_get(run->project->record, "dropped", stem);
    return input;
}

// Whether a list of the user's names a frame, by its stem or its file. Ticks the entry off.
static bool names_frame(const char *const *list, const char *stem, const char *input, bool *matched)
{
    bool found = false;
    for (int i = 0; list[i]; i++) {
        g_autofree char *as_file = gn_safe_stem(list[i]);
        if (!*list[i] || g_str_equal(list[i], stem) || g_strcmp0(list[i], input) == 0 ||
            (gn_frame_extension(list[i]) && g_str_equal(as_file, stem)))
            found = matched[i] = true;
    }
    return found;
}

static bool *ticks_for(const char *const *list)
{
    return g_new0(bool, g_strv_length((char **)list) + 1);
}

static bool check_ticks(const char *const *list, const bool *matched, const char *complaint,
                        gn_error *err)
{
    for (int i = 0; list[i]; i++)
        if (*list[i] && !matched[i])
            return gn_fail(err, GN_ERROR_ARGUMENT, "%s '%s'", complaint, list[i]);
    return true;
}

// Without the folder, nothing was chosen to go: its frames are simply made again.
static bool record_drops(gn_run *run, gn_error *err)
{
    gn_project *project = run->project;
    const bool has_folder = gn_project_has(project, GN_FRAMES_FOLDER);
    const char *const *asked = gn_options_list(run->options, "drop");
    g_autofree bool *matched = ticks_for(asked);
    g_autoptr(GPtrArray) paths = gn_record_keys(project->record, "files", GN_FRAMES_FOLDER);
    g_autoptr(GHashTable) stems = gn_string_set();
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autoptr(json_t) entry = gn_record_get(project->record, "files", path);
        const char *stem = gn_json_text(entry, "frame");
        if (!has_folder && !gn_project_discard(project, path, err))
            return false;
        if (!has_folder ||
            (!names_frame(asked, stem, NULL, matched) && gn_project_has(project, path)))
            continue;
        g_hash_table_add(stems, g_strdup(stem));
        if (!gn_record_set(project->record, "dropped", stem,
                           json_string(gn_json_text(entry, "origin")), err))
            return false;
    }
    const unsigned count = g_hash_table_size(stems);
    if (count)
        gn_run_say(run, "Dropped %u frame%s; --restore brings dropped frames back.", count,
                   gn_plural(count));
    for (int i = 0; asked[i]; i++)
        matched[i] |= gn_is_dropped(run, asked[i]);
    return gn_retire_frames(run, stems, err) &&
           check_ticks(asked, matched, "--drop: no extracted frame", err);
}

static bool restore(gn_run *run, const char *const *asked, bool *matched, GHashTable *restored,
                    gn_error *err)
{
    gn_record *record = run->project->record;
    g_autoptr(GPtrArray) stems = gn_record_keys(record, "dropped", "");
    for (unsigned i = 0; i < stems->len; i++) {
        g_autoptr(json_t) input = gn_record_get(record, "dropped", stems->pdata[i]);
        if (!names_frame(asked, stems->pdata[i], json_string_value(input), matched))
            continue;
        if (restored && json_is_string(input))
            g_hash_table_add(restored, g_strdup(json_string_value(input)));
        if (!gn_record_set(record, "dropped", stems->pdata[i], NULL, err))
            return false;
    }
    return true;
}

bool gn_update_drops(gn_run *run, GHashTable *restored, gn_error *err)
{
    const char *const *asked = gn_options_list(run->options, "restore");
    g_autofree bool *matched = ticks_for(asked);
    if (!record_drops(run, err) || !restore(run, asked, matched, restored, err))
        return false;
    gn_error unmatched; // No error, so that the command can be run again after a cancel.
    if (!check_ticks(asked, matched, "--restore: nothing is dropped under the name", &unmatched))
        gn_run_note(run, "%s", unmatched.message);
    return true;
}

bool gn_clear_drops(gn_run *run, const char *input, gn_error *err)
{
    return restore(run, (const char *[]){input, NULL}, &(bool){false}, NULL, err);
}
