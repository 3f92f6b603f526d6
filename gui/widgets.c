#include "widgets.h"

GtkWidget *box_of(GtkOrientation orientation, int spacing, GtkWidget *const *children)
{
    GtkWidget *box = gtk_box_new(orientation, spacing);
    for (; *children; children++)
        gtk_box_append(GTK_BOX(box), *children);
    return box;
}

GtkWidget *styled(GtkWidget *widget, const char *css_class)
{
    gtk_widget_add_css_class(widget, css_class);
    return widget;
}

GtkWidget *widening(GtkWidget *widget)
{
    gtk_widget_set_hexpand(widget, true);
    return widget;
}

GtkWidget *explained(GtkWidget *widget, const char *tooltip)
{
    gtk_widget_set_tooltip_text(widget, tooltip);
    return widget;
}

GtkWidget *wired(GtkWidget *widget, const char *signal, GCallback handler, void *user)
{
    g_signal_connect_swapped(widget, signal, handler, user);
    return widget;
}

void set_style(GtkWidget *widget, const char *css_class, bool on)
{
    (on ? gtk_widget_add_css_class : gtk_widget_remove_css_class)(widget, css_class);
}

GtkWidget *line_new(const char *text)
{
    return g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", 0.0, "ellipsize",
                        PANGO_ELLIPSIZE_MIDDLE, NULL);
}

GtkWidget *paragraph_new(const char *text)
{
    return g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", 0.0, "wrap", true, "wrap-mode",
                        PANGO_WRAP_WORD_CHAR, NULL);
}

void set_text(GtkWidget *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args), *valid = g_utf8_make_valid(text, -1);
    va_end(args);
    gtk_label_set_text(GTK_LABEL(label), valid);
}

GtkWidget *choice_new(const char *choices)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", 0);
    return gtk_drop_down_new_from_strings((const char *const *)words);
}

GtkWidget *sidebar_new(GtkWidget *content, int width)
{
    return g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", styled(content, "padded"),
                        "hscrollbar-policy", GTK_POLICY_NEVER, "width-request", width, "hexpand",
                        false, "vexpand", true, NULL);
}

GtkWidget *placeholder_new(const char *heading, GtkWidget *explanation)
{
    g_object_set(explanation, "xalign", 0.5, "justify", GTK_JUSTIFY_CENTER, NULL);
    GtkWidget *box =
        COLUMN(styled(gtk_label_new(heading), "title-2"), styled(explanation, "dim-label"));
    g_object_set(box, "valign", GTK_ALIGN_CENTER, "hexpand", true, "vexpand", true, NULL);
    return styled(box, "padded");
}

static void free_image(void *image)
{
    gn_image_free(image);
    g_free(image);
}

GdkTexture *texture_take(gn_image *image)
{
    if (!image->data)
        return NULL;
    gn_image *owned = g_new(gn_image, 1);
    *owned = *image;
    *image = (gn_image){0};
    g_autoptr(GBytes) bytes =
        g_bytes_new_with_free_func(owned->data, owned->stride * owned->height, free_image, owned);
    return gdk_memory_texture_new(owned->width, owned->height,
                                  owned->channels == 3 ? GDK_MEMORY_R8G8B8
                                                       : GDK_MEMORY_R8G8B8A8_PREMULTIPLIED,
                                  bytes, owned->stride);
}

typedef struct chooser {
    const char *title;
    bool folder;
    paths_handler *handler;
    void *user;
} chooser;

static void on_response(GtkFileChooser *dialog, int response, const chooser *c)
{
    g_autoptr(GListModel) files =
        response == GTK_RESPONSE_ACCEPT ? gtk_file_chooser_get_files(dialog) : NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; files && i < g_list_model_get_n_items(files); i++) {
        g_autoptr(GFile) file = g_list_model_get_item(files, i);
        if (g_file_peek_path(file))
            g_ptr_array_add(paths, g_file_get_path(file));
    }
    g_ptr_array_add(paths, NULL);
    if (paths->len > 1)
        c->handler(c->user, (const char *const *)paths->pdata);
    g_object_unref(dialog);
}

static void ask(GtkWidget *button, chooser *c)
{
    GtkFileChooserNative *dialog = gtk_file_chooser_native_new(
        c->title, GTK_WINDOW(gtk_widget_get_root(button)),
        c->folder ? GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER : GTK_FILE_CHOOSER_ACTION_OPEN, NULL,
        NULL);
    g_object_set(dialog, "modal", true, "select-multiple", !c->folder, NULL);
    g_signal_connect(dialog, "response", G_CALLBACK(on_response), c);
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(dialog));
}

GtkWidget *chooser_new(GtkWidget *button, const char *title, bool folder, paths_handler *handler,
                       void *user)
{
    chooser *c = g_new(chooser, 1);
    *c = (chooser){title, folder, handler, user};
    g_object_set_data_full(G_OBJECT(button), "chooser", c, g_free);
    g_signal_connect(button, "clicked", G_CALLBACK(ask), c);
    return explained(button, title);
}
