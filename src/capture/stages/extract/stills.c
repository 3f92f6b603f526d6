// Extracting from a folder of stills. One that is already an upright panorama is copied as it is.
#include <math.h>

#include "base/file.h"
#include "capture/media/footage/pairs.h"
#include "capture/stages/extract/content.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/output.h"

typedef struct still {
    char *source, *second; // The second is another lens's file, or NULL.
    gn_image header;
    int orientation;
    gn_metadata metadata;
    gn_hash content;
    gn_frame_record frame;
    bool due;
    gn_findings findings; // Once it is written.
    char *refusal;        // Why it was left out after all.
} still;

// A still in memory.
typedef struct loaded {
    gn_planes planes[2];
    gn_picture pictures[2];
    gn_footage footage;
    gn_findings findings;
} loaded;

static void clear_loaded(loaded *l)
{
    gn_planes_clear(&l->planes[0]);
    gn_planes_clear(&l->planes[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(loaded, clear_loaded)

typedef struct folder {
    gn_context *ctx;
    gn_input *input;
    gn_score *scores;
    gn_miniature *miniatures;
    gn_mutex lock;
    GHashTable
        *lenses; // By shape_of(): the gn_footage of such stills if they show lenses, or NULL.
} folder;

static void clear_folder(folder *f)
{
    g_clear_pointer(&f->lenses, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(folder, clear_folder)

static void clear_still(void *s)
{
    g_free(((still *)s)->source);
    g_free(((still *)s)->second);
    g_free(((still *)s)->refusal);
}

static still *member(const gn_input *input, size_t index)
{
    return &g_array_index(input->members, still, index);
}

static int64_t most_pixels(const gn_input *input)
{
    int64_t most = 0;
    for (unsigned i = 0; i < input->members->len; i++)
        most = MAX(most, (int64_t)member(input, i)->header.width * member(input, i)->header.height);
    return most;
}

static bool examine_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const folder *f = context;
    still *s = member(f->input, index);
    return gn_image_read(
               s->source,
               &(gn_image_read_params){.header_only = true, .orientation = &s->orientation},
               &s->header, err) &&
           gn_metadata_read(s->source, &s->metadata, err) &&
           gn_fingerprint_files(f->ctx->project, s->source, s->second, &s->content, err);
}

static bool has_extension_among(const char *name, const char *extensions)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *word = g_strconcat(dot ? dot : ".", " ", NULL);
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return strstr(extensions, lower);
}

// Insta360's and GoPro's photos are JPEG files under other names.
static const char *extension_for(const char *name)
{
    return has_extension_among(name, ".insp .36p .jfif .jpe ") ? "jpg" : gn_frame_extension(name);
}

// Names the first file of each kind that is not read, but for sidecars, and folders of stills.
static void note_unread(gn_context *ctx, const char *path)
{
    static const char sidecars[] = ".xmp .txt .md .json .xml .csv .log .ini .db .dat .gpx .kml "
                                   ".srt .thm .aae .pp3 .pto .pts .cube ";
    g_autoptr(GPtrArray) names = gn_folder_list(path, NULL);
    g_autoptr(GHashTable) kinds = gn_string_lists();
    g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i], *dot = strrchr(name, '.');
        if (extension_for(name) || has_extension_among(name, sidecars))
            continue;
        g_autofree char *full = g_build_filename(path, name, NULL);
        g_autoptr(GPtrArray) inner = gn_folder_files(full, NULL);
        bool counts = !inner;
        for (unsigned k = 0; inner && k < inner->len && !counts; k++)
            counts = extension_for(inner->pdata[k]);
        g_autofree char *kind = g_ascii_strdown(inner ? "/" : dot ? dot : "", -1);
        if (counts && !g_hash_table_contains(kinds, kind))
            g_ptr_array_add(order, g_strdup(kind));
        if (counts)
            gn_string_lists_add(kinds, kind, full);
    }
    for (unsigned i = 0; i < order->len; i++) {
        const char *kind = order->pdata[i];
        const GPtrArray *files = g_hash_table_lookup(kinds, kind);
        g_autofree char *more = g_strdup_printf(" and %u more like it", files->len - 1);
        const bool video = has_extension_among(kind, ".mp4 .mov .mkv .webm .insv .360 .osv ");
        (video ? gn_say : gn_note)(
            ctx, "Left out %s%s: %s.", (char *)files->pdata[0], files->len > 1 ? more : "",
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
static GArray *list_pairs(const char *path, gn_projection wish, unsigned limit, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_folder_files(path, err);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; names && i < names->len && paths->len < limit; i++)
        if (extension_for(names->pdata[i]))
            g_ptr_array_add(paths, g_build_filename(path, names->pdata[i], NULL));
    g_ptr_array_add(paths, NULL);
    return names ? gn_pair_up((const char *const *)paths->pdata, wish, still_aspect) : NULL;
}

char *gn_stills_home(const char *path, gn_projection wish)
{
    g_autoptr(GArray) pairs = list_pairs(path, wish, 1, NULL);
    return pairs && pairs->len ? g_path_get_dirname(g_array_index(pairs, gn_pair, 0).first)
                               : g_strdup(path);
}

static bool list_stills(gn_context *ctx, gn_input *input, gn_error *err)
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
    input->members = g_array_new(false, false, sizeof(still));
    g_array_set_clear_func(input->members, clear_still);
    for (unsigned i = 0; pairs && i < pairs->len; i++) {
        const gn_pair *pair = &g_array_index(pairs, gn_pair, i);
        g_array_append_vals(input->members, &(still){g_strdup(pair->first), g_strdup(pair->second)},
                            1);
    }
    note_unread(ctx, input->record.path);
    if (pairs && !pairs->len)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: no JPEG, PNG, BMP, TIFF or WebP files",
                       input->record.path);
    return pairs &&
           gn_each(ctx, NULL, NULL, input->members->len, examine_still, &(folder){ctx, input}, err);
}

static bool recognise(const folder *f, const still *s, loaded *l, gn_error *err)
{
    const gn_machine *machine = &f->ctx->machine;
    const gn_sample sample = {s->source, NULL, &s->metadata, l->pictures, s->second ? 2 : 1};
    for (int i = 0; i < sample.count; i++) {
        if (!gn_planes_read(machine, i ? s->second : s->source, &l->planes[i], err))
            return false;
        l->pictures[i] = gn_planes_picture(&l->planes[i]);
    }
    return gn_footage_recognise(machine, &sample, &f->input->settings, &l->footage, &l->findings,
                                err);
}

// A text that stills share if they have one size and the same tags.
static char *shape_of(const still *s)
{
    const gn_sphere_tags *tags = &s->metadata.sphere;
    return g_strdup_printf("%d %d %d %s %a %a %a", s->header.width, s->header.height, !s->second,
                           tags->projection, tags->aspect, tags->window.width,
                           s->metadata.pixel_aspect);
}

// Lets a few stills of a shape, from all over the folder, vote on whether they show lenses.
static gn_footage *find_lenses(const folder *f, const char *shape)
{
    enum { VOTERS = 5 };
    g_autoptr(GPtrArray) alike = g_ptr_array_new();
    for (unsigned i = 0; i < f->input->members->len; i++) {
        g_autofree char *own = shape_of(member(f->input, i));
        if (g_str_equal(own, shape))
            g_ptr_array_add(alike, member(f->input, i));
    }
    g_autofree gn_footage *lenses = NULL;
    int lead = 0;
    for (size_t i = 0, count = MIN(alike->len, VOTERS); alike->len > 1 && i < count; i++) {
        g_auto(loaded) l = {0};
        if (!recognise(f, alike->pdata[(2 * i + 1) * alike->len / (2 * count)], &l, NULL) ||
            l.findings.unsure)
            continue;
        lead += gn_footage_is_stitched(&l.footage) ? -1 : 1;
        if (!lenses && !gn_footage_is_stitched(&l.footage))
            lenses = g_memdup2(&l.footage, sizeof l.footage);
    }
    return lead > 0 ? g_steal_pointer(&lenses) : NULL;
}

// A still that is too dark or too plain to judge takes the lenses of the others.
static bool read_still(folder *f, const still *s, loaded *l, gn_error *err)
{
    if (!recognise(f, s, l, err))
        return false;
    if (!l->findings.unsure)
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
    if (gn_footage_is_stitched(&l->footage))
        l->findings = (gn_findings){.reading = "dual fisheye, like the others"};
    l->footage.layout = lenses->layout;
    l->footage.width = lenses->width;
    l->footage.height = lenses->height;
    return true;
}

// What becomes of the stills of one shape.
typedef struct prospect {
    bool readable, panorama;
    bool on_trust; // See gn_findings.
    gn_error why_not;
    size_t path_length; // Of the path at the start of that message.
} prospect;

// A 2:1 still is judged when it is written. Of any other shape, the first has to be read now.
static const prospect *prospect_of(folder *f, const still *s, GHashTable *by_shape)
{
    static const prospect usual = {.readable = true, .panorama = true};
    const char *tagged = s->metadata.sphere.projection;
    if (!s->second && gn_is_panorama(s->header.width, s->header.height) &&
        f->input->settings.projection != GN_PROJECTION_EAC &&
        (!*tagged || g_str_equal(tagged, GN_EQUIRECTANGULAR)))
        return &usual;
    g_autofree char *shape = shape_of(s);
    prospect *p = g_hash_table_lookup(by_shape, shape);
    if (p)
        return p;
    g_auto(loaded) l = {0};
    p = g_new0(prospect, 1);
    p->readable = read_still(f, s, &l, &p->why_not);
    p->panorama = p->readable &&
                  gn_require_panorama(s->source, l.footage.width, l.footage.height, &p->why_not);
    p->on_trust = p->panorama && l.findings.on_trust;
    p->path_length = g_str_has_prefix(p->why_not.message, s->source) ? strlen(s->source) : 0;
    g_hash_table_insert(by_shape, g_steal_pointer(&shape), p);
    return p;
}

// Among panoramas, other pictures are strays.
static bool leave_out_strays(gn_context *ctx, gn_input *input, gn_error *err)
{
    g_autoptr(GHashTable) by_shape = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(folder) f = {ctx, input, .lock = GN_MUTEX_INIT};
    unsigned panoramas = 0, certain = 0;
    for (unsigned i = 0; i < input->members->len; i++) {
        const prospect *p = prospect_of(&f, member(input, i), by_shape);
        panoramas += p->panorama;
        certain += p->panorama && !p->on_trust;
    }
    for (unsigned i = 0; i < input->members->len; i++) {
        const still *s = member(input, i);
        const prospect *p = prospect_of(&f, s, by_shape);
        if (!panoramas && (!p->readable || ctx->feeds_faces))
            return gn_fail(err, p->why_not.status, "%s", p->why_not.message);
        if (!panoramas || (p->panorama && !(p->on_trust && certain)))
            continue;
        if (p->readable)
            gn_note(ctx, "Left out %s: %dx%d is no 2:1 panorama.", s->source, s->header.width,
                    s->header.height);
        else
            gn_note(ctx, "Left out %s%s%s.", s->source, p->path_length ? "" : ": ",
                    p->why_not.message + p->path_length);
        g_array_remove_index(input->members, i--);
    }
    return true;
}

typedef struct claimant {
    gn_context *ctx;
    const gn_namer *namer;
    const still *still;
} claimant;

// By another input's frame, or by a picture of the user's.
static bool is_taken(void *context, const char *stem)
{
    const claimant *c = context;
    if (gn_namer_is_claimed(c->namer, stem))
        return true;
    g_autofree char *path =
        g_strdup_printf(GN_FRAMES_FOLDER "/%s.%s", stem, c->still->frame.extension);
    gn_file_state state;
    return gn_project_inspect(c->ctx->project, path, &state, NULL) && state.owner == GN_FOREIGN &&
           state.content != c->still->content;
}

// What a still is called in its input's entry.
static char *key_of(const still *s)
{
    g_autofree char *name = g_path_get_basename(s->source);
    return g_uri_escape_string(name, " ", true);
}

// Recipes name a large still by its samples alone for as long as it is as it was first seen.
static bool heed_all_bytes(gn_context *ctx, gn_input *input, still *s, gn_error *err)
{
    gn_hash whole;
    if (!gn_hash_large_files(ctx, s->source, s->second, &whole, err))
        return false;
    if (!whole)
        return true;
    g_autofree char *key = key_of(s);
    const gn_hash first = gn_json_hash(input->before.first_contents, key);
    json_object_set_new(input->first_contents, key, gn_hash_json(first ? first : whole));
    if (first && first != whole)
        s->content = gn_hash_pair(s->content, whole);
    return true;
}

// The recipes of what is done to a folder's stills.
typedef struct treatments {
    gn_hash of_view, of_file[2]; // With positions and without.
} treatments;

static treatments treatments_of(const gn_options *options, gn_hash lut)
{
    const int quality = gn_input_params_from(options).quality;
    return (treatments){gn_treatment_recipe(options, lut, false, 0),
                        {gn_treatment_recipe(options, lut, false, quality),
                         gn_treatment_recipe(options, lut, true, quality)}};
}

static void name_frame(gn_context *ctx, gn_input *input, gn_namer *namer, unsigned index,
                       const treatments *t)
{
    still *s = member(input, index);
    g_autofree char *whole = gn_safe_stem(s->source), *plain = gn_short_name(whole),
                    *key = key_of(s);
    const char *recorded = gn_json_text(input->before.stems, key);
    gn_frame_record *frame = &s->frame;
    frame->extension = !input->params.has_format           ? extension_for(s->source)
                       : input->params.format == GN_AS_JPG ? "jpg"
                                                           : "png";
    frame->stem = gn_own(ctx->project,
                         *recorded ? gn_safe_name(recorded)
                                   : gn_free_name(plain, "", is_taken, &(claimant){ctx, namer, s}));
    frame->path = gn_text(ctx->project, GN_FRAMES_FOLDER "/%s.%s", frame->stem, frame->extension);
    frame->source =
        (gn_source){input->name, index, NAN, gn_still_recipe(s->content, t->of_view, NULL)};
    frame->identity = gn_still_recipe(s->content, t->of_file[ctx->faces->no_gps], frame->extension);
    gn_namer_claim(namer, frame->stem);
    json_object_set_new(input->stems, key, json_string(frame->stem));
}

// Format 1 had no `contents`, so only the recipe of a still's frame tells whether it is the same
// still. If it is, the frame gets the view that it lacks.
static bool check_old_frame(gn_project *project, gn_input *input, const still *s,
                            const treatments *old, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_record_find(project->record, "frame", s->frame.stem);
    gn_output file = {0};
    for (unsigned i = 0; i < paths->len && !file.source.input; i++)
        gn_project_find(project, paths->pdata[i], &file);
    if (!file.source.input || !file.recipe)
        return true;
    file.source.view = gn_still_recipe(s->content, old->of_view, NULL);
    for (int no_gps = 0; no_gps < 2; no_gps++)
        if (file.recipe ==
            gn_still_recipe(s->content, old->of_file[no_gps], gn_frame_extension(file.path)))
            return gn_project_amend(project, &file, err);
    gn_set_add(input->replaced, s->frame.stem);
    return true;
}

static bool find_replaced(gn_project *project, gn_input *input, gn_error *err)
{
    const json_t *before = input->before.contents;
    g_autoptr(gn_options) options = gn_options_merge(NULL, input->before.options, NULL);
    const treatments old = treatments_of(options, input->before.lut);
    input->contents = json_is_object(before) ? json_deep_copy(before) : json_object();
    for (unsigned i = 0; i < input->members->len; i++) {
        const still *s = member(input, i);
        g_autofree char *key = key_of(s);
        if (json_object_get(before, key) && gn_json_hash(before, key) != s->content)
            gn_set_add(input->replaced, s->frame.stem);
        json_object_set_new(input->contents, key, gn_hash_json(s->content));
        if (input->before.path && !before && !check_old_frame(project, input, s, &old, err))
            return false;
    }
    return true;
}

bool gn_stills_examine(gn_context *ctx, gn_input *input, gn_namer *namer, gn_error *err)
{
    input->stems = json_object();
    input->first_contents = json_object();
    const gn_grade *grade; // Asked for now, so that a bad LUT is refused before any work.
    if (!gn_settings_init(&input->settings, &input->params.footage, err) ||
        !gn_settings_grade(&input->settings, GN_TRANSFER_SDR, false, &grade, err) ||
        !list_stills(ctx, input, err) || !leave_out_strays(ctx, input, err))
        return false;
    const treatments now = treatments_of(input->options, input->settings.lut_hash);
    for (unsigned i = 0; i < input->members->len; i++) {
        if (!heed_all_bytes(ctx, input, member(input, i), err))
            return false;
        name_frame(ctx, input, namer, i, &now);
        input->record.fingerprint =
            gn_hash_pair(input->record.fingerprint, member(input, i)->content);
    }
    return find_replaced(ctx->project, input, err);
}

static bool score_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    folder *f = context;
    g_auto(gn_scorer) scorer = {&f->ctx->machine, f->input->params.scale};
    g_auto(loaded) l = {0};
    f->scores[index].frame = (int64_t)index;
    return read_still(f, member(f->input, index), &l, err) &&
           gn_scorer_measure(&scorer, &l.footage, l.pictures, l.footage.pictures, &f->scores[index],
                             &f->miniatures[index], err);
}

