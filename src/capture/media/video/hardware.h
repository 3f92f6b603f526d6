// A run's hardware video decoder. It takes most of a second to start, so it starts on a thread of
// its own, and only for a video that is worth it, while software decoders begin.
#pragma once

#include "capture/media/video/session.h"

typedef struct gn_hardware gn_hardware;

// `name` is "auto", "software" or one of libav's hardware types. Only "auto" falls back to
// software. Pictures stay on the card if that is `gpu`, which may be NULL.
gn_hardware *gn_hardware_create(const char *name, gn_gpu *gpu, const gn_monitor *monitor,
                                gn_error *err);
void gn_hardware_free(gn_hardware *hardware); // Accepts NULL. After all videos and frames.

// Fails if the hardware was named, and does not start.
bool gn_hardware_check(gn_hardware *hardware, gn_error *err);

// Adds to the frames that were decoded.
void gn_hardware_count(gn_hardware *hardware, int64_t in_hardware, int64_t in_software);

// Adds a sentence on the decoders that were used and their shares. False if nothing was decoded.
bool gn_hardware_report(gn_hardware *hardware, GString *text);

// NULL, or what the user should know: why "auto" gave the hardware up, or that it is blind to
// damage. To g_free().
char *gn_hardware_caveat(gn_hardware *hardware);

// The rest is for the scheduler and its decoders. Any thread may call it.

enum { GN_MAX_SESSIONS = 12 };

// Whether the user named it, so that it must be used and software may not help.
bool gn_hardware_is_required(const gn_hardware *hardware);

// Starts it, if that is asked for or pays on a job that would take software `seconds`. Returns
// whether it is, or soon may be, of use. The GPU starts with it if its `gpu_saving` pays too.
bool gn_hardware_start(gn_hardware *hardware, double seconds, double gpu_saving);

// Returns false if it is still starting, unless told to `wait`.
bool gn_hardware_has_settled(gn_hardware *hardware, bool wait);

// After that: how many sessions on frames of that size keep its `*engines` busy and fit the card.
// If it did not start, 0 and the error.
int gn_hardware_sessions(gn_hardware *hardware, size_t frame_bytes, int *engines, gn_error *err);

// Notes a session's failure, for the summary.
void gn_hardware_blame(gn_hardware *hardware, const gn_error *why);

// Once it has started.
const gn_hw_device *gn_hardware_device(const gn_hardware *hardware);
