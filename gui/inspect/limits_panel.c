#include <math.h>

#include "inspect/histogram.h"
#include "inspect/panel.h"

#define SETTINGS_GROUP "inspect"

static const struct {
    const char *label, *help;
    gn_interval fractions;
} presets[] = {
    {"1%", "From the 1st to the 99th percentile", {0.01, 0.99}},
    {"0.1%", "From the 0.1th to the 99.9th percentile", {0.001, 0.999}},
    {"5%", "From the 5th to the 95th percentile", {0.05, 0.95}},
    {"Full", "From the least sample to the greatest", {0, 1}},
};

enum { PRESETS = G_N_ELEMENTS(presets) };

struct limits_panel {
    const panel_host *host;
    GtkWidget *widget, *entries[2], *buttons[PRESETS], *log, *colormap, *link, *facts;
    GtkWidget *channel, *channel_row;
    histogram histogram;
    int preset;
    bool setting; // Set while the code changes a widget, so that its signal is ignored.

    document *document;
    // Limits that hold in place of the preset's: dragged, typed, or linked to an earlier image.
    bool pinned[GN_STACK_MAX_CHANNELS];
    gn_interval limits[GN_STACK_MAX_CHANNELS];
};

static bool is_active(GtkWidget *check)
{
    return gtk_check_button_get_active(GTK_CHECK_BUTTON(check));
}

static gn_interval limits_of(const limits_panel *self, int channel)
{
    gn_interval limits = self->limits[channel];
    return self->pinned[channel] && gn_limits_fit(self->document->info->type, &limits, NULL)
               ? limits
               : document_summary(self->document, channel)->limits;
}

// Of several channels with limits of their own, the histogram shows the span.
static gn_interval shown_limits(const limits_panel *self)
{
    const look current = limits_panel_look(self);
    gn_interval span = current.limits[0];
    for (int i = 1; i < self->document->layer_count; i++)
        span = (gn_interval){fmin(span.low, current.limits[i].low),
                             fmax(span.high, current.limits[i].high)};
    return span;
}

static const gn_summary *shown_summary(const limits_panel *self)
{
    return document_summary(self->document, self->document->request.channel);
}

static void show_limits(limits_panel *self)
{
    const document *doc = self->document;
    const gn_interval limits = shown_limits(self);
    const gn_axis *axis = &shown_summary(self)->axis;
    char text[32];
    for (int high = 0; high < 2; high++) {
        format_sample(text, axis->type, high ? limits.high : limits.low);
        gtk_editable_set_text(GTK_EDITABLE(self->entries[high]), text);
        set_style(self->entries[high], "error", false);
    }
    for (int i = 0; i < PRESETS; i++)
        gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(self->buttons[i]),
                                     i == self->preset && !self->pinned[doc->first_channel]);
    self->histogram.window =
        (gn_interval){gn_axis_position(axis, limits.low), gn_axis_position(axis, limits.high)};
    self->histogram.palette = gn_colormap_palette(
        doc->layer_count > 1 ? GN_COLORMAP_GRAY : limits_panel_look(self).colormap);
    gtk_widget_queue_draw(self->histogram.widget);
}

static bool move_limit(limits_panel *self, bool high, double value)
{
    const document *doc = self->document;
    gn_interval limits = shown_limits(self);
    *(high ? &limits.high : &limits.low) = value;
    if (!gn_limits_fit(doc->info->type, &limits, NULL))
        return false;
    for (int c = doc->first_channel; c < doc->first_channel + doc->layer_count; c++) {
        self->pinned[c] = true;
        self->limits[c] = limits;
    }
    show_limits(self);
    self->host->repaint(self->host->user);
    return true;
}

static void on_drag(void *user, bool high, double position)
{
    limits_panel *self = user;
    move_limit(self, high, gn_axis_value(&shown_summary(self)->axis, position));
}

static void on_typed(limits_panel *self, GtkWidget *entry)
{
    const char *text = gtk_editable_get_text(GTK_EDITABLE(entry));
    char *end;
    const double value = g_strtod(text, &end);
    set_style(entry, "error",
              end == text || *end || !move_limit(self, entry == self->entries[1], value));
}

