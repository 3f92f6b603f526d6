#include "capture/outputs/drops.h"

#include "capture/outputs/faces.h"

bool gn_is_dropped(gn_run *run, const char *stem)
{
    g_autoptr(json_t) input = gn_record_get(run->project->record, "dropped", stem);
    return input;
}

static char *input_of(gn_run *run, const char *dropped)
{
    g_autoptr(json_t) input = gn_record_get(run->project->record, "dropped", dropped);
    return g_strdup(json_is_string(input) ? json_string_value(input) : "");
}

static bool is_of_a_face(const char *path)
{
    return g_str_has_prefix(path, GN_CUBEMAP_FOLDER) || g_str_has_prefix(path, GN_RIG_FOLDER);
}

// Changes when a file that was painted for one of the input's frames would no longer fit it.
static gn_hash fit_of(const gn_run *run, const char *input, const char *path)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", input);
    return gn_hash_of("%d %s %s %s", entry != NULL, gn_json_text(entry, "look"),
                      gn_json_text(json_object_get(entry, "options"), "rotate"),
                      is_of_a_face(path) ? run->cameras.geometry : "");
}

// Notes where the frame's edited files are about to go.
static bool shelve(gn_run *run, const char *stem, const char *input, bool faces_fit, gn_error *err)
{
    gn_project *project = run->project;
    g_autoptr(GPtrArray) paths = gn_record_find(project->record, "frame", stem);
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        gn_file_state state;
        if (!gn_project_inspect(project, path, &state, err))
            return false;
        if (state.owner != GN_EDITED || (is_of_a_face(path) && !faces_fit))
            continue;
        g_autofree char *place = gn_project_kept_path(project, path);
        json_t *shelf = json_pack("{s:s, s:s, s:o, s:o}", "place", place, "input", input, "fit",
                                  gn_hash_json(fit_of(run, input, path)), "entry",
                                  gn_record_get(project->record, "files", path));
        if (!gn_record_set(project->record, "shelved", path, shelf, err))
            return false;
    }
    return true;
}

bool gn_unshelve(gn_run *run, gn_error *err)
{
    gn_project *project = run->project;
    g_autoptr(GPtrArray) paths = gn_record_keys(project->record, "shelved", "");
    for (unsigned i = 0; !run->shard.count && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autoptr(json_t) shelf = gn_record_get(project->record, "shelved", path);
        json_t *entry = json_object_get(shelf, "entry");
        const char *place = gn_json_text(shelf, "place");
        if (gn_is_dropped(run, gn_json_text(entry, "frame")))
            continue;
        const bool returns =
            gn_json_hash(shelf, "fit") == fit_of(run, gn_json_text(shelf, "input"), path) &&
            gn_project_has(project, place) && !gn_project_has(project, path);
        if ((returns && !gn_project_bring_back(project, place, path, entry, err)) ||
            !gn_record_set(project->record, "shelved", path, NULL, err))
            return false;
    }
    return true;
}

// A frame may be named by its stem or by its file.
static char *stem_named(const char *word)
{
    return gn_frame_extension(word) ? gn_safe_stem(word) : g_strdup(word);
}

static GHashTable *named_by(const gn_run *run, const char *option)
{
    GHashTable *names = gn_string_set();
    for (const char *const *word = gn_options_list(run->options, option); *word; word++) {
        g_hash_table_add(names, g_strdup(*word));
        g_hash_table_add(names, stem_named(*word));
    }
    return names;
}

// The first word of an option that names nothing in a set, or NULL.
static const char *first_unknown(const gn_run *run, const char *option, GHashTable *known)
{
    for (const char *const *word = gn_options_list(run->options, option); *word; word++) {
        g_autofree char *stem = stem_named(*word);
        if (**word && !g_hash_table_contains(known, *word) && !g_hash_table_contains(known, stem))
            return *word;
    }
    return NULL;
}

