#include "capture/media/telemetry/telemetry.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/calibration.h"
#include "capture/media/telemetry/formats.h"
#include "capture/media/video/data.h"
#include "image/bytes.h"

enum { MAX_TRACK_BYTES = 256 << 20, HOUR = 3600 };

#define LEAST_GAP 10.0 // Seconds that are always bridged.
#define REACH     1.1  // Seconds for which a fix holds at the end of a track or of a gap.

static gn_waypoint *waypoint_at(const GArray *waypoints, size_t index)
{
    return &g_array_index(waypoints, gn_waypoint, index);
}

// Also orders waypoints, which start with their times.
static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void read_own_track(gn_telemetry *t, gn_fixes *fixes, gn_mapped file,
                           const gn_data_index *index)
{
    static const struct {
        const char *tag, *source;
        gn_packet_parser *parse;
        int least_size; // Smaller packets are other sensors', and are not even read.
    } formats[] = {
        {"gpmd", "GoPro's GPMF", gn_parse_gpmf, 8},
        {"camm", "its CAMM track", gn_parse_camm, 28},
        {"tx3g", "its captions", gn_parse_caption, 16},
        {"text", "its captions", gn_parse_caption, 16},
    };
    t->source = "Insta360's trailer";
    gn_parse_insta360(fixes, gn_insta360_record(file, GN_INSTA360_GPS), index->duration);
    for (size_t k = 0; k < G_N_ELEMENTS(formats) && !fixes->waypoints->len; k++) {
        t->source = formats[k].source;
        for (unsigned i = 0; i < index->packets->len; i++) {
            const gn_data_packet *p = &g_array_index(index->packets, gn_data_packet, i);
            if (memcmp(p->tag, formats[k].tag, 4) == 0 && p->size >= formats[k].least_size)
                formats[k].parse(fixes, gn_slice(file, p->offset, p->size), p->time, p->duration);
        }
    }
}

static bool read_sidecar(gn_telemetry *t, gn_fixes *fixes, const char *video, gn_error *err)
{
    const char *dot = strrchr(video, '.');
    for (int i = 0; dot && i < 2 && !fixes->waypoints->len; i++) {
        g_autofree char *path =
            g_strdup_printf("%.*s.%s", (int)(dot - video), video, i ? "srt" : "SRT");
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        gn_error cause; // Other people's subtitles may be in any encoding.
        g_autofree char *text = gn_file_read_text(path, MAX_TRACK_BYTES, &cause);
        if (!text && cause.status != GN_ERROR_FORMAT)
            return gn_fail(err, cause.status, "%s", cause.message);
        gn_parse_srt(fixes, text ? text : "");
        t->source = "the SRT file beside it";
    }
    return true;
}

static char *time_text(double unix_time)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((int64_t)CLAMP(unix_time, 0, 1e11));
    return g_date_time_format(time, "%F %T");
}

// Finds the time at which the video starts on a track from `first` to `last`. A camera's own clock
// is often in local time, and an exported video's tells nothing.
static bool match_clocks(gn_telemetry *t, const gn_telemetry_params *params, double clock,
                         double duration, double *start, gn_error *err)
{
    const double first = waypoint_at(t->waypoints, 0)->time;
    const double last = waypoint_at(t->waypoints, t->waypoints->len - 1)->time;
    const double offset = isnan(params->offset) ? 0 : params->offset;
    *start = (isnan(clock) ? first : clock) + offset;
    if ((!isnan(clock) || offset) && *start <= last && *start + duration >= first)
        return true;
    int zones = 0;
    for (int step = HOUR; step >= HOUR / 2 && !zones && !offset; step /= 2) {
        for (int shift = -14 * HOUR; shift <= 12 * HOUR; shift += step) {
            const double overlap =
                fmin(clock + shift + duration, last) - fmax(clock + shift, first);
            if (!isnan(clock) && overlap >= fmin(duration, last - first) / 2) {
                *start = clock + shift;
                zones++;
            }
        }
    }
    if (zones == 1) {
        const int minutes = (int)lround((clock - *start) / 60);
        g_snprintf(t->doubt, sizeof t->doubt, "took its clock for local time, %c%d:%02d from UTC",
                   minutes < 0 ? '-' : '+', abs(minutes) / 60, abs(minutes) % 60);
        return true;
    }
    if (!zones && !offset && fabs(last - first - duration) <= 2 + duration / 20) {
        g_strlcpy(t->doubt, "took the track to start with the video, since they are as long",
                  sizeof t->doubt);
        *start = first;
        return true;
    }
    g_autofree char *from = time_text(first), *to = time_text(last);
    g_autofree char *video = isnan(clock) ? NULL : time_text(clock);
    return gn_fail(
        err, GN_ERROR_ARGUMENT,
        "%s runs from %s to %s UTC, but %s %s%s; set " GN_OPT("gps-offset") " to the seconds %s",
        params->track, from, to, params->video, video ? "starts at " : "has no date",
        video ? video : "", video ? "to add to its clock" : "into the track at which it starts");
}

