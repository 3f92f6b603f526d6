#include "inspect/page.h"

#include <inttypes.h>

#include "inspect/canvas.h"
#include "inspect/panel.h"
#include "job_queue.h"
#include "strip.h"

enum { SIDEBAR_WIDTH = 290 };

struct inspect_page {
    const page_host *host;
    panel_host panel_host;
    GtkWidget *widget, *views, *failure, *spinner, *slider, *slider_row, *plane_label;
    canvas *canvas;
    limits_panel *limits;
    raw_panel *raw;
    strip *strip;
    job_queue *loader;
    engine engine, thumbnail_engine; // Each is used only by its queue's thread.
    bool setting; // Set while the code changes a widget, so that its signal is ignored.

    char **files;
    const char *selected; // One of those.
    char *shown;          // The last file that was loaded, or that failed to load.
    document *document;   // NULL if it failed to load.
};

typedef struct job {
    engine *engine;
    char *path;
    document *sibling, *loaded;
    document_request request;
    gn_error err;
} job;

static void load(void *data, const gn_monitor *monitor)
{
    job *j = data;
    j->loaded = document_load(j->engine, j->path, j->sibling, &j->request, monitor, &j->err);
}

static void free_job(void *data)
{
    job *j = data;
    document_unref(j->loaded);
    document_unref(j->sibling);
    g_free(j->path);
    g_free(j);
}

static void reload(void *user)
{
    inspect_page *self = user;
    if (!self->selected || self->setting)
        return;
    const bool same_file =
        self->document && g_str_equal(self->document->source->path, self->selected);
    job *j = g_new(job, 1);
    *j = (job){&self->engine, g_strdup(self->selected)};
    if (same_file) {
        j->sibling = document_ref(self->document);
        j->request.plane = (int64_t)gtk_range_get_value(GTK_RANGE(self->slider));
    }
    limits_panel_request(self->limits, same_file, &j->request);
    raw_panel_request(self->raw, &j->request);
    job_queue_submit(self->loader, j);
    gtk_spinner_start(GTK_SPINNER(self->spinner));
}

static void repaint(void *user)
{
    const inspect_page *self = user;
    const look how = limits_panel_look(self->limits);
    canvas_show(self->canvas, self->document, &how);
}

static void show_slider(inspect_page *self)
{
    const document *doc = self->document;
    const int64_t planes = doc && doc->info ? doc->info->planes : 1;
    const int64_t plane = doc ? doc->request.plane : 0;
    self->setting = true;
    gtk_range_set_range(GTK_RANGE(self->slider), 0, (double)MAX(planes - 1, 1));
    gtk_range_set_value(GTK_RANGE(self->slider), (double)plane);
    self->setting = false;
    g_autofree char *widest = g_strdup_printf("Plane %1$" PRId64 " of 0–%1$" PRId64, planes - 1);
    gtk_label_set_width_chars(GTK_LABEL(self->plane_label), (int)g_utf8_strlen(widest, -1));
    set_text(self->plane_label, "Plane %" PRId64 " of 0–%" PRId64, plane, planes - 1);
    gtk_widget_set_visible(self->slider_row, planes > 1);
}

// If a plane cannot be read, the file's other planes can still be chosen.
static void show(void *user, void *data)
{
    inspect_page *self = user;
    job *j = data;
    document *doc = j->loaded;
    gtk_spinner_stop(GTK_SPINNER(self->spinner));
    gtk_stack_set_visible_child_name(GTK_STACK(self->views), doc ? "canvas" : "failure");
    set_text(self->failure, "%s", doc ? "" : j->err.message);
    if (!doc && j->sibling)
        return;
    if (!doc)
        raw_panel_select(self->raw, NULL);
    document_unref(self->document);
    self->document = document_ref(doc);
    const bool is_raw = doc && doc->source->raw;
    gtk_widget_set_visible(raw_panel_widget(self->raw), is_raw);
    gtk_widget_set_visible(limits_panel_widget(self->limits), doc && !is_raw);
    if (is_raw)
        raw_panel_show(self->raw, &doc->source->report);
    else if (doc)
        limits_panel_show(self->limits, doc);
    show_slider(self);
    repaint(self);
    g_free(self->shown);
    self->shown = g_steal_pointer(&j->path);
    self->host->changed(self->host->user);
}

static void select_file(void *user, size_t index)
{
    inspect_page *self = user;
    self->selected = self->files[index];
    raw_panel_select(self->raw, gn_raw_is_named(self->selected) ? self->selected : NULL);
    reload(self);
}

static bool make_thumbnail(void *self, const char *path, int max_side, gn_image *thumbnail)
{
    return document_thumbnail(&((inspect_page *)self)->thumbnail_engine, path, max_side, thumbnail);
}

static char **find_files(const char *const *paths)
{
    g_autofree char *folder = g_path_get_dirname(*paths);
    g_auto(GStrv) neighbours = paths[1] ? NULL : document_find((const char *[]){folder, NULL});
    return neighbours && g_strv_contains((const char *const *)neighbours, *paths)
               ? g_steal_pointer(&neighbours)
               : document_find(paths);
}

