#include "capture/media/pass.h"

#include "base/lists.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "capture/media/pixels/gpu.h"

enum { MAX_DEFERRED = 4 }; // Frames that wait for their hooks while a hardware session goes on.

typedef struct pass_state {
    gn_pass pass;
    gn_reader *reader;
    gn_progress progress;
    gn_error failure; // The first.
    gn_mutex lock;
    GPtrArray *blocks;
} pass_state;

// A frame whose health is not known yet.
typedef struct held_frame {
    gn_frame *frame;
    gn_score score;
    gn_miniature miniature;
} held_frame;

typedef struct delivery {
    gn_frame *frame;
    const gn_frame_hook *hook;
} delivery;

// The work on one segment.
typedef struct worker {
    pass_state *state;
    const gn_pass *pass;
    gn_segment *segment;
    int64_t next; // Past the last frame that was held.
    bool ended;
    GArray *held, *deliveries;
    unsigned scored; // Of those held.
    gn_scorer scorer;
    GByteArray *block;
} worker;

static void clear_frame(void *first_member)
{
    gn_frame_free(*(gn_frame **)first_member);
}

static void clear_worker(worker *w)
{
    g_array_unref(w->held);
    g_array_unref(w->deliveries);
    g_byte_array_unref(w->block);
    gn_scorer_clear(&w->scorer);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(worker, clear_worker)

static held_frame *held_at(const worker *w, unsigned index)
{
    return &g_array_index(w->held, held_frame, index);
}

// The first frame from `least` on that a hook asks for, or GN_NO_END.
static int64_t next_asked(const gn_pass *pass, const gn_frame_hook *hook, int64_t least)
{
    const int64_t every = MAX(hook->every, 1), first = MAX(least, pass->first);
    size_t low = 0;
    for (size_t high = hook->count; hook->numbers && low < high;) {
        const size_t middle = (low + high) / 2;
        if (hook->numbers[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    const int64_t next = !hook->numbers      ? first + (every - first % every) % every
                         : low < hook->count ? hook->numbers[low]
                                             : GN_NO_END;
    return next < pass->end ? next : GN_NO_END;
}

static int64_t next_needed(const gn_pass *pass, int64_t least)
{
    int64_t next = pass->scan && least < pass->end ? least : GN_NO_END;
    for (size_t i = 0; i < pass->hook_count; i++) {
        const int64_t asked = next_asked(pass, &pass->hooks[i], least);
        next = MIN(next, asked);
    }
    return next;
}

// For when the segment gives frames again.
static void drop_held_from(worker *w, int64_t number)
{
    while (w->held->len && held_at(w, w->held->len - 1)->frame->number >= number) {
        w->next = held_at(w, w->held->len - 1)->frame->number;
        g_array_set_size(w->held, w->held->len - 1);
    }
    w->scored = MIN(w->scored, w->held->len);
}

// Decodes a frame, or as many as make a batch for a GPU.
static bool decode_some(worker *w, gn_error *err)
{
    const gn_scan *scan = w->pass->scan;
    const int most = scan && gn_gpu_is_on(w->pass->video->machine->gpu) ? scan->batch : 1;
    size_t bytes = 0;
    for (int i = 0; i < most && bytes < GN_BATCH_BYTES; i++) {
        g_autoptr(gn_frame) frame = NULL;
        if (!gn_segment_decode(w->segment, &frame, err))
            return false;
        if ((w->ended = !frame))
            break;
        drop_held_from(w, frame->number);
        if (next_needed(w->pass, frame->number) != frame->number)
            break;
        const gn_picture *picture = frame->pictures;
        bytes += frame->parked && !picture->buffer // The next frame would overwrite its luma.
                     ? GN_BATCH_BYTES
                     : 2 * picture->planes->stride * picture->planes->height * frame->tracks;
        w->next = frame->number + 1;
        g_array_append_vals(w->held, &(held_frame){frame, {frame->number}}, 1);
        frame = NULL;
    }
    return true;
}

static bool score_held(worker *w, gn_error *err)
{
    const gn_video *video = w->pass->video;
    const unsigned count = w->held->len - w->scored;
    held_frame *held = held_at(w, w->scored);
    g_autofree gn_scoring *frames = g_new(gn_scoring, count);
    for (unsigned i = 0; i < count; i++)
        frames[i] = (gn_scoring){held[i].frame->pictures, &held[i].score, &held[i].miniature};
    w->scored += count;
    if (gn_scorer_measure(&w->scorer, video->footage, frames, count, video->tracks, err))
        return true;
    // If "auto" has just given the GPU up, the frames that are on it come to the host.
    for (unsigned i = 0; i < count; i++)
        if (gn_gpu_is_on(video->machine->gpu) || !gn_frame_download(held[i].frame, true, err))
            return false;
    return gn_scorer_measure(&w->scorer, video->footage, frames, count, video->tracks, err);
}

static void add_score(worker *w, held_frame *held)
{
    const gn_scan *scan = w->pass->scan;
    gn_block *block = (gn_block *)w->block->data;
    if (scan->scored)
        scan->scored(scan->user, held->score, &held->miniature);
    const bool follows = block->count++ > 0;
    if (follows)
        held->score.motion = gn_motion(&block->tail, &held->miniature);
    else
        block->head = held->miniature;
    block->tail = held->miniature;
    g_byte_array_append(w->block, (const uint8_t *)&held->score, sizeof held->score);
    if (held->score.frame < w->pass->first)
        return;
    gn_advance(w->pass->video->monitor, &w->state->progress, 1);
    gn_frame *likely =
        scan->guesser ? gn_guesser_offer(scan->guesser, g_steal_pointer(&held->frame), &held->score,
                                         follows, gn_reader_threads(w->state->reader))
                      : NULL;
    if (likely)
        g_array_append_vals(w->deliveries, &(delivery){likely, &scan->likely}, 1);
}

static bool is_asked(const gn_pass *pass, size_t hook, const gn_frame *frame)
{
    return next_asked(pass, &pass->hooks[hook], frame->number) == frame->number;
}

// Passes on the frames whose health has become known. They are downloaded first, while another
// decoder can still make up for a failure.
static bool release_held(worker *w, gn_error *err)
{
    const gn_pass *pass = w->pass;
    for (bool clean; w->held->len; g_array_remove_index(w->held, 0), w->scored -= w->scored > 0) {
        held_frame *held = held_at(w, 0);
        gn_error failure;
        for (size_t i = 0; i < pass->hook_count; i++) {
            if (is_asked(pass, i, held->frame) &&
                !gn_frame_download(held->frame, pass->hooks[i].luma_only, &failure)) {
                gn_segment_fail_session(w->segment, &failure);
                drop_held_from(w, 0);
                w->ended = false;
                return true;
            }
        }
        if (!gn_segment_judge(w->segment, held->frame, !pass->found_clean, &clean))
            break;
        for (size_t i = 0; clean && i < pass->hook_count; i++) {
            if (!is_asked(pass, i, held->frame))
                continue;
            const delivery d = {gn_frame_share(held->frame, err), &pass->hooks[i]};
            if (!d.frame)
                return false;
            g_array_append_val(w->deliveries, d);
        }
        if (clean && pass->scan)
            add_score(w, held);
    }
    return true;
}

// Only a likely pick can still be on the card. If it cannot be had, a later pass fetches it.
static bool deliver(worker *w, gn_error *err)
{
    if (gn_segment_is_in_hardware(w->segment) && w->deliveries->len < MAX_DEFERRED)
        return true;
    for (; w->deliveries->len; g_array_remove_index(w->deliveries, 0)) {
        const delivery *d = &g_array_index(w->deliveries, delivery, 0);
        if (gn_frame_download(d->frame, d->hook->luma_only, NULL) &&
            !d->hook->take(d->hook->user, d->frame, err))
            return false;
        if (!w->pass->scan)
            gn_advance(w->pass->video->monitor, &w->state->progress, 1);
    }
    return true;
}

// Takes a frame or a batch from the decoder to the hooks, unless the segment has no more to give.
static bool step(worker *w, gn_error *err)
{
    const int64_t next = next_needed(w->pass, w->next);
    if ((w->ended = !w->held->len && next >= gn_segment_extent(w->segment).end))
        return true;
    if (!w->held->len)
        gn_segment_skip_to(w->segment, next);
    return decode_some(w, err) && (!w->pass->scan || score_held(w, err)) && release_held(w, err) &&
           deliver(w, err);
}

// Takes the block.
static void count_block(pass_state *state, gn_block *block)
{
    GN_LOCKED(&state->lock);
    g_ptr_array_add(state->blocks, block);
}

// `end` is where a pass ended within the segment or with it, or else GN_NO_END.
static gn_hash block_key(gn_frame_extent segment, int64_t end)
{
    return gn_hash_of("%" PRId64 " %" PRId64 " %" PRId64, segment.first, segment.position, end);
}

// An earlier pass may have gone past the segment, or have ended with it or where this one does.
static gn_block *recall_block(const gn_pass *pass, gn_frame_extent segment)
{
    const int64_t ends[] = {GN_NO_END, segment.end, pass->end};
    for (size_t i = 0; pass->scan && pass->scan->load && i < G_N_ELEMENTS(ends); i++) {
        g_autofree gn_block *block =
            pass->scan->load(pass->scan->user, block_key(segment, ends[i]));
        if (block && (segment.end == GN_NO_END || block->extent.end >= MIN(segment.end, pass->end)))
            return g_steal_pointer(&block);
    }
    return NULL;
}

// A block with losses is not saved, so that each run looks at the damage again.
static bool finish_block(worker *w, gn_frame_extent extent, gn_error *err)
{
    const gn_scan *scan = w->pass->scan;
    gn_block *block = g_memdup2(w->block->data, w->block->len);
    const gn_hash key = block_key(extent, extent.end < w->pass->end ? GN_NO_END : w->pass->end);
    block->extent = (gn_frame_extent){extent.first, MIN(extent.end, w->pass->end), extent.position};
    count_block(w->state, block);
    return !scan->save || block->count < block->extent.end - extent.first ||
           scan->save(scan->user, key, block, err);
}

// False if the segment is outside the pass, or an earlier one has its scores.
static bool needs_decoding(pass_state *state, const gn_segment *segment)
{
    const gn_pass *pass = &state->pass;
    const gn_scan *scan = pass->scan;
    const gn_frame_extent extent = gn_segment_extent(segment);
    if (extent.first >= pass->end || extent.end <= pass->first - (scan && scan->with_previous))
        return false;
    gn_block *earlier = recall_block(pass, extent);
    if (earlier) {
        count_block(state, earlier);
        gn_advance(pass->video->monitor, &state->progress,
                   MAX(MIN(earlier->extent.end, pass->end) - MAX(extent.first, pass->first), 0));
    }
    return !earlier;
}

static worker start_worker(pass_state *state, gn_segment *segment)
{
    const gn_pass *pass = &state->pass;
    return (worker){
        state,
        pass,
        segment,
        gn_segment_extent(segment).first,
        .held = GN_LIST_OF(held_frame, clear_frame),
        .deliveries = GN_LIST_OF(delivery, clear_frame),
        .scorer = {pass->video->machine, pass->scan ? pass->scan->scale : 0},
        .block = g_byte_array_new_take(g_malloc0(sizeof(gn_block)), sizeof(gn_block)),
    };
}

static bool finish_segment(worker *w, gn_error *err)
{
    return gn_segment_finish(w->segment, err) && deliver(w, err) &&
           (!w->pass->scan || finish_block(w, gn_segment_extent(w->segment), err));
}

static bool work_on(pass_state *state, gn_segment *segment, gn_error *err)
{
    if (!needs_decoding(state, segment))
        return gn_segment_finish(segment, err);
    g_auto(worker) w = start_worker(state, segment);
    while (!w.ended)
        if (!step(&w, err))
            return false;
    return finish_segment(&w, err);
}

static bool take_segments(void *context, G_GNUC_UNUSED size_t index, G_GNUC_UNUSED int thread,
                          gn_error *err)
{
    pass_state *state = context;
    for (bool more = true; more;) {
        g_autoptr(gn_segment) segment = NULL;
        const bool ok = gn_reader_next(state->reader, &segment, err) &&
                        (!segment || work_on(state, segment, err));
        if (!ok && gn_reader_stop(state->reader))
            state->failure = *err;
        more = ok && segment;
    }
    return true;
}

// Sets the expected number of frames. Without a scan the pass ends after the last that is asked
// for.
static void plan(pass_state *state)
{
    gn_pass *pass = &state->pass;
    const int64_t span = MAX(MIN(pass->video->estimated_frames, pass->end) - pass->first, 0);
    int64_t end = pass->scan ? GN_NO_END : 0;
    state->progress = (gn_progress){pass->task, "frames", 0, pass->scan ? span : 0};
    for (size_t i = 0; !pass->scan && i < pass->hook_count; i++) {
        const gn_frame_hook *hook = &pass->hooks[i];
        state->progress.total += hook->numbers ? (int64_t)hook->count : span / MAX(hook->every, 1);
        if (!hook->numbers || hook->count)
            end = MAX(end, hook->numbers ? hook->numbers[hook->count - 1] + 1 : GN_NO_END);
    }
    pass->end = MIN(pass->end, end);
}

static bool start_pass(pass_state *state, const gn_pass *pass, bool in_order, gn_error *err)
{
    gn_video *video = pass->video;
    *state = (pass_state){*pass, .lock = GN_MUTEX_INIT,
                          .blocks = g_ptr_array_new_with_free_func(g_free)};
    plan(state);
    const gn_reader_params params = {video->machine->workers, state->pass.end,
                                     pass->scan ? 0 : state->progress.total, .in_order = in_order};
    if (!(state->reader = gn_reader_open(video, &params, err)))
        return false;
    gn_advance(video->monitor, &state->progress, 0);
    return true;
}

static void conclude_pass(pass_state *state)
{
    if (state->progress.total != state->progress.done) {
        state->progress.total = state->progress.done;
        gn_advance(state->pass.video->monitor, &state->progress, 0);
    }
    gn_scan *scan = state->pass.scan;
    int64_t reached;
    if (!scan)
        return;
    scan->scores = gn_blocks_join(state->blocks, state->pass.first - scan->with_previous,
                                  state->pass.end, scan->damage, &reached);
    gn_reader_list_losses(state->reader, reached, scan->damage);
}

static void clear_pass(pass_state *state)
{
    gn_reader_close(state->reader);
    g_ptr_array_unref(state->blocks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pass_state, clear_pass)

bool gn_pass_run(const gn_pass *pass, gn_error *err)
{
    g_auto(pass_state) state;
    if (!start_pass(&state, pass, false, err))
        return false;
    const int threads = gn_reader_threads(state.reader);
    gn_parallel_for(threads, threads, take_segments, &state, NULL);
    if (!gn_reader_stop(state.reader)) {
        if (err)
            *err = state.failure;
        return false;
    }
    conclude_pass(&state);
    return true;
}

struct gn_stepper {
    pass_state state;
    worker worker; // Has no segment between two.
};

gn_stepper *gn_stepper_open(const gn_pass *pass, gn_error *err)
{
    gn_stepper *stepper = g_new0(gn_stepper, 1);
    if (!start_pass(&stepper->state, pass, true, err))
        g_clear_pointer(&stepper, gn_stepper_close);
    return stepper;
}

static void drop_segment(worker *w)
{
    if (w->segment)
        clear_worker(w);
    g_clear_pointer(&w->segment, gn_segment_close);
}

void gn_stepper_close(gn_stepper *stepper)
{
    if (!stepper)
        return;
    drop_segment(&stepper->worker);
    clear_pass(&stepper->state);
    g_free(stepper);
}

static bool take_segment(gn_stepper *stepper, bool *ended, gn_error *err)
{
    pass_state *state = &stepper->state;
    g_autoptr(gn_segment) segment = NULL;
    if (!gn_reader_next(state->reader, &segment, err))
        return false;
    if ((*ended = !segment))
        conclude_pass(state);
    else if (needs_decoding(state, segment))
        stepper->worker = start_worker(state, g_steal_pointer(&segment));
    return !segment || gn_segment_finish(segment, err);
}

bool gn_stepper_step(gn_stepper *stepper, bool *ended, gn_error *err)
{
    worker *w = &stepper->worker;
    if (!w->segment)
        return take_segment(stepper, ended, err);
    if (!w->ended)
        return step(w, err);
    const bool ok = finish_segment(w, err);
    drop_segment(w);
    return ok;
}
