// A report as a plot.
#include <gnomon/plot.h>
#include <math.h>

#include "base/locale.h"
#include "raw/raw.h"

static const uint32_t series_colors[] = {GN_PLOT_RED, GN_PLOT_GREEN, GN_PLOT_BLUE, GN_PLOT_WHITE};

char *gn_raw_list_clipping(const gn_raw_report *report)
{
    GString *text = g_string_new(NULL);
    for (int c = 0; c < report->channel_count; c++) {
        const double percent = 100 * report->channels[c].clipped_share;
        g_string_append_printf(text, "%s%c %.*f%%", c ? ", " : "", report->channels[c].name,
                               percent > 0 ? 2 : 0, percent);
    }
    return g_string_free(text, false);
}

static void set_stop_marks(gn_plot *plot, const gn_raw_report *report)
{
    for (int stop = 0; stop <= GN_RAW_STOPS; stop++) {
        plot->ticks[stop].position = 1 - (double)stop / GN_RAW_STOPS;
        g_snprintf(plot->ticks[stop].label, sizeof plot->ticks[stop].label, stop ? "−%d" : "%d",
                   stop);
    }
    plot->lines[0].position = 1 - report->headroom / GN_RAW_STOPS;
    if (report->headroom > 0)
        g_snprintf(plot->lines[0].label, sizeof plot->lines[0].label, "headroom %.2f stops",
                   report->headroom);
}

bool gn_raw_plot(const char *title, const gn_raw_report *report,
                 const gn_display_histogram *display, gn_image *picture, gn_error *err)
{
    GN_IN_C_LOCALE;
    char settings[64], names[3][2] = {{report->channels[0].name},
                                      {report->channels[1].name},
                                      {report->channels[2].name}};
    gn_raw_describe_settings(report, settings);
    g_autofree char *clipping = gn_raw_list_clipping(report);
    g_autofree char *heading = g_strdup_printf("%s: %s", title, gn_verdict_name(report->verdict));
    g_autofree char *alert = g_strconcat("clipped: ", clipping, NULL);
    g_autofree char *note =
        g_strdup_printf("%s%s%s; white level: %s", report->camera, *settings ? ", " : "", settings,
                        gn_white_source_name(report->white_source));
    // A few hot pixels do not count as clipping.
    gn_plot plots[2] = {
        {heading, note, "stops below saturation",
         report->headroom > 0 && report->verdict != GN_VERDICT_OVEREXPOSED ? NULL : alert}};
    uint64_t bins[GN_RAW_SERIES][GN_BINS];
    for (int s = 0; s < GN_RAW_SERIES; s++) {
        for (int i = 0; i < GN_BINS; i++)
            bins[s][i] = report->histogram.bins[s][i];
        plots[0].series[s] = (gn_plot_series){s < 3 ? names[s] : "brightest", bins[s],
                                              series_colors[s], s == GN_RAW_BRIGHTEST};
    }
    set_stop_marks(&plots[0], report);

    gn_display_totals totals = {0};
    if (display) {
        gn_display_totals_add(&totals, display);
        gn_plot_display(&plots[1], &totals);
        plots[1].note = "Of the preview: after white balance, colour matrix and the sRGB curve";
    }
    return gn_plot_draw(plots, display ? 2 : 1, picture, err);
}
