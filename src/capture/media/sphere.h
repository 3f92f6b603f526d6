// Reading a video as a sphere.
#pragma once

#include "capture/media/footage/recognise.h"
#include "capture/media/video/probe.h"

// What one frame seems to show.
bool gn_frame_recognise(const gn_frame *frame, gn_settings *settings, gn_reading *reading,
                        gn_error *err);

// An early frame mostly settles what a video shows. If `reading` is unsure, as from a dark or plain
// one, frames from further in have a vote, which may replace it.
bool gn_video_poll(gn_video *video, gn_settings *settings, gn_reading *reading, gn_error *err);

// From now on the video's frames are read as `footage`, which it borrows.
void gn_video_read_as(gn_video *video, const gn_footage *footage);

// The upright panorama.
bool gn_frame_develop(const gn_frame *frame, gn_space space, gn_planes *planes, gn_error *err);
