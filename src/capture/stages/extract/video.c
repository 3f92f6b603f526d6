// Extracting from a video. One pass scores the frames and writes the likely picks; a second fetches
// whatever the selection wants and the first did not write.
#include <math.h>

#include "capture/media/pass.h"
#include "capture/media/sphere.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/output.h"

typedef struct extraction {
    gn_context *ctx;
    gn_input *input;
    gn_selection selection;
    int64_t first, end; // The frames of the work's parts.
    gn_hash recipe;     // Of the scores.
    gn_guesser *guesser;
    gn_background *background; // For later stages.
} extraction;

typedef struct delivery {
    const extraction *extraction;
    const gn_frame_record *file;
    const gn_planes *planes;
} delivery;

static bool write_or_offer(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const delivery *d = context;
    gn_context *ctx = d->extraction->ctx;
    if (index == 1)
        return gn_offer_frame(ctx, d->file, d->planes, err);
    if (!gn_frame_write(ctx, d->extraction->input, d->file, d->planes, err))
        return false;
    gn_offer_written(ctx, d->file, d->extraction->background);
    return true;
}

static bool deliver(void *context, const gn_frame *frame, gn_error *err)
{
    const extraction *e = context;
    const gn_frame_record file =
        gn_input_frame(e->ctx->project, e->input, frame->number, frame->time);
    g_auto(gn_planes) planes = {0};
    bool due;
    if (!gn_frame_is_due(e->ctx->project, &file, &due, err))
        return false;
    return !due ||
           (gn_coverage_write(e->ctx, &file, &e->input->reading.footage, NULL, err) &&
            gn_frame_develop(frame, gn_space_for(gn_image_format_of(file.path)), &planes, err) &&
            gn_each(e->ctx, NULL, NULL, 2, write_or_offer, &(delivery){e, &file, &planes}, err));
}

int64_t gn_video_parts(const gn_input *input)
{
    const gn_selection *s = &input->params.selection;
    const int64_t frames =
        MIN(input->record.estimated_frames, input->record.end) - input->record.first;
    return s->mode == GN_SELECT_CHUNK && s->min_gap <= 1 && frames > 0
               ? (frames - 1) / s->chunk_size + 1
               : 1;
}

// The last part takes whatever the estimate left out.
static int64_t first_frame_of(const gn_input *input, int64_t part)
{
    return part == input->work.parts
               ? input->record.end
               : input->record.first + part * input->params.selection.chunk_size;
}

// Most picks of spread and motion mode are also the sharpest of a chunk as long as their mean
// spacing. A wrong guess costs as much as decoding a few frames, so close picks are guessed only if
// all frames are.
static gn_guesser *plan_guesses(const extraction *e)
{
    enum { LEAST_SPACING = 8 };
    gn_selection s = e->selection;
    if (s.mode != GN_SELECT_CHUNK) {
        const int64_t frames = MIN(e->input->record.estimated_frames, e->end) - e->first;
        if (s.target_count)
            s.chunk_size = (frames + s.target_count - 1) / s.target_count;
        s.bad_frame_action = GN_BAD_SKIP;
        if (s.chunk_size != 1 && s.chunk_size < LEAST_SPACING)
            return NULL;
    }
    return s.min_gap <= s.chunk_size / 2 + 1 ? gn_guesser_create(&s) : NULL;
}

static void note_damage(const extraction *e, const char *damage)
{
    g_auto(GStrv) lines = g_strsplit(damage, "\n", 0);
    for (char **line = lines; *line && **line; line++)
        gn_note(e->ctx, "%s is %s.", e->input->record.path, *line);
}

static const char *block_name(const extraction *e, gn_hash key)
{
    const gn_project *project = e->ctx->project;
    return gn_cache_name(project->record, gn_scores_topic(project, e->input->name),
                         gn_hash_pair(e->recipe, key));
}

