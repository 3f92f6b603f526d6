#include "capture/stages/extract/passes.h"

#include "capture/media/pixels/gpu.h"
#include "capture/stages/extract/checkpoint.h"
#include "capture/stages/extract/opening.h"

enum { MAX_PUT_OFF = 4 };

typedef struct scanner {
    gn_run *run;
    const gn_input *input;
    const gn_scan *scan;
    int64_t first; // With the frame before.
    gn_checkpoint *checkpoint;
    gn_progress progress;
    const gn_pass *pass;
} scanner;

typedef struct measured {
    gn_frame *frame;
    gn_score score;
    gn_miniature miniature;
} measured;

// One stretch's share of a scan.
typedef struct visit {
    scanner *scanner;
    gn_stretch *stretch;
    gn_block *ends;
    GArray *scores;
    GArray *batch;      // Of `measured`.
    GPtrArray *leaders; // Frames to deliver.
    bool ended;
} visit;

static void clear_measured(void *m)
{
    gn_frame_free(((measured *)m)->frame);
}

static bool gather_batch(visit *v, gn_error *err)
{
    const scanner *s = v->scanner;
    const int64_t most = s->run->machine.gpu ? gn_options_int(s->run->options, "extract-batch") : 1;
    g_array_set_size(v->batch, 0);
    for (size_t bytes = 0; v->batch->len < most && bytes < GN_BATCH_BYTES;) {
        g_autoptr(gn_frame) frame = NULL;
        if (!gn_stretch_skim(v->stretch, &frame, err))
            return false;
        if ((v->ended = !frame))
            break;
        if (frame->number >= s->scan->end)
            continue;
        const gn_image *luma = frame->pictures[0].planes;
        bytes += gn_frame_is_fleeting(frame) ? GN_BATCH_BYTES
                                             : 2 * luma->stride * luma->height * frame->tracks;
        const measured m = {frame, {frame->number}};
        g_array_append_val(v->batch, m);
        frame = NULL;
    }
    return true;
}

static bool measure_batch(const visit *v, gn_scorer *scorer, gn_error *err)
{
    const gn_input *input = v->scanner->input;
    g_autofree gn_scoring *frames = g_new(gn_scoring, v->batch->len);
    for (unsigned i = 0; i < v->batch->len; i++) {
        measured *m = &g_array_index(v->batch, measured, i);
        frames[i] = (gn_scoring){m->frame->pictures, &m->score, &m->miniature};
    }
    return gn_scorer_measure_all(scorer, &input->footage, frames, v->batch->len,
                                 input->video->tracks, err);
}

static void enter_score(visit *v, measured *m)
{
    scanner *s = v->scanner;
    const gn_scan *scan = s->scan;
    const bool follows = v->scores->len > 0, counts = m->score.frame >= scan->first;
    if (follows)
        m->score.motion = gn_motion(&v->ends->tail, &m->miniature);
    else
        v->ends->head = m->miniature;
    v->ends->tail = m->miniature;
    g_array_append_val(v->scores, m->score);
    gn_advance(s->run->monitor, &s->progress, counts);
    gn_frame *leader = scan->leaders && counts
                           ? gn_leaders_offer(scan->leaders, g_steal_pointer(&m->frame), &m->score,
                                              follows, s->pass->visitors)
                           : NULL;
    if (leader)
        g_ptr_array_add(v->leaders, leader);
}

// A leader that the hardware cannot hand over is left to the second pass.
static bool deliver_leaders(visit *v, gn_error *err)
{
    const gn_frame_sink *sink = &v->scanner->scan->sink;
    if (gn_stretch_is_in_hardware(v->stretch) && v->leaders->len < MAX_PUT_OFF)
        return true;
    while (v->leaders->len) {
        g_autoptr(gn_frame) leader = g_ptr_array_steal_index(v->leaders, 0);
        if (gn_frame_complete(leader, NULL) && !sink->take(sink->context, leader, err))
            return false;
    }
    return true;
}