static bool check_asked(gn_run *run, gn_error *err)
{
    g_autoptr(GHashTable) known = gn_string_set();
    g_autoptr(GPtrArray) frames = gn_record_keys(run->project->record, "files", GN_FRAMES_FOLDER);
    g_autoptr(GPtrArray) dropped = gn_record_keys(run->project->record, "dropped", "");
    for (unsigned i = 0; i < frames->len; i++)
        g_hash_table_add(known, gn_safe_stem(frames->pdata[i]));
    for (unsigned i = 0; i < dropped->len; i++)
        g_hash_table_add(known, g_strdup(dropped->pdata[i]));
    const char *unknown = first_unknown(run, "drop", known);
    return !unknown || gn_fail(err, GN_ERROR_ARGUMENT, "--drop: no extracted frame '%s'", unknown);
}

static bool record_drops(gn_run *run, gn_error *err)
{
    gn_project *project = run->project;
    g_autoptr(GPtrArray) paths = gn_record_keys(project->record, "files", GN_FRAMES_FOLDER);
    if (!gn_project_has(project, GN_FRAMES_FOLDER)) // Nothing was chosen to go: all is made again.
        return gn_project_discard_all(project, paths, err);
    g_autoptr(GHashTable) asked = named_by(run, "drop"), stems = gn_string_set();
    bool faces_fit = false;
    for (unsigned i = 0; i < paths->len; i++) {
        g_autoptr(json_t) entry = gn_record_get(project->record, "files", paths->pdata[i]);
        const char *stem = gn_json_text(entry, "frame"), *input = gn_json_text(entry, "origin");
        if (!g_hash_table_contains(asked, stem) && gn_project_has(project, paths->pdata[i]))
            continue;
        if (!g_hash_table_size(stems))
            faces_fit = !gn_faces_are_outdated(run);
        g_hash_table_add(stems, g_strdup(stem));
        if (!gn_record_set(project->record, "dropped", stem, json_string(input), err) ||
            !shelve(run, stem, input, faces_fit, err))
            return false;
    }
    const unsigned count = g_hash_table_size(stems);
    if (count)
        gn_run_say(run, "Dropped %u frame%s; --restore brings dropped frames back.", count,
                   gn_plural(count));
    return gn_retire_frames(run, stems, err);
}

static bool restore(gn_run *run, GHashTable *restored, gn_error *err)
{
    gn_record *record = run->project->record;
    g_autoptr(GHashTable) asked = named_by(run, "restore"), known = gn_string_set();
    g_autoptr(GPtrArray) stems = gn_record_keys(record, "dropped", "");
    for (unsigned i = 0; i < stems->len; i++) {
        const char *stem = stems->pdata[i];
        g_autofree char *input = input_of(run, stem);
        if (!g_hash_table_contains(asked, "") && !g_hash_table_contains(asked, stem) &&
            !g_hash_table_contains(asked, input))
            continue;
        g_hash_table_add(known, g_strdup(stem));
        g_hash_table_add(known, g_strdup(input));
        if (restored)
            g_hash_table_add(restored, g_strdup(input));
        if (!gn_record_set(record, "dropped", stem, NULL, err))
            return false;
    }
    const char *unknown = first_unknown(run, "restore", known);
    if (unknown) // No error, so that the command can be run again after a cancel.
        gn_run_note(run, "--restore: nothing is dropped under the name '%s'", unknown);
    return true;
}

bool gn_update_drops(gn_run *run, GHashTable *restored, gn_error *err)
{
    return (!gn_options_given(run->options, "drop") || check_asked(run, err)) &&
           record_drops(run, err) && restore(run, restored, err);
}

GPtrArray *gn_dropped_from(gn_run *run, GHashTable *inputs)
{
    GPtrArray *stems = gn_record_keys(run->project->record, "dropped", "");
    for (unsigned i = stems->len; i-- > 0;) {
        g_autofree char *input = input_of(run, stems->pdata[i]);
        if (!g_hash_table_contains(inputs, input))
            g_ptr_array_remove_index_fast(stems, i);
    }
    return stems;
}

bool gn_clear_drops(gn_run *run, GHashTable *inputs, gn_error *err)
{
    g_autoptr(GPtrArray) stems = gn_dropped_from(run, inputs);
    for (unsigned i = 0; i < stems->len; i++)
        if (!gn_record_set(run->project->record, "dropped", stems->pdata[i], NULL, err))
            return false;
    return true;
}
