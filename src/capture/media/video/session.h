// One stream's session on a hardware decoder, and its frames. For one thread at a time.
#pragma once

#include "capture/media/video/cuda.h"
#include "capture/media/video/pool.h"

typedef struct gn_hw_device {
    enum AVHWDeviceType type;
    gn_cuda *cuda;
    AVBufferRef *context;  // Of any other type,
    gn_picture_pool *pool; // whose frames are parked on the host.
} gn_hw_device;

// The format in which a type hands out a codec's frames, or NONE if it does not decode them.
enum AVPixelFormat gn_hw_format(enum AVHWDeviceType type, const AVCodec *codec);

// Whether the standard fixes every bit of such a stream's frames, and they come as NV12 or P010.
bool gn_hardware_is_exact(enum AVCodecID codec, enum AVPixelFormat format);

typedef struct gn_session {
    const gn_hw_device *device; // NULL in a zeroed one, which stands for software.
    gn_cuda_session cuda;
    enum AVPixelFormat format;
    bool refused; // The hardware has turned the stream down.
} gn_session;

// Sets up a codec that is not open yet. Free that, and then clear `cuda`, after a failure too.
bool gn_session_start(gn_session *session, const gn_hw_device *device, AVCodecContext *codec,
                      gn_error *err);

// Whether the frame is whole, as far as the hardware tells.
bool gn_session_vouches(const gn_session *session, const AVFrame *frame);

// Replaces a frame of the decoder's by one that may be kept, and describes its luma.
bool gn_session_park(gn_session *session, AVFrame **frame, gn_picture *luma, gn_error *err);

// Gives a parked frame a copy of its luma on the host, and points `luma` to that.
bool gn_unpark_luma(AVFrame *frame, gn_picture *luma, gn_error *err);

// Replaces a parked frame by the one that a software decoder would have given.
bool gn_unpark(AVFrame **frame, int depth, gn_error *err);