static void pin_if_linked(limits_panel *self)
{
    for (int c = 0; is_active(self->link) && c < self->document->info->channels; c++) {
        if (!self->pinned[c])
            self->limits[c] = limits_of(self, c);
        self->pinned[c] = self->limits[c].low < self->limits[c].high;
    }
}

static void note_choices(const limits_panel *self)
{
    GKeyFile *settings = self->host->settings;
    g_key_file_set_integer(settings, SETTINGS_GROUP, "preset", self->preset);
    g_key_file_set_integer(settings, SETTINGS_GROUP, "colormap",
                           (int)gtk_drop_down_get_selected(GTK_DROP_DOWN(self->colormap)));
    g_key_file_set_boolean(settings, SETTINGS_GROUP, "log", is_active(self->log));
    g_key_file_set_boolean(settings, SETTINGS_GROUP, "link", is_active(self->link));
}

static void on_request_changed(limits_panel *self)
{
    if (self->setting)
        return;
    note_choices(self);
    self->host->reload(self->host->user);
}

static void on_preset(limits_panel *self, GtkWidget *button)
{
    for (int i = 0; i < PRESETS; i++)
        self->preset = self->buttons[i] == button ? i : self->preset;
    memset(self->pinned, 0, sizeof self->pinned);
    on_request_changed(self);
}

static void on_look_changed(limits_panel *self)
{
    note_choices(self);
    pin_if_linked(self);
    show_limits(self);
    self->host->repaint(self->host->user);
}

static void show_histogram(limits_panel *self)
{
    const gn_summary *summary = shown_summary(self);
    histogram *h = &self->histogram;
    h->series_count = 1;
    memcpy(h->series->bins, summary->bins, sizeof summary->bins);
    for (int i = 0; i <= 2; i++) {
        const double value = gn_axis_value(&summary->axis, i / 2.0);
        const bool whole = summary->axis.type < GN_F16;
        h->ticks[i].position = i / 2.0;
        g_snprintf(h->ticks[i].label, sizeof h->ticks[i].label, whole ? "%.0f" : "%.4g",
                   value + 0.0);
    }
}

static void show_facts(const limits_panel *self)
{
    const document *doc = self->document;
    const gn_summary *summary = shown_summary(self);
    g_autoptr(GString) text = g_string_new(NULL);
    char low[32], high[32];
    g_string_printf(text, "%s, %s, %d × %d\nFrom %s to %s", doc->info->format, doc->info->type_name,
                    doc->layers->width, doc->layers->height,
                    format_sample(low, doc->info->type, summary->axis.range.low),
                    format_sample(high, doc->info->type, summary->axis.range.high));
    if (summary->nonfinite)
        g_string_append_printf(text, "\n%" G_GUINT64_FORMAT " without a value", summary->nonfinite);
    set_text(self->facts, "%s", text->str);
}

static void list_channels(limits_panel *self)
{
    const gn_stack_info *info = self->document->info;
    g_autoptr(GtkStringList) names = gtk_string_list_new(NULL);
    gtk_string_list_append(names, info->rgb                      ? "RGB"
                                  : info->channels <= MAX_LAYERS ? "All"
                                                                 : "The first seven");
    for (int c = 0; c < info->channels; c++)
        gtk_string_list_take(names, g_utf8_make_valid(info->channel_names[c], -1));
    self->setting = true;
    gtk_drop_down_set_model(GTK_DROP_DOWN(self->channel), G_LIST_MODEL(names));
    self->setting = false;
    gtk_widget_set_visible(self->channel_row, info->channels > 1);
}

void limits_panel_show(limits_panel *self, document *doc)
{
    const bool same_file = self->document && self->document->source == doc->source;
    document_unref(self->document);
    self->document = document_ref(doc);
    if (!same_file && !is_active(self->link))
        memset(self->pinned, 0, sizeof self->pinned);
    if (!same_file)
        list_channels(self);
    gtk_widget_set_sensitive(self->colormap, doc->layer_count == 1);
    pin_if_linked(self);
    show_histogram(self);
    show_limits(self);
    show_facts(self);
}

