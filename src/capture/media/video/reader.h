// What pass.c, which reads stretches, and stretch.c, which decodes them, share.
#pragma once

#include <stdatomic.h>

#include "base/parallel.h"
#include "capture/media/video/seats.h"

struct gn_reader {
    gn_pass *pass;
    gn_track *tracks[GN_MAX_TRACKS];
    AVCodecParameters *codecs[GN_MAX_TRACKS]; // Copies, since demuxing may change the streams'.
    gn_picture_pool *pool;
    gn_seats *seats;
    atomic_bool stopped;
    gn_error failure;        // Why.
    _Atomic int64_t in_hand; // Frames that workers have taken and not yet decoded.
    atomic_int open;         // Stretches that are begun and not closed.

    gn_mutex lock;
    gn_cond freed;
    bool busy; // A stretch is being read, and has the tracks to itself.
    int64_t next_first;
    size_t held_bytes; // Of the stretches' packets.
    GQueue started;    // Stretches that have a head start.
};

// One track's share of a stretch.
typedef struct gn_lane {
    GQueue packets;
    GList *next; // The one to send, if they are kept.
    int reorder;
} gn_lane;

struct gn_stretch {
    gn_reader *reader;
    int64_t first, end;
    bool reading; // Keeps the reader busy.
    size_t bytes, held_bytes;
    int64_t steps, in_hand;
    gn_lane lanes[GN_MAX_TRACKS];

    gn_seat *seat;       // NULL until the first frame is asked for.
    bool suits_hardware; // Its packets are then kept, so that another decoder can start over.
    bool software_first;
    int64_t least;     // No frame before this one is given.
    int64_t shown_end; // Past the last that was.
    int64_t given[2];  // How many, by software and by hardware.
    bool *clean;       // Once all have been.
    GQueue early;      // The frames of a head start.
};

// Fails if the pass has been stopped or cancelled.
bool gn_reader_may_go_on(const gn_reader *reader, gn_error *err);

// Whether no further stretch will be read.
bool gn_reader_is_done(gn_reader *reader);

// Moves one packet of each track into the stretch, or ends it where all have the same key frame.
bool gn_stretch_read_step(gn_stretch *stretch, gn_error *err);

// Gives up the stretch's seat, if it has one.
void gn_stretch_rise(gn_stretch *stretch, const gn_error *failure);
