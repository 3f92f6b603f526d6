// Extracting from a folder of stills. One that is already an upright panorama is copied as it is.
#include <math.h>

#include "base/file.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/folder.h"
#include "capture/stages/extract/output.h"

static int64_t most_pixels(const gn_input *input)
{
    int64_t most = 0;
    GN_EACH (const gn_still, s, input->members)
        most = MAX(most, (int64_t)s->header.width * s->header.height);
    return most;
}

typedef struct name_query {
    gn_context *ctx;
    const gn_namer *namer;
    const gn_still *still;
} name_query;

// By another input's frame, or by a picture of the user's.
static bool is_taken(void *context, const char *stem)
{
    const name_query *c = context;
    if (gn_namer_is_claimed(c->namer, stem))
        return true;
    g_autofree char *path =
        g_strdup_printf(GN_FRAMES_FOLDER "/%s.%s", stem, c->still->frame.extension);
    gn_file_state state;
    return gn_project_inspect(c->ctx->project, path, &state, NULL) && state.owner == GN_FOREIGN &&
           state.content != c->still->content;
}

// What a still is called in its input's entry.
static char *key_of(const gn_still *s)
{
    g_autofree char *name = g_path_get_basename(s->source);
    return g_uri_escape_string(name, " ", true);
}

// Recipes name a large still by its samples alone for as long as it is as it was first seen.
static bool hash_whole_file(gn_context *ctx, gn_input *input, gn_still *s, gn_error *err)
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

// A camera is the same whichever way up it is held.
static void describe_lens(const gn_input *input, const gn_still *s, gn_frame_source *source)
{
    const int width = s->header.width, height = s->header.height;
    source->lens = gn_hash_of("lens %s %d %d %d " GN_HASH_FORMAT, input->name, MAX(width, height),
                              MIN(width, height), s->metadata.focal,
                              gn_hash_bytes(s->metadata.camera, sizeof s->metadata.camera));
    source->focal = s->metadata.focal;
    source->portrait = height > width;
}

static void name_frame(gn_context *ctx, gn_input *input, gn_namer *namer, unsigned index,
                       const treatments *t)
{
    gn_still *s = gn_still_at(input, index);
    g_autofree char *whole = gn_safe_stem(s->source), *plain = gn_short_name(whole),
                    *key = key_of(s);
    const char *recorded = gn_json_text(input->before.stems, key);
    gn_frame_record *frame = &s->frame;
    frame->extension = !input->params.has_format           ? gn_still_extension(s->source)
                       : input->params.format == GN_AS_JPG ? "jpg"
                                                           : "png";
    frame->stem = gn_own(
        ctx->project, *recorded ? gn_safe_name(recorded)
                                : gn_free_name(plain, "", is_taken, &(name_query){ctx, namer, s}));
    frame->path = gn_text(ctx->project, GN_FRAMES_FOLDER "/%s.%s", frame->stem, frame->extension);
    frame->source =
        (gn_frame_source){input->name, index, NAN, gn_still_recipe(s->content, t->of_view, NULL)};
    if (s->flat)
        describe_lens(input, s, &frame->source);
    frame->identity = gn_still_recipe(s->content, t->of_file[ctx->faces->no_gps], frame->extension);
    gn_namer_claim(namer, frame->stem);
    json_object_set_new(input->stems, key, json_string(frame->stem));
}

// Format 1 had no `contents`, so only the recipe of a still's frame tells whether it is the same
// still. If it is, the frame gets the view that it lacks.
static bool check_old_frame(gn_project *project, gn_input *input, const gn_still *s,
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
    GN_EACH (const gn_still, s, input->members) {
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
        !gn_list_stills(ctx, input, err))
        return false;
    const treatments now = treatments_of(input->options, input->settings.lut_hash);
    for (unsigned i = 0; i < input->members->len; i++) {
        gn_still *s = gn_still_at(input, i);
        if (!hash_whole_file(ctx, input, s, err))
            return false;
        name_frame(ctx, input, namer, i, &now);
        if (!s->flat)
            input->widest_still = MAX(input->widest_still, s->header.width * (s->second ? 2 : 1));
        input->record.fingerprint = gn_hash_pair(input->record.fingerprint, s->content);
    }
    return find_replaced(ctx->project, input, err);
}

static bool score_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    gn_folder *f = context;
    g_auto(gn_scorer) scorer = {&f->ctx->machine, f->input->params.scale};
    g_auto(gn_loaded_still) l = {0};
    f->scores[index].frame = (int64_t)index;
    return gn_still_load(f, gn_still_at(f->input, index), &l, err) &&
           gn_scorer_measure(&scorer, &l.reading.footage,
                             &(gn_scoring){l.pictures, &f->scores[index], &f->miniatures[index]}, 1,
                             l.reading.footage.pictures, err);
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
    g_auto(gn_folder) f = {ctx, input, (gn_score *)scores->data, miniatures, GN_MUTEX_INIT};
    if (!gn_each_panorama(ctx, task, "stills", count, most_pixels(input), score_still, &f, err))
        return NULL;
    for (unsigned i = 1; i < count; i++)
        f.scores[i].motion = gn_motion(&miniatures[i - 1], &miniatures[i]);
    return gn_scores_save(ctx->project, input, recipe, scores, NULL, err) ? g_steal_pointer(&scores)
                                                                          : NULL;
}

int64_t gn_stills_parts(const gn_input *input)
{
    return gn_selection_filters(&input->params.selection) ? 1 : input->members->len;
}

