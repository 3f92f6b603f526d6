#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "raw/raw.h"
#include "raw/xmp.h"

enum { MAX_SIDECAR_BYTES = 256 << 20 };

#define XMP_SPACE "http://ns.adobe.com/xap/1.0/"

static const gn_xmp_name label_name = {XMP_SPACE, "xmp", "Label"},
                         rating_name = {XMP_SPACE, "xmp", "Rating"};

// The label that we last set, by which a later run tells it from one that a person chose.
static const gn_xmp_name own_label_name = {"urn:gnomon:xmp/1.0/", "gnomon", "Label"};

// Where other programs note a colour label: darktable, digiKam and Lightroom.
static const struct {
    gn_xmp_name name;
    const char *none; // What stands for no label, besides no text.
} other_labels[] = {
    {{"http://darktable.sf.net/", "darktable", "colorlabels"}, ""},
    {{"http://www.digikam.org/ns/1.0/", "digiKam", "ColorLabel"}, "0"},
    {{"http://ns.adobe.com/photoshop/1.0/", "photoshop", "LabelColor"}, ""},
};

static const char blank_packet[] =
    "<x:xmpmeta xmlns:x=\"adobe:ns:meta/\">\n"
    " <rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\">\n"
    "  <rdf:Description rdf:about=\"\"/>\n"
    " </rdf:RDF>\n"
    "</x:xmpmeta>\n";

// The sidecar's path without its ".xmp".
static char *stem_of(const char *raw_path, gn_sidecar_style style)
{
    const char *dot = strrchr(raw_path, '.');
    const bool cut = style == GN_SIDECAR_LIGHTROOM && dot && !strchr(dot, G_DIR_SEPARATOR);
    return g_strndup(raw_path, cut ? (size_t)(dot - raw_path) : strlen(raw_path));
}

// It ends in ".XMP" if only such a one exists.
static char *sidecar_of(const char *raw_path, gn_sidecar_style style)
{
    g_autofree char *stem = stem_of(raw_path, style);
    g_autofree char *lower = g_strconcat(stem, ".xmp", NULL);
    g_autofree char *upper = g_strconcat(stem, ".XMP", NULL);
    const bool shouts =
        !g_file_test(lower, G_FILE_TEST_EXISTS) && g_file_test(upper, G_FILE_TEST_EXISTS);
    return g_strdup(shouts ? upper : lower);
}

typedef struct packet {
    char *path;
    GString *text;
    unsigned mode; // Of the file; 0 if there is none yet.
} packet;

static void packet_clear(packet *p)
{
    g_free(p->path);
    g_string_free(p->text, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(packet, packet_clear)

static bool load(packet *p, const char *raw_path, gn_sidecar_style style, gn_error *err)
{
    *p = (packet){sidecar_of(raw_path, style), g_string_new(blank_packet)};
    GStatBuf info;
    if (g_lstat(p->path, &info) != 0 && errno == ENOENT)
        return true;
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(p->path, &file, err))
        return false;
    if (file.size > MAX_SIDECAR_BYTES)
        return gn_fail(err, GN_ERROR_LIMIT, "%s: over the limit of %d bytes", p->path,
                       MAX_SIDECAR_BYTES);
    if (g_stat(p->path, &info) != 0)
        return gn_fail_errno(err, "%s", p->path);
    p->mode = info.st_mode;
    if (file.size)
        g_string_append_len(g_string_truncate(p->text, 0), (const char *)file.data,
                            (gssize)file.size);
    return true;
}

static bool store(const packet *p, gn_error *err)
{
    if (p->mode && !(p->mode & 0222))
        return gn_fail(err, GN_ERROR_IO, "%s: write-protected, and left as it is", p->path);
    return gn_file_write(p->path, p->text->str, p->text->len, err);
}

static bool refuse(const packet *p, gn_error *err)
{
    return gn_fail_in(err, "%s: left as it is", p->path);
}

bool gn_sidecar_read(const char *raw_path, gn_sidecar_style style, gn_sidecar *sidecar,
                     gn_error *err)
{
    *sidecar = (gn_sidecar){0};
    g_auto(packet) p;
    if (!load(&p, raw_path, style, err))
        return false;
    g_autofree char *label = gn_xmp_get(p.text, label_name, err);
    g_autofree char *rating = label ? gn_xmp_get(p.text, rating_name, err) : NULL;
    if (!rating)
        return gn_fail_in(err, "%s", p.path);
    g_strlcpy(sidecar->label, label, sizeof sidecar->label);
    const char *end;
    g_utf8_validate(sidecar->label, -1, &end);
    sidecar->label[end - sidecar->label] = '\0';
    sidecar->rating = (int)CLAMP(g_ascii_strtoll(rating, NULL, 10), -1, 5);
    return true;
}

bool gn_sidecar_rate(const char *raw_path, gn_sidecar_style style, int rating, gn_error *err)
{
    if (rating < -1 || rating > 5)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: a rating of %d is not -1 to 5", raw_path,
                       rating);
    char value[12];
    g_snprintf(value, sizeof value, "%d", rating);
    g_auto(packet) p;
    return load(&p, raw_path, style, err) &&
           (gn_xmp_set(p.text, rating_name, value, err) || refuse(&p, err)) && store(&p, err);
}

