// The decoders of one pass. A stretch takes a seat to be decoded: a hardware session if one is
// free, or else a place in software. The number of seats bounds memory, whatever the core count.
#pragma once

#include "capture/media/video/decoder.h"

typedef struct gn_seat {
    bool in_hardware;
    gn_decoder *decoders[GN_MAX_TRACKS]; // NULL, or left by the last stretch, and still warm.
} gn_seat;

typedef struct gn_seats gn_seats;

// `format` is that of the frames, if known. `frames` is about how many will be decoded.
gn_seats *gn_seats_create(const gn_video *video, const AVCodecParameters *codec,
                          enum AVPixelFormat format, int64_t frames, int workers);
void gn_seats_free(gn_seats *seats); // Accepts NULL.

// Whether hardware may come to decode some of the pass.
bool gn_seats_expect_hardware(const gn_seats *seats);

// How many threads keep all the seats busy.
int gn_seats_visitors(const gn_seats *seats);

// How many stretches software takes on at present, and with how many threads in all.
int gn_seats_in_software(gn_seats *seats, int *threads);

// Waits for a seat. Fails only if hardware is required and there is none.
gn_seat *gn_seats_take(gn_seats *seats, bool suits_hardware, gn_error *err);

// A hardware seat that is free and that no stretch is waiting for, or NULL.
gn_seat *gn_seats_take_spare(gn_seats *seats);

// Whether software has more stretches than pays beside the hardware.
bool gn_seats_are_crowded(gn_seats *seats);

// A seat that is left with a `failure` is never taken again.
void gn_seats_leave(gn_seats *seats, gn_seat *seat, const gn_error *failure);

// For when no stretch is left to read: closes the seats that none of the `open` ones can need,
// which takes time.
void gn_seats_clear_away(gn_seats *seats, int open);
