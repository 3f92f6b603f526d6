// A film strip of any length. Thumbnails are made for the cells in view, off the main thread, and
// only the latest few hundred are kept.
#pragma once

#include "widgets.h"

typedef struct strip_params {
    int cell_width, cell_height;
    // Allocates an 8-bit RGB thumbnail, on another thread.
    bool (*make_thumbnail)(void *user, const char *path, int max_side, gn_image *thumbnail);
    void (*on_select)(void *user, size_t index);
    void *user;
} strip_params;

typedef struct strip strip;

strip *strip_create(const strip_params *params);
void strip_destroy(strip *self); // After its widget.
GtkWidget *strip_widget(const strip *self);

// Replaces the cells, and selects one. `labels` ends with NULL. A cell whose path is NULL is shown
// as dropped.
void strip_fill(strip *self, const char *const *labels, const char *const *paths, size_t selected);

// Also scrolls to the cell.
void strip_select(strip *self, size_t index);

// Moves the selection for the arrow keys, Home and End. Returns whether it was one of those.
bool strip_press(strip *self, unsigned key);
