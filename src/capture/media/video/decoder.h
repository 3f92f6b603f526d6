// Decodes a run of one track's packets, and keeps account of which frames damage has reached.
#pragma once

#include "capture/media/video/pool.h"
#include "capture/media/video/session.h"
#include "capture/media/video/track.h"

typedef struct gn_decoder gn_decoder;

typedef struct gn_decoder_params {
    const char *path; // Borrowed, like the pool.
    const AVCodecParameters *codec;
    gn_picture_pool *pool;
    gn_hardware *hardware; // NULL for software.
    int threads;
    int reorder;   // How far frames are known to be shown out of order, where headers may not say.
    bool counting; // Numbers frames as they come out, from 0.
    int64_t first; // The number of the first wanted frame.
    const gn_packet *idr; // For hardware: the first packet, if that is one. Borrowed.
} gn_decoder_params;

// Takes `used`, NULL or a decoder of the same track and kind, and starts that afresh if it suits.
gn_decoder *gn_decoder_open(const gn_decoder_params *params, gn_decoder *used, gn_error *err);
void gn_decoder_close(gn_decoder *decoder); // Accepts NULL.

// Takes a packet, or NULL after the last. The frame of a packet that is not `wanted` serves only
// to predict others. Allowed when gn_decoder_receive() has asked for it.
bool gn_decoder_send(gn_decoder *decoder, gn_packet *packet, bool wanted, gn_error *err);

typedef struct gn_decoded {
    enum { GN_DECODED_FRAME, GN_DECODED_HUNGRY, GN_DECODED_ALL } state;
    AVFrame *frame; // The caller's. Its `pts` is the packet's.
    int64_t number;
} gn_decoded;

bool gn_decoder_receive(gn_decoder *decoder, gn_decoded *decoded, gn_error *err);

// Makes a received frame one that may be kept, and describes it: all its planes if `whole`, and at
// least its luma otherwise.
bool gn_decoder_describe(gn_decoder *decoder, AVFrame **frame, bool whole, gn_picture *picture,
                         gn_error *err);

// Hardware does not fail calls, and does not survive damage. It gets into trouble, and then acts
// as if its frames had run out. What the call in hand gave is void.
typedef enum gn_trouble {
    GN_NO_TROUBLE,
    GN_IN_DOUBT, // Of the stream.
    GN_FAILED,   // The session is of no further use, and `why` is filled in.
} gn_trouble;

gn_trouble gn_decoder_trouble(const gn_decoder *decoder, gn_error *why);

bool gn_decoder_has_seen_damage(const gn_decoder *decoder);

// After the last frame: adds 1 to `votes[number - first]` for each clean frame in that range.
void gn_decoder_vouch(const gn_decoder *decoder, int64_t first, int64_t end, uint8_t *votes);

// Describes a frame's planes, after replacing a frame of an unusual format by a converted one.
bool gn_describe_frame(AVFrame **frame, gn_picture *picture, gn_error *err);

// Completes the description of a parked frame's luma.
void gn_describe_skimmed(const AVFrame *frame, gn_picture *picture);

// Another reference to the same pictures, or NULL without the memory.
gn_frame *gn_frame_share(const gn_frame *frame);

// Decodes the first frame of one stretch for each worker, and leaves the work in the video for its
// next pass. Returns frame 0, or NULL if anything is amiss.
gn_frame *gn_take_head_start(gn_video *video, int workers);
void gn_reader_close(gn_reader *reader); // Accepts NULL.
