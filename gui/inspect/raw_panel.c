#include <math.h>

#include "drawing.h"
#include "inspect/histogram.h"
#include "inspect/panel.h"

#define SETTINGS_GROUP "raw"

enum { STARS = 5, REJECTED = -1, STOPS_PER_TICK = 2, COLUMNS = 4 };

struct raw_panel {
    const panel_host *host;
    GtkWidget *widget, *verdict, *facts, *clipping, *style, *failure;
    GtkWidget *cells[GN_RAW_MAX_CHANNELS][COLUMNS], *stars[STARS], *reject;
    histogram histogram;
    char *path;
    int rating;
};

static gn_sidecar_style style_of(const raw_panel *self)
{
    return gtk_drop_down_get_selected(GTK_DROP_DOWN(self->style));
}

static void show_failure(const raw_panel *self, const char *message)
{
    set_text(self->failure, "%s", message ? message : "");
    gtk_widget_set_visible(self->failure, message != NULL);
}

// Always show the rating read back from the sidecar, not the requested one.
static void read_rating(raw_panel *self)
{
    gn_sidecar sidecar = {0};
    gn_error err;
    const bool ok = !self->path || gn_sidecar_read(self->path, style_of(self), &sidecar, &err);
    show_failure(self, ok ? NULL : err.message);
    self->rating = ok ? sidecar.rating : 0;
    for (int i = 0; i < STARS; i++) {
        gtk_button_set_label(GTK_BUTTON(self->stars[i]), i < self->rating ? "★" : "☆");
        set_style(gtk_button_get_child(GTK_BUTTON(self->stars[i])), "warning", i < self->rating);
    }
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(self->reject), self->rating == REJECTED);
}

static void rate(raw_panel *self, int rating)
{
    if (!self->path)
        return;
    g_auto(GStrv) rivals =
        gn_sidecar_find_rivals((const char *[]){self->path, NULL}, style_of(self));
    gn_error err;
    if (**rivals)
        g_snprintf(err.message, sizeof err.message,
                   "Not rated: %s would share the sidecar. darktable’s sidecars keep them apart.",
                   *rivals);
    const bool ok = !**rivals && gn_sidecar_rate(self->path, style_of(self), rating, &err);
    read_rating(self);
    if (!ok)
        show_failure(self, err.message);
}

// A click on the rating that is set takes it back.
static void on_rating_clicked(raw_panel *self, GtkWidget *button)
{
    int rating = REJECTED;
    for (int i = 0; i < STARS; i++)
        rating = self->stars[i] == button ? i + 1 : rating;
    rate(self, rating == self->rating ? 0 : rating);
}

static void on_style_changed(raw_panel *self)
{
    g_key_file_set_boolean(self->host->settings, SETTINGS_GROUP, "darktable",
                           style_of(self) == GN_SIDECAR_DARKTABLE);
    read_rating(self);
}

static void on_clipping_toggled(raw_panel *self)
{
    g_key_file_set_boolean(self->host->settings, SETTINGS_GROUP, "clipping",
                           gtk_check_button_get_active(GTK_CHECK_BUTTON(self->clipping)));
    self->host->reload(self->host->user);
}

static void show_histogram(histogram *h, const gn_raw_report *report)
{
    static const uint32_t inks[] = {INK_RED, INK_GREEN, INK_BLUE};
    h->series_count = G_N_ELEMENTS(inks);
    for (int s = 0; s < h->series_count; s++) {
        h->series[s].ink = inks[s];
        for (int i = 0; i < GN_BINS; i++)
            h->series[s].bins[i] = report->histogram.bins[s][i];
    }
    for (int i = 0; i <= GN_RAW_STOPS / STOPS_PER_TICK; i++) {
        h->ticks[i].position = 1 - (double)(i * STOPS_PER_TICK) / GN_RAW_STOPS;
        g_snprintf(h->ticks[i].label, sizeof h->ticks[i].label, i ? "−%d" : "%d",
                   i * STOPS_PER_TICK);
    }
    *h->ticks[GN_RAW_STOPS / STOPS_PER_TICK].label = '\0'; // It would run into its neighbour.
    h->marker = report->headroom > 0 ? 1 - report->headroom / GN_RAW_STOPS : NAN;
    gtk_widget_queue_draw(h->widget);
}

