// Cuts a video into stretches. The file is read once, from front to back, and never sought in,
// so every container behaves alike.
#include <math.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "capture/video/decoder.h"

enum {
    MIN_FRAMES = 8,        // In a stretch, so that starting a decoder pays.
    MAX_BYTES = 128 << 20, // A stretch with more is decoded while it is read.
    REORDER_MARGIN = 64,   // Packets past the last wanted frame, after which none can lead it.
    MAX_THREADS = 16,      // Of one decoder; libav advises against more.
};

struct gn_reader {
    const gn_pass *pass;
    gn_track *tracks[GN_MAX_TRACKS];
    AVCodecParameters *codecs[GN_MAX_TRACKS]; // Copies, since demuxing may change the streams'.
    gn_picture_pool *pool;
    atomic_bool stopped;
    gn_error failure;        // Why.
    _Atomic int64_t in_hand; // Frames that workers have taken and not yet decoded.

    gn_mutex lock;
    gn_cond freed;
    bool busy; // A stretch is being read, and has the tracks to itself.
    int64_t next_first;
    GQueue started; // Stretches that have a head start.
};

// One track's share of a stretch.
typedef struct lane {
    GQueue packets;
    int reorder;
    gn_decoder *decoder; // NULL until the first frame is asked for.
} lane;

struct gn_stretch {
    gn_reader *reader;
    int64_t first, end;
    bool reading; // Keeps the reader busy.
    size_t bytes;
    int64_t steps, in_hand;
    lane lanes[GN_MAX_TRACKS];
    int64_t shown_end;
    gn_frame *first_frame; // From a head start.
    gn_decoder **spares;   // The worker's last decoders, whose memory is still warm.
};

static bool open_track(gn_reader *reader, int i, gn_error *err)
{
    if (!(reader->tracks[i] = gn_track_open(reader->pass->video, i, err)))
        return false;
    reader->codecs[i] = avcodec_parameters_alloc();
    const AVCodecParameters *codec = gn_track_stream(reader->tracks[i])->codecpar;
    return (reader->codecs[i] && avcodec_parameters_copy(reader->codecs[i], codec) >= 0) ||
           gn_fail_libav(err, AVERROR(ENOMEM), reader->pass->video->paths[i], "cannot read");
}

static bool may_go_on(const gn_reader *reader, gn_error *err)
{
    return reader->stopped ? gn_fail(err, GN_ERROR_CANCELLED, "stopped")
                           : gn_proceed(reader->pass->monitor, err);
}

static void end_reading(gn_stretch *stretch, int64_t next_first)
{
    gn_reader *reader = stretch->reader;
    GN_LOCKED(&reader->lock);
    reader->next_first = next_first;
    reader->busy = stretch->reading = false;
    gn_wake_all(&reader->freed);
}

// In an open GOP, frames of this stretch follow the next key frame in the stream and are predicted
// from it. Both stretches then get those packets.
static bool share_leaders(gn_stretch *stretch, int track, gn_error *err)
{
    gn_track *source = stretch->reader->tracks[track];
    const gn_packet *packet;
    unsigned count = 0;
    do {
        if (!gn_track_peek(source, ++count, &packet, err))
            return false;
    } while (packet && packet->number >= 0 && packet->number < stretch->end);

    for (unsigned i = 0; count > 1 && i < count; i++) {
        gn_track_peek(source, i, &packet, NULL);
        gn_packet *copy = g_new(gn_packet, 1);
        *copy = *packet;
        g_queue_push_tail(&stretch->lanes[track].packets, copy);
        if (!(copy->data = av_packet_clone(packet->data)))
            return gn_fail(err, GN_ERROR_MEMORY, "out of memory for a packet");
    }
    return true;
}

static bool cut_at(gn_stretch *stretch, int64_t number, gn_error *err)
{
    stretch->end = number;
    for (int i = 0; i < stretch->reader->pass->video->tracks; i++)
        if (!share_leaders(stretch, i, err))
            return false;
    end_reading(stretch, number);
    return true;
}

static void end_pass(gn_stretch *stretch)
{
    const gn_pass *pass = stretch->reader->pass;
    for (int i = 0; !pass->video->must_count && i < pass->video->tracks; i++)
        stretch->end =
            MIN(stretch->end, MIN(gn_track_count(stretch->reader->tracks[i]), pass->end));
    stretch->end = MAX(stretch->end, stretch->first);
    end_reading(stretch, GN_NO_END);
}

