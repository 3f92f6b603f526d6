// Cuts a video into stretches. The file is read once, from front to back, and never sought in,
// so every container behaves alike.
#include "base/error.h"
#include "base/monitor.h"
#include "capture/media/video/reader.h"

enum {
    MIN_FRAMES = 8,           // In a stretch, so that starting a decoder pays.
    MAX_BYTES = 128 << 20,    // A stretch with more is decoded while it is read.
    REORDER_MARGIN = 64,      // Packets past the last wanted frame, after which none can lead it.
    MAX_HELD_BYTES = 1 << 30, // Of the packets of all stretches, but for the last one read.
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

bool gn_reader_may_go_on(const gn_reader *reader, gn_error *err)
{
    return reader->stopped ? gn_fail(err, GN_ERROR_CANCELLED, "stopped")
                           : gn_proceed(reader->pass->monitor, err);
}

bool gn_reader_is_done(gn_reader *reader)
{
    GN_LOCKED(&reader->lock);
    return reader->next_first >= reader->pass->end;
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
        gn_packet *copy = gn_packet_share(packet, err);
        if (!copy)
            return false;
        g_queue_push_tail(&stretch->lanes[track].packets, copy);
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

bool gn_stretch_read_step(gn_stretch *stretch, gn_error *err)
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
    return gn_reader_may_go_on(reader, err);
}

static bool looks_sound(const gn_stretch *stretch)
{
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        for (const GList *link = stretch->lanes[i].packets.head; link; link = link->next)
            if (((const gn_packet *)link->data)->damaged)
                return false;
    return true;
}

// Reads the whole stretch, unless it is very long or its frames have to be counted.
static bool read_ahead(gn_stretch *stretch, gn_error *err)
{
    gn_reader *reader = stretch->reader;
    for (int i = 0; i < reader->pass->video->tracks; i++)
        stretch->lanes[i].reorder = gn_track_reorder(reader->tracks[i]);
    while (stretch->reading && stretch->bytes < MAX_BYTES && !reader->pass->video->must_count)
        if (!gn_stretch_read_step(stretch, err))
            return false;
    stretch->in_hand = stretch->reading ? 0 : MIN(stretch->end, reader->pass->end) - stretch->first;
    reader->in_hand += stretch->in_hand;
    stretch->suits_hardware =
        gn_seats_expect_hardware(reader->seats) && !stretch->reading && looks_sound(stretch);
    GN_LOCKED(&reader->lock);
    reader->held_bytes += stretch->held_bytes = stretch->bytes;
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
        if (!gn_stretch_read_step(stretch, err))
            return false;
    }
    return true;
}

static void close_stretch(gn_stretch *stretch)
{
    gn_reader *reader = stretch->reader;
    if (stretch->reading)
        end_reading(stretch, GN_NO_END);
    drop_packets(stretch);
    g_queue_clear_full(&stretch->early, (GDestroyNotify)gn_frame_free);
    gn_stretch_rise(stretch, NULL);
    reader->in_hand -= stretch->in_hand;
    reader->open--;
    GN_LOCKED(&reader->lock);
    reader->held_bytes -= stretch->held_bytes;
    gn_wake_all(&reader->freed);
    g_free(stretch->clean);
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
    while (reader->busy || reader->held_bytes > MAX_HELD_BYTES)
        gn_wait(&reader->freed, &reader->lock);
    const bool more = reader->busy = !reader->stopped && reader->next_first < reader->pass->end;
    reader->open += more;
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
    gn_pass *pass = reader->pass;
    for (gn_stretch *stretch;
         (stretch = take_started(reader)) || (stretch = read_stretch(reader));) {
        gn_error err;
        if (stretch->first < pass->end &&
            !(pass->visit(pass->context, stretch, &err) && skip_rest(stretch, &err)))
            stop(reader, &err);
        pass->in_software += stretch->given[false];
        pass->in_hardware += stretch->given[true];
        close_stretch(stretch);
    }
    gn_seats_clear_away(reader->seats, reader->open);
    return true;
}