static gn_block *load_block(void *context, gn_hash key)
{
    const extraction *e = context;
    g_auto(gn_cached) piece = {0};
    gn_cache_get(e->ctx->project->record, block_name(e, key), &piece, NULL);
    const gn_block *block = piece.data;
    return piece.size >= sizeof *block && (uint64_t)block->count < piece.size &&
                   piece.size == gn_block_size(block->count)
               ? g_memdup2(block, piece.size)
               : NULL;
}

static bool save_block(void *context, gn_hash key, const gn_block *block, gn_error *err)
{
    const extraction *e = context;
    return gn_cache_put(e->ctx->project->record, block_name(e, key), block,
                        gn_block_size(block->count), err);
}

// Goes on from the segments that earlier runs or other shards have scored.
static GArray *scan(extraction *e, GString *damage, gn_error *err)
{
    gn_input *input = e->input;
    input->head_start = true;
    if (!gn_input_open(e->ctx, input, err))
        return NULL;
    gn_scan scan = {
        .scale = input->params.scale,
        .batch = input->params.batch,
        .with_previous = e->first > input->record.first,
        .guesser = e->guesser,
        .likely = {deliver, e},
        .load = load_block,
        .save = save_block,
        .user = e,
        .damage = damage,
    };
    g_autoptr(GArray) hooks = gn_collect_hooks(e->ctx, input);
    const char *task = gn_text(e->ctx->project, "extract %s", input->name);
    gn_pass_run(&(gn_pass){input->video, task, e->first, e->end, (const gn_frame_hook *)hooks->data,
                           hooks->len, &scan},
                err);
    return scan.scores;
}

// Damage is never taken from the record on trust. The blocks of a damaged video stay in the cache,
// so that each run decodes the damaged segments again, and no others.
static GArray *obtain_scores(extraction *e, bool partial, gn_error *err)
{
    gn_input *input = e->input;
    const gn_input_record *r = &input->record;
    e->recipe = gn_video_scores_recipe(r->fingerprint, input->params.scale, r->first, r->end);
    g_autoptr(GArray) old = NULL;
    gn_file_state state;
    if (!gn_scores_load(e->ctx->project, input, e->recipe, &old, err) ||
        !gn_project_inspect(e->ctx->project, gn_scores_path(e->ctx->project, input->name), &state,
                            err))
        return NULL;
    const char *recorded = state.entry.damage ? state.entry.damage : "";
    const bool trusted = old && (!*recorded || gn_is_users(&state));
    g_autoptr(GString) damage = g_string_new(trusted ? recorded : NULL);
    g_autoptr(GArray) scores = trusted ? g_array_ref(old) : scan(e, damage, err);
    gn_debug(e->ctx, "%s: the scores are %s", input->name, trusted ? "those of its CSV" : "new");
    note_damage(e, damage->str);
    if (!scores || partial)
        return g_steal_pointer(&scores);
    if (!trusted && !scores->len) {
        gn_error_set(err, GN_ERROR_FORMAT, "%s: no frame %s", input->record.path,
                     input->record.first ? "after " GN_OPT("start") : "decodes without damage");
        return NULL;
    }
    if ((!old || old->len != scores->len || !g_str_equal(damage->str, recorded)) &&
        !gn_scores_save(e->ctx->project, input, e->recipe, scores, damage->len ? damage->str : NULL,
                        err))
        return NULL;
    if (trusted || !damage->len)
        gn_cache_remove(e->ctx->project->record, gn_scores_topic(e->ctx->project, input->name));
    return g_steal_pointer(&scores);
}

