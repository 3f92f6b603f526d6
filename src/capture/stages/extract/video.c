// Extracting from a video. One pass scores the frames and writes the likely picks;
// a second fetches whatever the selection wants and the first did not write.
#include "capture/media/sphere.h"
#include "capture/outputs/faces.h"
#include "capture/stages/extract/checkpoint.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/opening.h"

typedef struct extraction {
    gn_run *run;
    gn_input *input;
    gn_selection selection;
    int64_t first, end; // This run's share.
    gn_guesser *guesser;
} extraction;

typedef struct delivery {
    const extraction *extraction;
    const gn_frame_file *file;
    const gn_planes *planes;
} delivery;

static bool write_frame_or_faces(void *context, size_t index, G_GNUC_UNUSED int worker,
                                 gn_error *err)
{
    const delivery *d = context;
    gn_run *run = d->extraction->run;
    return index == 0 ? gn_frame_write(run, d->extraction->input, d->file, d->planes, err)
                      : gn_faces_write(run, d->file, d->planes, err);
}

static bool deliver(void *context, const gn_frame *frame, gn_error *err)
{
    const extraction *e = context;
    g_auto(gn_frame_file) file = gn_input_frame(e->input, frame->number);
    g_auto(gn_planes) planes = {0};
    bool due;
    if (!gn_frame_is_due(e->run, &file, &due, err))
        return false;
    return !due ||
           (gn_coverage_write(e->run, &file, &e->input->footage, NULL, err) &&
            gn_frame_develop(frame, gn_space_for(gn_image_format_of(file.path)), &planes, err) &&
            gn_run_each(e->run, NULL, NULL, 1 + e->run->stages[GN_STAGE_CUBEMAP],
                        write_frame_or_faces, &(delivery){e, &file, &planes}, err));
}

// Narrows the range to a shard's chunks, where no chunk's pick depends on another's.
static bool split_by_chunks(extraction *e)
{
    const gn_shard shard = e->run->shard;
    const int64_t size = e->selection.chunk_size, first = e->first;
    const int64_t frames = MIN(e->input->estimated_frames, e->end) - first;
    if (!shard.count || e->selection.mode != GN_SELECT_CHUNK || e->selection.min_gap > 1 ||
        frames <= 0)
        return false;
    const int64_t chunks = (frames + size - 1) / size;
    e->first = first + chunks * shard.index / shard.count * size;
    if (shard.index + 1 < shard.count)
        e->end = first + chunks * (shard.index + 1) / shard.count * size;
    return true;
}

// Most picks of spread and motion mode are also the sharpest of a chunk as long as their mean
// spacing. A wrong guess costs as much as decoding a few frames, so close picks are guessed only if
// all frames are.
static gn_guesser *plan_guesses(const extraction *e)
{
    enum { LEAST_SPACING = 8 };
    gn_selection s = e->selection;
    if (s.mode != GN_SELECT_CHUNK) {
        const int64_t frames = MIN(e->input->estimated_frames, e->end) - e->first;
        if (s.target_count)
            s.chunk_size = (frames + s.target_count - 1) / s.target_count;
        s.bad_frame_action = GN_BAD_SKIP;
        if (e->run->shard.count || (s.chunk_size != 1 && s.chunk_size < LEAST_SPACING))
            return NULL;
    }
    return s.min_gap <= s.chunk_size / 2 + 1 ? gn_guesser_create(&s) : NULL;
}

static void note_damage(const extraction *e, const char *damage)
{
    g_auto(GStrv) lines = g_strsplit(damage, "\n", 0);
    for (char **line = lines; *line && **line; line++)
        gn_run_note(e->run, "%s is %s.", e->input->path, *line);
}

static GArray *scan(extraction *e, gn_hash recipe, GString *damage, gn_error *err)
{
    gn_input *input = e->input;
    input->head_start = true;
    if (!gn_input_open(e->run, input, err))
        return NULL;
    g_autofree char *task = g_strconcat("extract ", input->name, NULL);
    gn_scan scan = {
        .scale = (int)gn_options_int(input->options, "extract-scale"),
        .batch = (int)gn_options_int(e->run->options, "extract-batch"),
        .with_previous = e->first > input->first,
        .guesser = e->guesser,
        .likely = {deliver, e},
        .damage = damage,
    };
    const gn_pass pass = {
        input->video,      task, e->first, e->end, (const gn_frame_hook *)input->hooks->data,
        input->hooks->len, &scan};
    gn_checkpoint_scan(e->run, input->name, recipe, &pass, err);
    return scan.scores;
}

