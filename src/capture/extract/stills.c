// Extracting from a folder of stills. One that is already an upright panorama is copied as it is.
#include "base/file.h"
#include "capture/cubemap/faces.h"
#include "capture/extract/extract.h"
#include "capture/extract/naming.h"
#include "capture/project/names.h"

typedef struct still {
    char *source;
    gn_image header;
    int orientation;
    gn_hash content;
    gn_frame_file frame;
    bool due;
} still;

typedef struct folder {
    gn_run *run;
    gn_input *input;
    gn_score *scores;
    gn_thumbnail *thumbnails;
} folder;

static void clear_still(void *s)
{
    g_free(((still *)s)->source);
    gn_frame_file_clear(&((still *)s)->frame);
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

static bool examine_still(void *input, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    still *s = member(input, index);
    return gn_image_read(
               s->source,
               &(gn_image_read_params){.header_only = true, .orientation = &s->orientation},
               &s->header, err) &&
           gn_fingerprint_file(s->source, &s->content, err);
}

static bool list_stills(gn_run *run, gn_input *input, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_folder_list(input->path, err);
    input->members = g_array_new(false, false, sizeof(still));
    g_array_set_clear_func(input->members, clear_still);
    for (unsigned i = 0; names && i < names->len; i++)
        if (gn_frame_extension(names->pdata[i]))
            g_array_append_vals(input->members,
                                &(still){g_build_filename(input->path, names->pdata[i], NULL)}, 1);
    if (names && !input->members->len)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: no JPEG, PNG, BMP, TIFF or WebP files",
                       input->path);
    return names && gn_run_each(run, NULL, NULL, input->members->len, examine_still, input, err);
}

// Among panoramas, other pictures are strays.
static bool leave_out_strays(gn_run *run, gn_input *input, gn_error *err)
{
    unsigned panoramas = 0;
    for (unsigned i = 0; i < input->members->len; i++)
        panoramas +=
            gn_is_panorama(member(input, i)->header.width, member(input, i)->header.height);
    for (unsigned i = 0; i < input->members->len; i++) {
        const still *s = member(input, i);
        if (!panoramas)
            return !run->stages[GN_STAGE_CUBEMAP] ||
                   gn_require_panorama(s->source, s->header.width, s->header.height, err);
        if (!gn_is_panorama(s->header.width, s->header.height)) {
            gn_run_note(run, "Left out %s: %dx%d is no 2:1 panorama.", s->source, s->header.width,
                        s->header.height);
            g_array_remove_index(input->members, i--);
        }
    }
    return true;
}

static bool is_users_other_frame(gn_run *run, const still *s, const char *stem)
{
    g_autofree char *path = g_strdup_printf(GN_FRAMES_FOLDER "/%s.%s", stem, s->frame.extension);
    gn_file_state state;
    return gn_project_inspect(run->project, path, &state, NULL) && state.owner == GN_FOREIGN &&
           state.content != s->content;
}

static char *new_stem(gn_run *run, const still *s, GHashTable *claims)
{
    g_autofree char *plain = gn_safe_stem(s->source);
    char *stem = g_strdup(plain);
    for (int n = 2; is_users_other_frame(run, s, stem) || !gn_claim_stem(claims, stem); n++) {
        g_free(stem);
        stem = g_strdup_printf("%s-%d", plain, n);
    }
    return stem;
}

static void name_frame(gn_run *run, gn_input *input, still *s, GHashTable *claims,
                       gn_hash treatment)
{
    g_autofree char *name = g_path_get_basename(s->source),
                    *key = g_uri_escape_string(name, " ", true);
    const char *recorded = gn_json_text(json_object_get(input->entry, "stems"), key);
    gn_frame_file *frame = &s->frame;
    frame->extension = gn_options_given(input->options, "extract-format")
                           ? gn_options_text(input->options, "extract-format")
                           : gn_frame_extension(name);
    frame->stem = *recorded ? gn_safe_name(recorded) : new_stem(run, s, claims);
    frame->path = g_strdup_printf(GN_FRAMES_FOLDER "/%s.%s", frame->stem, frame->extension);
    frame->identity =
        gn_hash_of(GN_HASH_FORMAT GN_HASH_FORMAT "%s", s->content, treatment, frame->extension);
    json_object_set_new(input->stems, key, json_string(frame->stem));
}

static gn_hash treatment_of(const gn_input *input)
{
    g_autoptr(json_t) options = json_object();
    gn_options_note(options, input->options, &gn_footage_options);
    g_autofree char *text = json_dumps(options, JSON_SORT_KEYS);
    return gn_hash_of("%s %" PRId64, text, gn_options_int(input->options, "extract-jpeg-quality"));
}

bool gn_stills_examine(gn_run *run, gn_input *input, gn_error *err)
{
    input->stems = json_object();
    if (!list_stills(run, input, err) || !leave_out_strays(run, input, err))
        return false;
    g_autoptr(GHashTable) claims = gn_claimed_stems(run);
    const gn_hash treatment = treatment_of(input);
    for (unsigned i = 0; i < input->members->len; i++) {
        name_frame(run, input, member(input, i), claims, treatment);
        input->fingerprint = gn_hash_of(GN_HASH_FORMAT GN_HASH_FORMAT, input->fingerprint,
                                        member(input, i)->content);
    }
    return true;
}

static bool read_still(const folder *f, const still *s, gn_planes *planes, gn_footage *footage,
                       gn_error *err)
{
    if (!gn_planes_read(&f->run->machine, s->source, planes, err))
        return false;
    const gn_picture picture = gn_planes_picture(planes);
    return gn_footage_recognise(footage, s->source, NULL, &picture, f->input->options, err);
}

