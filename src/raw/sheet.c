// The contact sheet.
#include <gnomon/plot.h>
#include <math.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/locale.h"
#include "image/page.h"
#include "raw/raw.h"

enum { CARD_SIDE = 560 };
enum { FAILED = GN_VERDICT_UNDEREXPOSED + 1, OUTCOMES };

static const char title[] = "Raw exposure";
static const char *const tones[OUTCOMES] = {"good", "bad", "cold", "warn"};

typedef struct card {
    GString *picture, *caption; // Markup. The caption is empty until the slot is filled.
    char *name, *path;          // NULL for a failure.
    int outcome;                // The verdict, or FAILED.
    int burst;
    bool is_sharpest;
} card;

struct gn_raw_sheet {
    size_t count;
    card *cards;
};

gn_raw_sheet *gn_raw_sheet_create(size_t count)
{
    gn_raw_sheet *sheet = g_new(gn_raw_sheet, 1);
    *sheet = (gn_raw_sheet){count, g_new(card, count)};
    for (size_t i = 0; i < count; i++)
        sheet->cards[i] = (card){g_string_new(NULL), g_string_new(NULL)};
    return sheet;
}

void gn_raw_sheet_destroy(gn_raw_sheet *sheet)
{
    if (!sheet)
        return;
    for (card *c = sheet->cards; c < sheet->cards + sheet->count; c++) {
        g_string_free(c->picture, true);
        g_string_free(c->caption, true);
        g_free(c->name);
        g_free(c->path);
    }
    g_free(sheet->cards);
    g_free(sheet);
}

static card *empty_card(gn_raw_sheet *sheet, size_t slot, int outcome)
{
    card *c = &sheet->cards[slot];
    g_free(c->name);
    g_free(c->path);
    *c = (card){g_string_truncate(c->picture, 0), g_string_truncate(c->caption, 0),
                .outcome = outcome};
    return c;
}

static void add_histogram(GString *markup, const gn_raw_histogram *histogram)
{
    static const uint32_t colors[] = {GN_PLOT_RED, GN_PLOT_GREEN, GN_PLOT_BLUE};
    double heights[3][GN_BINS], top = 1;
    gn_page_curve curves[3];
    for (int s = 0; s < 3; s++)
        for (int i = 1; i < GN_BINS - 1; i++) // The end bins may run over the top.
            top = fmax(top, histogram->bins[s][i]);
    for (int s = 0; s < 3; s++) {
        for (int i = 0; i < GN_BINS; i++)
            heights[s][i] = 0.9 * sqrt(histogram->bins[s][i] / top);
        curves[s] = (gn_page_curve){heights[s], GN_BINS, colors[s], true};
    }
    gn_page_add_chart(markup, curves, 3, GN_RAW_STOPS);
}

bool gn_raw_sheet_add(gn_raw_sheet *sheet, size_t slot, const char *name, const gn_raw *raw,
                      const gn_raw_report *report, gn_error *err)
{
    GN_IN_C_LOCALE;
    card *c = empty_card(sheet, slot, (int)report->verdict);
    gn_image preview;
    const gn_raw_preview_params params = {
        CARD_SIDE, .mark_clipping = report->verdict == GN_VERDICT_OVEREXPOSED, .keep_color = true};
    const bool ok = gn_raw_preview(raw, &params, &preview, err) &&
                    (gn_page_add_image(c->picture, &preview, CARD_SIDE, name, err) ||
                     gn_fail_in(err, "%s", raw->path));
    gn_image_free(&preview);
    if (!ok)
        return false;
    add_histogram(c->picture, &report->histogram);
    char settings[64];
    g_autofree char *clipping = gn_raw_list_clipping(report);
    gn_page_add(
        c->caption,
        "<p class=\"note\">Headroom %.2f stops%s<br>Midtone %.1f stops down, sharpness %.1f<br>"
        "Clipped: %s<br>%s<br>%s</p>",
        report->headroom, report->white_source == GN_WHITE_GUESS ? " (white is a guess)" : "",
        report->midtone, report->sharpness, clipping, report->camera,
        gn_raw_describe_settings(report, settings));
    c->name = g_strdup(name);
    c->path = g_strdup(raw->path);
    return true;
}

