// A histogram, which may have two limits to drag.
#pragma once

#include <gnomon/plot.h>

#include "widgets.h"

typedef struct histogram_series {
    uint64_t bins[GN_BINS];
    uint32_t ink; // 0: that of text.
} histogram_series;

// The owner fills in the middle part, and has the widget drawn again.
typedef struct histogram {
    GtkWidget *widget;
    void (*on_drag)(void *user, bool high, double position);
    void *user;

    histogram_series series[3];
    int series_count;
    gn_plot_mark ticks[GN_PLOT_MAX_MARKS];
    double marker;             // The position of a line, or NaN.
    const gn_palette *palette; // NULL if there are no limits.
    gn_interval window;        // Their positions.

    bool holds_high;
} histogram;

// `on_drag` is NULL where there are never limits.
void histogram_init(histogram *self, void (*on_drag)(void *user, bool high, double position),
                    void *user);
