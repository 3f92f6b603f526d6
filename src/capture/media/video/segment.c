// A segment's first decoder is tentative. At any sign of damage, a fresh one-thread software
// decoder starts over and has the last word. So damage has one result, whatever the hardware, and a
// failure that does not repeat is not taken for damage.
#include "capture/media/video/segment.h"

#include <math.h>

#include "base/error.h"
#include "base/monitor.h"
#include "capture/media/video/scheduler.h"
#include "capture/media/video/splitter.h"

enum {
    MAX_THREADS = 16,  // Of one decoder; libav advises against more.
    HARDWARE_LEAD = 6, // A session is at least this many times as fast as a thread.
    SPARE_FRAMES = 6,  // That a head start may hold beyond one for each segment.
};

struct gn_reader {
    gn_splitter splitter;
    gn_scheduler *scheduler;
    gn_picture_pool *pool;
    int64_t wanted;
    bool in_order;
    _Atomic int64_t in_hand; // Frames of open segments that are not decoded yet.
    atomic_int open;
    GQueue started; // Segments that have a head start. Under the splitter's lock.
};

struct gn_segment {
    gn_reader *reader;
    const gn_video *video;
    gn_packet_span span;
    int64_t in_hand;
    bool whole;     // All its packets are at hand, and are kept.
    bool tentative; // So another decoder can start over.
    bool starting;  // It is getting its head start, which stays in software.
    bool ended;

    gn_decoders *decoders;      // NULL until the first frame is asked for.
    GList *next[GN_MAX_TRACKS]; // The packets to send, if they are kept.
    int64_t least;              // No frame before this one is given,
    int64_t unjudged;           // or before this one after starting over.
    int64_t given[2];           // By software and by hardware.
    GQueue early;               // The frames of a head start.
};

gn_reader *gn_reader_open(gn_video *video, const gn_reader_params *params, gn_error *err)
{
    if (params->in_order) // Its decoders have one thread each.
        g_clear_pointer(&video->head_start, gn_reader_close);
    g_autoptr(gn_reader) reader = g_steal_pointer(&video->head_start);
    if (!reader) {
        const bool counting = params->counting || video->must_count;
        reader = g_new(gn_reader, 1);
        *reader = (gn_reader){{video, counting}, .pool = gn_picture_pool_create(NULL, NULL)};
        if (!gn_splitter_open(&reader->splitter, err))
            return NULL;
        reader->scheduler = gn_scheduler_create(
            video, reader->splitter.tracks[0], counting ? NULL : video->machine->hardware,
            MIN(video->estimated_frames, params->end), params->workers);
    }
    reader->splitter.end = params->end;
    reader->wanted = params->wanted;
    reader->in_order = params->in_order;
    return g_steal_pointer(&reader);
}

void gn_reader_close(gn_reader *reader)
{
    if (!reader)
        return;
    g_queue_clear_full(&reader->started, (GDestroyNotify)gn_segment_close);
    gn_scheduler_free(reader->scheduler);
    gn_splitter_close(&reader->splitter);
    gn_picture_pool_free(reader->pool);
    g_free(reader);
}

int gn_reader_threads(const gn_reader *reader)
{
    return gn_scheduler_threads(reader->scheduler);
}

bool gn_reader_stop(gn_reader *reader)
{
    return !atomic_exchange(&reader->splitter.stopped, true);
}

void gn_reader_list_losses(const gn_reader *reader, int64_t reached, GString *damage)
{
    gn_track *const *tracks = reader->splitter.tracks;
    const int64_t end = reader->splitter.end, estimate = reader->splitter.video->estimated_frames;
    const int64_t unpaired =
        tracks[1] ? llabs(MIN(gn_track_count(tracks[0]), end) - MIN(gn_track_count(tracks[1]), end))
                  : 0;
    if (unpaired)
        g_string_append_printf(
            damage, "uneven: one lens ends early, so lost the other's last %" PRId64 " frame%s\n",
            unpaired, unpaired == 1 ? "" : "s");
    const char *cause = gn_track_complaint(tracks[tracks[1] && gn_track_complaint(tracks[1])]);
    if (cause && reached < MIN(estimate, end))
        g_string_append_printf(
            damage, "damaged or cut short: lost about %" PRId64 " of its %" PRId64 " frames (%s)\n",
            estimate - reached, estimate, cause);
    else if (cause)
        g_string_append_printf(damage, "damaged or cut short, so frames may be lost (%s)\n", cause);
}

