#include "strip.h"

#include <glib/gstdio.h>

#include "job_queue.h"

enum { MAX_CACHED = 256 }; // Of up to 100 kB each.

typedef struct thumbnail {
    char *key;
    GdkTexture *texture; // NULL if the file cannot be read.
} thumbnail;

struct strip {
    strip_params params;
    GtkWidget *widget, *view;
    GtkStringList *labels;
    GtkSingleSelection *selection;
    GPtrArray *paths;
    GPtrArray *cells; // Every GtkListItem there is.
    GQueue cache;     // Of thumbnail, the last used first.
    job_queue *maker;
    unsigned refresh_source, reveal_source;
    bool filling;
};

typedef struct job {
    const strip_params *params;
    char *path, *key;
    int max_side;
    gn_image image;
} job;

static void make(void *data, G_GNUC_UNUSED const gn_monitor *monitor)
{
    job *j = data;
    j->params->make_thumbnail(j->params->user, j->path, j->max_side, &j->image);
}

static void free_job(void *data)
{
    job *j = data;
    gn_image_free(&j->image);
    g_free(j->path);
    g_free(j->key);
    g_free(j);
}

static void free_thumbnail(void *data)
{
    thumbnail *t = data;
    g_clear_object(&t->texture);
    g_free(t->key);
    g_free(t);
}

// Changes with the file.
static char *key_of(const char *path)
{
    GStatBuf info = {0};
    g_stat(path, &info);
    return g_strdup_printf("%s %lld %lld", path, (long long)info.st_mtime, (long long)info.st_size);
}

static const thumbnail *recall(strip *self, const char *key)
{
    for (GList *link = self->cache.head; link; link = link->next) {
        if (g_str_equal(((thumbnail *)link->data)->key, key)) {
            g_queue_unlink(&self->cache, link);
            g_queue_push_head_link(&self->cache, link);
            return link->data;
        }
    }
    return NULL;
}

static void fill_cell(GtkListItem *cell, GdkTexture *texture, const char *note)
{
    GtkWidget *blank = g_object_get_data(G_OBJECT(cell), "blank");
    gtk_label_set_text(GTK_LABEL(blank), texture ? "" : note);
    set_style(blank, "blank", !texture);
    gtk_picture_set_paintable(g_object_get_data(G_OBJECT(cell), "picture"), GDK_PAINTABLE(texture));
}

// Gives the cells in view what is cached, and asks for the first thumbnail that is not.
static gboolean refresh(void *data)
{
    strip *self = data;
    size_t wanted = SIZE_MAX;
    for (unsigned i = 0; i < self->cells->len; i++) {
        GtkListItem *cell = self->cells->pdata[i];
        const size_t index = gtk_list_item_get_position(cell);
        if (index >= self->paths->len || !gtk_widget_get_mapped(gtk_list_item_get_child(cell)))
            continue;
        const char *path = self->paths->pdata[index];
        g_autofree char *key = path ? key_of(path) : NULL;
        const thumbnail *t = key ? recall(self, key) : NULL;
        fill_cell(cell, t ? t->texture : NULL, !path ? "dropped" : t ? "unreadable" : "");
        if (path && !t)
            wanted = MIN(wanted, index);
    }
    if (wanted != SIZE_MAX && !job_queue_is_busy(self->maker)) {
        const char *path = self->paths->pdata[wanted];
        job *j = g_new(job, 1);
        *j = (job){&self->params, g_strdup(path), key_of(path),
                   self->params.cell_width * gtk_widget_get_scale_factor(self->widget)};
        job_queue_submit(self->maker, j);
    }
    self->refresh_source = 0;
    return G_SOURCE_REMOVE;
}

static void refresh_soon(strip *self)
{
    if (!self->refresh_source)
        self->refresh_source = g_idle_add_full(G_PRIORITY_HIGH_IDLE, refresh, self, NULL);
}

static void remember(void *user, void *data)
{
    strip *self = user;
    job *j = data;
    thumbnail *t = g_new(thumbnail, 1);
    *t = (thumbnail){g_steal_pointer(&j->key), texture_take(&j->image)};
    g_queue_push_head(&self->cache, t);
    if (self->cache.length > MAX_CACHED)
        free_thumbnail(g_queue_pop_tail(&self->cache));
    refresh_soon(self);
}

// The picture lies over a blank of the cell's size, so its size does not affect the layout.
static void set_up_cell(strip *self, GtkListItem *cell)
{
    GtkWidget *blank = styled(gtk_label_new(""), "caption"), *picture = gtk_picture_new();
    GtkWidget *frame = g_object_new(GTK_TYPE_OVERLAY, "child", blank, NULL);
    GtkWidget *label = styled(line_new(""), "caption");
    gtk_widget_set_size_request(blank, self->params.cell_width, self->params.cell_height);
    gtk_overlay_add_overlay(GTK_OVERLAY(frame), picture);
    g_object_set(label, "xalign", 0.5, "max-width-chars", 1, NULL);
    GtkWidget *box = BOX(VERTICAL, 2, frame, label);
    gtk_list_item_set_child(cell, wired(box, "map", G_CALLBACK(refresh_soon), self));
    g_object_set_data(G_OBJECT(cell), "blank", blank);
    g_object_set_data(G_OBJECT(cell), "picture", picture);
    g_object_set_data(G_OBJECT(cell), "label", label);
    g_ptr_array_add(self->cells, cell);
}

