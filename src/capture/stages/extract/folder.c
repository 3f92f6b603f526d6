#include "capture/stages/extract/folder.h"

#include "base/file.h"
#include "capture/stages/extract/extract.h"

static void clear_still(void *s)
{
    g_free(((gn_still *)s)->source);
    g_free(((gn_still *)s)->second);
    g_free(((gn_still *)s)->refusal);
}

static bool examine_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const gn_folder *f = context;
    gn_still *s = gn_still_at(f->input, index);
    return gn_image_read(
               s->source,
               &(gn_image_read_params){.header_only = true, .orientation = &s->orientation},
               &s->header, err) &&
           gn_metadata_read(s->source, &s->metadata, err) &&
           gn_project_fingerprint(f->ctx->project, s->source, s->second, &s->content, err);
}

static bool has_extension_among(const char *name, const char *extensions)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *word = g_strconcat(dot ? dot : ".", " ", NULL);
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return strstr(extensions, lower);
}

// Insta360's and GoPro's photos are JPEG files under other names.
const char *gn_still_extension(const char *name)
{
    return has_extension_among(name, ".insp .36p .jfif .jpe ") ? "jpg" : gn_frame_extension(name);
}

// Names the first file of each kind that is not read, but for sidecars, and folders of stills.
static void note_unread(gn_context *ctx, const char *path)
{
    static const char sidecars[] = ".xmp .txt .md .json .xml .csv .log .ini .db .dat .gpx .kml "
                                   ".srt .thm .aae .pp3 .pto .pts .cube ";
    g_autoptr(GHashTable) kinds = gn_string_lists();
    g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(g_free);
    GN_EACH_NEW (const char, name, gn_folder_list(path, NULL)) {
        const char *dot = strrchr(name, '.');
        if (gn_still_extension(name) || has_extension_among(name, sidecars))
            continue;
        g_autofree char *full = g_build_filename(path, name, NULL);
        g_autoptr(GPtrArray) inner = gn_folder_files(full, NULL);
        bool counts = !inner;
        GN_EACH (const char, file, inner)
            counts = counts || gn_still_extension(file);
        g_autofree char *kind = g_ascii_strdown(inner ? "/" : dot ? dot : "", -1);
        if (counts && !g_hash_table_contains(kinds, kind))
            g_ptr_array_add(order, g_strdup(kind));
        if (counts)
            gn_string_lists_add(kinds, kind, full);
    }
    GN_EACH (const char, kind, order) {
        const GPtrArray *files = g_hash_table_lookup(kinds, kind);
        g_autofree char *more = g_strdup_printf(" and %u more like it", files->len - 1);
        const bool video = has_extension_among(kind, ".mp4 .mov .mkv .webm .insv .360 .osv ");
        gn_tell(ctx, !video, "Left out %s%s: %s.", (char *)files->pdata[0],
                files->len > 1 ? more : "",
                *kind == '/' ? "a folder within is read only if " GN_OPT("images") " names it"
                : video      ? "a video is added with " GN_OPT("video")
                             : "stills must be JPEG, PNG, BMP, TIFF or WebP");
    }
}

static double still_aspect(const char *path)
{
    gn_image header;
    return gn_image_read(path, &(gn_image_read_params){.header_only = true}, &header, NULL)
               ? (double)header.width / header.height
               : 0;
}

// The gn_pair of each of a folder's first stills, up to `limit`.
static GArray *list_pairs(const char *path, gn_projection asked, unsigned limit, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_folder_files(path, err);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    GN_EACH (const char, name, names)
        if (paths->len < limit && gn_still_extension(name))
            g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    g_ptr_array_add(paths, NULL);
    return names ? gn_pair_up((const char *const *)paths->pdata, asked, still_aspect) : NULL;
}

char *gn_stills_home(const char *path, gn_projection asked)
{
    g_autoptr(GArray) pairs = list_pairs(path, asked, 1, NULL);
    return pairs && pairs->len ? g_path_get_dirname(g_array_index(pairs, gn_pair, 0).first)
                               : g_strdup(path);
}

