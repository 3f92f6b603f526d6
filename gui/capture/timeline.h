// An input's sharpness over time, with its frames marked. A click selects the nearest.
#pragma once

#include "capture/result.h"
#include "widgets.h"

typedef struct timeline {
    GtkWidget *widget;
    void (*on_select)(void *user, size_t frame);
    void *user;
    const gn_overview *overview;
    const result *result;
    const gn_overview_input *input;
    const gn_overview_frame *selected;
    gn_timeline scores;
} timeline;

void timeline_init(timeline *self, void (*on_select)(void *user, size_t frame), void *user);

// Borrows its arguments, which may be NULL. Hides if there are no scores.
void timeline_show(timeline *self, const gn_overview *overview, const result *solved,
                   const gn_overview_input *input, const gn_overview_frame *selected);
