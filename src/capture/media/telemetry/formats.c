// The formats are those of gopro/gpmf-parser, Google's Camera Motion Metadata specification,
// telemetry-parser (Insta360) and GPX 1.1. DJI's captions have no specification.
#include "capture/media/telemetry/formats.h"

#include <math.h>

#include "image/bytes.h"
#include "image/xml.h"

static void add(gn_fixes *fixes, gn_waypoint point, double unix_time)
{
    if (!gn_is_place(point.latitude, point.longitude) || !(fabs(point.time) < 1e11))
        return;
    g_array_append_val(fixes->waypoints, point);
    if (!fixes->clock && unix_time > 0 && unix_time < 1e11)
        fixes->clock = unix_time - point.time;
}

double gn_unix_time(const char *text)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, utc) : NULL;
    return time ? (double)g_date_time_to_unix(time) + g_date_time_get_microsecond(time) / 1e6 : NAN;
}

static double double_at(gn_mapped from, size_t at)
{
    const union {
        uint64_t bits;
        double value;
    } number = {.bits = gn_uint_at(from, at, 8, false)};
    return number.value;
}

typedef struct gpmf_item {
    const uint8_t *key;
    size_t size, count; // Of its samples.
    gn_mapped body;
} gpmf_item;

static bool next_item(gn_mapped *rest, gpmf_item *item)
{
    if (rest->size < 8)
        return false;
    *item = (gpmf_item){rest->data, rest->data[5], gn_uint_at(*rest, 6, 2, true)};
    item->body = gn_slice(*rest, 8, item->size * item->count);
    *rest = gn_skip(*rest, 8 + (item->size * item->count + 3) / 4 * 4);
    return true;
}

// The last item with that key among some, or a zeroed one.
static gpmf_item find_item(gn_mapped items, const char *key)
{
    gpmf_item found = {0};
    for (gpmf_item item; next_item(&items, &item);)
        if (memcmp(item.key, key, 4) == 0 && item.body.size)
            found = item;
    return found;
}

// GPS5 has its lock, precision and time beside it, and GPS9 has them in each sample.
static void read_gpmf_stream(gn_fixes *fixes, gn_mapped stream, gpmf_item gps, double time,
                             double duration)
{
    enum { DAYS = 5, SECONDS, NUMBERS, GPS9_BYTES = 32, NO_PRECISION = 9999, Y2K = 946684800 };
    const gn_mapped scales = find_item(stream, "SCAL").body, lock = find_item(stream, "GPSF").body;
    const gn_mapped date = gn_slice(find_item(stream, "GPSU").body, 0, 16);
    const char *digits = (const char *)date.data;
    g_autofree char *iso = digits ? g_strdup_printf("20%.6sT%.10s", digits, digits + 6) : NULL;
    const double stamp = gn_unix_time(iso), step = duration / (double)gps.count;
    const bool gps9 = gps.key[3] == '9';
    if (gps.size < (gps9 ? GPS9_BYTES : 12) ||
        (!gps9 && ((lock.size && gn_uint_at(lock, 0, 4, true) < 2) ||
                   gn_uint_at(find_item(stream, "GPSP").body, 0, 2, true) >= NO_PRECISION)))
        return;
    for (size_t i = 0; i < gps.count; i++) {
        const gn_mapped sample = gn_slice(gps.body, i * gps.size, gps.size);
        double n[NUMBERS];
        for (size_t k = 0; k < NUMBERS; k++)
            n[k] = (int32_t)gn_uint_at(sample, 4 * k, 4, true) /
                   fmax((double)gn_uint_at(scales, scales.size > 4 ? 4 * k : 0, 4, true), 1);
        if (gps9 && (gn_uint_at(sample, 30, 2, true) < 2 ||
                     gn_uint_at(sample, 28, 2, true) >= NO_PRECISION))
            continue;
        add(fixes, (gn_waypoint){time + (double)i * step, n[0], n[1], n[2]},
            gps9 ? Y2K + n[DAYS] * 86400 + n[SECONDS] : stamp + (double)i * step);
    }
}

// A camera that writes both streams has the same fixes in each.
void gn_parse_gpmf(gn_fixes *fixes, gn_mapped packet, double time, double duration)
{
    gpmf_item best = {0};
    gn_mapped best_stream = {0};
    for (gpmf_item device; next_item(&packet, &device);) {
        for (gpmf_item stream; next_item(&device.body, &stream);) {
            if (memcmp(stream.key, "STRM", 4) != 0)
                continue;
            const gpmf_item gps9 = find_item(stream.body, "GPS9");
            const gpmf_item gps = gps9.key || best.key ? gps9 : find_item(stream.body, "GPS5");
            if (gps.key) {
                best = gps;
                best_stream = stream.body;
            }
        }
    }
    if (best.key)
        read_gpmf_stream(fixes, best_stream, best, time, duration);
}

// Some cameras put several records in a packet. The clock is not used, since makers disagree on its
// epoch.
void gn_parse_camm(gn_fixes *fixes, gn_mapped packet, double time, G_GNUC_UNUSED double duration)
{
    enum { POSITION = 5, FIX };
    static const size_t sizes[] = {16, 12, 16, 16, 16, 28, 60, 16};
    for (size_t type; (type = gn_uint_at(packet, 2, 2, false)) < G_N_ELEMENTS(sizes) &&
                      sizes[type] <= packet.size;
         packet = gn_skip(packet, sizes[type])) {
        const union {
            uint32_t bits;
            float value;
        } altitude = {.bits = gn_uint_at(packet, 32, 4, false)};
        if (type == POSITION)
            add(fixes,
                (gn_waypoint){time, double_at(packet, 4), double_at(packet, 12),
                              double_at(packet, 20)},
                0);
        else if (type == FIX && gn_uint_at(packet, 12, 4, false) >= 2)
            add(fixes,
                (gn_waypoint){time, double_at(packet, 16), double_at(packet, 24), altitude.value},
                0);
    }
}