static bool score_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const folder *f = context;
    g_auto(gn_scorer)
        scorer = {&f->run->machine, (int)gn_options_int(f->input->options, "extract-scale")};
    g_auto(gn_planes) planes = {0};
    gn_footage footage;
    if (!read_still(f, member(f->input, index), &planes, &footage, err))
        return false;
    const gn_picture picture = gn_planes_picture(&planes);
    f->scores[index].frame = (int64_t)index;
    return gn_scorer_measure(&scorer, &footage, &picture, 1, &f->scores[index],
                             &f->thumbnails[index], err);
}

static GArray *obtain_scores(gn_run *run, gn_input *input, gn_error *err)
{
    const unsigned count = input->members->len;
    const gn_hash recipe = gn_hash_of(GN_HASH_FORMAT " %" PRId64, input->fingerprint,
                                      gn_options_int(input->options, "extract-scale"));
    g_autoptr(GArray) scores = NULL;
    if (!gn_scores_load(run, input, recipe, &scores, err) || scores)
        return g_steal_pointer(&scores);
    scores = g_array_set_size(g_array_new(false, true, sizeof(gn_score)), count);
    g_autofree gn_thumbnail *thumbnails = g_new(gn_thumbnail, count);
    g_autofree char *task = g_strconcat("score ", input->name, NULL);
    folder f = {run, input, (gn_score *)scores->data, thumbnails};
    if (!gn_run_each_panorama(run, task, "stills", count, most_pixels(input), score_still, &f, err))
        return NULL;
    for (unsigned i = 1; i < count; i++)
        f.scores[i].motion = gn_motion(&thumbnails[i - 1], &thumbnails[i]);
    return gn_scores_save(run, input, recipe, scores, err) ? g_steal_pointer(&scores) : NULL;
}

static GArray *pick_stills(gn_run *run, gn_input *input, bool whole_share, gn_error *err)
{
    gn_selection selection = gn_selection_from(input->options);
    g_autoptr(GArray) picks = g_array_new(false, false, sizeof(gn_pick));
    if (!gn_selection_filters(&selection)) {
        for (unsigned i = run->shard.index; i < input->members->len; i += MAX(run->shard.count, 1))
            g_array_append_vals(picks, &(gn_pick){i}, 1);
    } else if (whole_share) {
        g_autoptr(GArray) scores = obtain_scores(run, input, err);
        selection.mode = GN_SELECT_CHUNK;
        selection.chunk_size = 1;
        selection.min_gap = 0;
        return scores ? gn_select(&selection, (const gn_score *)scores->data, scores->len) : NULL;
    }
    return g_steal_pointer(&picks);
}

static bool copy_still(const folder *f, const still *s, const gn_planes *planes, gn_error *err)
{
    const gn_output output = {s->frame.path, s->frame.identity, s->frame.stem, f->input->name};
    g_auto(gn_mapped) file = {0};
    return gn_file_map(s->source, &file, err) &&
           gn_project_write(f->run->project, &output, file.data, file.size, err) &&
           (!f->run->stages[GN_STAGE_CUBEMAP] || gn_faces_write(f->run, &s->frame, planes, err));
}

static bool write_still(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const folder *f = context;
    const still *s = member(f->input, index);
    const gn_image_format format = gn_image_format_of(s->frame.path);
    g_auto(gn_planes) planes = {0}, developed = {0};
    gn_footage footage;
    if (!s->due)
        return true;
    if (!read_still(f, s, &planes, &footage, err))
        return false;
    if (gn_footage_is_plain(&footage) && format == gn_image_format_of(s->source) &&
        s->orientation == 1)
        return copy_still(f, s, &planes, err);
    const gn_picture picture = gn_planes_picture(&planes);
    return gn_footage_develop(&f->run->machine, &footage, &picture, gn_space_for(format),
                              &developed, err) &&
           gn_frame_write(f->run, f->input, &s->frame, &developed, err);
}

// What was made from a still that has since changed goes first.
static bool mark_due(gn_run *run, still *s, GHashTable *changed, gn_error *err)
{
    if (!gn_frame_is_due(run, &s->frame, &s->due, err))
        return false;
    if (s->due && gn_project_has(run->project, s->frame.path) && !run->stages[GN_STAGE_CUBEMAP])
        g_hash_table_add(changed, g_strdup(s->frame.stem));
    return true;
}

bool gn_extract_stills(gn_run *run, gn_input *input, bool whole_share, gn_error *err)
{
    g_autoptr(GArray) picks = pick_stills(run, input, whole_share, err);
    g_autoptr(GHashTable) picked = gn_string_set(), changed = gn_string_set();
    for (unsigned i = 0; picks && i < picks->len; i++) {
        const int64_t index = g_array_index(picks, gn_pick, i).frame;
        if (index >= input->members->len)
            continue; // A row that the user added to the CSV.
        g_hash_table_add(picked, g_strdup(member(input, index)->frame.path));
        if (!mark_due(run, member(input, index), changed, err))
            return false;
    }
    g_autofree char *task = g_strconcat("extract ", input->name, NULL);
    if (!picks || !gn_retire_frames(run, changed, err) ||
        !gn_run_each_panorama(run, task, "stills", input->members->len, most_pixels(input),
                              write_still, &(folder){run, input}, err))
        return false;
    gn_run_say(run, "%s: took %u of %u stills.", input->name, g_hash_table_size(picked),
               input->members->len);
    return gn_frames_conclude(run, input, picked, err);
}
