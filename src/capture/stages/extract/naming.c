#include "capture/stages/extract/naming.h"

struct gn_namer {
    const gn_project *project;
    GHashTable *by_path; // The recorded inputs' names, listed by their real paths,
    GHashTable *by_key;  // and by what they would still have after a move.
    GHashTable *added;   // Names and paths.
    // These are in lower case, since some file systems see no difference.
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

static const char *real_path(const gn_namer *namer, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return real ? gn_text(namer->project, "%s", real) : path;
}

static const char *plain_name(const gn_namer *namer, const char *path, bool stills)
{
    g_autofree char *name = stills ? g_path_get_basename(path) : gn_safe_stem(path);
    return gn_own(namer->project, gn_short_name(name));
}

const char *gn_video_of_stem(const gn_project *project, const char *stem)
{
    const char *bar = strrchr(stem, '_');
    const size_t digits = bar ? strspn(bar + 1, "0123456789") : 0;
    return digits >= 6 && !bar[1 + digits] ? gn_own(project, g_strndup(stem, bar - stem)) : NULL;
}

// A video is known again by its content, and a folder by its name.
static const char *key_of(const gn_namer *namer, const char *path, bool stills, gn_hash fingerprint)
{
    g_autofree char *name = g_path_get_basename(path);
    return stills ? gn_text(namer->project, "%s/", name)
                  : gn_text(namer->project, GN_HASH_FORMAT, fingerprint);
}

static void add_recorded(gn_namer *namer, const char *name, bool freed)
{
    const gn_input_record input = gn_input_find(namer->project, name);
    gn_string_lists_add(namer->by_path, real_path(namer, input.path), name);
    gn_string_lists_add(namer->by_key, key_of(namer, input.path, input.stills, input.fingerprint),
                        name);
    if (input.first_fingerprint)
        gn_string_lists_add(namer->by_key,
                            key_of(namer, input.path, false, input.first_fingerprint), name);
    if (freed)
        return;
    add_name(namer->taken, name);
    if (!input.stills)
        add_name(namer->videos, name);
    GN_EACH_NEW (const gn_still_record, still, gn_input_stills(namer->project, input.stems)) {
        const char *video = gn_video_of_stem(namer->project, still->stem);
        gn_namer_claim(namer, still->stem);
        if (video)
            add_name(namer->taken, video);
    }
}

gn_namer *gn_namer_create(const gn_project *project, GHashTable *freed)
{
    gn_namer *namer = g_new(gn_namer, 1);
    *namer = (gn_namer){project,         gn_string_lists(), gn_string_lists(), gn_string_set(),
                        gn_string_set(), gn_string_set(),   gn_string_set()};
    GN_EACH_NEW (const char, name, gn_input_names(project))
        add_recorded(namer, name, g_hash_table_contains(freed, name));
    return namer;
}

void gn_namer_free(gn_namer *namer)
{
    GHashTable *tables[] = {namer->by_path, namer->by_key, namer->added,
                            namer->taken,   namer->videos, namer->stems};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_free(namer);
}

void gn_namer_add(gn_namer *namer, const gn_input *input)
{
    add_name(namer->taken, input->name);
    if (!input->record.stills)
        add_name(namer->videos, input->name);
    gn_set_add(namer->added, input->name);
    gn_set_add(namer->added, input->record.path);
    if (input->record.second_path)
        gn_set_add(namer->added, input->record.second_path);
}

bool gn_namer_has_added(const gn_namer *namer, const char *name_or_path)
{
    return g_hash_table_contains(namer->added, name_or_path);
}

// An input has moved if it is gone from its old place, or has been copied along with the project.
// A folder must still hold files of all the names that it had.
static bool has_moved_to(const gn_project *project, const char *name, const char *path)
{
    const gn_input_record input = gn_input_find(project, name);
    if (g_file_test(input.path, G_FILE_TEST_EXISTS) &&
        !(input.beside && !g_strcmp0(input.beside, gn_path_beside(project, path))))
        return false;
    GN_EACH_NEW (const gn_still_record, still, gn_input_stills(project, input.stems))
        if (!g_file_test(gn_text(project, "%s/%s", path, still->file), G_FILE_TEST_EXISTS))
            return false;
    return true;
}

const char *gn_namer_find(const gn_namer *namer, const char *path, bool stills)
{
    const GPtrArray *names = g_hash_table_lookup(namer->by_path, real_path(namer, path));
    if (names)
        return gn_own(namer->project, g_strdup(names->pdata[0]));
    gn_hash fingerprint = 0;
    if (!g_hash_table_size(namer->by_key) ||
        (!stills && !gn_project_fingerprint(namer->project, path, NULL, &fingerprint, NULL)))
        return NULL;
    names = g_hash_table_lookup(namer->by_key, key_of(namer, path, stills, fingerprint));
    GN_EACH (const char, name, names)
        if (!gn_namer_has_added(namer, name) && has_moved_to(namer->project, name, path))
            return gn_own(namer->project, g_strdup(name));
    return NULL;
}

GHashTable *gn_namesakes(const gn_namer *namer, const GArray *pairs, bool stills)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *namesakes = gn_string_set();
    GN_EACH (const gn_pair, pair, pairs) {
        g_autofree char *name = g_ascii_strdown(plain_name(namer, pair->first, stills), -1);
        const char *first = g_hash_table_lookup(firsts, name);
        if (!first) {
            g_hash_table_insert(firsts, g_steal_pointer(&name), pair->first);
        } else if (!g_str_equal(real_path(namer, first), real_path(namer, pair->first))) {
            gn_set_add(namesakes, first);
            gn_set_add(namesakes, pair->first);
        }
    }
    return namesakes;
}

// Namesakes that are given together all get their folder's name, so that order does not matter.
const char *gn_namer_new_name(gn_namer *namer, const char *path, bool stills, bool has_namesake)
{
    const char *plain = plain_name(namer, path, stills);
    if (!has_namesake && !has_name(namer->taken, plain))
        return plain;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *longer =
        gn_short_name(gn_text(namer->project, "%s-%s", plain, plain_name(namer, folder, true)));
    return gn_own(namer->project, gn_free_name(longer, "", has_name, namer->taken));
}

bool gn_namer_is_claimed(const gn_namer *namer, const char *stem)
{
    const char *video = gn_video_of_stem(namer->project, stem);
    return has_name(namer->stems, stem) || (video && has_name(namer->videos, video));
}

void gn_namer_claim(gn_namer *namer, const char *stem)
{
    add_name(namer->stems, stem);
}
