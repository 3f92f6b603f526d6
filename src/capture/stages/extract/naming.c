#include "capture/stages/extract/naming.h"

#include <stdlib.h>

// Names and stems in sets are in lower case, since some file systems see no difference.
struct gn_roster {
    const gn_run *run;
    GHashTable *by_place;  // The recorded inputs' names, listed by their real paths,
    GHashTable *by_clue;   // and by what they would still have after a move.
    GHashTable *forgotten; // These names are as recorded.
    GHashTable *gathered_names, *gathered_paths;
    GHashTable *taken;          // The names that a new input cannot have.
    GHashTable *videos, *stems; // The names of videos, and the stems of stills.
};

static void add_name(GHashTable *set, const char *name)
{
    g_hash_table_add(set, g_ascii_strdown(name, -1));
}

static bool has_name(void *set, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_hash_table_contains(set, lower);
}

static char *real_path(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return g_strdup(real ? real : path);
}

static char *plain_name(const char *path, bool stills)
{
    g_autofree char *last = g_path_get_basename(path);
    g_autofree char *stem = gn_safe_stem(last);
    return gn_short_name(stills ? last : stem);
}

char *gn_video_of_stem(const char *stem)
{
    const char *bar = strrchr(stem, '_');
    const size_t digits = bar ? strspn(bar + 1, "0123456789") : 0;
    return digits >= 6 && !bar[1 + digits] ? g_strndup(stem, bar - stem) : NULL;
}

GPtrArray *gn_input_names(const gn_run *run)
{
    return gn_record_keys(run->project->record, "inputs", "");
}

static void reserve(gn_roster *roster, const char *name, json_t *stems)
{
    add_name(roster->taken, name);
    if (!stems)
        add_name(roster->videos, name);
    const char *file;
    json_t *stem;
    json_object_foreach(stems, file, stem)
    {
        g_autofree char *video = gn_video_of_stem(gn_json_text(stems, file));
        gn_roster_claim(roster, gn_json_text(stems, file));
        if (video)
            add_name(roster->taken, video);
    }
}

// A video is known again by its content, and a folder by its name.
static char *folder_clue(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_strconcat(name, "/", NULL);
}

static void enrol(gn_roster *roster, const char *name, GHashTable *to_forget, GHashTable *known)
{
    g_autoptr(json_t) entry = gn_record_get(roster->run->project->record, "inputs", name);
    g_autofree char *path = gn_entry_path(roster->run, entry);
    g_autofree char *place = real_path(path), *clue = folder_clue(path);
    json_t *stems = json_object_get(entry, "stems");
    gn_string_lists_add(roster->by_place, place, name);
    gn_string_lists_add(roster->by_clue, stems ? clue : gn_json_text(entry, "fingerprint"), name);
    gn_string_lists_add(roster->by_clue, gn_json_text(entry, "first_fingerprint"), name);
    g_hash_table_add(known, g_strdup(name));
    g_hash_table_add(known, g_strdup(path));
    if (g_hash_table_contains(to_forget, name) || g_hash_table_contains(to_forget, path))
        g_hash_table_add(roster->forgotten, g_strdup(name));
    else
        reserve(roster, name, stems);
}

// Only a hash stays on record.
static char *forgotten_key(const char *word)
{
    return g_strdup_printf(GN_HASH_FORMAT, gn_hash_of("%s", word));
}

bool gn_mark_forgotten(gn_run *run, const char *word, gn_error *err)
{
    g_autofree char *key = forgotten_key(word);
    return gn_record_set(run->project->record, "forgotten", key, json_true(), err);
}

bool gn_was_forgotten(const gn_run *run, const char *word)
{
    g_autofree char *key = forgotten_key(word);
    g_autoptr(json_t) mark = gn_record_get(run->project->record, "forgotten", key);
    return mark;
}

static bool check_forget(const gn_run *run, GHashTable *known, gn_error *err)
{
    for (const char *const *word = gn_options_list(run->options, "forget"); *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, NULL);
        if (g_hash_table_contains(known, *word) || g_hash_table_contains(known, path) ||
            gn_was_forgotten(run, *word) || gn_was_forgotten(run, path))
            continue;
        g_autoptr(GPtrArray) names = gn_input_names(run);
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(" ", (char **)names->pdata);
        return gn_fail(err, GN_ERROR_ARGUMENT, "--forget %s: no such input; the project has %s",
                       *word, *list ? list : "none");
    }
    return true;
}

gn_roster *gn_roster_create(const gn_run *run, gn_error *err)
{
    gn_roster *roster = g_new(gn_roster, 1);
    *roster = (gn_roster){run,
                          gn_string_lists(),
                          gn_string_lists(),
                          gn_string_set(),
                          gn_string_set(),
                          gn_string_set(),
                          gn_string_set(),
                          gn_string_set(),
                          gn_string_set()};
    g_autoptr(GHashTable) to_forget = gn_string_set(), known = gn_string_set();
    for (const char *const *word = gn_options_list(run->options, "forget"); *word; word++) {
        g_hash_table_add(to_forget, g_strdup(*word));
        g_hash_table_add(to_forget, g_canonicalize_filename(*word, NULL));
    }
    g_autoptr(GPtrArray) names = gn_input_names(run);
    for (unsigned i = 0; i < names->len; i++)
        enrol(roster, names->pdata[i], to_forget, known);
    if (!check_forget(run, known, err))
        g_clear_pointer(&roster, gn_roster_free);
    return roster;
}