static bool list_files(gn_context *ctx, gn_input *input, gn_error *err)
{
    g_autofree char *frames =
        g_canonicalize_filename(gn_project_path(ctx->project, GN_FRAMES_FOLDER), NULL);
    g_autoptr(GPtrArray) recorded = g_str_equal(frames, input->record.path)
                                        ? gn_project_files(ctx->project, GN_FRAMES_FOLDER)
                                        : NULL;
    if (recorded && recorded->len)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s: these are the project's own frames; leave out " GN_OPT("images"),
                       input->record.path);
    g_autoptr(GArray) pairs =
        list_pairs(input->record.path, input->settings.projection, UINT_MAX, err);
    input->members = GN_LIST_OF(gn_still, clear_still);
    GN_EACH (const gn_pair, pair, pairs)
        g_array_append_val(input->members,
                           ((gn_still){g_strdup(pair->first), g_strdup(pair->second)}));
    note_unread(ctx, input->record.path);
    if (pairs && !pairs->len)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: no JPEG, PNG, BMP, TIFF or WebP files",
                       input->record.path);
    return pairs && gn_each(ctx, NULL, NULL, input->members->len, examine_still,
                            &(gn_folder){ctx, input}, err);
}

static bool recognise(const gn_folder *f, const gn_still *s, gn_loaded_still *l, gn_error *err)
{
    const gn_machine *machine = &f->ctx->machine;
    const gn_sample sample = {s->source,         NULL,   &s->metadata, l->pictures,
                              s->second ? 2 : 1, s->flat};
    for (int i = 0; i < sample.count; i++) {
        if (!gn_planes_read(machine, i ? s->second : s->source, &l->planes[i], err))
            return false;
        l->pictures[i] = gn_planes_picture(&l->planes[i]);
    }
    return gn_footage_recognise(machine, &sample, &f->input->settings, &l->reading, err);
}

// A text that stills share if they have one size and the same tags.
static char *shape_of(const gn_still *s)
{
    const gn_sphere_tags *tags = &s->metadata.sphere;
    return g_strdup_printf("%d %d %d %d %s %a %a %a", s->header.width, s->header.height, !s->second,
                           !s->metadata.focal, tags->projection, tags->aspect, tags->window.width,
                           s->metadata.pixel_aspect);
}

enum { VOTERS = 5 };

static GPtrArray *stills_of_shape(const gn_folder *f, const char *shape)
{
    GPtrArray *alike = g_ptr_array_new();
    GN_EACH (gn_still, s, f->input->members) {
        g_autofree char *own = shape_of(s);
        if (g_str_equal(own, shape))
            g_ptr_array_add(alike, s);
    }
    return alike;
}

// Lets a few stills of a shape, from all over the folder, vote on whether they show lenses.
static gn_footage *find_lenses(const gn_folder *f, const char *shape)
{
    g_autoptr(GPtrArray) alike = stills_of_shape(f, shape);
    g_autofree gn_footage *lenses = NULL;
    int lead = 0;
    for (size_t i = 0, count = MIN(alike->len, VOTERS); alike->len > 1 && i < count; i++) {
        g_auto(gn_loaded_still) l = {0};
        if (!recognise(f, alike->pdata[(2 * i + 1) * alike->len / (2 * count)], &l, NULL) ||
            l.reading.findings.unsure)
            continue;
        lead += gn_footage_is_stitched(&l.reading.footage) ? -1 : 1;
        if (!lenses && !gn_footage_is_stitched(&l.reading.footage))
            lenses = g_memdup2(&l.reading.footage, sizeof l.reading.footage);
    }
    return lead > 0 ? g_steal_pointer(&lenses) : NULL;
}

bool gn_still_load(gn_folder *f, const gn_still *s, gn_loaded_still *l, gn_error *err)
{
    if (!recognise(f, s, l, err))
        return false;
    if (!l->reading.findings.unsure)
        return true;
    GN_LOCKED(&f->lock);
    g_autofree char *shape = shape_of(s);
    if (!f->lenses)
        f->lenses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!g_hash_table_contains(f->lenses, shape))
        g_hash_table_insert(f->lenses, g_strdup(shape), find_lenses(f, shape));
    const gn_footage *lenses = g_hash_table_lookup(f->lenses, shape);
    if (!lenses)
        return true;
    if (gn_footage_is_stitched(&l->reading.footage))
        l->reading.findings = (gn_findings){.reading = "dual fisheye, like the others"};
    l->reading.footage.layout = lenses->layout;
    l->reading.footage.width = lenses->width;
    l->reading.footage.height = lenses->height;
    return true;
}

// Likewise on whether they are flat, after the first has said `first`.
static bool are_flat(const gn_folder *f, const char *shape, bool first)
{
    g_autoptr(GPtrArray) alike = stills_of_shape(f, shape);
    const size_t count = MIN(alike->len, VOTERS);
    int lead = first ? 1 : -1;
    for (size_t i = 1; i < count && abs(lead) < 2; i++) {
        g_auto(gn_loaded_still) l = {0};
        if (recognise(f, alike->pdata[i * alike->len / count], &l, NULL))
            lead += l.reading.footage.flat ? 1 : -1;
    }
    return lead >= 0;
}