static GArray *obtain_scores(gn_context *ctx, gn_input *input, gn_error *err)
{
    const unsigned count = input->members->len;
    const gn_hash recipe = gn_still_scores_recipe(input->record.fingerprint, input->params.scale);
    g_autoptr(GArray) scores = NULL;
    if (!gn_scores_load(ctx->project, input, recipe, &scores, err) || scores)
        return g_steal_pointer(&scores);
    scores = g_array_set_size(g_array_new(false, true, sizeof(gn_score)), count);
    g_autofree gn_miniature *miniatures = g_new(gn_miniature, count);
    g_autofree char *task = g_strconcat("score ", input->name, NULL);
    g_auto(folder) f = {ctx, input, (gn_score *)scores->data, miniatures, GN_MUTEX_INIT};
    if (!gn_each_panorama(ctx, task, "stills", count, most_pixels(input), score_still, &f, err))
        return NULL;
    for (unsigned i = 1; i < count; i++)
        f.scores[i].motion = gn_motion(&miniatures[i - 1], &miniatures[i]);
    return gn_scores_save(ctx->project, input, recipe, scores, NULL, err) ? g_steal_pointer(&scores)
                                                                          : NULL;
}

static GArray *pick_stills(gn_context *ctx, gn_input *input, bool whole_share, gn_error *err)
{
    gn_selection selection = input->params.selection;
    g_autoptr(GArray) picks = g_array_new(false, false, sizeof(gn_pick));
    if (!gn_selection_filters(&selection)) {
        for (unsigned i = 0; i < input->members->len; i++)
            if (gn_share_has(ctx, i))
                g_array_append_vals(picks, &(gn_pick){i}, 1);
    } else if (whole_share) {
        g_autoptr(GArray) scores = obtain_scores(ctx, input, err);
        selection.mode = GN_SELECT_CHUNK;
        selection.chunk_size = 1;
        selection.min_gap = 0;
        return scores ? gn_select(&selection, (const gn_score *)scores->data, scores->len) : NULL;
    }
    return g_steal_pointer(&picks);
}