static GArray *pick_stills(gn_context *ctx, gn_input *input, gn_error *err)
{
    gn_selection selection = input->params.selection;
    if (gn_selection_filters(&selection)) {
        g_autoptr(GArray) scores = obtain_scores(ctx, input, err);
        selection.mode = GN_SELECT_CHUNK;
        selection.chunk_size = 1;
        selection.min_gap = 0;
        return scores ? gn_select(&selection, (const gn_score *)scores->data, scores->len) : NULL;
    }
    GArray *picks = g_array_new(false, false, sizeof(gn_pick));
    for (int64_t i = input->work.first; i < input->work.end; i++)
        g_array_append_vals(picks, &(gn_pick){i}, 1);
    return picks;
}

static bool copy_still(const gn_folder *f, const gn_still *s, const gn_planes *planes,
                       gn_error *err)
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
static bool read_alpha(const gn_still *s, const gn_footage *footage, gn_image *alpha, gn_error *err)
{
    g_auto(gn_image) pairs = {0};
    if (s->flat || s->header.channels % 2 || !gn_footage_is_stitched(footage) || footage->stereo ||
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

static bool can_be_copied(const gn_still *s, const gn_footage *footage, bool placed)
{
    const gn_image_format format = gn_image_format_of(s->frame.path);
    return gn_footage_is_plain(footage) && s->orientation == 1 &&
           (format == gn_image_format_of(s->source) || format == s->metadata.format) &&
           s->metadata.transfer != GN_H273_LINEAR &&
           (placed || s->metadata.format == GN_FORMAT_JPEG);
}

static bool write_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    gn_folder *f = context;
    gn_still *s = gn_still_at(f->input, index);
    const bool placed = !f->ctx->faces->no_gps;
    g_auto(gn_loaded_still) l = {0};
    g_auto(gn_planes) developed = {0};
    g_auto(gn_image) alpha = {0};
    gn_error cause;
    if (!s->due)
        return true;
    if (!gn_still_load(f, s, &l, &cause)) {
        const bool refused = l.planes->planes->data && cause.status == GN_ERROR_UNSUPPORTED;
        s->refusal = refused ? g_strdup(cause.message) : NULL;
        return refused || gn_fail(err, cause.status, "%s", cause.message);
    }
    if ((f->ctx->feeds_faces && !s->flat &&
         !gn_require_panorama(s->source, l.reading.footage.width, l.reading.footage.height, err)) ||
        !read_alpha(s, &l.reading.footage, &alpha, err) ||
        !gn_coverage_write(f->ctx, &s->frame, &l.reading.footage, alpha.data ? &alpha : NULL, err))
        return false;
    s->findings = l.reading.findings;
    if (placed)
        s->frame.position = s->metadata.position;
    if (can_be_copied(s, &l.reading.footage, placed))
        return copy_still(f, s, l.planes, err);
    return gn_footage_develop(&f->ctx->machine, &l.reading.footage, l.pictures,
                              gn_space_for(gn_image_format_of(s->frame.path)), &developed, err) &&
           gn_frame_write(f->ctx, f->input, &s->frame, &developed, err);
}

// A still that turned out to be no panorama is a stray too, unless the folder has no other.
static bool leave_out_refused(gn_context *ctx, const gn_input *input, gn_error *err)
{
    GN_EACH (const gn_still, s, input->members) {
        if (!s->refusal)
            continue;
        g_hash_table_remove(input->picked, s->frame.stem);
        if (!g_hash_table_size(input->picked) && gn_work_is_whole(&input->work))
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
        gn_findings first = gn_still_at(input, i)->findings;
        const char *text = doubts ? first.doubt : first.reading;
        unsigned count = 0;
        if (told[i] || !*text)
            continue;
        for (unsigned k = i; k < input->members->len; k++) {
            const gn_findings *other = &gn_still_at(input, k)->findings;
            if (strncmp(text, doubts ? other->doubt : other->reading, doubts ? 20 : 12) == 0)
                count += told[k] = true;
        }
        const char *stem = gn_still_at(input, i)->frame.stem;
        g_autofree char *subject = g_strdup_printf("%s (first of %u)", stem, count);
        *(doubts ? first.reading : first.doubt) = 0;
        gn_findings_tell(ctx, count > 1 ? subject : stem, &first);
    }
}

// If a frame is made again and its faces are not, they go first.
static bool mark_due(gn_context *ctx, gn_still *s, gn_error *err)
{
    return gn_frame_is_due(ctx->project, &s->frame, &s->due, err) &&
           (!s->due || ctx->feeds_faces || !gn_project_has(ctx->project, s->frame.path) ||
            gn_retire_frame(ctx->project, s->frame.stem, false, err));
}

bool gn_extract_stills(gn_context *ctx, gn_input *input, gn_error *err)
{
    g_autoptr(GArray) picks = pick_stills(ctx, input, err);
    GN_EACH (const gn_pick, pick, picks) {
        if (pick->frame >= input->members->len)
            continue; // A row that the user added to the CSV.
        gn_still *s = gn_still_at(input, pick->frame);
        g_hash_table_insert(input->picked, (char *)s->frame.stem, (char *)s->frame.path);
        if (!mark_due(ctx, s, err))
            return false;
    }
    g_autofree char *task = g_strconcat("extract ", input->name, NULL);
    g_auto(gn_folder) f = {ctx, input, .lock = GN_MUTEX_INIT};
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
