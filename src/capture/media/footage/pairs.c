#include "capture/media/footage/pairs.h"

#include <string.h>

#include "base/lists.h"
#include "capture/media/footage/footage.h"

// The words that tell two lenses apart, with what must come before and after them.
static const struct naming {
    const char *before, *words[2], *after;
    bool vague; // Any two videos may be called so.
} namings[] = {
    {"_", {"00", "10"}, "_\\d"},            // Insta360.
    {"^G", {"PFR", "PBK"}, "\\d{4}"},       // GoPro Fusion,
    {"^G", {"F", "B"}, "\\d{6}"},           // its chapters and photos,
    {"^\\d{3}G", {"FRNT", "BACK"}, "$"},    // and its folders.
    {"^|[\\W_]", {"FR", "BK"}, "$|[\\W_]"}, // As tools name what they unpack.
    {"track_?", {"0", "5"}, "$|\\D"},
    {"track_?", {"0", "1"}, "$|\\D"},
    {"^|[\\W_]", {"front", "back"}, "$|[\\W_\\d]", true},
    {"^|[\\W_]", {"front", "rear"}, "$|[\\W_\\d]", true},
};

enum { NAMINGS = G_N_ELEMENTS(namings) };

// The name with the word of one side changed for the other's, or NULL if it has no such word.
static char *renamed(const char *name, const struct naming *n, int side)
{
    if (!strstr(name, n->words[side]))
        return NULL;
    g_autofree char *pattern =
        g_strdup_printf("(?:%s)\\K%s(?=%s)", n->before, n->words[side], n->after);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start, end;
    if (!g_regex_match(regex, name, 0, &match) || !g_match_info_fetch_pos(match, 0, &start, &end))
        return NULL;
    return g_strdup_printf("%.*s%s%s", start, name, n->words[!side], name + end);
}

// The name as it is, and each thing that the other side's may be.
static GPtrArray *counterparts(const char *path, int side, bool vague_too)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_path_get_basename(path));
    for (const struct naming *n = namings; n < namings + NAMINGS; n++) {
        char *other = !n->vague || vague_too ? renamed(names->pdata[0], n, side) : NULL;
        if (other)
            g_ptr_array_add(names, other);
    }
    return names;
}

typedef struct pairing {
    gn_projection asked;
    gn_aspect_probe *probe;
    GHashTable *listed; // The paths, by their names.
} pairing;

// The aspect of a lens or strip that can be what was asked for, or else 0.
static double half_aspect(const pairing *p, const char *path)
{
    const double aspect = p->probe(path);
    return (p->asked != GN_PROJECTION_EAC && gn_is_lens_shaped(aspect)) ||
                   (p->asked != GN_PROJECTION_FISHEYE && gn_is_strip_shaped(aspect))
               ? aspect
               : 0;
}

static bool are_halves(const pairing *p, const char *path, const char *other)
{
    const double aspect =
        other && g_file_test(other, G_FILE_TEST_IS_REGULAR) ? half_aspect(p, path) : 0;
    return aspect > 0 && aspect == p->probe(other);
}

// Takes `path` for the given side. The word may be in the file's name, its folder's, or both.
static char *find_partner(const pairing *p, const char *path, int side)
{
    const bool vague_too = p->asked != GN_PROJECTION_AUTO;
    g_autofree char *folder = g_path_get_dirname(path), *above = g_path_get_dirname(folder);
    g_autoptr(GPtrArray) names = counterparts(path, side, vague_too),
                         folders = counterparts(folder, side, vague_too);
    for (unsigned i = 1; i < names->len * folders->len; i++) {
        g_autofree char *other = g_build_filename(above, folders->pdata[i / names->len],
                                                  names->pdata[i % names->len], NULL);
        if (are_halves(p, path, other))
            return g_steal_pointer(&other);
    }
    for (unsigned i = 1; i < names->len; i++)
        if (are_halves(p, path, g_hash_table_lookup(p->listed, names->pdata[i])))
            return g_strdup(g_hash_table_lookup(p->listed, names->pdata[i]));
    return NULL;
}

static gn_pair pair_by_name(const pairing *p, const char *path)
{
    char *second = !gn_may_be_half(p->asked) ? NULL : find_partner(p, path, 0);
    char *first = !gn_may_be_half(p->asked) || second ? NULL : find_partner(p, path, 1);
    return first ? (gn_pair){first, g_strdup(path)} : (gn_pair){g_strdup(path), second};
}

static void clear_pair(void *pair)
{
    g_free(((gn_pair *)pair)->first);
    g_free(((gn_pair *)pair)->second);
}

GArray *gn_pair_up(const char *const *paths, gn_projection asked, gn_aspect_probe *probe)
{
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *const *path = paths; *path; path++)
        g_hash_table_insert(listed, g_path_get_basename(*path), (char *)*path);
    const pairing p = {asked, probe, listed};
    const bool in_order = asked == GN_PROJECTION_FISHEYE || asked == GN_PROJECTION_EAC;
    GArray *pairs = GN_LIST_OF(gn_pair, clear_pair);
    for (; *paths; paths++) {
        if (!g_hash_table_add(taken, g_strdup(*paths)))
            continue;
        gn_pair pair = pair_by_name(&p, *paths);
        gn_pair *last = pairs->len ? &g_array_index(pairs, gn_pair, pairs->len - 1) : NULL;
        if (pair.second) {
            g_hash_table_add(taken, g_strdup(pair.first));
            g_hash_table_add(taken, g_strdup(pair.second));
        }
        if (in_order && !pair.second && last && !last->second &&
            are_halves(&p, last->first, pair.first))
            last->second = pair.first;
        else
            g_array_append_val(pairs, pair);
    }
    return pairs;
}

bool gn_is_proxy(const char *path)
{
    return g_regex_match_simple("(^|/)(PRO_)?LRV_[^/]*$|\\.(lrv|lrf|thm)$", path,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
