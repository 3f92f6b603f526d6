// Decoding a video. It is cut at key frames into segments, which threads decode side by side.
// Frames are numbered from their packets' time stamps, so a segment knows its numbers without
// decoding what comes before it.
#pragma once

#include "capture/media/video/frame.h"

// One reading of a video from front to back. Any thread may call it.
typedef struct gn_reader gn_reader;

typedef struct gn_reader_params {
    int workers;    // How many cores it may keep busy.
    int64_t end;    // The frames from this one on are not needed. GN_NO_END for all.
    int64_t wanted; // How many frames the caller is after, if not all: it skips other segments.
    bool counting;  // Decodes from the start as a player would, even if time stamps are sound.
    bool in_order;  // Segments are taken one at a time, so each gets all the workers.
} gn_reader_params;

// Goes on from the video's head start, if it has one.
gn_reader *gn_reader_open(gn_video *video, const gn_reader_params *params, gn_error *err);
void gn_reader_close(gn_reader *reader); // Accepts NULL. After its segments.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_reader, gn_reader_close)

// How many threads should take segments.
int gn_reader_threads(const gn_reader *reader);

// Makes all decoding fail as cancelled. Returns whether this call was the first to do so.
bool gn_reader_stop(gn_reader *reader);

// After the last segment, which `reached` a frame: adds a line for frames that only one lens has,
// and one for what was wrong with the container.
void gn_reader_list_losses(const gn_reader *reader, int64_t reached, GString *damage);

// Decodes the first frame of one segment for each worker, and leaves the work in the video for its
// next reader. Returns frame 0, or NULL if anything is amiss.
gn_frame *gn_take_head_start(gn_video *video, int workers);

// For one thread at a time.
typedef struct gn_segment gn_segment;

// Gives the next segment, or NULL after the last. The caller closes it, also after a failure.
bool gn_reader_next(gn_reader *reader, gn_segment **segment, gn_error *err);
void gn_segment_close(gn_segment *segment); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_segment, gn_segment_close)

typedef struct gn_frame_extent {
    int64_t first, end; // Its frames. A very long one ends at GN_NO_END until it has been decoded.
    int64_t position;   // In the file.
} gn_frame_extent;

gn_frame_extent gn_segment_extent(const gn_segment *segment);

// Gives the frames in order, then NULL. Damage leaves gaps, and is no error. When another decoder
// has to take over, the frames that have not been judged are given again.
bool gn_segment_decode(gn_segment *segment, gn_frame **frame, gn_error *err);

// Whether it is known yet if damage can have reached a frame. That takes a few more frames, since
// one may be shown before those that it is predicted from. Ask in order. For a frame that an
// earlier pass found clean, `thorough` may be false, which saves decoding one or more.
bool gn_segment_judge(gn_segment *segment, const gn_frame *frame, bool thorough, bool *clean);

// The frames before this one are not needed. Some may still be given.
void gn_segment_skip_to(gn_segment *segment, int64_t number);

// A hardware session stands idle while its segment's thread does other work.
bool gn_segment_is_in_hardware(const gn_segment *segment);

// Gives up a hardware session whose frame could not be used, and goes on with another decoder.
void gn_segment_fail_session(gn_segment *segment, const gn_error *why);

// Ends decoding, and frees the decoders for another segment.
bool gn_segment_finish(gn_segment *segment, gn_error *err);