static bool read_segment(gn_reader *reader, gn_segment **segment, gn_error *err)
{
    gn_packet_span span;
    reader->open++; // Already, lest a thread that finds none left closes this one's session.
    const bool ok = gn_splitter_next(&reader->splitter, &span, err);
    *segment = NULL;
    if (!span.splitter) {
        reader->open--;
        return ok;
    }
    *segment = g_new(gn_segment, 1);
    **segment = (gn_segment){
        reader,
        reader->splitter.video,
        span,
        .in_hand = span.reading ? 0 : MAX(MIN(span.end, reader->splitter.end) - span.first, 0),
        .whole = !span.reading,
        .tentative = !span.reading && !span.damaged && !reader->splitter.counting,
    };
    reader->in_hand += (*segment)->in_hand;
    return ok;
}

bool gn_reader_next(gn_reader *reader, gn_segment **segment, gn_error *err)
{
    gn_lock(&reader->splitter.lock);
    *segment = g_queue_pop_head(&reader->started);
    gn_unlock(&reader->splitter.lock);
    const bool ok = *segment || read_segment(reader, segment, err);
    if (!*segment)
        gn_scheduler_trim(reader->scheduler, reader->open);
    return ok;
}

static void release_decoders(gn_segment *segment, const gn_error *failure)
{
    if (segment->decoders)
        gn_scheduler_release(segment->reader->scheduler, g_steal_pointer(&segment->decoders),
                             failure);
}

void gn_segment_close(gn_segment *segment)
{
    if (!segment)
        return;
    g_queue_clear_full(&segment->early, (GDestroyNotify)gn_frame_free);
    release_decoders(segment, NULL);
    gn_span_clear(&segment->span);
    segment->reader->in_hand -= segment->in_hand;
    segment->reader->open--;
    g_free(segment);
}

bool gn_segment_finish(gn_segment *segment, gn_error *err)
{
    const gn_video *video = segment->video;
    const int64_t *given = segment->given;
    gn_hardware_count(video->machine->hardware, given[true], given[false]);
    if (given[true] || given[false])
        gn_log(video->monitor, GN_LOG_DEBUG,
               "%s: from frame %" PRId64 ", software gave %" PRId64 " and hardware %" PRId64,
               video->paths[0], segment->span.first, given[false], given[true]);
    release_decoders(segment, NULL);
    return gn_span_skip(&segment->span, err);
}

gn_frame_extent gn_segment_extent(const gn_segment *segment)
{
    return (gn_frame_extent){segment->span.first, segment->span.end, segment->span.position};
}

bool gn_segment_is_in_hardware(const gn_segment *segment)
{
    return segment->decoders && segment->decoders->in_hardware;
}

void gn_segment_skip_to(gn_segment *segment, int64_t number)
{
    segment->least = MAX(segment->least, number);
    segment->unjudged = MAX(segment->unjudged, number);
}

// Separate one-thread decoders are much faster than the threads of one. Those come in only when
// too few segments are left to go round: each gets the workers in proportion to its length.
static int decoder_threads(const gn_segment *segment)
{
    const gn_reader *reader = segment->reader;
    int threads;
    int64_t at_once = gn_scheduler_in_software(reader->scheduler, &threads);
    if (reader->in_order) // Some wait: for the caller, or for a frame that they refer to.
        return threads > 1 ? MIN(threads + 2, MAX_THREADS) : 1;
    at_once = reader->wanted ? MIN(at_once, reader->wanted) : at_once;
    const int64_t estimate = segment->video->estimated_frames;
    const int64_t unread =
        MIN(estimate ? estimate : GN_NO_END, reader->splitter.end) - segment->span.end;
    const double left = fmax((double)unread, 0) + (double)reader->in_hand;
    const double share = segment->in_hand ? (double)segment->in_hand / left : 1;
    const int cores = MAX((int)(threads * fmax(share, 1.0 / (double)at_once) + 0.5), 1);
    return MIN(cores + (cores > 2), MAX_THREADS); // One of them waits while its frame is scored.
}

static bool start_decoders(gn_segment *segment, gn_error *err)
{
    const gn_reader *reader = segment->reader;
    const gn_video *video = segment->video;
    gn_decoders *decoders = segment->decoders;
    const bool one_thread = decoders->in_hardware || (segment->whole && !segment->tentative);
    for (int i = 0; i < video->tracks; i++) {
        const gn_packet *opening = g_queue_peek_head(&segment->span.packets[i]);
        const gn_decoder_params params = {
            .path = video->paths[i],
            .codec = gn_track_codec(reader->splitter.tracks[i]),
            .pool = reader->pool,
            .hardware = decoders->in_hardware ? gn_hardware_device(video->machine->hardware) : NULL,
            .threads = one_thread ? 1 : decoder_threads(segment),
            .reorder = segment->span.reorder[i],
            .counting = reader->splitter.counting,
            .tentative = segment->tentative,
            .first = segment->span.first,
            .idr = decoders->in_hardware && opening && opening->idr ? opening : NULL,
        };
        segment->next[i] = segment->span.packets[i].head;
        if (!(decoders->tracks[i] = gn_decoder_open(&params, decoders->tracks[i], err)))
            return false;
    }
    return true;
}