static gn_reader *open_reader(gn_pass *pass)
{
    gn_reader *reader = g_new(gn_reader, 1);
    *reader = (gn_reader){pass, .pool = gn_picture_pool_create(NULL, NULL), .lock = GN_MUTEX_INIT,
                          .freed = GN_COND_INIT};
    for (int i = 0; i < pass->video->tracks && !reader->stopped; i++)
        reader->stopped = !open_track(reader, i, &reader->failure);
    if (!reader->stopped)
        reader->seats =
            gn_seats_create(pass->video, reader->codecs[0], gn_track_format(reader->tracks[0]),
                            MIN(pass->video->estimated_frames, pass->end), pass->workers);
    return reader;
}

void gn_reader_close(gn_reader *reader)
{
    if (!reader)
        return;
    g_queue_clear_full(&reader->started, (GDestroyNotify)close_stretch);
    gn_seats_free(reader->seats);
    for (int i = 0; i < GN_MAX_TRACKS; i++) {
        gn_track_close(reader->tracks[i]);
        avcodec_parameters_free(&reader->codecs[i]);
    }
    gn_picture_pool_free(reader->pool);
    g_free(reader);
}

static int64_t count_unpaired(const gn_reader *reader)
{
    const int64_t end = reader->pass->end;
    return reader->tracks[1] ? llabs(MIN(gn_track_count(reader->tracks[0]), end) -
                                     MIN(gn_track_count(reader->tracks[1]), end))
                             : 0;
}

bool gn_pass_run(gn_pass *pass, gn_error *err)
{
    gn_reader *reader =
        pass->video->head_start ? g_steal_pointer(&pass->video->head_start) : open_reader(pass);
    reader->pass = pass;
    pass->visitors = reader->seats ? gn_seats_visitors(reader->seats) : 0;
    gn_parallel_for(pass->visitors, pass->visitors, visit_stretches, reader, NULL);
    for (int i = 0; i < GN_MAX_TRACKS && reader->tracks[i]; i++)
        if (gn_track_complaint(reader->tracks[i]))
            g_strlcpy(pass->complaint, gn_track_complaint(reader->tracks[i]),
                      sizeof pass->complaint);
    pass->unpaired = count_unpaired(reader);
    const bool ok = !reader->stopped;
    if (!ok && err)
        *err = reader->failure;
    gn_reader_close(reader);
    return ok;
}

typedef struct head_start {
    GQueue *stretches;
    atomic_int waiting; // How many lack their first frame.
    atomic_int spare;   // How many more frames may be held.
} head_start;

// Key frames differ much in cost, so a worker goes on for a little while others have none yet.
static bool start_stretch(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    head_start *h = context;
    gn_stretch *stretch = g_queue_peek_nth(h->stretches, index);
    GQueue early = G_QUEUE_INIT;
    gn_frame *frame;
    stretch->software_first = true;
    bool ok = gn_stretch_decode(stretch, &frame, err) &&
              (frame || gn_fail(err, GN_ERROR_FORMAT, "no frame"));
    h->waiting--;
    while (ok && frame) {
        g_queue_push_tail(&early, frame);
        if (!h->waiting || frame->number + 1 >= stretch->end || h->spare-- <= 0)
            break;
        ok = gn_stretch_decode(stretch, &frame, err);
    }
    stretch->early = early;
    return ok;
}

gn_frame *gn_take_head_start(gn_video *video, int workers)
{
    gn_pass pass = {video, .end = GN_NO_END, .workers = workers};
    gn_reader *reader = open_reader(&pass);
    const int count = reader->seats ? gn_seats_in_software(reader->seats, NULL) : 0;
    for (gn_stretch *stretch; (int)reader->started.length < count && !reader->busy &&
                              reader->held_bytes <= MAX_HELD_BYTES &&
                              (stretch = read_stretch(reader));)
        g_queue_push_tail(&reader->started, stretch);
    enum { SPARE_FRAMES = 6 };
    gn_stretch *first = g_queue_peek_head(&reader->started);
    head_start h = {&reader->started, (int)reader->started.length, SPARE_FRAMES};
    if (!first || !gn_parallel_for(workers, reader->started.length, start_stretch, &h, NULL) ||
        ((const gn_frame *)g_queue_peek_head(&first->early))->number != 0) {
        gn_reader_close(reader);
        return NULL;
    }
    gn_frame *frame = gn_frame_share(g_queue_peek_head(&first->early));
    reader->pass = NULL;
    if (video->hardware && gn_hardware_is_required(video->hardware))
        gn_reader_close(reader);
    else
        video->head_start = reader;
    return frame;
}
