#include "raw_print.h"

#include <math.h>

enum { CHART_ROWS = 3, STOPS_PER_TICK = 2 };

#define CHANNEL_COLUMNS(name) name "_1," name "_2," name "_3," name "_4,"

const char raw_csv_header[] =
    "file,camera,iso,shutter,aperture,width,height,verdict,headroom_stops,sharpness,saturated,at_"
    "black,white_source," CHANNEL_COLUMNS("clipped_share") CHANNEL_COLUMNS("black_share")
        CHANNEL_COLUMNS("black")
            CHANNEL_COLUMNS("white") "channels,midtone_stops,captured,burst,sharpest\n";

static const struct {
    const char *key;
    size_t offset;
} channel_figures[] = {
    {"clipped_share", offsetof(gn_raw_channel, clipped_share)},
    {"black_share", offsetof(gn_raw_channel, black_share)},
    {"black", offsetof(gn_raw_channel, black)},
    {"white", offsetof(gn_raw_channel, white)},
};

static double channel_figure(const gn_raw_report *report, size_t figure, int channel)
{
    return channel < report->channel_count
               ? G_STRUCT_MEMBER(double, &report->channels[channel], channel_figures[figure].offset)
               : NAN;
}

static double or_unknown(double value)
{
    return value > 0 ? value : NAN;
}

// Such as "2024-05-01T14:03:59.250", or NULL. Release with g_free().
static char *format_time(double captured)
{
    const int64_t milliseconds = llround(captured * 1000);
    g_autoptr(GDateTime) time =
        captured > 0 ? g_date_time_new_from_unix_utc(milliseconds / 1000) : NULL;
    g_autofree char *text = time ? g_date_time_format(time, "%Y-%m-%dT%H:%M:%S") : NULL;
    return text ? g_strdup_printf("%s.%03d", text, (int)(milliseconds % 1000)) : NULL;
}

static void widen(uint64_t *to, const uint32_t *bins)
{
    for (int i = 0; i < GN_BINS; i++)
        to[i] = bins[i];
}

