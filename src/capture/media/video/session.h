// The hardware decoder from the inside. Any thread may call these, but one at a time on a session.
#pragma once

#include <libavcodec/avcodec.h>

#include "capture/media/pixels/picture.h"
#include "capture/media/video/hardware.h"

enum { GN_MAX_SESSIONS = 12 };

// Whether the user named it, so that it must be used and software may not help.
bool gn_hardware_is_required(const gn_hardware *hardware);

// Starts it, if that is asked for or pays on a job that would take software `seconds`. Returns
// whether it is, or soon may be, of use. The GPU starts with it if its `gpu_saving` pays too.
bool gn_hardware_start(gn_hardware *hardware, double seconds, double gpu_saving);

bool gn_hardware_is_starting(gn_hardware *hardware);
bool gn_hardware_await(gn_hardware *hardware, gn_error *err); // Fails if it did not start.

// Once it has started: the engines that decode side by side, and how many sessions on frames of
// that size keep them busy and fit the card.
int gn_hardware_engines(const gn_hardware *hardware);
int gn_hardware_sessions(const gn_hardware *hardware, size_t frame_bytes);

// Notes a session's failure, for the summary.
void gn_hardware_blame(gn_hardware *hardware, const gn_error *why);

// Whether the standard fixes every bit of such a stream's frames, and they come as NV12 or P010.
bool gn_hardware_is_exact(enum AVCodecID codec, enum AVPixelFormat format);

typedef struct gn_session gn_session;

// Sets up a codec that is not open yet. Free that before the session.
gn_session *gn_session_open(gn_hardware *hardware, AVCodecContext *codec, gn_error *err);
void gn_session_close(gn_session *session); // Accepts NULL.

// Whether the hardware has turned the stream down.
bool gn_session_has_refused(const gn_session *session);

// Whether the frame is whole, as far as the hardware tells.
bool gn_session_vouches(const gn_session *session, const AVFrame *frame);

// Replaces a frame of the decoder's by one that may be kept, and describes its luma.
bool gn_session_park(gn_session *session, AVFrame **frame, gn_picture *luma, gn_error *err);

// Gives a parked frame a copy of its luma on the host, and points `luma` to that.
bool gn_unpark_luma(AVFrame *frame, gn_picture *luma, gn_error *err);

// Replaces a parked frame by the one that a software decoder would have given.
bool gn_unpark(AVFrame **frame, int depth, gn_error *err);
