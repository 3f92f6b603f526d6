// The parsers of GPS tracks, and the position between whatever they find.
#include <math.h>
#include <stdlib.h>

#include "capture/media/telemetry/formats.h"
#include "fuzz/fuzzer.h"

static int by_time(const void *a, const void *b)
{
    const double p = ((const gn_waypoint *)a)->time, q = ((const gn_waypoint *)b)->time;
    return (p > q) - (p < q);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const gn_mapped bytes = {data, size};
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(gn_telemetry) track = {.waypoints = g_array_new(false, false, sizeof(gn_waypoint)),
                                  .longest_gap = INFINITY};
    gn_fixes fixes = {.waypoints = track.waypoints};
    gn_parse_insta360(&fixes, bytes, 1);
    gn_parse_gpmf(&fixes, bytes, 0, 1);
    gn_parse_camm(&fixes, bytes, 1, 1);
    gn_parse_caption(&fixes, bytes, 2, 1);
    gn_parse_srt(&fixes, text);
    gn_parse_gpx(&fixes, text);
    g_array_sort(track.waypoints, by_time);
    for (unsigned i = 0; i < track.waypoints->len; i++) {
        const gn_position position =
            gn_telemetry_at(&track, g_array_index(track.waypoints, gn_waypoint, i).time + 0.01);
        double place[3];
        gn_position_degrees(&position, place);
        if (position.known && !(fabs(place[0]) <= 90 && fabs(place[1]) <= 180))
            abort();
    }
    return 0;
}