static bool copy_still(const folder *f, const still *s, const gn_planes *planes, gn_error *err)
{
    const gn_output output = gn_frame_output(&s->frame);
    const bool strip = f->ctx->faces->no_gps;
    g_auto(gn_mapped) file = {0};
    g_auto(gn_bytes) bare = {0};
    return gn_file_map(s->source, &file, err) && (!strip || gn_jpeg_strip(file, &bare, err)) &&
           gn_project_write(f->ctx->project, &output, strip ? bare.data : file.data,
                            strip ? bare.size : file.size, err) &&
           gn_offer_frame(f->ctx, &s->frame, planes, err);
}

// Stitchers leave transparent what no photo covered. Allocates `alpha` only if part of it is.
static bool read_alpha(const still *s, const gn_footage *footage, gn_image *alpha, gn_error *err)
{
    g_auto(gn_image) pairs = {0};
    if (s->header.channels % 2 || !gn_footage_is_stitched(footage) || footage->stereo ||
        !gn_is_panorama(footage->width, footage->height))
        return true;
    *alpha = (gn_image){s->header.width, s->header.height, 1, GN_U8};
    if (!gn_image_read(s->source, &(gn_image_read_params){2, true}, &pairs, err) ||
        !gn_image_alloc(alpha, err))
        return false;
    const size_t count = (size_t)MIN(alpha->width, pairs.width) * MIN(alpha->height, pairs.height);
    size_t opaque = 0;
    for (size_t i = 0; i < count; i++)
        opaque += (((uint8_t *)alpha->data)[i] = ((uint8_t *)pairs.data)[2 * i + 1]) > 127;
    if (!opaque || opaque == count)
        gn_image_free(alpha);
    return true;
}

