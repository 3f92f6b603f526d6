// Reports as one HTML file that needs no other, and has no script.
//
// The style sheet knows these: <p class=note> and <p class=alert>; <pre>; <div class=sheet> of
// <figure> with <figcaption>; <table>; and the classes good, warn, bad and cold for a <b> badge or
// a figure's edge.
#pragma once

#include <glib.h>
#include <gnomon/image.h>

#include "base/export.h"

// The page up to its heading. Release with g_string_free().
GN_SHARED GString *gn_page_begin(const char *title);

// Whether gn_page_begin() of this or an earlier release began these bytes with this title.
GN_SHARED bool gn_page_has_title(const void *data, size_t size, const char *title);

// These add to a page, or to any GString that is appended to one later.

// `format` is markup. What it formats stays text, in an element or in a quoted attribute.
GN_SHARED void gn_page_add(GString *page, const char *format, ...) GN_PRINTF(2, 3);

// An 8-bit picture, shrunk to at most `max_side` pixels a side and embedded as JPEG.
GN_SHARED bool gn_page_add_image(GString *page, const gn_image *image, int max_side,
                                 const char *alt, gn_error *err);

// A button that leaves only the figures of one class in a later sheet: a tone or "best", or all
// figures for NULL, which starts chosen. It must be a child of the sheet's parent.
GN_SHARED void gn_page_add_filter(GString *page, const char *class, size_t count,
                                  const char *label);

typedef struct gn_page_curve {
    const double *heights; // From 0 to 1, evenly spread from left to right.
    size_t count;
    uint32_t color; // 0xRRGGBB.
    bool filled;
    int dot; // If not 0, there is no line, but a dot this wide at each height that is not NaN.
} gn_page_curve;

// A chart as wide as its container, over a grid of `columns`.
GN_SHARED void gn_page_add_chart(GString *page, const gn_page_curve *curves, size_t count,
                                 int columns);

GN_SHARED void gn_page_end(GString *page);

// Ends the page and writes it, whole or not at all.
GN_SHARED bool gn_page_write(GString *page, const char *path, gn_error *err);
