// A run's hardware video decoder. It takes most of a second to start, so it starts on a thread of
// its own, and only for a video that is worth it, while software decoders begin.
#pragma once

#include <glib.h>

#include "capture/media/pixels/gpu.h"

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
