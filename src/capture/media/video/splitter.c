#include "capture/media/video/splitter.h"

#include "base/error.h"
#include "base/monitor.h"

enum {
    MIN_FRAMES = 8,           // In a span, so that starting a decoder pays.
    MAX_BYTES = 128 << 20,    // A span with more is decoded while it is read.
    REORDER_MARGIN = 64,      // Packets past the last needed frame, after which none can lead it.
    MAX_HELD_BYTES = 1 << 30, // Of the packets of all spans, but for the last one read.
};

bool gn_splitter_open(gn_splitter *splitter, gn_error *err)
{
    splitter->lock = (gn_mutex)GN_MUTEX_INIT;
    splitter->freed = (gn_cond)GN_COND_INIT;
    for (int i = 0; i < splitter->video->tracks; i++)
        if (!(splitter->tracks[i] = gn_track_open(splitter->video, i, err)))
            return false;
    return true;
}

void gn_splitter_close(gn_splitter *splitter)
{
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        gn_track_close(splitter->tracks[i]);
}

bool gn_splitter_may_go_on(const gn_splitter *splitter, gn_error *err)
{
    return splitter->stopped ? gn_fail(err, GN_ERROR_CANCELLED, "stopped")
                             : gn_proceed(splitter->video->monitor, err);
}

bool gn_splitter_is_done(gn_splitter *splitter)
{
    GN_LOCKED(&splitter->lock);
    return splitter->next_first >= splitter->end;
}

bool gn_splitter_is_ready(gn_splitter *splitter)
{
    return !splitter->busy && splitter->held_bytes <= MAX_HELD_BYTES;
}

static void end_reading(gn_packet_span *span, int64_t next_first)
{
    gn_splitter *splitter = span->splitter;
    GN_LOCKED(&splitter->lock);
    splitter->next_first = next_first;
    splitter->busy = span->reading = false;
    gn_wake_all(&splitter->freed);
}

static void add_packet(gn_packet_span *span, int track, gn_packet *packet)
{
    span->bytes += packet->data->size + sizeof(AVPacket);
    span->damaged |= packet->damaged;
    if (span->splitter->counting)
        packet->number = GN_UNNUMBERED;
    g_queue_push_tail(&span->packets[track], packet);
}

// In an open GOP, frames of this span follow the next key frame in the stream and are predicted
// from it. Both spans then get those packets.
static bool share_leading_frames(gn_packet_span *span, int track, gn_error *err)
{
    gn_track *source = span->splitter->tracks[track];
    const gn_packet *packet;
    unsigned count = 0;
    do {
        if (!gn_track_peek(source, ++count, &packet, err))
            return false;
    } while (packet && packet->number >= 0 && packet->number < span->end);

    for (unsigned i = 0; count > 1 && i < count; i++) {
        gn_packet *copy =
            gn_track_peek(source, i, &packet, err) ? gn_packet_share(packet, err) : NULL;
        if (!copy)
            return false;
        add_packet(span, track, copy);
    }
    return true;
}

static bool cut_at(gn_packet_span *span, int64_t number, gn_error *err)
{
    span->end = number;
    for (int i = 0; i < span->splitter->video->tracks; i++)
        if (!share_leading_frames(span, i, err))
            return false;
    end_reading(span, number);
    return true;
}

bool gn_span_read_step(gn_packet_span *span, gn_error *err)
{
    gn_splitter *splitter = span->splitter;
    const int tracks = splitter->video->tracks;
    const gn_packet *next[GN_MAX_TRACKS] = {0};
    int left = 0, keys = 0;
    for (int i = 0; i < tracks; i++) {
        if (!gn_track_peek(splitter->tracks[i], 0, &next[i], err))
            return false;
        left += next[i] != NULL;
        keys += next[0] && next[i] && next[i]->key && next[i]->number == next[0]->number;
    }
    if (!left || span->first + span->steps - REORDER_MARGIN >= splitter->end) {
        for (int i = 0; !splitter->counting && i < tracks; i++)
            span->end = CLAMP(gn_track_count(splitter->tracks[i]), span->first, span->end);
        end_reading(span, GN_NO_END);
        return true;
    }
    if (!splitter->counting && next[0] && keys == tracks &&
        next[0]->number >= span->first + (next[0]->joint ? 1 : MIN_FRAMES))
        return cut_at(span, next[0]->number, err);
    if (!span->bytes && next[0])
        span->position = next[0]->data->pos;
    span->steps += !next[0] || !(next[0]->data->flags & AV_PKT_FLAG_DISCARD);
    for (int i = 0; i < tracks; i++) {
        if (next[i]) {
            span->reorder[i] = gn_track_reorder(splitter->tracks[i]);
            add_packet(span, i, gn_track_take(splitter->tracks[i]));
        }
    }
    return gn_splitter_may_go_on(splitter, err);
}

bool gn_splitter_next(gn_splitter *splitter, gn_packet_span *span, gn_error *err)
{
    gn_lock(&splitter->lock);
    while (!gn_splitter_is_ready(splitter))
        gn_wait(&splitter->freed, &splitter->lock);
    const bool more = splitter->busy = !splitter->stopped && splitter->next_first < splitter->end;
    *span =
        (gn_packet_span){more ? splitter : NULL, splitter->next_first, GN_NO_END, .reading = more};
    gn_unlock(&splitter->lock);
    while (span->reading && span->bytes < (splitter->counting ? 1 : MAX_BYTES))
        if (!gn_span_read_step(span, err))
            return false;
    GN_LOCKED(&splitter->lock);
    splitter->held_bytes += span->held_bytes = span->bytes;
    return true;
}

static void drop_packets(gn_packet_span *span)
{
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        g_queue_clear_full(&span->packets[i], (GDestroyNotify)gn_packet_free);
}

bool gn_span_skip(gn_packet_span *span, gn_error *err)
{
    for (drop_packets(span); span->reading; drop_packets(span))
        if (!gn_span_read_step(span, err))
            return false;
    return true;
}

void gn_span_clear(gn_packet_span *span)
{
    gn_splitter *splitter = span->splitter;
    if (span->reading)
        end_reading(span, GN_NO_END);
    drop_packets(span);
    GN_LOCKED(&splitter->lock);
    splitter->held_bytes -= span->held_bytes;
    gn_wake_all(&splitter->freed);
}
