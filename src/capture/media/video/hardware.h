// A run's hardware video decoder. It takes most of a second to start, so it starts on a thread of
// its own, and only for a video that is worth it, while software decoders begin.
#pragma once

#include <gnomon/device.h>

typedef struct gn_hardware gn_hardware;

// `name` is "auto", "software" or one of libav's hardware types. Only "auto" falls back to
// software. Pictures stay on the card if that is `vulkan`, which may be NULL.
gn_hardware *gn_hardware_create(const char *name, gn_device *vulkan, gn_error *err);
void gn_hardware_free(gn_hardware *hardware); // Accepts NULL. After all videos and frames.

// Fails if the hardware was named, and does not start.
bool gn_hardware_check(gn_hardware *hardware, gn_error *err);

// Adds to the frames that were decoded.
void gn_hardware_count(gn_hardware *hardware, int64_t in_hardware, int64_t in_software);

// The decoders that were used and their shares, to g_free(); or NULL if nothing was decoded.
char *gn_hardware_report(gn_hardware *hardware);

// NULL, or what the user should know: why "auto" gave the hardware up, or that it is blind to
// damage. To g_free().
char *gn_hardware_caveat(gn_hardware *hardware);