// Software hands a segment over if it only began it while the hardware was starting, and at the end
// of a pass, when sessions run out of work.
static bool acquire_decoders(gn_segment *segment, gn_error *err)
{
    gn_reader *reader = segment->reader;
    const gn_packet_span *span = &segment->span;
    const bool suits_hardware = segment->tentative && !segment->starting;
    gn_decoders *spare = NULL;
    if (segment->decoders) {
        if (segment->decoders->in_hardware || !suits_hardware ||
            (span->end - segment->least) * HARDWARE_LEAD <= span->end - span->first)
            return true;
        if (gn_splitter_is_done(&reader->splitter))
            spare = gn_scheduler_acquire_spare(reader->scheduler);
        if (!spare && !gn_scheduler_is_crowded(reader->scheduler))
            return true;
        release_decoders(segment, NULL);
    }
    segment->decoders =
        spare ? spare : gn_scheduler_acquire(reader->scheduler, suits_hardware, err);
    return segment->decoders && start_decoders(segment, err);
}

static bool feed(gn_segment *segment, int track, gn_error *err)
{
    gn_packet_span *span = &segment->span;
    while (span->reading && !span->packets[track].length)
        if (!gn_span_read_step(span, err))
            return false;
    gn_packet *packet = segment->whole ? NULL : g_queue_pop_head(&span->packets[track]);
    if (segment->whole && segment->next[track]) {
        if (!(packet = gn_packet_share(segment->next[track]->data, err)))
            return false;
        segment->next[track] = segment->next[track]->next;
    }
    const bool wanted = packet && (packet->number == GN_UNNUMBERED ||
                                   (packet->number >= span->first && packet->number < span->end));
    return gn_decoder_send(segment->decoders->tracks[track], packet, wanted, err);
}

// Gives a track's next frame whose number is at least `least`, if it has one.
static bool decode_track(gn_segment *segment, int track, int64_t least, gn_decoded *decoded,
                         gn_error *err)
{
    do {
        av_frame_free(&decoded->frame);
        if (!gn_splitter_may_go_on(&segment->reader->splitter, err) ||
            !gn_decoder_receive(segment->decoders->tracks[track], decoded, err) ||
            (decoded->hungry && !feed(segment, track, err)))
            return false;
    } while (decoded->hungry || (decoded->frame && decoded->number < least));
    return true;
}

// Decodes until all tracks show the same moment. The number is then -1 if one has run out.
static bool decode_in_step(gn_segment *segment, gn_frame *frame, gn_error *err)
{
    gn_decoded decoded[GN_MAX_TRACKS] = {0};
    bool ok = true;
    for (int i = 0; ok && frame->number >= 0 && i < frame->tracks;) {
        if (decoded[i].frame && decoded[i].number == frame->number) {
            i++;
            continue;
        }
        ok = decode_track(segment, i, frame->number, &decoded[i], err);
        frame->number = decoded[i].frame ? decoded[i].number : -1;
        i = 0;
    }
    for (int i = 0; i < frame->tracks; i++) {
        frame->owners[i] = decoded[i].frame;
        frame->packets[i] = decoded[i].packet;
        if (ok && frame->number >= 0 && frame->parked)
            gn_decoder_park(segment->decoders->tracks[i], frame, i);
    }
    return ok;
}

// After a `failure` another session may yet do. Without one, the stream is in doubt.
static void start_over(gn_segment *segment, const gn_error *failure)
{
    gn_log(segment->video->monitor, GN_LOG_DEBUG, "%s: decoding again from frame %" PRId64 ": %s",
           segment->video->paths[0], segment->span.first,
           failure ? failure->message : "it may be damaged");
    release_decoders(segment, failure);
    segment->tentative = failure;
    segment->least = segment->unjudged;
    segment->ended = false;
}

void gn_segment_fail_session(gn_segment *segment, const gn_error *why)
{
    start_over(segment, gn_segment_is_in_hardware(segment) ? why : NULL);
}

