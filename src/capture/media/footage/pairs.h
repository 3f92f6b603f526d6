// Cameras that write a file for each lens or strip, and a proxy.
#pragma once

#include <glib.h>

#include "capture/media/footage/layout.h"

typedef struct gn_pair {
    char *first, *second; // The second is NULL for a file that stands alone.
} gn_pair;

// The width over the height of a file's one picture or track, or else 0.
typedef double gn_aspect_probe(const char *path);

// The gn_pair of each of these absolute paths, in order and without repeats. A file with the shape
// of a lens or strip finds its partner by name, in the list or beside it. If `asked` names a
// projection, those left over are paired in order.
GArray *gn_pair_up(const char *const *paths, gn_projection asked, gn_aspect_probe *probe);

// Whether a file is named as the small copy that Insta360, GoPro and DJI write beside a video.
bool gn_is_proxy(const char *path);