static bool read_given_track(gn_telemetry *t, const gn_telemetry_params *params, double clock,
                             double duration, gn_error *err)
{
    gn_fixes fixes = {.waypoints = g_array_set_size(t->waypoints, 0)};
    g_autofree char *text = gn_file_read_text(params->track, MAX_TRACK_BYTES, err);
    if (!text)
        return false;
    const bool is_xml = text[strspn(text, " \t\r\n")] == '<';
    const unsigned long fault = is_xml ? gn_parse_gpx(&fixes, text) : 0;
    if (!is_xml)
        gn_parse_srt(&fixes, text);
    if (fault)
        return gn_fail(err, GN_ERROR_FORMAT, "%s: the XML is damaged or cut off at line %lu",
                       params->track, fault);
    if (!t->waypoints->len)
        return gn_fail(err, GN_ERROR_FORMAT,
                       "%s: no track point has a position and a time; it must be a recorded GPX "
                       "track, or DJI's SRT",
                       params->track);
    g_array_sort(t->waypoints, by_value);
    t->source = is_xml ? "the GPX track" : "the SRT file";
    double start = isnan(params->offset) ? 0 : params->offset;
    if (is_xml && !match_clocks(t, params, clock, duration, &start, err))
        return false;
    for (unsigned i = 0; i < t->waypoints->len; i++)
        waypoint_at(t->waypoints, i)->time -= start;
    return true;
}

// A logger may write once a minute, so a gap is long only against the usual one.
static double longest_gap(const GArray *waypoints)
{
    g_autofree double *gaps = g_new0(double, waypoints->len + 1);
    for (unsigned i = 1; i < waypoints->len; i++)
        gaps[i] = waypoint_at(waypoints, i)->time - waypoint_at(waypoints, i - 1)->time;
    qsort(gaps, waypoints->len, sizeof *gaps, by_value);
    return fmax(3 * gaps[waypoints->len / 2], LEAST_GAP);
}

bool gn_telemetry_read(gn_telemetry *telemetry, const gn_telemetry_params *params, gn_error *err)
{
    gn_telemetry *t = telemetry;
    *t = (gn_telemetry){.waypoints = g_array_new(false, false, sizeof(gn_waypoint))};
    gn_fixes fixes = {.waypoints = t->waypoints};
    g_auto(gn_data_index) index = {0};
    g_auto(gn_mapped) file = {0};
    const bool given = params->track && *params->track;
    if (!gn_file_map(params->video, &file, err))
        return false;
    const bool is_mp4 = gn_starts_with(gn_skip(file, 4), "ftyp", 4); // No other has these tracks.
    if ((given || is_mp4) && !gn_data_index_read(&index, params->video, err))
        return false;
    if (is_mp4)
        read_own_track(t, &fixes, file, &index);
    const double clock = fixes.clock ? fixes.clock : gn_unix_time(index.created);
    if (!(given ? read_given_track(t, params, clock, index.duration, err)
                : read_sidecar(t, &fixes, params->video, err)))
        return false;
    g_array_sort(t->waypoints, by_value);
    t->source = t->waypoints->len ? t->source : NULL;
    t->longest_gap = longest_gap(t->waypoints);
    return true;
}

void gn_telemetry_clear(gn_telemetry *telemetry)
{
    g_clear_pointer(&telemetry->waypoints, g_array_unref);
}

gn_position gn_telemetry_at(const gn_telemetry *telemetry, double time)
{
    const size_t count = telemetry->waypoints ? telemetry->waypoints->len : 0;
    if (!count || isnan(time))
        return (gn_position){0};
    size_t after = 0; // The first waypoint that is later.
    for (size_t end = count; after < end;) {
        const size_t middle = (after + end) / 2;
        if (waypoint_at(telemetry->waypoints, middle)->time <= time)
            after = middle + 1;
        else
            end = middle;
    }
    const gn_waypoint *a = waypoint_at(telemetry->waypoints, MAX(after, 1) - 1);
    const gn_waypoint *b = waypoint_at(telemetry->waypoints, MIN(after, count - 1));
    if (a == b || b->time - a->time > telemetry->longest_gap) {
        a = time - a->time < b->time - time ? a : b;
        return fabs(time - a->time) <= REACH
                   ? gn_position_of(a->latitude, a->longitude, a->altitude)
                   : (gn_position){0};
    }
    const double share = (time - a->time) / (b->time - a->time);
    return gn_position_of(
        a->latitude + share * (b->latitude - a->latitude),
        remainder(a->longitude + share * remainder(b->longitude - a->longitude, 360), 360),
        a->altitude + share * (b->altitude - a->altitude));
}
