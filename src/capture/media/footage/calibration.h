// The lens calibrations that cameras leave in their files.
#pragma once

#include "base/file.h"
#include "capture/media/footage/layout.h"

typedef struct gn_calibration {
    const char *maker; // NULL if there is no calibration.
    gn_lens lenses[2];
    unsigned unknown;    // What it leaves to be fitted: GN_FIT_FOV and so on.
    bool tracks_swapped; // Of two tracks in one file, the second is the first lens's.
    bool halves_swapped; // Side by side, the first lens is on the right.
} gn_calibration;

// A record of an Insta360 file's trailer, or nothing.
enum { GN_INSTA360_METADATA = 1, GN_INSTA360_GPS = 7 };
gn_mapped gn_insta360_record(gn_mapped file, int kind);

// From the trailer of an Insta360 file. A video shows only a window of each sensor.
gn_calibration gn_insta360_calibration(gn_mapped file, bool video);

// From the first packet of a DJI video's metadata track, for lens pictures `side` pixels wide.
// If `bare`, a lens guard is ignored.
gn_calibration gn_dji_calibration(gn_mapped packet, int side, bool bare);