// The log starts with the video. One that is far longer belongs to a time-lapse.
void gn_parse_insta360(gn_fixes *fixes, gn_mapped record, double duration)
{
    enum { STATUS = 10, LATITUDE, NORTH = 19, LONGITUDE, EAST = 28, ALTITUDE = 45, SIZE = 53 };
    double start = 0, span = 0;
    for (gn_mapped fix; (fix = gn_slice(record, 0, SIZE)).size; record = gn_skip(record, SIZE)) {
        const double time =
            (double)gn_uint_at(fix, 0, 4, false) + (double)gn_uint_at(fix, 8, 2, false) / 1000;
        start = start ? start : time;
        span = fmax(span, time - start);
        if (time && fix.data[STATUS] == 'A')
            add(fixes,
                (gn_waypoint){time - start,
                              copysign(double_at(fix, LATITUDE),
                                       fix.data[NORTH] == 'S' ? -1 : double_at(fix, LATITUDE)),
                              copysign(double_at(fix, LONGITUDE),
                                       fix.data[EAST] != 'E' ? -1 : double_at(fix, LONGITUDE)),
                              double_at(fix, ALTITUDE)},
                time);
    }
    for (unsigned i = 0; duration > 0 && span > 2 * duration + 10 && i < fixes->waypoints->len; i++)
        g_array_index(fixes->waypoints, gn_waypoint, i).time *= duration / span;
}

// Reads the number after any of some separators, and moves `*text` past it. NAN if there is none.
static double take_number(const char **text, const char *separators)
{
    const char *start = *text + strspn(*text, separators);
    const double number = g_ascii_strtod(start, (char **)text);
    return *text > start ? number : NAN;
}

// As in "[latitude: 59.3]".
static double number_named(const char *caption, const char *name, const char *other_name)
{
    const char *at = strstr(caption, name);
    if (!at && other_name)
        at = strstr(caption, name = other_name);
    if (!at)
        return NAN;
    at += strlen(name);
    return take_number(&at, " :");
}

// Older aircraft write "GPS(longitude, latitude, satellites)", and a height as "H 6.0m". Those that
// put the latitude first end in an altitude such as "12.5M", or show it by a second number that is
// no latitude.
static void read_caption(gn_fixes *fixes, const char *caption, double time)
{
    gn_waypoint p = {time, number_named(caption, "latitude", NULL),
                     number_named(caption, "longitude", "longtitude"),
                     number_named(caption, "abs_alt", "altitude")};
    const char *at = isnan(p.latitude) ? strstr(caption, "GPS") : NULL;
    if (at) {
        at += strlen("GPS");
        const double first = take_number(&at, " ("), second = take_number(&at, " ,");
        const bool has_altitude = at[strspn(at, " ,-0123456789")] == '.';
        const double third = take_number(&at, " ,");
        const bool latitude_first = *at == 'M' || fabs(second) > 90;
        p = (gn_waypoint){time, latitude_first ? first : second, latitude_first ? second : first,
                          has_altitude ? third : number_named(at, ", H ", NULL)};
    }
    add(fixes, p, 0);
}

// The text comes after its length.
void gn_parse_caption(gn_fixes *fixes, gn_mapped packet, double time, G_GNUC_UNUSED double duration)
{
    const gn_mapped text = gn_slice(packet, 2, gn_uint_at(packet, 0, 2, true));
    g_autofree char *caption = g_strndup((const char *)text.data, text.size);
    if (caption)
        read_caption(fixes, caption, time);
}

// A cue starts with a line such as "00:01:02,500 --> 00:01:02,533".
void gn_parse_srt(gn_fixes *fixes, const char *text)
{
    g_autoptr(GString) caption = g_string_new(NULL);
    double time = NAN;
    for (size_t length; *text; text += length + (text[length] != 0)) {
        g_autofree char *line = g_strndup(text, length = strcspn(text, "\r\n"));
        if (!strstr(line, "-->")) {
            g_string_append_c(g_string_append(caption, line), ' ');
            continue;
        }
        read_caption(fixes, caption->str, time);
        g_string_truncate(caption, 0);
        const char *at = g_strdelimit(line, ",", '.');
        time = 0;
        for (int i = 0; i < 3; i++)
            time = 60 * time + take_number(&at, ":");
    }
    read_caption(fixes, caption->str, time);
}

typedef struct gpx_reader {
    gn_fixes *fixes;
    gn_waypoint point;
    bool unlocked;
} gpx_reader;

// The file's own time and its waypoints have children of the same names, and are forgotten.
static void read_gpx_value(void *context, const char *name, const char *value)
{
    gpx_reader *r = context;
    if (g_str_equal(name, "lat") || g_str_equal(name, "lon")) {
        *(name[1] == 'a' ? &r->point.latitude : &r->point.longitude) = take_number(&value, "");
        r->point.time = r->point.altitude = NAN;
        r->unlocked = false;
    } else if (g_str_equal(name, "ele")) {
        r->point.altitude = take_number(&value, "");
    } else if (g_str_equal(name, "time")) {
        r->point.time = gn_unix_time(value);
    } else if (g_str_equal(name, "fix")) {
        r->unlocked = g_str_equal(value, "none");
    } else if (g_str_equal(name, "trkpt") && !r->unlocked) {
        add(r->fixes, r->point, 0);
    }
}

unsigned long gn_parse_gpx(gn_fixes *fixes, const char *text)
{
    return gn_xml_scan((gn_mapped){(const uint8_t *)text, strlen(text)}, read_gpx_value,
                       &(gpx_reader){.fixes = fixes});
}
