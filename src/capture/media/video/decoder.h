// Decodes a run of one track's packets, and keeps account of which frames damage has reached.
#pragma once

#include "capture/media/video/frame.h"
#include "capture/media/video/pool.h"
#include "capture/media/video/session.h"
#include "capture/media/video/track.h"

typedef struct gn_decoder gn_decoder;

typedef struct gn_decoder_params {
    const char *path; // Borrowed, like the pool.
    const AVCodecParameters *codec;
    gn_picture_pool *pool;
    const gn_hw_device *hardware; // NULL for software.
    int threads;
    int reorder;    // How far frames are known to be shown out of order, where headers may not say.
    bool counting;  // Numbers frames as they come out, from 0.
    bool tentative; // Stops at the first sign of damage, for another decoder to start over.
    int64_t first;  // The number of the first wanted frame.
    const gn_packet *idr; // For hardware: the first packet, if that is one. Borrowed.
} gn_decoder_params;

// Takes `used`, NULL or a decoder of the same track and kind, and starts that afresh if it suits.
gn_decoder *gn_decoder_open(const gn_decoder_params *params, gn_decoder *used, gn_error *err);
void gn_decoder_close(gn_decoder *decoder); // Accepts NULL.

// Takes a packet, or NULL after the last. The frame of a packet that is not `wanted` serves only
// to predict others. Allowed when gn_decoder_receive() has asked for it.
bool gn_decoder_send(gn_decoder *decoder, gn_packet *packet, bool wanted, gn_error *err);

typedef struct gn_decoded {
    AVFrame *frame; // The caller's, or NULL. Its `pts` is the packet's.
    bool hungry;    // There is none until another packet has been sent.
    int64_t number;
    unsigned packet; // Its index among those sent.
} gn_decoded;

bool gn_decoder_receive(gn_decoder *decoder, gn_decoded *decoded, gn_error *err);

// Makes the picture that a hardware decoder gave for a track one that may be kept.
void gn_decoder_park(gn_decoder *decoder, gn_frame *frame, int track);

// A tentative decoder that is in trouble acts as if its frames had run out, and what the call in
// hand gave is void.
typedef enum gn_trouble {
    GN_NO_TROUBLE,
    GN_IN_DOUBT, // Of the stream.
    GN_FAILED,   // The hardware session is of no further use, and `why` is filled in.
} gn_trouble;

gn_trouble gn_decoder_trouble(const gn_decoder *decoder, gn_error *why);

// A frame may be shown before those that it is predicted from, so its health is known only later.
typedef enum gn_health { GN_DAMAGED, GN_UNSURE, GN_CLEAN } gn_health;

// The health of the frame of a packet. `ended` says that no more frames will be received. Unless
// it is `thorough` it does not wait for the packet that follows.
gn_health gn_decoder_judge(gn_decoder *decoder, unsigned packet, bool ended, bool thorough);
