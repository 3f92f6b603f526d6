// Where the camera was while it filmed. A still's position is in its gn_metadata.
#pragma once

#include "image/metadata.h"

typedef struct gn_waypoint {
    double time;                // Seconds since the video's first frame.
    double latitude, longitude; // WGS 84, in degrees.
    double altitude;            // Metres, or NAN.
} gn_waypoint;

typedef struct gn_telemetry {
    const char *source; // Such as "GoPro's GPMF". NULL if there are no waypoints.
    GArray *waypoints;  // By time, without the fixes that had no lock.
    double longest_gap; // In seconds. Within a longer one the position is unknown.
    char doubt[160];    // What was assumed to match a GPX track, or empty.
} gn_telemetry;

typedef struct gn_telemetry_params {
    const char *video;
    // A GPX or SRT file. NULL: the video's own GPMF, CAMM, subtitles or Insta360 trailer, or else
    // the SRT file beside it.
    const char *track;
    double offset; // Seconds to add to the video's clock to get the GPX track's.
} gn_telemetry_params;

// A video without a track is no error, but a given track that does not cover it is. The caller
// clears the result, also after a failure.
bool gn_telemetry_read(gn_telemetry *telemetry, const gn_telemetry_params *params, gn_error *err);
void gn_telemetry_clear(gn_telemetry *telemetry); // Accepts a zeroed one.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_telemetry, gn_telemetry_clear)

// Interpolates. The result is not `known` off the track, or in a zeroed one.
gn_position gn_telemetry_at(const gn_telemetry *telemetry, double time);