// Moves one packet of each track into the stretch, or ends it where all have the same key frame.
static bool read_step(gn_stretch *stretch, gn_error *err)
{
    gn_reader *reader = stretch->reader;
    const int tracks = reader->pass->video->tracks;
    const gn_packet *next[GN_MAX_TRACKS] = {0};
    int left = 0, keys = 0;
    for (int i = 0; i < tracks; i++) {
        if (!gn_track_peek(reader->tracks[i], 0, &next[i], err))
            return false;
        left += next[i] != NULL;
        keys += next[0] && next[i] && next[i]->key && next[i]->number == next[0]->number;
    }
    if (!left || stretch->first + stretch->steps - REORDER_MARGIN >= reader->pass->end) {
        end_pass(stretch);
        return true;
    }
    if (next[0] && keys == tracks && next[0]->number >= stretch->first + MIN_FRAMES)
        return cut_at(stretch, next[0]->number, err);
    for (int i = 0; i < tracks; i++) {
        if (next[i]) {
            stretch->lanes[i].reorder = gn_track_reorder(reader->tracks[i]);
            stretch->bytes += next[i]->data->size + sizeof(AVPacket);
            g_queue_push_tail(&stretch->lanes[i].packets, gn_track_take(reader->tracks[i]));
        }
    }
    stretch->steps += !next[0] || !(next[0]->data->flags & AV_PKT_FLAG_DISCARD);
    return may_go_on(reader, err);
}

// Reads the whole stretch, unless it is very long or its frames have to be counted.
static bool read_ahead(gn_stretch *stretch, gn_error *err)
{
    gn_reader *reader = stretch->reader;
    for (int i = 0; i < reader->pass->video->tracks; i++)
        stretch->lanes[i].reorder = gn_track_reorder(reader->tracks[i]);
    while (stretch->reading && stretch->bytes < MAX_BYTES && !reader->pass->video->must_count)
        if (!read_step(stretch, err))
            return false;
    stretch->in_hand = stretch->reading ? 0 : MIN(stretch->end, reader->pass->end) - stretch->first;
    reader->in_hand += stretch->in_hand;
    return true;
}

static void drop_packets(gn_stretch *stretch)
{
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        g_queue_clear_full(&stretch->lanes[i].packets, (GDestroyNotify)gn_packet_free);
}

static bool skip_rest(gn_stretch *stretch, gn_error *err)
{
    while (stretch->reading && !stretch->reader->pass->video->must_count) {
        drop_packets(stretch);
        if (!read_step(stretch, err))
            return false;
    }
    return true;
}

static void close_stretch(gn_stretch *stretch)
{
    if (stretch->reading)
        end_reading(stretch, GN_NO_END);
    drop_packets(stretch);
    gn_frame_free(stretch->first_frame);
    stretch->reader->in_hand -= stretch->in_hand;
    for (int i = 0; i < GN_MAX_TRACKS; i++) {
        gn_decoder *decoder = stretch->lanes[i].decoder;
        if (stretch->spares && !stretch->spares[i])
            stretch->spares[i] = decoder;
        else
            gn_decoder_close(decoder);
    }
    g_free(stretch);
}

static void stop(gn_reader *reader, const gn_error *why)
{
    if (!atomic_exchange(&reader->stopped, true))
        reader->failure = *why;
}

// Waits for the reader, and reads the next stretch. NULL at the end of the pass.
static gn_stretch *read_stretch(gn_reader *reader)
{
    gn_lock(&reader->lock);
    while (reader->busy)
        gn_wait(&reader->freed, &reader->lock);
    const bool more = reader->busy = !reader->stopped && reader->next_first < reader->pass->end;
    gn_unlock(&reader->lock);
    if (!more)
        return NULL;
    gn_stretch *stretch = g_new(gn_stretch, 1);
    *stretch = (gn_stretch){reader, reader->next_first, GN_NO_END, .reading = true};
    gn_error err;
    if (!read_ahead(stretch, &err)) {
        stop(reader, &err);
        g_clear_pointer(&stretch, close_stretch);
    }
    return stretch;
}

static gn_stretch *take_started(gn_reader *reader)
{
    GN_LOCKED(&reader->lock);
    return g_queue_pop_head(&reader->started);
}

