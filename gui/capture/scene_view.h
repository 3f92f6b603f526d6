// The camera's path over the points. A drag turns it, the wheel zooms, a drag with another button
// moves it, and a click on the path selects a frame.
#pragma once

#include "capture/result.h"
#include "widgets.h"

typedef struct scene_view scene_view;

scene_view *scene_view_create(void (*on_select)(void *user, size_t frame), void *user);
void scene_view_destroy(scene_view *self); // After its widget.
GtkWidget *scene_view_widget(const scene_view *self);

// Borrows both until the next call; either may be NULL. It hides unless a frame is posed. The view
// is kept unless the cameras have moved.
void scene_view_show(scene_view *self, const gn_overview *overview, const result *solved);

// Marks a frame of that overview, or none, and the points that it sees.
void scene_view_select(scene_view *self, const gn_overview_frame *frame);