static void bind_cell(strip *self, GtkListItem *cell)
{
    GtkWidget *label = g_object_get_data(G_OBJECT(cell), "label");
    set_text(label, "%s", gtk_string_object_get_string(gtk_list_item_get_item(cell)));
    explained(gtk_list_item_get_child(cell), gtk_label_get_text(GTK_LABEL(label)));
    fill_cell(cell, NULL, "");
    refresh_soon(self);
}

static void tear_down_cell(strip *self, GtkListItem *cell)
{
    g_ptr_array_remove_fast(self->cells, cell);
}

// The list's own way to scroll loses its place in a long list that has not been laid out yet.
static void reveal(const strip *self)
{
    GtkAdjustment *scroll = gtk_scrollable_get_hadjustment(GTK_SCROLLABLE(self->view));
    const double index = gtk_single_selection_get_selected(self->selection);
    const double cell = gtk_adjustment_get_upper(scroll) / MAX(self->paths->len, 1);
    if (index < self->paths->len)
        gtk_adjustment_clamp_page(scroll, (index - 0.5) * cell, (index + 1.5) * cell);
}

static gboolean reveal_after_layout(void *data)
{
    strip *self = data;
    self->reveal_source = 0;
    reveal(self);
    return G_SOURCE_REMOVE;
}

static void on_laid_out(strip *self)
{
    if (!self->reveal_source)
        self->reveal_source = g_idle_add(reveal_after_layout, self);
}

static void on_selected(strip *self)
{
    const size_t index = gtk_single_selection_get_selected(self->selection);
    if (!self->filling && index < self->paths->len)
        self->params.on_select(self->params.user, index);
}

strip *strip_create(const strip_params *params)
{
    static const job_type making = {make, remember, free_job};
    strip *self = g_new(strip, 1);
    *self = (strip){
        .params = *params,
        .labels = gtk_string_list_new(NULL),
        .paths = g_ptr_array_new_with_free_func(g_free),
        .cells = g_ptr_array_new(),
        .maker = job_queue_create(&making, self),
    };
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_cell), self);
    g_signal_connect_swapped(factory, "bind", G_CALLBACK(bind_cell), self);
    g_signal_connect_swapped(factory, "teardown", G_CALLBACK(tear_down_cell), self);
    self->selection = gtk_single_selection_new(G_LIST_MODEL(self->labels));
    g_signal_connect_swapped(self->selection, "notify::selected", G_CALLBACK(on_selected), self);
    self->view = styled(gtk_list_view_new(GTK_SELECTION_MODEL(self->selection), factory), "strip");
    gtk_orientable_set_orientation(GTK_ORIENTABLE(self->view), GTK_ORIENTATION_HORIZONTAL);
    self->widget = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->view, "vscrollbar-policy",
                                GTK_POLICY_NEVER, "hscrollbar-policy", GTK_POLICY_ALWAYS,
                                "overlay-scrolling", false, NULL);
    g_signal_connect_swapped(gtk_scrollable_get_hadjustment(GTK_SCROLLABLE(self->view)), "changed",
                             G_CALLBACK(on_laid_out), self);
    return self;
}

void strip_destroy(strip *self)
{
    job_queue_destroy(self->maker);
    g_clear_handle_id(&self->refresh_source, g_source_remove);
    g_clear_handle_id(&self->reveal_source, g_source_remove);
    g_queue_clear_full(&self->cache, free_thumbnail);
    g_ptr_array_unref(self->cells);
    g_ptr_array_unref(self->paths);
    g_free(self);
}

GtkWidget *strip_widget(const strip *self)
{
    return self->widget;
}

static bool has_labels(const strip *self, const char *const *labels)
{
    unsigned i = 0;
    while (labels[i] && g_strcmp0(labels[i], gtk_string_list_get_string(self->labels, i)) == 0)
        i++;
    return !labels[i] && i == self->paths->len;
}

void strip_fill(strip *self, const char *const *labels, const char *const *paths, size_t selected)
{
    const unsigned before = self->paths->len;
    const size_t selected_before = gtk_single_selection_get_selected(self->selection);
    const bool same_cells = has_labels(self, labels); // Which then stay where they are.
    g_ptr_array_set_size(self->paths, 0);
    for (size_t i = 0; labels[i]; i++)
        g_ptr_array_add(self->paths, g_strdup(paths[i]));
    self->filling = true;
    if (!same_cells)
        gtk_string_list_splice(self->labels, 0, before, labels);
    gtk_single_selection_set_selected(self->selection, selected);
    if (!same_cells || selected != selected_before)
        on_laid_out(self);
    self->filling = false;
    on_selected(self);
    refresh_soon(self);
}

void strip_select(strip *self, size_t index)
{
    if (index >= self->paths->len)
        return;
    gtk_single_selection_set_selected(self->selection, index);
    reveal(self);
}

bool strip_press(strip *self, unsigned key)
{
    const size_t index = gtk_single_selection_get_selected(self->selection);
    switch (key) {
    case GDK_KEY_Left: strip_select(self, index - 1); return true;
    case GDK_KEY_Right: strip_select(self, index + 1); return true;
    case GDK_KEY_Home: strip_select(self, 0); return true;
    case GDK_KEY_End: strip_select(self, self->paths->len - 1); return true;
    default: return false;
    }
}
