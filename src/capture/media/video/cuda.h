// What NVIDIA's decoder needs beyond libavcodec: its damage reports, a stream for each session, and
// a way to Vulkan and to pinned memory. The driver is loaded at run time.
#pragma once

#include <libavcodec/avcodec.h>

#include "capture/media/pixels/planes.h"

typedef struct gn_cuda gn_cuda;

// Takes no time to speak of, unlike opening.
bool gn_cuda_is_installed(void);

// Whether the card's damage reports can be had through this version of libavcodec.
bool gn_cuda_reports_damage(void);

typedef struct gn_card {
    char name[128];
    int engines;        // That decode side by side.
    size_t free_memory; // As it was at the start.
} gn_card;

// Fills in `card`. While `gpu` is on and is that card, pictures are kept in its buffers.
gn_cuda *gn_cuda_open(gn_gpu *gpu, gn_card *card, gn_error *err);
void gn_cuda_close(gn_cuda *cuda); // Accepts NULL. Last, after sessions and parked frames.

bool gn_cuda_shares_memory(const gn_cuda *cuda);

// For one thread at a time. Starts zeroed, but for `cuda`.
typedef struct gn_cuda_session {
    gn_cuda *cuda;
    struct CUstream_st *stream;
    void *pinned;
    size_t pinned_size;
} gn_cuda_session;

// Sets up a codec that is not open yet. Free that, and then clear the session, after a failure too.
bool gn_cuda_session_start(gn_cuda_session *session, AVCodecContext *codec, gn_error *err);
void gn_cuda_session_clear(gn_cuda_session *session); // Accepts a zeroed one.

// False if the card reports that it had to conceal something in the frame.
bool gn_cuda_vouches(const gn_cuda_session *session, const AVFrame *frame);

// Copies a frame out of the decoder's few surfaces, into memory of the card that `parked` then
// owns. `luma` gets the first plane's place: a Vulkan buffer, or else pinned memory that lasts
// until the next call.
bool gn_cuda_park(gn_cuda_session *session, const AVFrame *frame, int sample_size, AVFrame *parked,
                  gn_picture *luma, gn_error *err);

// Copies the planes that `host` has room for from a parked frame, from any thread.
bool gn_cuda_download(const AVFrame *parked, const AVFrame *host, gn_error *err);
