// A report to look at: its plot, and its card on a contact sheet.
#include <gnomon/plot.h>
#include <math.h>

#include "base/locale.h"
#include "image/page.h"
#include "raw/raw.h"

enum { CARD_SIDE = 560 };

static const uint32_t series_colors[] = {GN_PLOT_RED, GN_PLOT_GREEN, GN_PLOT_BLUE, GN_PLOT_WHITE};

// Such as "R 0.12%, G 8.40%, B 0%". Release with g_free().
static char *list_clipping(const gn_raw_report *report)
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
    g_autofree char *clipping = list_clipping(report);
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

enum { FAILED = GN_VERDICT_UNDEREXPOSED + 1, OUTCOMES };

struct gn_raw_sheet {
    size_t count;
    struct card {
        GString *markup;
        int outcome; // The verdict, or FAILED.
    } * cards;
};

gn_raw_sheet *gn_raw_sheet_create(size_t count)
{
    gn_raw_sheet *sheet = g_new(gn_raw_sheet, 1);
    *sheet = (gn_raw_sheet){count, g_new0(struct card, count)};
    for (size_t i = 0; i < count; i++)
        sheet->cards[i].markup = g_string_new(NULL);
    return sheet;
}

void gn_raw_sheet_destroy(gn_raw_sheet *sheet)
{
    if (!sheet)
        return;
    for (size_t i = 0; i < sheet->count; i++)
        g_string_free(sheet->cards[i].markup, true);
    g_free(sheet->cards);
    g_free(sheet);
}

static void add_histogram(GString *markup, const gn_raw_histogram *histogram)
{
    double heights[3][GN_BINS], top = 1;
    gn_page_curve curves[3];
    for (int s = 0; s < 3; s++)
        for (int i = 1; i < GN_BINS - 1; i++) // The end bins may run over the top.
            top = fmax(top, histogram->bins[s][i]);
    for (int s = 0; s < 3; s++) {
        for (int i = 0; i < GN_BINS; i++)
            heights[s][i] = 0.9 * sqrt(histogram->bins[s][i] / top);
        curves[s] = (gn_page_curve){heights[s], GN_BINS, series_colors[s], true};
    }
    gn_page_add_chart(markup, curves, 3, GN_RAW_STOPS);
}

bool gn_raw_sheet_add(gn_raw_sheet *sheet, size_t slot, const char *name, const gn_raw *raw,
                      const gn_raw_report *report, gn_error *err)
{
    static const char *const tones[] = {"good", "bad", "cold"};
    GN_IN_C_LOCALE;
    g_autoptr(GString) markup = g_string_new(NULL);
    gn_page_add(markup, "<figure class=\"%s\">", tones[report->verdict]);
    gn_image preview;
    const gn_raw_preview_params params = {CARD_SIDE, report->verdict == GN_VERDICT_OVEREXPOSED};
    const bool ok = gn_raw_preview(raw, &params, &preview, err) &&
                    (gn_page_add_image(markup, &preview, CARD_SIDE, name, err) ||
                     gn_fail_in(err, "%s", raw->path));
    gn_image_free(&preview);
    if (!ok)
        return false;
    add_histogram(markup, &report->histogram);
    char settings[64];
    g_autofree char *clipping = list_clipping(report);
    gn_page_add(markup,
                "<figcaption><b>%s</b>%s<p class=\"note\">Headroom %.2f stops, sharpness "
                "%.1f<br>Clipped: %s<br>%s<br>%s</p></figcaption></figure>\n",
                gn_verdict_name(report->verdict), name, report->headroom, report->sharpness,
                clipping, report->camera, gn_raw_describe_settings(report, settings));
    g_string_assign(sheet->cards[slot].markup, markup->str);
    sheet->cards[slot].outcome = (int)report->verdict;
    return true;
}

void gn_raw_sheet_add_failure(gn_raw_sheet *sheet, size_t slot, const char *message)
{
    struct card *card = &sheet->cards[slot];
    card->outcome = FAILED;
    gn_page_add(g_string_truncate(card->markup, 0),
                "<figure class=\"warn\"><figcaption><b>unreadable</b>%s</figcaption></figure>\n",
                message);
}

bool gn_raw_sheet_write(const gn_raw_sheet *sheet, const size_t *order, const char *path,
                        gn_error *err)
{
    size_t counts[OUTCOMES] = {0};
    for (size_t i = 0; i < sheet->count; i++)
        counts[sheet->cards[i].outcome] += sheet->cards[i].markup->len > 0;
    g_autoptr(GString) page = gn_page_begin("Raw exposure");
    gn_page_add(page,
                "<p><b class=\"good\">%zu ok</b>, <b class=\"bad\">%zu overexposed</b>, <b "
                "class=\"cold\">%zu underexposed</b>, "
                "<b class=\"warn\">%zu unreadable</b></p>\n"
                "<p class=\"note\">Each histogram has a line for every stop, and saturation at its "
                "right edge. "
                "Overexposed frames are grey, with their clipped areas in the colours of the "
                "channels that clip, and hatched where all do.</p>\n"
                "<div class=\"sheet\">\n",
                counts[GN_VERDICT_OK], counts[GN_VERDICT_OVEREXPOSED],
                counts[GN_VERDICT_UNDEREXPOSED], counts[FAILED]);
    for (size_t i = 0; i < sheet->count; i++)
        g_string_append(page, sheet->cards[order ? order[i] : i].markup->str);
    g_string_append(page, "</div>\n");
    return gn_page_write(page, path, err);
}
