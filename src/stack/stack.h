// Inside a stack. It is a list of pages: arrays of rows and columns, of one or more samples. Each
// plane has as many pages in turn as its channels need. A format's part is to say where they lie.
#pragma once

#include <glib.h>
#include <gnomon/stack.h>

#include "base/error.h"
#include "image/tiff_reader.h"
#include "stack/source.h"

// Pages that lie in the source as one strided array. The steps count samples.
typedef struct gn_page_array {
    uint64_t offset;
    int64_t width, height;
    uint64_t column_step, row_step, sample_step;
    uint64_t page_step;
    bool fortran;     // Samples are dense, in the reverse order of their axes.
    int leading_axes; // Those of the shape that the pages of such an array span.
} gn_page_array;

// What is done to stored samples, in this order.
typedef struct gn_recoding {
    bool flip_sign; // Turns signed into unsigned or back, by adding half the range.
    bool narrow;    // From 64 bits to 32.
    bool to_real;   // Scales, and turns blanks into NaN.
    double scale, zero;
    bool has_blank;
    int64_t blank;
} gn_recoding;

struct gn_stack {
    char *path;
    gn_stack_info info;
    GStringChunk *names;
    gn_source source;

    gn_stored_type stored;
    gn_recoding recoding;
    int samples; // Of a page's pixel, without alpha.
    int64_t pages;
    gn_page_array array;

    // If the pages are not one array.
    gn_tiff *tiff;
    GArray *tiff_pages;
    gn_scratch decoded;                 // Holds these pages, whole...
    int64_t first_decoded, end_decoded; // ...so that a second pass need not decode them again.

    gn_scratch recoded;
};

// The formats fill in `info` (but for `type`, `type_name` and `planes`), `stored`, `samples`,
// `pages`, and `array` or the TIFF members. Errors name the cause alone.
bool gn_fits_recognise(const uint8_t *start);
bool gn_fits_open(gn_stack *stack, gn_error *err);
bool gn_mrc_recognise(gn_source *source);
bool gn_mrc_open(gn_stack *stack, gn_error *err);
bool gn_tiff_stack_open(gn_stack *stack, gn_error *err);

// Takes `info.shape` as packed pages of grey rows in C's order, if the source holds them.
bool gn_stack_lay_out(gn_stack *stack, uint64_t offset, gn_error *err);

// Sorts the TIFF pages by an OME description, and fills in the channels and the axes before the
// pages' own. False, with nothing changed, if it does not describe these pages.
bool gn_ome_arrange(gn_stack *stack, const char *xml);

static inline int gn_pages_per_plane(const gn_stack *stack)
{
    return stack->info.channels / stack->samples;
}

// Adds an axis to the shape, unless its length is 1.
static inline void gn_stack_add_axis(gn_stack *stack, int64_t length)
{
    if (length > 1)
        stack->info.shape[stack->info.axes++] = length;
}

// Packed pixels of `samples` samples each, of `info.type` and at any alignment.
typedef struct gn_piece {
    int64_t page; // Of the first pixel. Only a plane's one page shares a piece with others.
    const uint8_t *pixels;
    size_t count;
} gn_piece;

typedef bool gn_visitor(void *context, const gn_piece *piece, gn_error *err);

// Shows the visitor all pixels of some pages, in any order.
bool gn_stack_visit(gn_stack *stack, int64_t first, int64_t count, gn_visitor *visitor,
                    void *context, gn_error *err);

gn_page_array gn_stack_page(const gn_stack *stack, int64_t page);
bool gn_stack_check_plane(const gn_stack *stack, int64_t plane, gn_error *err);
