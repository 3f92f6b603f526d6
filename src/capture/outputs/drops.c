#include "capture/outputs/drops.h"

#include "capture/outputs/layers.h"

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
    return g_str_has_prefix(path, GN_CUBEMAP_FOLDER) || g_str_has_prefix(path, GN_RIG_FOLDER) ||
           g_str_has_prefix(path, GN_DATASET_FOLDER);
}

// Changes when a file that was painted for one of the input's frames would no longer fit it.
static gn_hash fit_of(const gn_run *run, const char *input, const char *path)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", input);
    return gn_hash_of("%d %s %s %s", entry != NULL, gn_json_text(entry, "look"),
                      gn_json_text(json_object_get(entry, "options"), "rotate"),
                      is_of_a_face(path) ? run->cameras.geometry : "");
}

// For a video, the fit tells this too.
static json_t *projection_of(const gn_run *run, const char *input)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", input);
    const char *projection = gn_json_text(json_object_get(entry, "options"), "projection");
    return json_object_get(entry, "stems") ? json_string(*projection ? projection : "auto") : NULL;
}

static bool still_fits(const gn_run *run, const json_t *shelf, const char *path)
{
    const char *input = gn_json_text(shelf, "input");
    const json_t *then = json_object_get(shelf, "projection");
    g_autoptr(json_t) now = projection_of(run, input);
    return gn_json_hash(shelf, "fit") == fit_of(run, input, path) &&
           (!then || json_equal(then, now));
}

// Those of these stems whose stills are in their folders.
static GHashTable *find_stills(const gn_run *run, GHashTable *stems)
{
    GHashTable *found = gn_string_set();
    g_autoptr(GPtrArray) inputs = gn_record_keys(run->project->record, "inputs", "");
    for (unsigned i = 0; g_hash_table_size(stems) && i < inputs->len; i++) {
        g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", inputs->pdata[i]);
        g_autofree char *folder = gn_recorded_path(run->project, entry, "path");
        json_t *members = json_object_get(entry, "stems"), *value;
        const char *key;
        json_object_foreach(members, key, value)
        {
            const char *stem = gn_json_text(members, key);
            g_autofree char *name = g_uri_unescape_string(key, NULL);
            g_autofree char *path = g_build_filename(folder, name, NULL);
            if (g_hash_table_contains(stems, stem) && g_file_test(path, G_FILE_TEST_IS_REGULAR))
                g_hash_table_add(found, g_strdup(stem));
        }
    }
    return found;
}

static bool has_video(const gn_run *run, const char *input)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", input);
    g_autofree char *first = gn_recorded_path(run->project, entry, "path");
    g_autofree char *second = gn_recorded_path(run->project, entry, "second_path");
    return g_file_test(first, G_FILE_TEST_IS_REGULAR) &&
           (!json_object_get(entry, "second_path") || g_file_test(second, G_FILE_TEST_IS_REGULAR));
}

static json_t *recorded_option(const gn_run *run, const char *input, const char *name,
                               const char *fallback)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", input);
    const char *text = gn_json_text(json_object_get(entry, "options"), name);
    return json_string(*text ? text : fallback);
}

static bool shelve_file(gn_run *run, const char *path, const char *input, gn_error *err)
{
    gn_project *project = run->project;
    g_autofree char *place = gn_project_kept_path(project, path);
    json_t *shelf =
        json_pack("{s:s, s:s, s:o, s:o*, s:o*, s:o, s:o}", "place", place, "input", input, "fit",
                  gn_hash_json(fit_of(run, input, path)), "projection", projection_of(run, input),
                  "entry", gn_record_get(project->record, "files", path), "rotate",
                  recorded_option(run, input, "rotate", "0,0,0"), "read_as",
                  recorded_option(run, input, "projection", "auto"));
    return gn_record_set(project->record, "shelved", path, shelf, err);
}