void inspect_page_open(inspect_page *self, const char *const *paths)
{
    g_strfreev(self->files);
    self->files = find_files(paths);
    self->selected = NULL;
    g_clear_pointer(&self->document, document_unref); // The file may have changed since.
    const size_t count = g_strv_length(self->files);
    g_auto(GStrv) labels = g_new0(char *, count + 1);
    size_t selected = 0;
    for (size_t i = 0; i < count; i++) {
        labels[i] = g_filename_display_basename(self->files[i]);
        selected = g_str_equal(self->files[i], *paths) ? i : selected;
    }
    gtk_widget_set_visible(strip_widget(self->strip), count > 1);
    strip_fill(self->strip, (const char *const *)labels, (const char *const *)self->files,
               selected);
}

static void on_chosen(void *self, const char *const *paths)
{
    inspect_page_open(self, paths);
}

static GtkWidget *build_viewer(inspect_page *self)
{
    GtkWidget *hint = paragraph_new("Drop or open camera raw files, TIFF, NumPy, MRC, FITS, PNG, "
                                    "JPEG, WebP or BMP, or a folder of them.");
    self->failure = paragraph_new("");
    self->views = gtk_stack_new();
    GtkStack *views = GTK_STACK(self->views);
    gtk_stack_add_named(views, placeholder_new("Nothing open", hint), "empty");
    gtk_stack_add_named(views, placeholder_new("Cannot read this", self->failure), "failure");
    gtk_stack_add_named(views, canvas_widget(self->canvas), "canvas");

    self->slider = widening(gtk_scale_new_with_range(GTK_ORIENTATION_HORIZONTAL, 0, 1, 1));
    gtk_range_set_round_digits(GTK_RANGE(self->slider), 0);
    gtk_widget_set_focus_on_click(self->slider, false);
    explained(wired(self->slider, "value-changed", G_CALLBACK(reload), self), "Up and Down");
    self->plane_label = styled(line_new(""), "figures");
    self->slider_row = ROW(self->plane_label, self->slider);
    g_object_set(self->slider_row, "margin-start", 12, "visible", false, NULL);
    gtk_widget_set_visible(strip_widget(self->strip), false);
    self->spinner = g_object_new(GTK_TYPE_SPINNER, "halign", GTK_ALIGN_END, "valign",
                                 GTK_ALIGN_START, "can-target", false, NULL);
    GtkWidget *overlay = g_object_new(GTK_TYPE_OVERLAY, "child", self->views, NULL);
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), styled(self->spinner, "loading"));
    return BANDS(overlay, self->slider_row, strip_widget(self->strip));
}

static GtkWidget *build_sidebar(inspect_page *self)
{
    GtkWidget *openers = LINKED(widening(chooser_new(gtk_button_new_with_mnemonic("_Open…"),
                                                     "Open files", false, on_chosen, self)),
                                widening(chooser_new(gtk_button_new_with_mnemonic("_Folder…"),
                                                     "Open a folder", true, on_chosen, self)));
    gtk_widget_set_visible(limits_panel_widget(self->limits), false);
    gtk_widget_set_visible(raw_panel_widget(self->raw), false);
    return sidebar_new(
        styled(COLUMN(openers, limits_panel_widget(self->limits), raw_panel_widget(self->raw)),
               "form"),
        SIDEBAR_WIDTH);
}

inspect_page *inspect_page_create(const page_host *host)
{
    static const job_type loading = {load, show, free_job};
    inspect_page *self = g_new(inspect_page, 1);
    *self = (inspect_page){
        .host = host,
        .panel_host = {host->settings, reload, repaint, self},
        .canvas = canvas_create(),
        .strip = strip_create(&(strip_params){104, 70, make_thumbnail, select_file, self}),
        .loader = job_queue_create(&loading, self),
    };
    self->limits = limits_panel_create(&self->panel_host);
    self->raw = raw_panel_create(&self->panel_host);
    self->widget =
        PANES(build_viewer(self), gtk_separator_new(GTK_ORIENTATION_VERTICAL), build_sidebar(self));
    return self;
}

void inspect_page_destroy(inspect_page *self)
{
    job_queue_destroy(self->loader);
    strip_destroy(self->strip);
    canvas_destroy(self->canvas);
    limits_panel_destroy(self->limits);
    raw_panel_destroy(self->raw);
    document_unref(self->document);
    engine_stop(&self->engine);
    engine_stop(&self->thumbnail_engine);
    g_strfreev(self->files);
    g_free(self->shown);
    g_free(self);
}

GtkWidget *inspect_page_widget(const inspect_page *self)
{
    return self->widget;
}

const char *inspect_page_subject(const inspect_page *self)
{
    return self->shown;
}

bool inspect_page_press(inspect_page *self, unsigned key)
{
    GtkRange *slider = GTK_RANGE(self->slider);
    if ((key == GDK_KEY_Up || key == GDK_KEY_Down) && gtk_widget_get_visible(self->slider_row)) {
        gtk_range_set_value(slider, gtk_range_get_value(slider) + (key == GDK_KEY_Up ? 1 : -1));
        return true;
    }
    return strip_press(self->strip, key) || canvas_press(self->canvas, key) ||
           raw_panel_press(self->raw, key);
}
