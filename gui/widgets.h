// Shorthands for building pages.
#pragma once

#include <gnomon/image.h>
#include <gtk/gtk.h>

enum { SPACING = 8 };

// The children end with NULL.
GtkWidget *box_of(GtkOrientation orientation, int spacing, GtkWidget *const *children);
#define BOX(orientation, spacing, ...)                                                             \
    box_of(GTK_ORIENTATION_##orientation, spacing, (GtkWidget *[]){__VA_ARGS__, NULL})
#define ROW(...)    BOX(HORIZONTAL, SPACING, __VA_ARGS__)
#define COLUMN(...) BOX(VERTICAL, SPACING, __VA_ARGS__)
#define PANES(...)  BOX(HORIZONTAL, 0, __VA_ARGS__)
#define BANDS(...)  BOX(VERTICAL, 0, __VA_ARGS__)
#define LINKED(...) styled(PANES(__VA_ARGS__), "linked")

// These return the widget.
GtkWidget *styled(GtkWidget *widget, const char *css_class);
GtkWidget *widening(GtkWidget *widget);
GtkWidget *explained(GtkWidget *widget, const char *tooltip);
// `handler` takes `user`, and then the signal's own parameters.
GtkWidget *wired(GtkWidget *widget, const char *signal, GCallback handler, void *user);

void set_style(GtkWidget *widget, const char *css_class, bool on);

// Labels, aligned to the start. The first is cut short where it lacks room, and the second wraps.
GtkWidget *line_new(const char *text);
GtkWidget *paragraph_new(const char *text);

// Bytes that are not UTF-8, as file names may have, show as replacement characters.
void set_text(GtkWidget *label, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Of choices written as "a|b|c".
GtkWidget *choice_new(const char *choices);

// A column at the side of a page, which scrolls where the window is too low for it.
GtkWidget *sidebar_new(GtkWidget *content, int width);

// A heading over an explanation, in place of a page's content.
GtkWidget *placeholder_new(const char *heading, GtkWidget *explanation);

// Takes an 8-bit RGB or opaque RGBA image, and zeroes it. NULL for an empty one.
GdkTexture *texture_take(gn_image *image);

// Receives paths, up to NULL, of which there is at least one.
typedef void paths_handler(void *user, const char *const *paths);

// A button that asks for files, or for one folder.
GtkWidget *chooser_new(GtkWidget *button, const char *title, bool folder, paths_handler *handler,
                       void *user);