static bool shelve_masks_in(gn_run *run, const char *folder, const char *input, GHashTable *stems,
                            gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, folder, err);
    for (unsigned i = 0; names && i < names->len; i++) {
        g_autofree char *stem = gn_mask_stem(names->pdata[i]);
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        gn_file_state state;
        if (stem && g_hash_table_contains(stems, stem) && g_utf8_validate(path, -1, NULL) &&
            (!gn_project_inspect(run->project, path, &state, err) ||
             (gn_is_users(&state) && !shelve_file(run, path, input, err))))
            return false;
    }
    return names;
}

bool gn_shelve_masks(gn_run *run, const char *input, GHashTable *stems, gn_error *err)
{
    return shelve_masks_in(run, GN_MASKS_FOLDER, input, stems, err) &&
           shelve_masks_in(run, GN_SECOND_MASKS_FOLDER, input, stems, err);
}

static bool parse_rotation(const json_t *text, gn_rotation *rotation)
{
    g_autoptr(json_t) recorded = json_pack("{s:O?}", "rotate", text);
    g_autoptr(gn_options) options = gn_options_merge(NULL, recorded, NULL);
    gn_footage_params params;
    if (!text || !options)
        return false;
    gn_options_fill(options, &gn_footage_options, &params);
    *rotation = gn_rotation_of(params.rotate[0], params.rotate[1], params.rotate[2]);
    return true;
}

// If only the input's rotation has changed, writes a turned copy of a shelved panorama mask.
static bool bring_back_turned(gn_run *run, const json_t *shelf, const char *path, gn_error *err)
{
    const char *input = gn_json_text(shelf, "input");
    g_autoptr(json_t) rotate = recorded_option(run, input, "rotate", "0,0,0");
    g_autoptr(json_t) projection = recorded_option(run, input, "projection", "auto");
    gn_rotation before, now;
    if (!g_str_has_prefix(path, GN_MASKS_FOLDER) ||
        json_equal(rotate, json_object_get(shelf, "rotate")) ||
        !json_equal(projection, json_object_get(shelf, "read_as")) ||
        !parse_rotation(json_object_get(shelf, "rotate"), &before) || !parse_rotation(rotate, &now))
        return true;
    g_autofree char *place = gn_project_path(run->project, gn_json_text(shelf, "place"));
    g_auto(gn_image) mask = {0}, turned = {0};
    g_auto(gn_bytes) file = {0};
    return gn_mask_read(place, &mask, err) &&
           gn_mask_turn(&run->machine, &mask, gn_rotation_times(gn_rotation_inverse(before), now),
                        &turned, err) &&
           gn_image_encode(&turned, &(gn_image_write_params){GN_FORMAT_PNG}, &file, err) &&
           gn_project_write_for_user(run->project, path, json_object_get(shelf, "entry"), file.data,
                                     file.size, err);
}

