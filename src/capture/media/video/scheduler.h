// Shares a pass's decoders out among its segments: a hardware session if one is free, or else
// software. Their number bounds memory, whatever the core count.
#pragma once

#include "capture/media/video/decoder.h"
#include "capture/media/video/hardware.h"

// What decodes one segment at a time.
typedef struct gn_decoders {
    bool in_hardware;
    gn_decoder *tracks[GN_MAX_TRACKS]; // NULL, or left by the last segment, and still warm.
} gn_decoders;

typedef struct gn_scheduler gn_scheduler;

// `frames` is about how many will be decoded. Starts `hardware`, which may be NULL, if that pays.
gn_scheduler *gn_scheduler_create(const gn_video *video, gn_track *track, gn_hardware *hardware,
                                  int64_t frames, int workers);
void gn_scheduler_free(gn_scheduler *scheduler); // Accepts NULL.

// How many threads keep all the decoders busy.
int gn_scheduler_threads(const gn_scheduler *scheduler);

// How many segments software takes on at present, and with how many threads in all.
int gn_scheduler_in_software(gn_scheduler *scheduler, int *threads);

// Waits for decoders. Fails only if hardware is required and there is none.
gn_decoders *gn_scheduler_acquire(gn_scheduler *scheduler, bool suits_hardware, gn_error *err);

// A hardware session that is free and that no segment is waiting for, or NULL.
gn_decoders *gn_scheduler_acquire_spare(gn_scheduler *scheduler);

// Whether software has more segments than pays beside the hardware.
bool gn_scheduler_is_crowded(gn_scheduler *scheduler);

// Decoders that are released with a `failure` are closed, and not replaced.
void gn_scheduler_release(gn_scheduler *scheduler, gn_decoders *decoders, const gn_error *failure);

// For when no segment is left to read: closes the decoders that none of the `open` ones can need,
// which takes time.
void gn_scheduler_trim(gn_scheduler *scheduler, int open);