static bool visit_stretches(void *context, G_GNUC_UNUSED size_t index, G_GNUC_UNUSED int worker,
                            G_GNUC_UNUSED gn_error *unused)
{
    gn_reader *reader = context;
    const gn_pass *pass = reader->pass;
    gn_decoder *spares[GN_MAX_TRACKS] = {0};
    for (gn_stretch *stretch;
         (stretch = take_started(reader)) || (stretch = read_stretch(reader));) {
        gn_error err;
        stretch->spares = spares;
        if (stretch->first < pass->end &&
            !(pass->visit(pass->context, stretch, &err) && skip_rest(stretch, &err)))
            stop(reader, &err);
        close_stretch(stretch);
    }
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        gn_decoder_close(spares[i]);
    return true;
}

static gn_reader *open_reader(const gn_pass *pass)
{
    gn_reader *reader = g_new(gn_reader, 1);
    *reader = (gn_reader){pass, .pool = gn_picture_pool_create(), .lock = GN_MUTEX_INIT,
                          .freed = GN_COND_INIT};
    for (int i = 0; i < pass->video->tracks && !reader->stopped; i++)
        reader->stopped = !open_track(reader, i, &reader->failure);
    return reader;
}

void gn_reader_close(gn_reader *reader)
{
    if (!reader)
        return;
    g_queue_clear_full(&reader->started, (GDestroyNotify)close_stretch);
    for (int i = 0; i < GN_MAX_TRACKS; i++) {
        gn_track_close(reader->tracks[i]);
        avcodec_parameters_free(&reader->codecs[i]);
    }
    gn_picture_pool_free(reader->pool);
    g_free(reader);
}

bool gn_pass_run(gn_pass *pass, gn_error *err)
{
    gn_reader *reader =
        pass->video->head_start ? g_steal_pointer(&pass->video->head_start) : open_reader(pass);
    reader->pass = pass;
    gn_parallel_for(pass->workers, pass->workers, visit_stretches, reader, NULL);
    for (int i = 0; i < GN_MAX_TRACKS && reader->tracks[i]; i++)
        if (gn_track_complaint(reader->tracks[i]))
            g_strlcpy(pass->complaint, gn_track_complaint(reader->tracks[i]),
                      sizeof pass->complaint);
    const bool ok = !reader->stopped;
    if (!ok && err)
        *err = reader->failure;
    gn_reader_close(reader);
    return ok;
}

static bool start_stretch(void *started, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    gn_stretch *stretch = g_queue_peek_nth(started, index);
    gn_frame *frame;
    const bool ok = gn_stretch_decode(stretch, &frame, err);
    stretch->first_frame = frame;
    return ok && (frame || gn_fail(err, GN_ERROR_FORMAT, "no frame"));
}

gn_frame *gn_take_head_start(gn_video *video, int workers)
{
    gn_reader *reader = open_reader(&(gn_pass){video, .end = GN_NO_END, .workers = workers});
    for (gn_stretch *stretch; (int)reader->started.length < workers && !reader->busy &&
                              (stretch = read_stretch(reader));)
        g_queue_push_tail(&reader->started, stretch);
    const gn_stretch *first = g_queue_peek_head(&reader->started);
    if (!first ||
        !gn_parallel_for(workers, reader->started.length, start_stretch, &reader->started, NULL) ||
        first->first_frame->number != 0) {
        gn_reader_close(reader);
        return NULL;
    }
    reader->pass = NULL;
    video->head_start = reader;
    return gn_frame_share(first->first_frame);
}

int64_t gn_stretch_first(const gn_stretch *stretch)
{
    return stretch->first;
}

int64_t gn_stretch_end(const gn_stretch *stretch)
{
    return stretch->end;
}

// Separate one-thread decoders are much faster than the threads of one. Those come in only when
// too few stretches are left to go round: each gets the workers in proportion to its length.
static int decoder_threads(const gn_stretch *stretch)
{
    const gn_pass *pass = stretch->reader->pass;
    const int64_t estimate = pass->video->estimated_frames;
    const double unread = (double)(MIN(estimate ? estimate : GN_NO_END, pass->end) - stretch->end);
    const double left = fmax(unread, 0) + (double)stretch->reader->in_hand;
    const double share = stretch->in_hand ? (double)stretch->in_hand / left : 1;
    return CLAMP((int)(pass->workers * share + 0.5), 1, MAX_THREADS);
}