void raw_panel_show(raw_panel *self, const gn_raw_report *report)
{
    static const char *const tones[] = {"success", "error", "accent"};
    show_histogram(&self->histogram, report);
    set_text(self->verdict, "%s, %.2f stops spare", gn_verdict_name(report->verdict),
             report->headroom);
    if (report->verdict == GN_VERDICT_OVEREXPOSED)
        set_text(self->verdict, "overexposed, %.1f%% clipped", 100 * report->clipped_share);
    for (gn_verdict v = 0; v < G_N_ELEMENTS(tones); v++)
        set_style(self->verdict, tones[v], v == report->verdict);
    for (int c = 0; c < GN_RAW_MAX_CHANNELS; c++) {
        const gn_raw_channel *channel = &report->channels[c];
        for (int column = 0; column < COLUMNS; column++)
            gtk_widget_set_visible(self->cells[c][column], c < report->channel_count);
        set_text(self->cells[c][0], "%c", channel->name);
        set_text(self->cells[c][1], "%.2f%%", 100 * channel->clipped_share);
        set_text(self->cells[c][2], "%.2f%%", 100 * channel->black_share);
        set_text(self->cells[c][3], "%.2f", channel->headroom);
    }
    char settings[64];
    gn_raw_describe_settings(report, settings);
    set_text(self->facts,
             "%s\n%s%s%d × %d %s\nWhite level %g (%s)\nMidtone %.1f stops down\nSharpness %.1f",
             report->camera, settings, *settings ? "\n" : "", report->width, report->height,
             report->sensor, report->channels[1].white, gn_white_source_name(report->white_source),
             report->midtone, report->sharpness);
}

static GtkWidget *build_table(raw_panel *self)
{
    static const char *const headings[COLUMNS] = {"", "Clipped", "Black", "Headroom"};
    GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "column-spacing", SPACING, "row-spacing", 2, NULL);
    for (int column = 0; column < COLUMNS; column++) {
        for (int row = 0; row <= GN_RAW_MAX_CHANNELS; row++) {
            GtkWidget *cell = g_object_new(GTK_TYPE_LABEL, "label", headings[column], "xalign", 1.0,
                                           "hexpand", column > 0, NULL);
            gtk_grid_attach(grid, styled(cell, row ? "figures" : "dim-label"), column, row, 1, 1);
            if (row)
                self->cells[row - 1][column] = cell;
        }
    }
    return GTK_WIDGET(grid);
}

static GtkWidget *build_rating(raw_panel *self)
{
    GtkWidget *stars = styled(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0), "stars");
    for (int i = 0; i < STARS; i++) {
        self->stars[i] = styled(gtk_button_new_with_label("☆"), "flat");
        gtk_box_append(GTK_BOX(stars),
                       wired(self->stars[i], "clicked", G_CALLBACK(on_rating_clicked), self));
    }
    self->reject = explained(gtk_toggle_button_new_with_label("Reject"), "Rate as rejected (X)");
    return ROW(widening(explained(stars, "Keys 1 to 5 rate, and 0 takes the rating back")),
               wired(self->reject, "clicked", G_CALLBACK(on_rating_clicked), self));
}

raw_panel *raw_panel_create(const panel_host *host)
{
    raw_panel *self = g_new(raw_panel, 1);
    *self = (raw_panel){
        .host = host,
        .verdict = styled(line_new(""), "heading"),
        .facts = styled(paragraph_new(""), "dim-label"),
        .clipping = explained(gtk_check_button_new_with_label("Mark clipping"),
                              "In the colours of the channels that clip (C)"),
        .style = explained(choice_new("Lightroom|darktable"), "IMG.xmp, or IMG.CR2.xmp"),
        .failure = styled(paragraph_new(""), "failure"),
    };
    histogram_init(&self->histogram, NULL, NULL);
    explained(self->histogram.widget, "Stops below saturation. The line marks the headroom");
    gtk_check_button_set_active(
        GTK_CHECK_BUTTON(self->clipping),
        g_key_file_get_boolean(host->settings, SETTINGS_GROUP, "clipping", NULL));
    gtk_drop_down_set_selected(
        GTK_DROP_DOWN(self->style),
        g_key_file_get_boolean(host->settings, SETTINGS_GROUP, "darktable", NULL));
    wired(self->clipping, "toggled", G_CALLBACK(on_clipping_toggled), self);
    wired(self->style, "notify::selected", G_CALLBACK(on_style_changed), self);
    self->widget = COLUMN(self->histogram.widget, self->verdict, build_table(self), self->clipping,
                          build_rating(self), self->failure,
                          ROW(widening(line_new("Sidecar")), self->style), self->facts);
    return self;
}

void raw_panel_destroy(raw_panel *self)
{
    g_free(self->path);
    g_free(self);
}

GtkWidget *raw_panel_widget(const raw_panel *self)
{
    return self->widget;
}

void raw_panel_request(const raw_panel *self, document_request *request)
{
    request->mark_clipping = gtk_check_button_get_active(GTK_CHECK_BUTTON(self->clipping));
}

void raw_panel_select(raw_panel *self, const char *path)
{
    g_free(self->path);
    self->path = g_strdup(path);
    read_rating(self);
}

bool raw_panel_press(raw_panel *self, unsigned key)
{
    GtkCheckButton *clipping = GTK_CHECK_BUTTON(self->clipping);
    const int digit = g_unichar_digit_value(gdk_keyval_to_unicode(key));
    if (!self->path)
        return false;
    if (digit >= 0 && digit <= STARS)
        rate(self, digit);
    else if (key == GDK_KEY_x)
        rate(self, REJECTED);
    else if (key == GDK_KEY_c)
        gtk_check_button_set_active(clipping, !gtk_check_button_get_active(clipping));
    else
        return false;
    return true;
}
