// What is known of a video. probe.h makes one, and segment.h decodes it. libav's types stay inside
// this folder.
#pragma once

#include <glib.h>
#include <gnomon/media.h>

#include "capture/media/pixels/planes.h"
#include "image/metadata.h"

enum { GN_MAX_TRACKS = 2 };

#define GN_NO_END INT64_MAX

typedef enum gn_stereo { GN_MONO, GN_SIDE_BY_SIDE, GN_TOP_BOTTOM } gn_stereo;

struct gn_video {
    char *paths[GN_MAX_TRACKS]; // The file that holds each track.
    int streams[GN_MAX_TRACKS];
    int64_t sizes[GN_MAX_TRACKS]; // Of those files.
    int tracks;
    int width, height; // Of one track, as stored.
    gn_orientation orientation;
    gn_stereo stereo;
    bool right_eye_first;
    gn_colour_tags colour;
    gn_sphere_tags sphere;
    double pixel_aspect;      // A stored pixel's width over its height, or 0.
    int64_t estimated_frames; // 0 if the file gives no hint.
    double rate;              // Frames a second, on average.
    const char *codec;
    int64_t dji_offset, dji_size; // The first packet of DJI's metadata track, if there is one.

    int64_t first_pts[GN_MAX_TRACKS]; // Of frame 0. Packets before it are never shown.
    bool must_count;  // Time stamps do not tell the frames' numbers, so there is one segment.
    gn_frame *sample; // An early frame, not black if there is one. The caller may take it.
    struct gn_reader *head_start; // For the first pass.

    // Borrowed.
    const gn_machine *machine;
    const gn_monitor *monitor;
    const struct gn_footage *footage; // Set by whoever has recognised it.
};
