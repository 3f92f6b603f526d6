// One video stream's packets in decoding order, each with the number of its frame.
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "capture/media/video/video.h"

enum {
    GN_NOT_SHOWN = -1,  // Cut by an edit list, or not decodable at the start of the stream.
    GN_UNNUMBERED = -2, // Not known yet.
};

typedef struct gn_packet {
    AVPacket *data;
    int64_t number;
    bool key;     // Decoding can start here.
    bool idr;     // A key frame of H.264 that also makes a decoder forget all before it.
    bool damaged; // As far as can be seen without decoding.
} gn_packet;

gn_packet *gn_packet_share(const gn_packet *packet, gn_error *err); // Another reference.
void gn_packet_free(gn_packet *packet);

// Keeps libav from printing.
void gn_libav_silence(void);

// Opens a local file, and nothing else, with the dimensions of its video streams known.
AVFormatContext *gn_container_open(const char *path, gn_error *err);

// Fills in the error for one of libav's codes. Returns false.
bool gn_fail_libav(gn_error *err, int code, const char *path, const char *doing);

typedef struct gn_track gn_track;

gn_track *gn_track_open(const gn_video *video, int index, gn_error *err);
void gn_track_close(gn_track *track); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_track, gn_track_close)

const AVStream *gn_track_stream(const gn_track *track);

// Looks at the packet that is `ahead` places from the next, or NULL past the end. Its number is
// known, unless the video must be counted.
bool gn_track_peek(gn_track *track, unsigned ahead, const gn_packet **packet, gn_error *err);

// Hands over the next packet, which must have been peeked at.
gn_packet *gn_track_take(gn_track *track);

// That of the first frame, or NONE if only decoding would tell. Ask before taking any packet.
enum AVPixelFormat gn_track_format(gn_track *track);

// How many frames have been numbered or, if the video must be counted, how many packets read.
int64_t gn_track_count(const gn_track *track);

// The most frames, of those up to a little past the next packet, that were decoded before one frame
// and are shown after it. An H.264 decoder that has to find this out drops a frame on the way.
int gn_track_reorder(gn_track *track);

// Whether the first packet alone makes the first frame, and at what time. Ask before taking any.
bool gn_track_starts_plainly(gn_track *track, int64_t *pts);

// Whether the first packets' time stamps are there, and in the order in which frames are shown.
bool gn_track_has_true_times(gn_track *track);

// The demuxer's first complaint, or NULL.
const char *gn_track_complaint(const gn_track *track);
