// What a project holds: the verdict, the scene, the timeline, the strip of frames, and the faces of
// the selected one.
#pragma once

#include "capture/result.h"
#include "widgets.h"

typedef struct review review;

// `toggle` is asked to drop a frame, or to restore one that is dropped.
review *review_create(void (*toggle)(void *user, const gn_overview_frame *frame), void *user);
void review_destroy(review *self);
GtkWidget *review_widget(const review *self);

// Borrows both, which may be NULL, until the next call has returned. The selection stays
// with its frame.
void review_show(review *self, const gn_overview *overview, const result *solved);

// Frames cannot be dropped or restored meanwhile.
void review_set_running(review *self, bool running);

bool review_press(review *self, unsigned key);