// Notes where the frame's edited files are about to go. Without a source the frame itself is the
// only copy, and goes with them.
static bool shelve(gn_run *run, const char *stem, const char *input, bool has_source,
                   bool faces_fit, gn_error *err)
{
    gn_project *project = run->project;
    g_autoptr(GPtrArray) paths = gn_record_find(project->record, "frame", stem);
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        gn_file_state state;
        if (!gn_project_inspect(project, path, &state, err))
            return false;
        const bool only_copy = !has_source && state.owner == GN_OURS &&
                               (g_str_has_prefix(path, GN_FRAMES_FOLDER) ||
                                g_str_has_prefix(path, GN_COVERAGE_FOLDER));
        if ((state.owner != GN_EDITED && !only_copy) || (is_of_a_face(path) && !faces_fit))
            continue;
        if (!shelve_file(run, path, input, err) ||
            (only_copy && !gn_project_adopt(project, &(gn_output){path, 0, stem, input}, err)))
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
        gn_file_state state;
        if (!gn_project_inspect(project, path, &state, err))
            return false;
        const bool returns = gn_project_has(project, place) && !gn_is_users(&state);
        if ((returns && !(still_fits(run, shelf, path)
                              ? gn_project_discard(project, path, err) &&
                                    gn_project_bring_back(project, place, path, entry, err)
                              : bring_back_turned(run, shelf, path, err))) ||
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

// A dropped frame whose file the user has put back is their version of it.
static bool readmit(gn_run *run, gn_error *err)
{
    gn_project *project = run->project;
    g_autoptr(GPtrArray) dropped = gn_record_keys(project->record, "dropped", "");
    if (!dropped->len || run->shard.count)
        return true;
    g_autoptr(GPtrArray) names = gn_project_list(project, GN_FRAMES_FOLDER, err);
    for (unsigned i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *stem = gn_safe_stem(name), *input = input_of(run, stem);
        g_autofree char *path = g_build_filename(GN_FRAMES_FOLDER, name, NULL);
        g_autoptr(json_t) entry = gn_record_get(project->record, "files", path);
        if (entry || !gn_is_dropped(run, stem) || !gn_frame_extension(name) ||
            !g_str_has_prefix(name, stem))
            continue;
        if (!gn_record_set(project->record, "dropped", stem, NULL, err) ||
            !gn_project_adopt(project, &(gn_output){path, 0, stem, input}, err))
            return false;
    }
    return names;
}

static bool record_drops(gn_run *run, gn_error *err)
{
    gn_project *project = run->project;
    g_autoptr(GPtrArray) paths = gn_record_keys(project->record, "files", GN_FRAMES_FOLDER);
    if (!gn_project_has(project, GN_FRAMES_FOLDER)) // Nothing was chosen to go: all is made again.
        return gn_project_discard_all(project, paths, err);
    g_autoptr(GHashTable) asked = named_by(run, "drop"), stems = gn_string_set();
    g_autoptr(GHashTable) stills = find_stills(run, asked);
    bool faces_fit = false;
    for (unsigned i = 0; i < paths->len; i++) {
        g_autoptr(json_t) entry = gn_record_get(project->record, "files", paths->pdata[i]);
        const char *stem = gn_json_text(entry, "frame"), *input = gn_json_text(entry, "origin");
        if (!g_hash_table_contains(asked, stem) && gn_project_has(project, paths->pdata[i]))
            continue;
        if (!g_hash_table_size(stems))
            faces_fit = !gn_faces_are_outdated(run);
        g_hash_table_add(stems, g_strdup(stem));
        const bool has_source = g_hash_table_contains(stills, stem) || has_video(run, input);
        if (!gn_record_set(project->record, "dropped", stem, json_string(input), err) ||
            !shelve(run, stem, input, has_source, faces_fit, err))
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
           readmit(run, err) && record_drops(run, err) && restore(run, restored, err);
}

void gn_dropped_stems(gn_run *run, const char *input, GHashTable *stems)
{
    g_autoptr(GPtrArray) all = gn_record_keys(run->project->record, "dropped", "");
    for (unsigned i = 0; i < all->len; i++) {
        g_autofree char *its = input_of(run, all->pdata[i]);
        if (g_str_equal(its, input))
            g_hash_table_add(stems, g_strdup(all->pdata[i]));
    }
}

bool gn_clear_drops(gn_run *run, GHashTable *stems, gn_error *err)
{
    gn_record *record = run->project->record;
    g_autoptr(GPtrArray) paths = gn_record_keys(record, "shelved", "");
    for (unsigned i = 0; i < paths->len; i++) {
        g_autoptr(json_t) shelf = gn_record_get(record, "shelved", paths->pdata[i]);
        if (g_hash_table_contains(stems, gn_json_text(json_object_get(shelf, "entry"), "frame")) &&
            !gn_record_set(record, "shelved", paths->pdata[i], NULL, err))
            return false;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, stems);
    for (void *stem; g_hash_table_iter_next(&each, &stem, NULL);)
        if (!gn_record_set(record, "dropped", stem, NULL, err))
            return false;
    return true;
}