static bool can_be_copied(const still *s, const gn_footage *footage, bool placed)
{
    const gn_image_format format = gn_image_format_of(s->frame.path);
    return gn_footage_is_plain(footage) && s->orientation == 1 &&
           (format == gn_image_format_of(s->source) || format == s->metadata.format) &&
           s->metadata.transfer != GN_H273_LINEAR &&
           (placed || s->metadata.format == GN_FORMAT_JPEG);
}

static bool write_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    folder *f = context;
    still *s = member(f->input, index);
    const bool placed = !f->ctx->faces->no_gps;
    g_auto(loaded) l = {0};
    g_auto(gn_planes) developed = {0};
    g_auto(gn_image) alpha = {0};
    gn_error cause;
    if (!s->due)
        return true;
    if (!read_still(f, s, &l, &cause)) {
        const bool refused = l.planes->planes->data && cause.status == GN_ERROR_UNSUPPORTED;
        s->refusal = refused ? g_strdup(cause.message) : NULL;
        return refused || gn_fail(err, cause.status, "%s", cause.message);
    }
    if ((f->ctx->feeds_faces &&
         !gn_require_panorama(s->source, l.footage.width, l.footage.height, err)) ||
        !read_alpha(s, &l.footage, &alpha, err) ||
        !gn_coverage_write(f->ctx, &s->frame, &l.footage, alpha.data ? &alpha : NULL, err))
        return false;
    s->findings = l.findings;
    if (placed)
        s->frame.position = s->metadata.position;
    if (can_be_copied(s, &l.footage, placed))
        return copy_still(f, s, l.planes, err);
    return gn_footage_develop(&f->ctx->machine, &l.footage, l.pictures,
                              gn_space_for(gn_image_format_of(s->frame.path)), &developed, err) &&
           gn_frame_write(f->ctx, f->input, &s->frame, &developed, err);
}