static bool escape_trouble(gn_segment *segment)
{
    gn_error failure;
    gn_trouble trouble = GN_NO_TROUBLE;
    for (int i = 0; !trouble && i < segment->video->tracks; i++)
        trouble = gn_decoder_trouble(segment->decoders->tracks[i], &failure);
    if (trouble)
        start_over(segment, trouble == GN_FAILED ? &failure : NULL);
    return trouble;
}

static bool decode_next(gn_segment *segment, gn_frame **frame, gn_error *err)
{
    const gn_video *video = segment->video;
    g_autoptr(gn_frame) next = NULL;
    do {
        if (!acquire_decoders(segment, err))
            return false;
        gn_frame_free(next);
        next = g_new(gn_frame, 1);
        *next = (gn_frame){segment->least, .video = video, .tracks = video->tracks,
                           .parked = segment->decoders->in_hardware};
        if (!decode_in_step(segment, next, err))
            return false;
    } while (escape_trouble(segment));
    if ((segment->ended = next->number < 0)) {
        if (segment->span.end == GN_NO_END)
            segment->span.end = MAX(segment->least, segment->span.first);
        return true;
    }
    for (int i = 0; i < video->tracks; i++)
        if (!gn_frame_describe(next, i, err))
            return gn_fail_in(err, "%s", video->paths[i]);
    next->time = gn_track_time(segment->reader->splitter.tracks[0], next->number);
    if (segment->in_hand > 0) {
        segment->in_hand--;
        segment->reader->in_hand--;
    }
    segment->least = next->number + 1;
    *frame = g_steal_pointer(&next);
    return true;
}

bool gn_segment_decode(gn_segment *segment, gn_frame **frame, gn_error *err)
{
    *frame = g_queue_pop_head(&segment->early);
    return *frame || segment->ended || decode_next(segment, frame, err);
}

bool gn_segment_judge(gn_segment *segment, const gn_frame *frame, bool thorough, bool *clean)
{
    gn_health health = segment->decoders ? GN_CLEAN : GN_UNSURE;
    for (int i = 0; segment->decoders && i < frame->tracks; i++) {
        const gn_health other = gn_decoder_judge(segment->decoders->tracks[i], frame->packets[i],
                                                 segment->ended, thorough);
        health = MIN(health, other);
    }
    if (health == GN_UNSURE)
        return false;
    *clean = health == GN_CLEAN;
    segment->unjudged = frame->number + 1;
    segment->given[segment->decoders->in_hardware]++;
    return true;
}

typedef struct head_start {
    GQueue *segments;
    atomic_int waiting; // How many lack their first frame.
    atomic_int spare;   // How many more frames may be held.
} head_start;

// Key frames differ much in cost, so a worker goes on for a little while others have none yet.
static bool start_segment(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    head_start *h = context;
    gn_segment *segment = g_queue_peek_nth(h->segments, index);
    const bool tentative = segment->tentative;
    segment->starting = true;
    do {
        gn_frame *frame = NULL;
        if (!decode_next(segment, &frame, err) || !frame)
            return false;
        h->waiting -= !segment->early.length;
        g_queue_push_tail(&segment->early, frame);
    } while (h->waiting && segment->least < segment->span.end && h->spare-- > 0);
    segment->starting = false;
    return segment->tentative == tentative; // Otherwise it has started over.
}

gn_frame *gn_take_head_start(gn_video *video, int workers)
{
    g_autoptr(gn_reader) reader =
        gn_reader_open(video, &(gn_reader_params){workers, GN_NO_END}, NULL);
    if (!reader)
        return NULL;
    GQueue *started = &reader->started;
    const unsigned count = gn_scheduler_in_software(reader->scheduler, NULL);
    while (started->length < count && gn_splitter_is_ready(&reader->splitter) &&
           !gn_splitter_is_done(&reader->splitter)) {
        g_autoptr(gn_segment) segment = NULL;
        if (!read_segment(reader, &segment, NULL))
            return NULL;
        g_queue_push_tail(started, g_steal_pointer(&segment));
    }
    head_start h = {started, (int)started->length, SPARE_FRAMES};
    if (!gn_parallel_for(workers, started->length, start_segment, &h, NULL))
        return NULL;
    const gn_frame *first = g_queue_peek_head(&((gn_segment *)started->head->data)->early);
    gn_frame *frame = first->number == 0 ? gn_frame_share(first, NULL) : NULL;
    if (frame && !gn_hardware_is_required(video->machine->hardware))
        video->head_start = g_steal_pointer(&reader);
    return frame;
}
