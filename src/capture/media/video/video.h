// Video files. libav's types stay inside this folder.
//
// A pass cuts a video at key frames into stretches, which threads decode side by side. Frames
// are numbered from their packets' time stamps, so a stretch knows its numbers without decoding
// what comes before it.
#pragma once

#include <glib.h>

#include "capture/media/pixels/picture.h"
#include "capture/media/video/hardware.h"
#include "image/metadata.h"

enum { GN_MAX_TRACKS = 2 };

#define GN_NO_END INT64_MAX

// One moment of a video, with a picture for each lens track.
typedef struct gn_frame {
    int64_t number; // From 0, in presentation order.
    int tracks;
    gn_picture pictures[GN_MAX_TRACKS];
    void *owners[GN_MAX_TRACKS];
    bool skimmed; // The pictures are only good for scoring; see gn_stretch_skim().
} gn_frame;

// Makes a skimmed frame whole, from any thread. After a failure the frame can only be freed.
bool gn_frame_complete(gn_frame *frame, gn_error *err);

// Whether its luma lasts only until its stretch gives the next frame.
bool gn_frame_is_fleeting(const gn_frame *frame);

void gn_frame_free(gn_frame *frame); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_frame, gn_frame_free)

typedef enum gn_stereo { GN_MONO, GN_SIDE_BY_SIDE, GN_TOP_BOTTOM } gn_stereo;

typedef struct gn_reader gn_reader;

typedef struct gn_video {
    char *paths[GN_MAX_TRACKS]; // The file that holds each track.
    int streams[GN_MAX_TRACKS];
    int tracks;
    int width, height; // Of one track, as stored.
    gn_orientation orientation;
    gn_stereo stereo;
    bool right_eye_first;
    gn_colour_tags colour;
    gn_sphere_tags sphere;
    double pixel_aspect;      // A stored pixel's width over its height, or 0.
    int64_t estimated_frames; // 0 if the file gives no hint.
    const char *codec;
    int64_t dji_offset, dji_size; // The first packet of DJI's metadata track, if there is one.

    int64_t first_pts[GN_MAX_TRACKS]; // Of frame 0. Packets before it are never shown.
    bool must_count;       // Time stamps do not tell the frames' numbers, so there is one stretch.
    gn_frame *sample;      // An early frame, not black if there is one. The caller may take it.
    gn_hardware *hardware; // Borrowed, or NULL.
    gn_reader *head_start; // For the first pass.
} gn_video;

// Reads the header and decodes the sample. `second_path`, unless NULL, holds the other lens.
// The first key frame may take most of a second, so a pass with this many `workers` meanwhile gets
// a head start, and none of the work is lost. With 0 the video holds no memory for that.
gn_video *gn_video_open(const char *path, const char *second_path, int workers,
                        gn_hardware *hardware, gn_error *err);
void gn_video_close(gn_video *video); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_video, gn_video_close)

// Leaves a second track unread from now on.
void gn_video_keep_first_track(gn_video *video);

// The width over the height of a file's video, from its header. 0 unless it has just one track.
double gn_video_aspect(const char *path);

// The number of the first frame shown at or after a time, or the frame count if there is none.
bool gn_video_frame_at(const gn_video *video, double seconds, int64_t *number, gn_error *err);

typedef struct gn_stretch gn_stretch;

// Is given each stretch undecoded, and decodes as much of it as it needs.
typedef bool gn_stretch_visitor(void *context, gn_stretch *stretch, gn_error *err);

// One pass through a video.
typedef struct gn_pass {
    gn_video *video;
    gn_stretch_visitor *visit;
    void *context;
    int64_t end; // The frames from this one on are not needed. GN_NO_END for all.
    int workers; // How many cores it may keep busy.
    const gn_monitor *monitor;
    int64_t wanted; // How many frames the visitor is after, if not all: it skips other stretches.
    char complaint[128]; // Is set to what was wrong with the container, such as an early end.
    int64_t unpaired;    // Is set to the number of needed frames that only one lens has.
    int visitors;        // Is set, before any visit, to the most that there can be at a time.
    _Atomic int64_t in_software, in_hardware; // Count the frames given.
} gn_pass;

bool gn_pass_run(gn_pass *pass, gn_error *err);

// A stretch holds the frames from `first` up to `end`. The end of a very long one is GN_NO_END
// until it has been decoded.
int64_t gn_stretch_first(const gn_stretch *stretch);
int64_t gn_stretch_end(const gn_stretch *stretch);

// Gives the frames in order, then NULL. Damage leaves gaps, and is no error.
bool gn_stretch_decode(gn_stretch *stretch, gn_frame **frame, gn_error *err);

// The same, but a frame from hardware stays where it is, as far as scoring it allows.
bool gn_stretch_skim(gn_stretch *stretch, gn_frame **frame, gn_error *err);

// The frames before this one are not needed. One of them may still be given.
void gn_stretch_skip_to(gn_stretch *stretch, int64_t number);

// A hardware session waits for its stretch's visitor, which should put long work off until the last
// frame, or until it has abandoned the stretch and will decode no more of it.
bool gn_stretch_is_in_hardware(const gn_stretch *stretch);
void gn_stretch_abandon(gn_stretch *stretch);

// After the last frame: one flag per frame, set if it was shown and no damage can have reached
// it. That is not known sooner, since a frame may be shown before those that it is predicted
// from. The stretch owns the flags.
const bool *gn_stretch_clean_frames(const gn_stretch *stretch);
