// A widget that its owner paints, and what the painters share.
#pragma once

#include "widgets.h"

typedef void drawing_painter(void *user, GtkSnapshot *snapshot, int width, int height);

GtkWidget *drawing_new(drawing_painter *paint, void *user);

// Calls `handler` with the pointer's place from a press until its release.
typedef void drag_handler(void *user, double x, double y, bool first);
void drawing_follow_drags(GtkWidget *drawing, drag_handler *handler, void *user);

// As 0xRRGGBB. The theme's colour of text, and those that read on a light and on a dark one.
uint32_t ink_of(GtkWidget *widget);
enum { INK_BLUE = 0x3584E4, INK_GREEN = 0x26A269, INK_RED = 0xE01B24, INK_AMBER = 0xE5A50A };

void set_ink(cairo_t *cr, uint32_t ink, double alpha);

// Small text, whose top is at `y`. An `anchor` of 0 starts it at `x`, and one of 1 ends it there.
void draw_text(cairo_t *cr, GtkWidget *widget, double x, double y, double anchor, const char *text);