void gn_raw_sheet_add_failure(gn_raw_sheet *sheet, size_t slot, const char *message)
{
    gn_page_add(empty_card(sheet, slot, FAILED)->caption, "%s", message);
}

void gn_raw_sheet_mark_burst(gn_raw_sheet *sheet, size_t slot, const gn_raw_report *report)
{
    sheet->cards[slot].burst = report->burst;
    sheet->cards[slot].is_sharpest = report->is_sharpest;
}

static const char *outcome_name(int outcome)
{
    return outcome == FAILED ? "unreadable" : gn_verdict_name((gn_verdict)outcome);
}

// A relative URL, so that a sheet can move with its shoot. It starts with a dot, and so no file's
// name can pass for a scheme. Release with g_free().
static char *link_to(const char *path, const char *page_path)
{
    g_autofree char *file = g_canonicalize_filename(path, NULL);
    g_autofree char *page = g_canonicalize_filename(page_path, NULL);
    size_t shared = 0;
    for (size_t i = 0; file[i] && file[i] == page[i]; i++)
        shared = file[i] == G_DIR_SEPARATOR ? i + 1 : shared;
    GString *url = g_string_new("./");
    for (const char *at = page + shared; *at; at++)
        if (*at == G_DIR_SEPARATOR)
            g_string_append(url, "../");
    return g_string_free(g_string_append_uri_escaped(url, file + shared, "/", false), false);
}

static void add_card(GString *page, const card *c, const char *page_path)
{
    gn_page_add(page, "<figure class=\"%s%s\">", tones[c->outcome], c->is_sharpest ? " best" : "");
    g_autofree char *link = c->path ? link_to(c->path, page_path) : NULL;
    if (link) {
        gn_page_add(page, "<a href=\"%s\">", link);
        g_string_append_printf(page, "%s</a>", c->picture->str);
    }
    gn_page_add(page, "<figcaption><b>%s</b>", outcome_name(c->outcome));
    if (link)
        gn_page_add(page, "<a href=\"%s\">%s</a>", link, c->name);
    if (c->burst)
        gn_page_add(page,
                    c->is_sharpest ? "<p><mark>Sharpest of burst %d</mark></p>"
                                   : "<p class=\"note\">Burst %d</p>",
                    c->burst);
    g_string_append_printf(page, "%s</figcaption></figure>\n", c->caption->str);
}

static void add_filters(GString *page, const gn_raw_sheet *sheet)
{
    size_t counts[OUTCOMES] = {0}, total = 0, bursts = 0;
    for (const card *c = sheet->cards; c < sheet->cards + sheet->count; c++) {
        counts[c->outcome] += c->caption->len > 0;
        total += c->caption->len > 0;
        bursts += c->is_sharpest;
    }
    gn_page_add_filter(page, NULL, total, "in all");
    for (int outcome = 0; outcome < OUTCOMES; outcome++)
        gn_page_add_filter(page, tones[outcome], counts[outcome], outcome_name(outcome));
    if (bursts)
        gn_page_add_filter(page, "best", bursts, "sharpest of a burst");
}

bool gn_raw_sheet_may_replace(const char *path, gn_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
        return true;
    g_auto(gn_mapped) file = {0};
    return gn_file_map(path, &file, err) &&
           (gn_page_has_title(file.data, file.size, title) ||
            gn_fail(err, GN_ERROR_ARGUMENT,
                    "%s exists and is not a contact sheet of Gnomon's, so it is not written over; "
                    "name another file, or delete it first",
                    path));
}

bool gn_raw_sheet_write(const gn_raw_sheet *sheet, const size_t *order, const char *path,
                        gn_error *err)
{
    g_autoptr(GString) page = gn_page_begin(title);
    add_filters(page, sheet);
    gn_page_add(page,
                "<p class=\"note\">Each histogram has a line for every stop, and saturation at "
                "its right edge. On overexposed frames, clipped areas are striped in the colours "
                "of the channels that clip, and in red where all do.</p>\n"
                "<div class=\"sheet\">\n");
    for (size_t i = 0; i < sheet->count; i++) {
        const card *c = &sheet->cards[order ? order[i] : i];
        if (c->caption->len)
            add_card(page, c, path);
    }
    g_string_append(page, "</div>\n");
    return gn_raw_sheet_may_replace(path, err) && gn_page_write(page, path, err);
}
