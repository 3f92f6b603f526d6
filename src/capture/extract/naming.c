#include "capture/extract/naming.h"

#include <stdlib.h>

#include "capture/project/names.h"

static bool same_name(const char *a, const char *b)
{
    return g_ascii_strcasecmp(a, b) == 0; // As some file systems see it.
}

GPtrArray *gn_input_names(const gn_run *run)
{
    return gn_record_keys(run->project->record, "inputs", "");
}

const gn_input *gn_find_gathered(const gn_run *run, const char *name, const char *path)
{
    for (unsigned i = 0; i < run->inputs->len; i++) {
        const gn_input *input = run->inputs->pdata[i];
        if ((name && same_name(input->name, name)) || g_strcmp0(input->path, path) == 0)
            return input;
    }
    return NULL;
}

bool gn_is_forgotten(const gn_run *run, const char *name)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", name);
    g_autofree char *path = gn_entry_path(run, entry);
    for (const char *const *word = gn_options_list(run->options, "forget"); *word; word++) {
        g_autofree char *as_path = g_canonicalize_filename(*word, NULL);
        if (g_str_equal(*word, name) || g_str_equal(as_path, path))
            return true;
    }
    return false;
}

static char *plain_name(const char *path, bool stills)
{
    g_autofree char *last = g_path_get_basename(path);
    return stills ? gn_safe_name(last) : gn_safe_stem(last);
}

// An input has moved if it is gone from its old place, or has been copied along with the project.
// A video is known again by its content, and a folder by its name and its files' names.
static bool has_moved_to(const gn_run *run, const json_t *entry, const char *old_path,
                         const char *path, bool stills)
{
    g_autofree char *old_name = g_path_get_basename(old_path), *name = g_path_get_basename(path);
    gn_hash fingerprint;
    g_autoptr(json_t) beside = gn_beside_json(run, path);
    if ((g_file_test(old_path, G_FILE_TEST_EXISTS) &&
         !json_equal(beside, json_object_get(entry, "beside"))) ||
        (stills && !g_str_equal(old_name, name)))
        return false;
    if (!stills)
        return gn_fingerprint_file(path, &fingerprint, NULL) &&
               (fingerprint == gn_json_hash(entry, "fingerprint") ||
                fingerprint == gn_json_hash(entry, "first_fingerprint"));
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

static bool same_file(const char *a, const char *b)
{
    g_autofree char *real_a = realpath(a, NULL), *real_b = realpath(b, NULL);
    return g_str_equal(a, b) || (real_a && real_b && g_str_equal(real_a, real_b));
}

char *gn_recorded_name(const gn_run *run, const char *path, bool stills)
{
    g_autoptr(GPtrArray) names = gn_input_names(run);
    for (int moved = 0; moved < 2; moved++) {
        for (unsigned i = 0; i < names->len; i++) {
            g_autoptr(json_t) entry =
                gn_record_get(run->project->record, "inputs", names->pdata[i]);
            g_autofree char *old_path = gn_entry_path(run, entry);
            if (moved ? !gn_find_gathered(run, names->pdata[i], NULL) &&
                            has_moved_to(run, entry, old_path, path, stills)
                      : same_file(old_path, path))
                return g_strdup(names->pdata[i]);
        }
    }
    return NULL;
}

static bool is_frame_of(const char *stem, const char *video)
{
    const size_t length = strlen(video);
    if (g_ascii_strncasecmp(stem, video, length) != 0 || stem[length] != '_')
        return false;
    const char *number = stem + length + 1;
    return strlen(number) >= 6 && !number[strspn(number, "0123456789")];
}

static bool name_is_taken(const gn_run *run, const char *name)
{
    g_autoptr(GPtrArray) names = gn_input_names(run);
    for (unsigned i = 0; i < names->len; i++) {
        g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", names->pdata[i]);
        if (gn_is_forgotten(run, names->pdata[i]))
            continue;
        if (same_name(names->pdata[i], name))
            return true;
        const char *file;
        json_t *stem;
        json_object_foreach(json_object_get(entry, "stems"), file, stem)
        {
            if (json_is_string(stem) && is_frame_of(json_string_value(stem), name))
                return true;
        }
    }
    return gn_find_gathered(run, name, NULL);
}

static void claim_stems(GHashTable *claims, const char *name, json_t *stems)
{
    const char *file;
    json_t *stem;
    json_object_foreach(stems, file, stem)
    {
        if (json_is_string(stem))
            g_hash_table_add(claims, g_ascii_strdown(json_string_value(stem), -1));
    }
    if (!stems) {
        g_autofree char *pattern = g_strconcat(name, "_/", NULL);
        g_hash_table_add(claims, g_ascii_strdown(pattern, -1));
    }
}

GHashTable *gn_claimed_stems(const gn_run *run)
{
    GHashTable *claims = gn_string_set();
    g_autoptr(GPtrArray) names = gn_input_names(run);
    for (unsigned i = 0; i < names->len; i++) {
        g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", names->pdata[i]);
        if (!gn_is_forgotten(run, names->pdata[i]))
            claim_stems(claims, names->pdata[i], json_object_get(entry, "stems"));
    }
    for (unsigned i = 0; i < run->inputs->len; i++) {
        const gn_input *input = run->inputs->pdata[i];
        claim_stems(claims, input->name, input->stems);
    }
    return claims;
}

// A video claims its name, an underscore and a slash, which stands for any frame's number.
bool gn_claim_stem(GHashTable *claims, const char *stem)
{
    g_autofree char *lower = g_ascii_strdown(stem, -1);
    const char *bar = strrchr(lower, '_');
    g_autofree char *video = g_strndup(lower, bar ? bar - lower : 0);
    g_autofree char *pattern = g_strconcat(video, "_/", NULL);
    if (is_frame_of(lower, video) && g_hash_table_contains(claims, pattern))
        return false;
    return g_hash_table_add(claims, g_steal_pointer(&lower));
}

static bool has_namesake(const char *path, const char *const *given, bool stills)
{
    g_autofree char *name = plain_name(path, stills);
    for (; *given; given++) {
        g_autofree char *other_path = g_canonicalize_filename(*given, NULL);
        g_autofree char *other = plain_name(other_path, stills);
        if (same_name(name, other) && !same_file(path, other_path))
            return true;
    }
    return false;
}

// Namesakes that are given together all get their folder's name, so that order does not matter.
char *gn_new_name(const gn_run *run, const char *path, const char *const *given, bool stills)
{
    g_autofree char *plain = plain_name(path, stills);
    if (!name_is_taken(run, plain) && !has_namesake(path, given, stills))
        return g_steal_pointer(&plain);
    g_autofree char *folder = g_path_get_dirname(path), *place = plain_name(folder, true);
    g_autofree char *longer = g_strconcat(plain, "-", place, NULL), *placed = gn_safe_name(longer);
    char *name = g_strdup(placed);
    for (int n = 2; name_is_taken(run, name); n++) {
        g_free(name);
        name = g_strdup_printf("%s-%d", placed, n);
    }
    return name;
}