static bool has_other_label(const packet *p)
{
    for (size_t i = 0; i < G_N_ELEMENTS(other_labels); i++) {
        g_autofree char *value = gn_xmp_get(p->text, other_labels[i].name, NULL);
        if (!value || (*value && !g_str_equal(value, other_labels[i].none)))
            return true;
    }
    return false;
}

bool gn_sidecar_label(const char *raw_path, gn_sidecar_style style, gn_verdict verdict, bool *kept,
                      gn_error *err)
{
    const char *wanted = verdict == GN_VERDICT_OVEREXPOSED    ? "Red"
                         : verdict == GN_VERDICT_UNDEREXPOSED ? "Blue"
                                                              : NULL;
    *kept = false;
    g_auto(packet) p;
    if (!load(&p, raw_path, style, err))
        return false;
    g_autofree char *label = gn_xmp_get(p.text, label_name, err);
    g_autofree char *ours = label ? gn_xmp_get(p.text, own_label_name, err) : NULL;
    if (!ours)
        return refuse(&p, err);
    if (g_str_equal(label, wanted ? wanted : ""))
        return true;
    if (!g_str_equal(label, ours) || (!*ours && has_other_label(&p))) {
        *kept = wanted != NULL;
        return true;
    }
    return ((gn_xmp_set(p.text, label_name, wanted, err) &&
             gn_xmp_set(p.text, own_label_name, wanted, err)) ||
            refuse(&p, err)) &&
           store(&p, err);
}

// The files that would share one sidecar's name. Cards, macOS and Windows ignore its letter case,
// and a shoot may be copied to any of them.
typedef struct claims {
    const char *raws[2]; // The first two.
    const char *sidecar; // One that exists.
} claims;

typedef struct census {
    gn_sidecar_style style;
    GHashTable *folders; // That have been listed.
    GHashTable *claims;  // By folder and stem.
    GStringChunk *names;
} census;

static claims *claims_on(census *c, const char *folder, const char *name, gn_sidecar_style style)
{
    g_autofree char *stem = stem_of(name, style);
    g_autofree char *folded =
        g_utf8_validate(stem, -1, NULL) ? g_utf8_casefold(stem, -1) : g_ascii_strdown(stem, -1);
    g_autofree char *key = g_build_filename(folder, folded, NULL);
    claims *found = g_hash_table_lookup(c->claims, key);
    if (!found)
        g_hash_table_insert(c->claims, g_steal_pointer(&key), found = g_new0(claims, 1));
    return found;
}

static const claims *note_raw(census *c, const char *folder, const char *name)
{
    claims *on = claims_on(c, folder, name, c->style);
    if (!on->raws[0] || (!on->raws[1] && !g_str_equal(on->raws[0], name)))
        on->raws[on->raws[0] != NULL] = g_string_chunk_insert(c->names, name);
    return on;
}

static void note_folder(census *c, const char *folder)
{
    g_autoptr(GPtrArray) names =
        g_hash_table_add(c->folders, g_strdup(folder)) ? gn_folder_list(folder, NULL) : NULL;
    for (size_t i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i], *dot = strrchr(name, '.');
        if (gn_raw_is_named(name))
            note_raw(c, folder, name);
        else if (dot && g_ascii_strcasecmp(dot, ".xmp") == 0)
            claims_on(c, folder, name, GN_SIDECAR_LIGHTROOM)->sidecar =
                g_string_chunk_insert(c->names, name);
    }
}

static const claims *note_path(census *c, const char *path)
{
    g_autofree char *given = g_path_get_dirname(path);
    g_autofree char *real = realpath(given, NULL);
    g_autofree char *name = g_path_get_basename(path);
    note_folder(c, real ? real : given);
    return note_raw(c, real ? real : given, name);
}

static const char *rival_of(const char *path, gn_sidecar_style style, const claims *on)
{
    g_autofree char *name = g_path_get_basename(path);
    if (on->raws[1])
        return on->raws[g_str_equal(on->raws[0], name)];
    g_autofree char *own = sidecar_of(path, style);
    GStatBuf info;
    return on->sidecar && g_lstat(own, &info) != 0 ? on->sidecar : "";
}

char **gn_sidecar_find_rivals(const char *const *paths, gn_sidecar_style style)
{
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    census c = {style, folders, stems, names};
    const size_t count = g_strv_length((char **)paths);
    g_autofree const claims **claimed = g_new(const claims *, count + 1);
    for (size_t i = 0; i < count; i++)
        claimed[i] = note_path(&c, paths[i]);
    char **rivals = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        rivals[i] = g_strdup(rival_of(paths[i], style, claimed[i]));
    return rivals;
}