static json_t *json_figure(double value)
{
    return isnan(value)                                  ? json_null()
           : value == floor(value) && fabs(value) < 1e15 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

void raw_print_json(GString *text, const char *path, const gn_raw_report *r)
{
    static const char *const series[] = {"red", "green", "blue", "brightest"};
    json_t *channels = json_array(), *histogram = json_object();
    for (int c = 0; c < r->channel_count; c++)
        json_array_append_new(channels, json_stringn(&r->channels[c].name, 1));
    for (int s = 0; s < GN_RAW_SERIES; s++) {
        uint64_t bins[GN_BINS];
        widen(bins, r->histogram.bins[s]);
        json_object_set_new(histogram, series[s], cli_json_counts(bins, GN_BINS));
    }
    json_t *object = json_pack(
        "{so ss so so so si si ss so ss sf sf ss}", "file", cli_json_text(path), "camera",
        r->camera, "iso", json_figure(or_unknown(r->iso)), "shutter",
        json_figure(or_unknown(r->shutter)), "aperture", json_figure(or_unknown(r->aperture)),
        "width", r->width, "height", r->height, "sensor", r->sensor, "channels", channels,
        "verdict", gn_verdict_name(r->verdict), "headroom_stops", r->headroom, "sharpness",
        r->sharpness, "white_source", gn_white_source_name(r->white_source));
    for (size_t f = 0; f < G_N_ELEMENTS(channel_figures); f++) {
        json_t *values = json_array();
        for (int c = 0; c < r->channel_count; c++)
            json_array_append_new(values, json_figure(channel_figure(r, f, c)));
        json_object_set_new(object, channel_figures[f].key, values);
    }
    json_object_set_new(object, "midtone_stops", json_real(r->midtone));
    g_autofree char *time = format_time(r->captured);
    json_object_set_new(object, "captured", time ? json_string(time) : json_null());
    json_object_set_new(object, "burst", json_figure(or_unknown(r->burst)));
    json_object_set_new(object, "sharpest", json_boolean(r->is_sharpest));
    json_object_set_new(object, "saturated", json_integer(r->histogram.saturated));
    json_object_set_new(object, "at_black", json_integer(r->histogram.at_black));
    json_object_set_new(object, "histogram", histogram);
    cli_add_json(text, object);
}

void raw_print_csv(GString *text, const char *path, const gn_raw_report *r)
{
    cli_add_csv_text(text, path);
    cli_add_csv_text(text, r->camera);
    cli_add_csv_numbers(text,
                        (double[]){or_unknown(r->iso), or_unknown(r->shutter),
                                   or_unknown(r->aperture), r->width, r->height},
                        5);
    cli_add_csv_text(text, gn_verdict_name(r->verdict));
    cli_add_csv_numbers(
        text, (double[]){r->headroom, r->sharpness, r->histogram.saturated, r->histogram.at_black},
        4);
    cli_add_csv_text(text, gn_white_source_name(r->white_source));
    char names[GN_RAW_MAX_CHANNELS + 1] = "";
    for (size_t f = 0; f < G_N_ELEMENTS(channel_figures); f++)
        for (int c = 0; c < GN_RAW_MAX_CHANNELS; c++) {
            cli_add_csv_numbers(text, (double[]){channel_figure(r, f, c)}, 1);
            names[c] = r->channels[c].name;
        }
    cli_add_csv_text(text, names);
    cli_add_csv_numbers(text, &r->midtone, 1);
    g_autofree char *time = format_time(r->captured);
    cli_add_csv_text(text, time ? time : "");
    cli_add_csv_numbers(text, (double[]){or_unknown(r->burst), r->is_sharpest}, 2);
    cli_end_csv(text);
}

static void print_chart(GString *text, const gn_raw_report *r)
{
    uint64_t bins[3][GN_BINS], top = 0;
    for (int s = 0; s < 3; s++) {
        widen(bins[s], r->histogram.bins[s]);
        top = MAX(top, cli_tallest_bar(bins[s]));
    }
    for (int s = 0; s < 3; s++)
        cli_add_bars(text, (char[]){' ', r->channels[s].name, ' ', 0}, bins[s], CHART_ROWS, top);
    const int step = CLI_CHART_COLUMNS / GN_RAW_STOPS;
    g_autoptr(GString) axis = g_string_new("  ├");
    g_autoptr(GString) numbers = g_string_new(NULL);
    for (int column = 1; column <= CLI_CHART_COLUMNS; column++)
        g_string_append(axis, column == CLI_CHART_COLUMNS ? "┤" : column % step ? "─" : "┬");
    for (int stop = GN_RAW_STOPS; stop >= 0; stop -= STOPS_PER_TICK)
        g_string_append_printf(numbers, "%*d", numbers->len ? step * STOPS_PER_TICK : 3, -stop);
    cli_add_line(text, "%s", axis->str);
    cli_add_line(text, "%s stops", numbers->str);
}

void raw_print_frame(GString *text, const char *path, const gn_raw_report *r)
{
    char settings[64];
    gn_raw_describe_settings(r, settings);
    cli_add_line(text, "%s: %s%s%s; %d × %d %s", path, r->camera, *settings ? ", " : "", settings,
                 r->width, r->height, r->sensor);
    print_chart(text, r);
    cli_add_line(text, "%s", "");
    cli_add_line(text, "    %9s %9s %9s %9s %9s", "clipped", "at black", "headroom", "black",
                 "white");
    for (const gn_raw_channel *c = r->channels; c < r->channels + r->channel_count; c++) {
        char source[64] = "";
        if (c->white != c->declared_white)
            g_snprintf(source, sizeof source, "  %s; the file declares %g",
                       gn_white_source_name(r->white_source), c->declared_white);
        else if (r->white_source == GN_WHITE_GUESS)
            g_strlcpy(source, "  guess; the file declares none", sizeof source);
        cli_add_line(text, " %c  %8.3f%% %8.3f%% %9.2f %9g %9g%s", c->name, 100 * c->clipped_share,
                     100 * c->black_share, c->headroom, c->black, c->white, source);
    }
    cli_add_line(text, "%s", "");
    cli_add_line(
        text,
        " %s: %.2f%% clipped, %.2f stops of headroom, midtone %.1f stops down, sharpness %.1f",
        gn_verdict_name(r->verdict), 100 * r->clipped_share, r->headroom, r->midtone, r->sharpness);
}

void raw_print_row(GString *text, const char *path, const gn_raw_report *r)
{
    if (!r) {
        cli_add_line(text, "%-12s %8s %8s %7s %9s %6s  %-8s  %-26s  %s", "verdict", "clipped",
                     "headroom", "midtone", "sharpness", "burst ", "white", "settings", "file");
        return;
    }
    char settings[64], burst[16] = "";
    if (r->burst)
        g_snprintf(burst, sizeof burst, "%d%c", r->burst, r->is_sharpest ? '*' : ' ');
    cli_add_line(text, "%-12s %7.2f%% %8.2f %7.1f %9.1f %6s  %-8s  %-26s  %s",
                 gn_verdict_name(r->verdict), 100 * r->clipped_share, r->headroom, r->midtone,
                 r->sharpness, burst, gn_white_source_name(r->white_source),
                 gn_raw_describe_settings(r, settings), path);
}