// A still that turned out to be no panorama is a stray too, unless the folder has no other.
static bool leave_out_refused(gn_context *ctx, const gn_input *input, gn_error *err)
{
    for (unsigned i = 0; i < input->members->len; i++) {
        const still *s = member(input, i);
        if (!s->refusal)
            continue;
        g_hash_table_remove(input->picked, s->frame.path);
        if (!g_hash_table_size(input->picked) && gn_has_whole_project(ctx))
            return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s", s->refusal);
        gn_note(ctx, "Left out %s.", s->refusal);
    }
    return true;
}

// Tells each kind of reading, or of doubt, for the first still that has it. A kind is known by its
// first words, which come before any number that varies much.
static void tell_findings(gn_context *ctx, const gn_input *input, bool doubts)
{
    g_autofree bool *told = g_new0(bool, input->members->len + 1);
    for (unsigned i = 0; i < input->members->len; i++) {
        gn_findings first = member(input, i)->findings;
        const char *text = doubts ? first.doubt : first.reading;
        unsigned count = 0;
        if (told[i] || !*text)
            continue;
        for (unsigned k = i; k < input->members->len; k++) {
            const gn_findings *other = &member(input, k)->findings;
            if (strncmp(text, doubts ? other->doubt : other->reading, doubts ? 20 : 12) == 0)
                count += told[k] = true;
        }
        const char *stem = member(input, i)->frame.stem;
        g_autofree char *subject = g_strdup_printf("%s (first of %u)", stem, count);
        *(doubts ? first.reading : first.doubt) = 0;
        gn_findings_tell(ctx, count > 1 ? subject : stem, &first);
    }
}

