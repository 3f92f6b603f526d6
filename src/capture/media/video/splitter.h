// Cuts a video's packets at key frames into spans, one for each segment. The file is read once,
// from front to back, and never sought in, so every container behaves alike.
#pragma once

#include <stdatomic.h>

#include "base/parallel.h"
#include "capture/media/video/track.h"

typedef struct gn_splitter {
    const gn_video *video;
    bool counting; // Packets are not numbered, so there is one span.
    int64_t end;   // Frames from this one on are not needed.
    gn_track *tracks[GN_MAX_TRACKS];
    atomic_bool stopped;

    gn_mutex lock;
    gn_cond freed;
    bool busy; // A span is being read, and has the tracks to itself.
    int64_t next_first;
    size_t held_bytes; // Of the spans' packets.
} gn_splitter;

// The packets that make the frames from `first` up to `end`.
typedef struct gn_packet_span {
    gn_splitter *splitter;
    int64_t first, end;
    int64_t position; // Of its first packet in the file.
    GQueue packets[GN_MAX_TRACKS];
    int reorder[GN_MAX_TRACKS];
    bool damaged; // One of the packets is.

    // A very long span, and a counted one, is read while it is decoded. It keeps the splitter busy
    // until then, and its end is GN_NO_END.
    bool reading;
    int64_t steps;
    size_t bytes, held_bytes;
} gn_packet_span;

// For a splitter whose first three members are set, and the rest zeroed.
bool gn_splitter_open(gn_splitter *splitter, gn_error *err);
void gn_splitter_close(gn_splitter *splitter);

// Fails if the splitter has been stopped, or the video's monitor has cancelled.
bool gn_splitter_may_go_on(const gn_splitter *splitter, gn_error *err);

bool gn_splitter_is_done(gn_splitter *splitter);  // No further span will be read.
bool gn_splitter_is_ready(gn_splitter *splitter); // The next would not have to wait.

// Waits for its turn, and reads a span. If there is none, `span->splitter` is NULL. Otherwise the
// caller clears it, also after a failure.
bool gn_splitter_next(gn_splitter *splitter, gn_packet_span *span, gn_error *err);

// Moves one more packet of each track into a span that is being read, or ends it.
bool gn_span_read_step(gn_packet_span *span, gn_error *err);

// Drops the packets, and reads past those that are still to come.
bool gn_span_skip(gn_packet_span *span, gn_error *err);
void gn_span_clear(gn_packet_span *span);
