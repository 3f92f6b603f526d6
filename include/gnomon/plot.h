// Histograms as pictures. May be called from many threads.
#ifndef GNOMON_PLOT_H
#define GNOMON_PLOT_H

#include <gnomon/stats.h>

enum { GN_PLOT_MAX_SERIES = 4, GN_PLOT_MAX_MARKS = 24 };

enum {
    GN_PLOT_RED = 0xFF5A52,
    GN_PLOT_GREEN = 0x4CD964,
    GN_PLOT_BLUE = 0x4D8DFF,
    GN_PLOT_WHITE = 0xE8EAED
};

typedef struct gn_plot_series {
    const char *name;     // For the legend, or NULL.
    const uint64_t *bins; // GN_BINS of them.
    uint32_t color;       // 0xRRGGBB.
    bool outline;         // Not filled.
} gn_plot_series;

// A place on the axis: 0 is the left edge of the first bin, 1 the right edge of the last.
typedef struct gn_plot_mark {
    double position;
    char label[32]; // An empty one ends the list.
} gn_plot_mark;

typedef struct gn_plot {
    const char *title, *note, *axis; // UTF-8, or NULL.
    const char *alert;               // Shown in red, over a red band at the right edge; or NULL.
    gn_plot_series series[GN_PLOT_MAX_SERIES]; // One without bins ends the list.
    gn_plot_mark ticks[GN_PLOT_MAX_MARKS];     // Along the axis.
    gn_plot_mark lines[GN_PLOT_MAX_MARKS];     // Drawn across the plot.
} gn_plot;

// Draws the plots one above the other into a new 8-bit RGB image, which the caller frees. Heights
// are the square roots of the counts, so that a thin tail shows beside a peak.
GN_API bool gn_plot_draw(const gn_plot *plots, size_t count, gn_image *picture, gn_error *err);

// The sum of any number of gn_display_histogram.
typedef struct gn_display_totals {
    uint64_t red[GN_BINS], green[GN_BINS], blue[GN_BINS], luma[GN_BINS], clipped, black;
} gn_display_totals;

GN_API void gn_display_totals_add(gn_display_totals *totals, const gn_display_histogram *part);

// Fills in a plot of them, which points into `totals`.
GN_API void gn_plot_display(gn_plot *plot, const gn_display_totals *totals);

#endif
