// A document to pan and zoom, over a line that gives the samples under the pointer.
#pragma once

#include "inspect/render.h"
#include "widgets.h"

typedef struct canvas canvas;

canvas *canvas_create(void);
void canvas_destroy(canvas *self);
GtkWidget *canvas_widget(const canvas *self);

// Pan and zoom stay if the document is as large as the last. `doc` may be NULL.
void canvas_show(canvas *self, document *doc, const look *how);

bool canvas_press(canvas *self, unsigned key);