static bool score_frames(scanner *s, gn_stretch *stretch, gn_block *ends, GArray *scores,
                         gn_error *err)
{
    g_auto(gn_scorer)
        scorer = {&s->run->machine, (int)gn_options_int(s->input->options, "extract-scale")};
    g_autoptr(GArray) batch = g_array_new(false, false, sizeof(measured));
    g_autoptr(GPtrArray) leaders = g_ptr_array_new_with_free_func((GDestroyNotify)gn_frame_free);
    g_array_set_clear_func(batch, clear_measured);
    for (visit v = {s, stretch, ends, scores, batch, leaders}; !v.ended;) {
        if (!gather_batch(&v, err) || !measure_batch(&v, &scorer, err))
            return false;
        for (unsigned i = 0; i < batch->len; i++)
            enter_score(&v, &g_array_index(batch, measured, i));
        if (!deliver_leaders(&v, err))
            return false;
    }
    return true;
}

static bool scan_stretch(void *context, gn_stretch *stretch, gn_error *err)
{
    scanner *s = context;
    const int64_t first = gn_stretch_first(stretch);
    if (gn_stretch_end(stretch) <= s->first)
        return true;
    const int64_t covered =
        gn_checkpoint_covers(s->checkpoint, first, MIN(gn_stretch_end(stretch), s->scan->end));
    if (covered) {
        gn_advance(s->run->monitor, &s->progress,
                   MAX(first + covered - MAX(first, s->scan->first), 0));
        return true;
    }
    g_autofree gn_block *block = g_new0(gn_block, 1);
    g_autoptr(GArray) scores = g_array_new(false, false, sizeof(gn_score));
    if (!score_frames(s, stretch, block, scores, err))
        return false;
    block = g_realloc(block, sizeof *block + scores->len * sizeof(gn_score));
    block->first = first;
    block->end = MIN(gn_stretch_end(stretch), s->scan->end);
    block->whole = block->end < s->scan->end;
    const bool *clean = gn_stretch_clean_frames(stretch);
    for (unsigned i = 0; i < scores->len; i++) {
        const gn_score *score = &g_array_index(scores, gn_score, i);
        if (score->frame < block->end && clean[score->frame - first])
            block->scores[block->count++] = *score;
    }
    return gn_checkpoint_add(s->checkpoint, block, err);
}

static void list_losses(GString *damage, const GArray *scores, int64_t first, int64_t end)
{
    enum { MAX_NAMED = 8 };
    g_autoptr(GString) ranges = g_string_new(NULL);
    int64_t lost = 0, next = first;
    for (unsigned i = 0, gaps = 0; i <= scores->len; i++) {
        const int64_t frame = i < scores->len ? g_array_index(scores, gn_score, i).frame : end;
        if (frame > next && gaps++ < MAX_NAMED)
            g_string_append_printf(ranges, "%s%" PRId64 "-%" PRId64 "%s", lost ? ", " : "", next,
                                   frame - 1, gaps == MAX_NAMED ? " and perhaps more" : "");
        lost += MAX(frame - next, 0);
        next = frame + 1;
    }
    if (lost)
        g_string_append_printf(damage, "damaged: lost %" PRId64 " frame%s (%s)\n", lost,
                               gn_plural(lost), ranges->str);
}

static void add_complaint(GString *damage, const char *complaint, int64_t lost, int64_t of)
{
    g_autofree char *cause = g_utf8_make_valid(complaint, -1);
    if (*cause && lost > 0)
        g_string_append_printf(
            damage, "damaged or cut short: lost about %" PRId64 " of its %" PRId64 " frames (%s)\n",
            lost, of, cause);
    else if (*cause)
        g_string_append_printf(damage, "damaged or cut short, so frames may be lost (%s)\n", cause);
}