void gn_roster_free(gn_roster *roster)
{
    if (!roster)
        return;
    GHashTable *tables[] = {roster->by_place,       roster->by_clue,        roster->forgotten,
                            roster->gathered_names, roster->gathered_paths, roster->taken,
                            roster->videos,         roster->stems};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_free(roster);
}

void gn_roster_gather(gn_roster *roster, const gn_input *input)
{
    add_name(roster->gathered_names, input->name);
    add_name(roster->taken, input->name);
    if (!input->stills)
        add_name(roster->videos, input->name);
    g_hash_table_add(roster->gathered_paths, g_strdup(input->path));
    if (input->second_path)
        g_hash_table_add(roster->gathered_paths, g_strdup(input->second_path));
}

bool gn_roster_has_gathered_name(const gn_roster *roster, const char *name)
{
    return has_name(roster->gathered_names, name);
}

bool gn_roster_has_gathered_path(const gn_roster *roster, const char *path)
{
    return g_hash_table_contains(roster->gathered_paths, path);
}

GHashTable *gn_roster_forgotten(const gn_roster *roster)
{
    return roster->forgotten;
}

// An input has moved if it is gone from its old place, or has been copied along with the project.
// A folder must still hold files of all the names that it had.
static bool has_moved_to(const gn_run *run, const char *name, const char *path)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", name);
    g_autoptr(json_t) beside = gn_beside_json(run, path);
    g_autofree char *old_path = gn_entry_path(run, entry);
    if (g_file_test(old_path, G_FILE_TEST_EXISTS) &&
        !json_equal(beside, json_object_get(entry, "beside")))
        return false;
    const char *file;
    json_t *stem;
    json_object_foreach(json_object_get(entry, "stems"), file, stem)
    {
        g_autofree char *plain = g_uri_unescape_string(file, NULL);
        g_autofree char *member = g_build_filename(path, plain, NULL);
        if (!g_file_test(member, G_FILE_TEST_EXISTS))
            return false;
    }
    return true;
}

const char *gn_roster_recorded_name(const gn_roster *roster, const char *path, bool stills)
{
    g_autofree char *place = real_path(path);
    const GPtrArray *names = g_hash_table_lookup(roster->by_place, place);
    if (names)
        return names->pdata[0];
    gn_hash fingerprint = 0;
    if (!g_hash_table_size(roster->by_clue) ||
        (!stills && !gn_project_fingerprint(roster->run->project, path, &fingerprint, NULL)))
        return NULL;
    g_autofree char *clue =
        stills ? folder_clue(path) : g_strdup_printf(GN_HASH_FORMAT, fingerprint);
    names = g_hash_table_lookup(roster->by_clue, clue);
    for (unsigned i = 0; names && i < names->len; i++)
        if (!gn_roster_has_gathered_name(roster, names->pdata[i]) &&
            has_moved_to(roster->run, names->pdata[i], path))
            return names->pdata[i];
    return NULL;
}

GHashTable *gn_namesakes(const char *const *paths, bool stills)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *namesakes = gn_string_set();
    for (; *paths; paths++) {
        g_autofree char *name = plain_name(*paths, stills), *lower = g_ascii_strdown(name, -1);
        const char *first = g_hash_table_lookup(firsts, lower);
        if (!first) {
            g_hash_table_insert(firsts, g_steal_pointer(&lower), (void *)*paths);
            continue;
        }
        g_autofree char *one = real_path(first), *other = real_path(*paths);
        if (!g_str_equal(one, other)) {
            g_hash_table_add(namesakes, g_strdup(first));
            g_hash_table_add(namesakes, g_strdup(*paths));
        }
    }
    return namesakes;
}

// Namesakes that are given together all get their folder's name, so that order does not matter.
char *gn_roster_new_name(gn_roster *roster, const char *path, bool stills, bool has_namesake)
{
    g_autofree char *plain = plain_name(path, stills);
    if (!has_namesake && !has_name(roster->taken, plain))
        return g_steal_pointer(&plain);
    g_autofree char *folder = g_path_get_dirname(path), *place = plain_name(folder, true);
    g_autofree char *longer = g_strconcat(plain, "-", place, NULL), *placed = gn_short_name(longer);
    return gn_free_name(placed, "", has_name, roster->taken);
}

bool gn_roster_is_claimed(const gn_roster *roster, const char *stem)
{
    g_autofree char *video = gn_video_of_stem(stem);
    return has_name(roster->stems, stem) || (video && has_name(roster->videos, video));
}

void gn_roster_claim(gn_roster *roster, const char *stem)
{
    add_name(roster->stems, stem);
}