static bool start_decoder(gn_stretch *stretch, int track, gn_error *err)
{
    const gn_reader *reader = stretch->reader;
    lane *l = &stretch->lanes[track];
    const gn_decoder_params params = {
        .path = reader->pass->video->paths[track],
        .codec = reader->codecs[track],
        .pool = reader->pool,
        .threads = decoder_threads(stretch),
        .reorder = l->reorder,
        .counting = reader->pass->video->must_count,
    };
    gn_decoder *used = stretch->spares ? g_steal_pointer(&stretch->spares[track]) : NULL;
    return (l->decoder = gn_decoder_open(&params, used, err));
}

static bool feed(gn_stretch *stretch, lane *l, gn_error *err)
{
    while (stretch->reading && !l->packets.length)
        if (!read_step(stretch, err))
            return false;
    gn_packet *packet = g_queue_pop_head(&l->packets);
    const bool wanted =
        packet && (packet->number == GN_UNNUMBERED ||
                   (packet->number >= stretch->first && packet->number < stretch->end));
    return gn_decoder_send(l->decoder, packet, wanted, err);
}

// Gives a track's next frame whose number is at least `least`, if it has one.
static bool decode_lane(gn_stretch *stretch, int track, int64_t least, gn_decoded *decoded,
                        gn_error *err)
{
    lane *l = &stretch->lanes[track];
    if (!l->decoder && !start_decoder(stretch, track, err))
        return false;
    do {
        av_frame_free(&decoded->frame);
        if (!may_go_on(stretch->reader, err) || !gn_decoder_receive(l->decoder, decoded, err) ||
            (decoded->state == GN_DECODED_HUNGRY && !feed(stretch, l, err)))
            return false;
    } while (decoded->state == GN_DECODED_HUNGRY || (decoded->frame && decoded->number < least));
    return true;
}

// Decodes until all tracks show the same moment. `*number` is then -1 if one has run out.
static bool decode_in_step(gn_stretch *stretch, gn_decoded *decoded, int64_t *number, gn_error *err)
{
    *number = 0;
    for (int i = 0; i < stretch->reader->pass->video->tracks;) {
        if (decoded[i].frame && decoded[i].number == *number) {
            i++;
            continue;
        }
        if (!decode_lane(stretch, i, *number, &decoded[i], err))
            return false;
        if (!decoded[i].frame) {
            *number = -1;
            break;
        }
        *number = decoded[i].number;
        i = 0;
    }
    return true;
}

bool gn_stretch_decode(gn_stretch *stretch, gn_frame **frame, gn_error *err)
{
    const gn_video *video = stretch->reader->pass->video;
    if ((*frame = g_steal_pointer(&stretch->first_frame)))
        return true;
    gn_decoded decoded[GN_MAX_TRACKS] = {0};
    g_autoptr(gn_frame) next = g_new0(gn_frame, 1);
    bool ok = decode_in_step(stretch, decoded, &next->number, err);
    for (int i = 0; i < video->tracks; i++) {
        if (ok && next->number >= 0)
            ok = gn_describe_frame(&decoded[i].frame, &next->pictures[i], err) ||
                 gn_fail_in(err, "%s", video->paths[i]);
        next->owners[next->tracks++] = decoded[i].frame;
    }
    if (stretch->in_hand > 0) {
        stretch->in_hand--;
        stretch->reader->in_hand--;
    }
    if (next->number >= 0)
        stretch->shown_end = next->number + 1;
    else if (stretch->end == GN_NO_END)
        stretch->end = MAX(stretch->shown_end, stretch->first);
    *frame = ok && next->number >= 0 ? g_steal_pointer(&next) : NULL;
    return ok;
}

bool *gn_stretch_clean_frames(const gn_stretch *stretch)
{
    const int tracks = stretch->reader->pass->video->tracks;
    const int64_t count = stretch->end - stretch->first;
    g_autofree uint8_t *votes = g_new0(uint8_t, count + 1);
    for (int i = 0; i < tracks && stretch->lanes[i].decoder; i++)
        gn_decoder_vouch(stretch->lanes[i].decoder, stretch->first, stretch->end, votes);
    bool *clean = g_new(bool, count + 1);
    for (int64_t i = 0; i < count; i++)
        clean[i] = votes[i] == tracks;
    return clean;
}
