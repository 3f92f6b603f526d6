// One video stream's packets in decoding order, each with the number of its frame.
#pragma once

#include <libavcodec/avcodec.h>

#include "capture/media/video/container.h"
#include "capture/media/video/video.h"

enum {
    GN_NOT_SHOWN = -1,  // Cut by an edit list, or predicted from frames that the file never had.
    GN_UNNUMBERED = -2, // Not known yet.
};

typedef struct gn_packet {
    AVPacket *data;
    int64_t number;
    int64_t order; // Its time stamp or, without one, the latest before it.
    bool key;      // Decoding can start here.
    bool idr;      // A key frame of H.264 that also makes a decoder forget all before it.
    bool sliced;   // H.264 in more than one slice.
    bool joint;    // A key frame at which another recording begins.
    bool damaged;  // As far as can be seen without decoding.
} gn_packet;

gn_packet *gn_packet_share(const gn_packet *packet, gn_error *err); // Another reference.
void gn_packet_free(gn_packet *packet);

// For one thread at a time. After a failure to read, every peek fails.
typedef struct gn_track gn_track;

gn_track *gn_track_open(const gn_video *video, int index, gn_error *err);
void gn_track_close(gn_track *track); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_track, gn_track_close)

// As they were when the track was opened. Any thread may read them.
const AVCodecParameters *gn_track_codec(const gn_track *track);

// Looks at the packet that is `ahead` places from the next, or NULL past the end.
bool gn_track_peek(gn_track *track, unsigned ahead, const gn_packet **packet, gn_error *err);

// Hands over the next packet, which must have been peeked at.
gn_packet *gn_track_take(gn_track *track);

// How many frames have been numbered.
int64_t gn_track_count(const gn_track *track);

// The seconds from frame 0 to a frame, from any thread. Past those numbered it goes by the rate.
double gn_track_time(gn_track *track, int64_t number);

// The most frames, of those up to a little past the next packet, that were decoded before one frame
// and are shown after it. An H.264 decoder that has to find this out drops a frame on the way.
int gn_track_reorder(gn_track *track);

// The first thing that was wrong with the container, or NULL.
const char *gn_track_complaint(const gn_track *track);

// These three look at the first packets, so none may have been taken.

// The frames' format, or NONE if only decoding would tell.
enum AVPixelFormat gn_track_format(gn_track *track);

// Whether the first packet alone makes the first frame. If so, `*pts` gets its time stamp.
bool gn_track_starts_plainly(gn_track *track, int64_t *pts);

// Whether each packet makes one frame, and the time stamps give the order in which they are shown.
bool gn_track_can_be_numbered(gn_track *track);