void limits_panel_request(const limits_panel *self, bool same_file, document_request *request)
{
    const unsigned row = gtk_drop_down_get_selected(GTK_DROP_DOWN(self->channel));
    request->scale = is_active(self->log) ? GN_SCALE_LOG : GN_SCALE_LINEAR;
    request->fractions = presets[self->preset].fractions;
    request->channel = same_file && row != GTK_INVALID_LIST_POSITION ? (int)row - 1 : ALL_CHANNELS;
}

look limits_panel_look(const limits_panel *self)
{
    look current = {gtk_drop_down_get_selected(GTK_DROP_DOWN(self->colormap))};
    for (int i = 0; self->document && i < self->document->layer_count; i++)
        current.limits[i] = limits_of(self, self->document->first_channel + i);
    return current;
}

static GtkWidget *build_presets(limits_panel *self)
{
    static const int order[] = {3, 1, 0, 2}; // From the widest.
    GtkWidget *row =
        styled(styled(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0), "linked"), "presets");
    gtk_box_set_homogeneous(GTK_BOX(row), true);
    for (const int *i = order; i < order + PRESETS; i++) {
        self->buttons[*i] =
            explained(gtk_toggle_button_new_with_label(presets[*i].label), presets[*i].help);
        gtk_box_append(GTK_BOX(row),
                       wired(self->buttons[*i], "clicked", G_CALLBACK(on_preset), self));
    }
    return row;
}

static void recall_choices(limits_panel *self)
{
    GKeyFile *settings = self->host->settings;
    const unsigned preset = g_key_file_get_integer(settings, SETTINGS_GROUP, "preset", NULL);
    const unsigned colormap = g_key_file_get_integer(settings, SETTINGS_GROUP, "colormap", NULL);
    self->preset = preset < PRESETS ? (int)preset : 0;
    gtk_drop_down_set_selected(GTK_DROP_DOWN(self->colormap),
                               colormap < GN_COLORMAP_COUNT ? colormap : 0);
    gtk_check_button_set_active(GTK_CHECK_BUTTON(self->log),
                                g_key_file_get_boolean(settings, SETTINGS_GROUP, "log", NULL));
    gtk_check_button_set_active(GTK_CHECK_BUTTON(self->link),
                                g_key_file_get_boolean(settings, SETTINGS_GROUP, "link", NULL));
}

limits_panel *limits_panel_create(const panel_host *host)
{
    limits_panel *self = g_new(limits_panel, 1);
    *self = (limits_panel){
        .host = host,
        .log = explained(gtk_check_button_new_with_mnemonic("Lo_g scale"),
                         "For the histogram and the colours"),
        .colormap = choice_new(GN_COLORMAP_NAMES),
        .link = explained(gtk_check_button_new_with_mnemonic("_Link limits across images"),
                          "Keep these limits for every file and plane"),
        .facts = styled(paragraph_new(""), "dim-label"),
        .channel = gtk_drop_down_new(NULL, NULL),
    };
    histogram_init(&self->histogram, on_drag, self);
    recall_choices(self);
    for (int high = 0; high < 2; high++) {
        self->entries[high] = g_object_new(GTK_TYPE_ENTRY, "width-chars", 6, "max-width-chars", 6,
                                           "hexpand", true, "xalign", (double)high, NULL);
        explained(self->entries[high], high ? "The high limit" : "The low limit");
        wired(self->entries[high], "activate", G_CALLBACK(on_typed), self);
    }
    wired(self->channel, "notify::selected", G_CALLBACK(on_request_changed), self);
    wired(self->colormap, "notify::selected", G_CALLBACK(on_look_changed), self);
    self->channel_row = ROW(widening(line_new("Channel")), self->channel);
    self->widget =
        COLUMN(self->histogram.widget, ROW(self->entries[0], self->entries[1]), build_presets(self),
               self->channel_row, ROW(widening(line_new("Colormap")), self->colormap),
               wired(self->log, "toggled", G_CALLBACK(on_request_changed), self),
               wired(self->link, "toggled", G_CALLBACK(on_look_changed), self), self->facts);
    return self;
}

void limits_panel_destroy(limits_panel *self)
{
    document_unref(self->document);
    g_free(self);
}

GtkWidget *limits_panel_widget(const limits_panel *self)
{
    return self->widget;
}