// Writes a pick that is still in hand, or else adds it to `later` if it is due.
static bool write_or_defer(extraction *e, const gn_pick *pick, GArray *later, gn_error *err)
{
    const gn_frame_record file = gn_input_frame(e->ctx->project, e->input, pick->frame, NAN);
    g_autoptr(gn_frame) frame = e->guesser ? gn_guesser_take(e->guesser, pick->frame) : NULL;
    bool due;
    g_hash_table_insert(e->input->picked, (char *)file.stem, (char *)file.path);
    if (pick->rejected && e->selection.bad_frame_action == GN_BAD_WARN)
        gn_log(e->ctx->monitor, GN_LOG_WARNING,
               "%s: no frame of its chunk passed the filters; kept the sharpest", file.stem);
    if (frame && gn_frame_download(frame, false, NULL))
        return deliver(e, frame, err);
    if (!gn_frame_is_due(e->ctx->project, &file, &due, err))
        return false;
    if (due)
        g_array_append_val(later, pick->frame);
    return true;
}

static bool check_fetched(const extraction *e, const GArray *numbers, gn_error *err)
{
    GN_EACH (const int64_t, number, numbers)
        if (!gn_project_has(e->ctx->project,
                            gn_input_frame(e->ctx->project, e->input, *number, NAN).path))
            return gn_fail(err, GN_ERROR_FORMAT,
                           "%s has no frame %" PRId64 ", which its CSV lists; "
                           "set " GN_OPT("extract-regenerate-metadata"),
                           e->input->record.path, *number);
    return true;
}

// Format 1 kept no times. They are listed once, without decoding, if the video can still be read.
static bool record_times(gn_context *ctx, gn_input *input, gn_error *err)
{
    g_autoptr(GArray) times = NULL;
    GN_EACH_NEW (gn_output, file, gn_input_frames(ctx->project, input->name)) {
        if (!isnan(file->source.time))
            continue;
        input->head_start = false;
        if (!times && !(gn_input_open(ctx, input, NULL) &&
                        (times = gn_video_times(input->video, INFINITY, NULL))))
            return true;
        if ((uint64_t)file->source.number < times->len)
            file->source.time = g_array_index(times, double, file->source.number);
        if (!gn_project_amend(ctx->project, file, err))
            return false;
    }
    input->record.rate = input->video ? input->video->rate : input->record.rate;
    return true;
}

bool gn_extract_video(gn_context *ctx, gn_input *input, gn_error *err)
{
    extraction e = {ctx, input, input->params.selection, first_frame_of(input, input->work.first),
                    first_frame_of(input, input->work.end)};
    e.selection.first = input->record.first;
    const bool partial = !gn_work_is_whole(&input->work);
    g_autoptr(gn_guesser) guesser G_GNUC_UNUSED = e.guesser = plan_guesses(&e);
    g_autoptr(gn_background) background G_GNUC_UNUSED = e.background =
        gn_background_create((ctx->machine.workers + 1) / 2);
    g_autoptr(GArray) scores = obtain_scores(&e, partial, err);
    if (!scores)
        return false;

    g_autoptr(GArray) picks = gn_select(&e.selection, (const gn_score *)scores->data, scores->len);
    g_autoptr(GArray) later = g_array_new(false, false, sizeof(int64_t));
    GN_EACH (const gn_pick, pick, picks)
        if (pick->frame >= e.first && pick->frame < e.end && !write_or_defer(&e, pick, later, err))
            return false;
    gn_debug(ctx, "%s: %u picks are left for a second pass", input->name, later->len);
    const gn_frame_hook rest = {deliver, &e, (const int64_t *)later->data, later->len};
    if (later->len &&
        (!gn_fetch_frames(ctx, input, "write", &rest, true, err) || !check_fetched(&e, later, err)))
        return false;
    gn_say(ctx, "%s: picked %u of %u frames.", input->name, g_hash_table_size(input->picked),
           scores->len);
    if (!picks->len && !partial)
        gn_note(ctx, "No frame of %s passed the filters.", input->record.path);
    // Hashing every byte of a large video costs least now that it has just been read.
    gn_input_record *r = &input->record;
    return partial ||
           ((r->content || gn_hash_large_files(ctx, r->path, r->second_path, &r->content, err)) &&
            record_times(ctx, input, err) && gn_input_commit(ctx->project, input, err));
}
