#include "capture/extract/passes.h"

#include "capture/extract/checkpoint.h"

typedef struct scanner {
    gn_run *run;
    const gn_input *input;
    const gn_scan *scan;
    int64_t first; // With the frame before.
    gn_checkpoint *checkpoint;
    gn_progress progress;
} scanner;

static bool offer(const scanner *s, gn_frame *frame, const gn_score *score, bool follows,
                  gn_error *err)
{
    const gn_scan *scan = s->scan;
    if (!scan->leaders || frame->number < scan->first) {
        gn_frame_free(frame);
        return true;
    }
    g_autoptr(gn_frame) leader = gn_leaders_offer(scan->leaders, frame, score, follows);
    return !leader || scan->sink.take(scan->sink.context, leader, err);
}

static bool score_frames(scanner *s, gn_stretch *stretch, gn_block *ends, GArray *scores,
                         gn_error *err)
{
    g_auto(gn_scorer)
        scorer = {&s->run->machine, (int)gn_options_int(s->input->options, "extract-scale")};
    for (;;) {
        g_autoptr(gn_frame) frame = NULL;
        if (!gn_stretch_decode(stretch, &frame, err))
            return false;
        if (!frame)
            return true;
        if (frame->number >= s->scan->end)
            continue;
        gn_score score = {frame->number};
        gn_thumbnail thumbnail;
        if (!gn_scorer_measure(&scorer, &s->input->footage, frame->pictures, frame->tracks, &score,
                               &thumbnail, err))
            return false;
        const bool follows = scores->len > 0;
        if (follows)
            score.motion = gn_motion(&ends->tail, &thumbnail);
        else
            ends->head = thumbnail;
        ends->tail = thumbnail;
        g_array_append_val(scores, score);
        gn_advance(s->run->monitor, &s->progress, score.frame >= s->scan->first);
        if (!offer(s, g_steal_pointer(&frame), &score, follows, err))
            return false;
    }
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
    g_autofree bool *clean = gn_stretch_clean_frames(stretch);
    for (unsigned i = 0; i < scores->len; i++) {
        const gn_score *score = &g_array_index(scores, gn_score, i);
        if (score->frame < block->end && clean[score->frame - first])
            block->scores[block->count++] = *score;
    }
    return gn_checkpoint_add(s->checkpoint, block, err);
}

static void note_losses(gn_run *run, const gn_input *input, const GArray *scores, int64_t first,
                        int64_t end)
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
        gn_run_note(run, "%s is damaged: lost %" PRId64 " frame%s (%s).", input->path, lost,
                    gn_plural(lost), ranges->str);
}

GArray *gn_scan_video(gn_run *run, gn_input *input, const gn_scan *scan, gn_error *err)
{
    input->head_start = run->machine.workers;
    if (!gn_input_open(input, err))
        return NULL;
    g_autofree char *task = g_strconcat("extract ", input->name, NULL);
    g_autoptr(gn_checkpoint) checkpoint = gn_checkpoint_open(run, input, scan->recipe);
    const int64_t expected = MIN(input->estimated_frames, scan->end) - scan->first;
    scanner s = {run,        input,
                 scan,       MAX(scan->first - 1, input->first),
                 checkpoint, {task, "frames", 0, MAX(expected, 0)}};
    gn_pass pass = {input->video, scan_stretch, &s, scan->end, run->machine.workers, run->monitor};
    gn_advance(run->monitor, &s.progress, 0);
    if (!gn_pass_run(&pass, err))
        return NULL;
    s.progress.total = s.progress.done;
    gn_advance(run->monitor, &s.progress, 0);

    int64_t reached;
    GArray *scores = gn_checkpoint_scores(checkpoint, s.first, scan->end, &reached);
    note_losses(run, input, scores, s.first, reached);
    if (*pass.complaint && reached < MIN(input->estimated_frames, scan->end))
        gn_run_note(run,
                    "%s is damaged or cut short: lost about %" PRId64 " of its %" PRId64
                    " frames (%s).",
                    input->path, input->estimated_frames - reached, input->estimated_frames,
                    pass.complaint);
    else if (*pass.complaint)
        gn_run_note(run, "%s is damaged or cut short, so frames may be lost (%s).", input->path,
                    pass.complaint);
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
        if (!gn_stretch_decode(stretch, &frame, err))
            return false;
        if (!frame)
            break;
        next = first_from(next, f->numbers_end, frame->number);
        if (next == f->numbers_end || *next != frame->number)
            continue;
        if (!f->sink->take(f->sink->context, frame, err))
            return false;
        gn_advance(f->monitor, &f->progress, 1);
        next++;
    }
    return true;
}

bool gn_fetch_frames(gn_run *run, gn_input *input, const char *stage, const GArray *numbers,
                     const gn_frame_sink *sink, gn_error *err)
{
    if (!numbers->len)
        return true;
    input->head_start = run->machine.workers;
    if (!gn_input_open(input, err))
        return false;
    g_autofree char *task = g_strconcat(stage, " ", input->name, NULL);
    const int64_t *all = (const int64_t *)numbers->data;
    fetcher f = {run->monitor, all, all + numbers->len, sink, {task, "frames", 0, numbers->len}};
    gn_advance(run->monitor, &f.progress, 0);
    return gn_pass_run(&(gn_pass){input->video, fetch_from_stretch, &f, f.numbers_end[-1] + 1,
                                  run->machine.workers, run->monitor},
                       err);
}
