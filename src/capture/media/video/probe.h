// Opening a video: its tracks, their metadata, and where its frames begin.
#pragma once

#include "capture/media/video/frame.h"

typedef struct gn_probe_params {
    const char *path;
    const char *second_path; // NULL, or the file of the other lens.
    const gn_machine *machine;
    const gn_monitor *monitor;
    // The first key frame may take most of a second. With this, every worker meanwhile begins a
    // segment for the first pass, and the video holds those frames until then.
    bool head_start;
} gn_probe_params;

// Reads the header and decodes the sample.
gn_video *gn_video_probe(const gn_probe_params *params, gn_error *err);
void gn_video_free(gn_video *video); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_video, gn_video_free)

// The width over the height of a file's video, from its header. 0 unless it has just one track.
double gn_video_aspect(const char *path);

// The time of each frame that is shown before `seconds`, as doubles. It decodes nothing.
GArray *gn_video_times(const gn_video *video, double seconds, gn_error *err);

// The number of the first frame shown at or after a time, or the frame count if there is none.
bool gn_video_frame_at(const gn_video *video, double seconds, int64_t *number, gn_error *err);
