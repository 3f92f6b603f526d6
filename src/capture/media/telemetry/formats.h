// The parsers of GPS tracks. Each adds the fixes that it can read, and passes over the rest.
#pragma once

#include "capture/media/telemetry/telemetry.h"

typedef struct gn_fixes {
    GArray *waypoints;
    double clock; // The Unix time of the video's first frame by the receiver, or 0.
} gn_fixes;

// One packet of a video's data track, which covers `duration` seconds from `time` on.
typedef void gn_packet_parser(gn_fixes *fixes, gn_mapped packet, double time, double duration);
gn_packet_parser gn_parse_gpmf, gn_parse_camm, gn_parse_caption;

// The GPS record of Insta360's trailer, for a video of `duration` seconds.
void gn_parse_insta360(gn_fixes *fixes, gn_mapped record, double duration);

void gn_parse_srt(gn_fixes *fixes, const char *text);

// The times are Unix times. Returns the line at which the XML is faulty, or 0.
unsigned long gn_parse_gpx(gn_fixes *fixes, const char *text);

// Of ISO 8601 text, which is in UTC unless it says otherwise. NAN if it is none.
double gn_unix_time(const char *text);