static bool run_pass(gn_run *run, gn_pass *pass, gn_error *err)
{
    const bool ok = gn_pass_run(pass, err);
    gn_hardware_count(run->hardware, pass->in_hardware, pass->in_software);
    return ok;
}

GArray *gn_scan_video(gn_run *run, gn_input *input, const gn_scan *scan, gn_error *err)
{
    input->head_start = run->machine.workers;
    if (!gn_input_open(run, input, err))
        return NULL;
    g_autofree char *task = g_strconcat("extract ", input->name, NULL);
    g_autoptr(gn_checkpoint) checkpoint = gn_checkpoint_open(run, input, scan->recipe);
    const int64_t expected = MIN(input->estimated_frames, scan->end) - scan->first;
    scanner s = {run,        input,
                 scan,       MAX(scan->first - 1, input->first),
                 checkpoint, {task, "frames", 0, MAX(expected, 0)}};
    gn_pass pass = {input->video, scan_stretch, &s, scan->end, run->machine.workers, run->monitor};
    s.pass = &pass;
    gn_advance(run->monitor, &s.progress, 0);
    if (!run_pass(run, &pass, err))
        return NULL;
    s.progress.total = s.progress.done;
    gn_advance(run->monitor, &s.progress, 0);

    int64_t reached;
    GArray *scores = gn_checkpoint_scores(checkpoint, s.first, scan->end, &reached);
    const int64_t estimate = input->estimated_frames;
    list_losses(scan->damage, scores, s.first, reached);
    if (pass.unpaired)
        g_string_append_printf(scan->damage,
                               "uneven: one lens ends early, so lost the other's last %" PRId64
                               " frame%s\n",
                               pass.unpaired, gn_plural(pass.unpaired));
    add_complaint(scan->damage, pass.complaint, reached < scan->end ? estimate - reached : 0,
                  estimate);
    return scores;
}

typedef struct fetcher {
    const gn_monitor *monitor;
    const int64_t *numbers, *numbers_end;
    const gn_frame_sink *sink;
    gn_progress progress;
} fetcher;

static const int64_t *first_from(const int64_t *from, const int64_t *to, int64_t least)
{
    while (from < to) {
        const int64_t *middle = from + (to - from) / 2;
        if (*middle < least)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

static bool fetch_from_stretch(void *context, gn_stretch *stretch, gn_error *err)
{
    fetcher *f = context;
    const int64_t *next = first_from(f->numbers, f->numbers_end, gn_stretch_first(stretch));
    while (next < f->numbers_end && *next < gn_stretch_end(stretch)) {
        g_autoptr(gn_frame) frame = NULL;
        gn_stretch_skip_to(stretch, *next);
        if (!gn_stretch_decode(stretch, &frame, err))
            return false;
        if (!frame)
            break;
        next = first_from(next, f->numbers_end, frame->number);
        if (next == f->numbers_end || *next != frame->number)
            continue;
        if (++next == f->numbers_end || *next >= gn_stretch_end(stretch))
            gn_stretch_abandon(stretch);
        if (!f->sink->take(f->sink->context, frame, err))
            return false;
        gn_advance(f->monitor, &f->progress, 1);
    }
    return true;
}

bool gn_fetch_frames(gn_run *run, gn_input *input, const char *stage, const GArray *numbers,
                     const gn_frame_sink *sink, gn_error *err)
{
    if (!numbers->len)
        return true;
    input->head_start = run->machine.workers;
    if (!gn_input_open(run, input, err))
        return false;
    g_autofree char *task = g_strconcat(stage, " ", input->name, NULL);
    const int64_t *all = (const int64_t *)numbers->data;
    fetcher f = {run->monitor, all, all + numbers->len, sink, {task, "frames", 0, numbers->len}};
    gn_advance(run->monitor, &f.progress, 0);
    return run_pass(run,
                    &(gn_pass){input->video, fetch_from_stretch, &f, f.numbers_end[-1] + 1,
                               run->machine.workers, run->monitor, numbers->len},
                    err);
}