// Damage is never taken from the record on trust. The checkpoint of a damaged video stays, so that
// each run decodes the damaged segments again, and no others.
static GArray *obtain_scores(extraction *e, bool partial, gn_error *err)
{
    gn_input *input = e->input;
    const gn_hash recipe =
        gn_hash_of(GN_HASH_FORMAT " %" PRId64 " %" PRId64 " %" PRId64, input->fingerprint,
                   gn_options_int(input->options, "extract-scale"), input->first, input->end);
    g_autofree char *csv = gn_scores_path(input->name);
    g_autoptr(json_t) entry = gn_record_get(e->run->project->record, "files", csv);
    const char *recorded = gn_json_text(entry, "origin");
    g_autoptr(GArray) old = NULL;
    gn_file_state state;
    if (!gn_scores_load(e->run, input, recipe, &old, err) ||
        !gn_project_inspect(e->run->project, csv, &state, err))
        return NULL;
    const bool trusted = old && (!*recorded || gn_is_users(&state));
    g_autoptr(GString) damage = g_string_new(trusted ? recorded : NULL);
    g_autoptr(GArray) scores = trusted ? g_array_ref(old) : scan(e, recipe, damage, err);
    note_damage(e, damage->str);
    if (!scores || partial)
        return g_steal_pointer(&scores);
    if (!trusted && !scores->len) {
        gn_error_set(err, GN_ERROR_FORMAT, "%s: no frame %s", input->path,
                     input->first ? "after " GN_OPT("start") : "decodes without damage");
        return NULL;
    }
    if ((!old || old->len != scores->len || !g_str_equal(damage->str, recorded)) &&
        !gn_scores_save(e->run, input, recipe, scores, damage->len ? damage->str : NULL, err))
        return NULL;
    if (trusted || !damage->len)
        gn_checkpoint_remove(e->run, input->name);
    return g_steal_pointer(&scores);
}

// Writes a pick that is still in hand, or else adds it to `later` if it is due.
static bool write_or_defer(extraction *e, const gn_pick *pick, GHashTable *picked, GArray *later,
                           gn_error *err)
{
    g_auto(gn_frame_file) file = gn_input_frame(e->input, pick->frame);
    g_autoptr(gn_frame) frame = e->guesser ? gn_guesser_take(e->guesser, pick->frame) : NULL;
    bool due;
    g_hash_table_add(picked, g_strdup(file.path));
    if (pick->rejected && e->selection.bad_frame_action == GN_BAD_WARN)
        gn_log(e->run->monitor, GN_LOG_WARNING,
               "%s: no frame of its chunk passed the filters; kept the sharpest", file.stem);
    if (frame && gn_frame_download(frame, false, NULL))
        return deliver(e, frame, err);
    if (!gn_frame_is_due(e->run, &file, &due, err))
        return false;
    if (due)
        g_array_append_val(later, pick->frame);
    return true;
}

static bool check_fetched(const extraction *e, const GArray *numbers, gn_error *err)
{
    for (unsigned i = 0; i < numbers->len; i++) {
        const int64_t number = g_array_index(numbers, int64_t, i);
        g_auto(gn_frame_file) file = gn_input_frame(e->input, number);
        if (!gn_project_has(e->run->project, file.path))
            return gn_fail(err, GN_ERROR_FORMAT,
                           "%s has no frame %" PRId64 ", which its CSV lists; "
                           "set " GN_OPT("extract-regenerate-metadata"),
                           e->input->path, number);
    }
    return true;
}

bool gn_extract_video(gn_run *run, gn_input *input, bool whole_share, gn_error *err)
{
    extraction e = {run, input, gn_selection_from(input->options), input->first, input->end};
    e.selection.first = input->first;
    const bool partial = split_by_chunks(&e);
    if (partial ? e.first >= e.end : !whole_share)
        return true;
    g_autoptr(gn_guesser) guesser = plan_guesses(&e);
    e.guesser = guesser;
    g_autoptr(GArray) scores = obtain_scores(&e, partial, err);
    if (!scores)
        return false;

    g_autoptr(GArray) picks = gn_select(&e.selection, (const gn_score *)scores->data, scores->len);
    g_autoptr(GArray) later = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GHashTable) picked = gn_string_set();
    for (unsigned i = 0; i < picks->len; i++) {
        const gn_pick *pick = &g_array_index(picks, gn_pick, i);
        if (pick->frame >= e.first && pick->frame < e.end &&
            !write_or_defer(&e, pick, picked, later, err))
            return false;
    }
    const gn_frame_hook rest = {deliver, &e, (const int64_t *)later->data, later->len};
    if (later->len &&
        (!gn_fetch_frames(run, input, "write", &rest, true, err) || !check_fetched(&e, later, err)))
        return false;
    gn_run_say(run, "%s: picked %u of %u frames.", input->name, g_hash_table_size(picked),
               scores->len);
    if (!picks->len && !partial)
        gn_run_note(run, "No frame of %s passed the filters.", input->path);
    return gn_frames_conclude(run, input, picked, err) &&
           (partial || gn_input_record_content(run, input, err));
}