// If a frame is made again and its faces are not, they go first.
static bool mark_due(gn_context *ctx, still *s, gn_error *err)
{
    return gn_frame_is_due(ctx->project, &s->frame, &s->due, err) &&
           (!s->due || ctx->feeds_faces || !gn_project_has(ctx->project, s->frame.path) ||
            gn_retire_frame(ctx->project, s->frame.stem, false, err));
}

bool gn_extract_stills(gn_context *ctx, gn_input *input, bool whole_share, gn_error *err)
{
    g_autoptr(GArray) picks = pick_stills(ctx, input, whole_share, err);
    for (unsigned i = 0; picks && i < picks->len; i++) {
        const int64_t index = g_array_index(picks, gn_pick, i).frame;
        if (index >= input->members->len)
            continue; // A row that the user added to the CSV.
        still *s = member(input, index);
        g_hash_table_insert(input->picked, (char *)s->frame.path, (char *)s->frame.stem);
        if (!mark_due(ctx, s, err))
            return false;
    }
    g_autofree char *task = g_strconcat("extract ", input->name, NULL);
    g_auto(folder) f = {ctx, input, .lock = GN_MUTEX_INIT};
    if (!picks ||
        !gn_each_panorama(ctx, task, "stills", input->members->len, most_pixels(input), write_still,
                          &f, err) ||
        !leave_out_refused(ctx, input, err))
        return false;
    tell_findings(ctx, input, false);
    tell_findings(ctx, input, true);
    gn_say(ctx, "%s: took %u of %u stills.", input->name, g_hash_table_size(input->picked),
           input->members->len);
    return true;
}
