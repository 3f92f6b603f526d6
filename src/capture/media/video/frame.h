// A decoded frame.
#pragma once

#include "capture/media/video/video.h"

struct AVFrame;

// One moment of a video, with a picture for each lens track.
struct gn_frame {
    int64_t number; // From 0, in presentation order.
    double time;    // In seconds since frame 0.
    const gn_video *video;
    int tracks;
    gn_picture pictures[GN_MAX_TRACKS];
    struct AVFrame *owners[GN_MAX_TRACKS];
    unsigned packets[GN_MAX_TRACKS]; // The index of each picture's packet in its segment.

    // It is as hardware left it, and its pictures have only luma. Unless that is in a buffer of the
    // GPU or has been downloaded, it lasts only until the segment gives its next frame.
    bool parked;
};

gn_frame *gn_frame_share(const gn_frame *frame, gn_error *err); // The same pictures again.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_frame, gn_frame_free)

// Brings a parked frame to the host, from any thread: all of it, or its luma. Leaves any other as
// it is. After a failure the frame can only be freed.
bool gn_frame_download(gn_frame *frame, bool luma_only, gn_error *err);

// Describes the planes of `owners[track]`, which it converts if its format is unusual.
bool gn_frame_describe(gn_frame *frame, int track, gn_error *err);