// What becomes of the stills of one shape.
typedef struct shape_class {
    bool readable, panorama, flat;
    bool on_trust; // See gn_findings.
    gn_error why_not;
    size_t path_length; // Of the path at the start of that message.
} shape_class;

// The first of a shape may be damaged or refused, while the others are sound and flat.
static bool finds_flat_one(gn_folder *f, const char *shape, gn_loaded_still *l)
{
    g_autoptr(GPtrArray) alike = stills_of_shape(f, shape);
    for (size_t i = 1, count = MIN(alike->len, VOTERS); i < count; i++) {
        gn_loaded_still_clear(l);
        *l = (gn_loaded_still){0};
        if (gn_still_load(f, alike->pdata[i * alike->len / count], l, NULL) &&
            l->reading.footage.flat)
            return true;
    }
    return false;
}

// A 2:1 still is judged when it is written. Of any other shape, the first has to be read now.
static const shape_class *classify(gn_folder *f, const gn_still *s, GHashTable *by_shape)
{
    static const shape_class usual = {.readable = true, .panorama = true};
    const char *tagged = s->metadata.sphere.projection;
    if (!s->second && gn_is_panorama(s->header.width, s->header.height) &&
        f->input->settings.projection != GN_PROJECTION_EAC &&
        f->input->settings.projection != GN_PROJECTION_FLAT &&
        (!*tagged || g_str_equal(tagged, GN_EQUIRECTANGULAR)))
        return &usual;
    g_autofree char *shape = shape_of(s);
    shape_class *p = g_hash_table_lookup(by_shape, shape);
    if (p)
        return p;
    g_auto(gn_loaded_still) l = {0};
    p = g_new0(shape_class, 1);
    p->readable = gn_still_load(f, s, &l, &p->why_not) || finds_flat_one(f, shape, &l);
    p->panorama = p->readable && f->input->settings.projection != GN_PROJECTION_FLAT &&
                  gn_require_panorama(s->source, l.reading.footage.width, l.reading.footage.height,
                                      &p->why_not);
    p->flat = p->readable && !p->panorama && are_flat(f, shape, l.reading.footage.flat);
    p->on_trust = p->panorama && l.reading.findings.on_trust;
    p->path_length = g_str_has_prefix(p->why_not.message, s->source) ? strlen(s->source) : 0;
    g_hash_table_insert(by_shape, g_steal_pointer(&shape), p);
    return p;
}

// What is neither a panorama nor flat is a stray among those. So are icons, and flat stills that an
// earlier run has left out, until their folder is named again.
static bool leave_out_strays(gn_context *ctx, gn_input *input, gn_error *err)
{
    g_autoptr(GHashTable) by_shape = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(gn_folder) f = {ctx, input, .lock = GN_MUTEX_INIT};
    enum { LEAST_SIDE = 160 };
    unsigned panoramas = 0, certain = 0, flat = 0;
    GN_EACH (const gn_still, s, input->members) {
        const shape_class *p = classify(&f, s, by_shape);
        panoramas += p->panorama;
        flat += p->flat;
        certain += p->panorama && !p->on_trust;
    }
    for (unsigned i = 0; i < input->members->len; i++) {
        gn_still *s = gn_still_at(input, i);
        const shape_class *p = classify(&f, s, by_shape);
        const bool fit =
            p->flat && (!panoramas || MIN(s->header.width, s->header.height) >= LEAST_SIDE);
        s->flat = fit && (!panoramas || input->named || input->before.flat);
        input->record.flat |= s->flat;
        if (s->flat)
            continue;
        if (!panoramas && !flat && (!p->readable || ctx->feeds_faces))
            return gn_fail(err, p->why_not.status, "%s", p->why_not.message);
        if ((!panoramas && (!flat || (p->readable && !ctx->feeds_faces))) ||
            (p->panorama && !(p->on_trust && certain)))
            continue;
        if (fit)
            gn_note(ctx,
                    "Left out %s, which is flat; it joins if " GN_OPT(
                        "images") " names its folder again.",
                    s->source);
        else if (p->readable)
            gn_note(ctx, "Left out %s: %dx%d is no 2:1 panorama.", s->source, s->header.width,
                    s->header.height);
        else
            gn_note(ctx, "Left out %s%s%s.", s->source, p->path_length ? "" : ": ",
                    p->why_not.message + p->path_length);
        g_array_remove_index(input->members, i--);
    }
    return true;
}

bool gn_list_stills(gn_context *ctx, gn_input *input, gn_error *err)
{
    return list_files(ctx, input, err) && leave_out_strays(ctx, input, err);
}
