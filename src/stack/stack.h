// Inside a stack. A format lists the file's series, such as the HDUs of FITS, and says where their
// pages lie: arrays of rows and columns, of one or more samples. The series that are chosen are
// then joined into one list of pages, in which each plane has as many in turn as its channels need.
#pragma once

#include <glib.h>
#include <gnomon/stack.h>

#include "base/error.h"
#include "image/tiff_reader.h"
#include "stack/encoding.h"
#include "stack/source.h"

enum { GN_STREAMED_BYTES = 32 << 20 }; // A compressed page of up to this size is decoded whole.

// Pages that lie in memory or in the source as one strided array. The steps count samples.
typedef struct gn_page_array {
    uint64_t offset;
    int64_t width, height;
    uint64_t column_step, row_step, sample_step;
    uint64_t page_step;
    bool fortran;     // Samples are dense, in the reverse order of their axes.
    int leading_axes; // Those of the shape that the pages of such an array span.
} gn_page_array;

// Pages that are stored alike.
typedef struct gn_series {
    gn_stack_series about;
    gn_encoding encoding;
    int samples;       // Of a page's pixel.
    int pages_a_plane; // More than 1 where channels are pages.
    bool rgb, inverted;
    enum {
        GN_NO_ALPHA,
        GN_ALPHA_BY_DEFAULT, // The writer calls any fourth sample so.
        GN_ALPHA_LIKELY,
        GN_ALPHA_CERTAIN,
    } alpha;                  // What the last sample is.
    GPtrArray *channel_names; // NULL, or some or all of them. The stack owns the texts.
    const char *left_out;     // Why it is measured only if asked for.
    uint8_t *memory;          // Holds its samples, if the source does not.
} gn_series;

// A TIFF page, and where it was last decoded to.
typedef struct gn_directory {
    gn_tiff_page page;
    const char *shape_note; // tifffile's description, if a series starts here.
    uint64_t decoding;      // Which one, counted from 1.
    size_t decoded_at;
} gn_directory;

// Some pages of a series.
typedef struct gn_part {
    gn_series *series;
    gn_directory *directory; // If there is one page, and `array` lies in its decoded samples.
    gn_page_array array;
    int64_t pages;
    int64_t channel_step; // Stored pages from one channel to the next. 0: as 1.
    int64_t first;        // Its first page in the stack.
} gn_part;

struct gn_stack {
    char *path;
    gn_stack_info info;
    GStringChunk *texts;
    GPtrArray *notes;
    gn_source source;

    GPtrArray *series;
    GArray *parts; // Once joined, only those of the chosen series.
    int samples;   // Of a page's pixel.
    int64_t pages;
    double ceiling; // The greatest value that the file could hold.

    gn_tiff *tiff;
    GArray *directories;
    gn_scratch decoded; // Holds whole pages, so that a second pass need not decode them again.
    uint64_t decoding;

    gn_scratch unpacked, recoded;
};

// ---- For the formats, which set `info.format` and add series. Errors name the cause alone.

bool gn_fits_recognise(const uint8_t *start);
bool gn_fits_open(gn_stack *stack, const gn_stack_params *params, gn_error *err);
bool gn_mrc_recognise(gn_source *source);
bool gn_mrc_open(gn_stack *stack, gn_error *err);
bool gn_tiff_stack_open(gn_stack *stack, gn_error *err);

// A grey one, without axes or pages.
gn_series *gn_series_add(gn_stack *stack, gn_stored_type stored);
void gn_series_free(void *series);

// `name` is a letter of gn_stack_info.axis_names. The former skips a length of 1.
void gn_series_add_axis(gn_series *series, char name, int64_t length);
void gn_series_put_axis(gn_series *series, char name, int64_t length);

// Whether `params` names the series, or names none.
bool gn_series_is_wanted(const gn_stack *stack, size_t index, const gn_stack_params *params);

// Adds the series' shape as packed pages of grey rows in C's order, if they are all there.
gn_part *gn_series_lay_out(gn_stack *stack, gn_series *series, uint64_t offset, gn_error *err);

gn_part *gn_stack_add_part(gn_stack *stack, gn_part part); // Valid until the next one.
void gn_stack_note(gn_stack *stack, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Chooses series, and completes the stack and its `info`.
bool gn_stack_join(gn_stack *stack, const gn_stack_params *params, gn_error *err);

// Sets `is_mask` if the last samples of the parts that claim an alpha look like one.
bool gn_stack_judge_alpha(gn_stack *stack, bool *is_mask, gn_error *err);

// ---- Pages

static inline gn_series *gn_series_at(const gn_stack *stack, size_t index)
{
    return stack->series->pdata[index];
}

static inline gn_part *gn_part_at(const gn_stack *stack, size_t index)
{
    return &g_array_index(stack->parts, gn_part, index);
}

static inline int gn_pages_per_plane(const gn_stack *stack)
{
    return stack->info.channels / stack->samples;
}

// Where the channels of each plane, taken in turn, are stored.
static inline int64_t gn_stored_page(int64_t page, int64_t channels, int64_t channel_step)
{
    const int64_t plane = page / channels, step = MAX(channel_step, 1);
    return (plane / step * channels + page % channels) * step + plane % step;
}

// The grey pages of one sample.
static inline gn_part gn_part_sample(gn_part part, int sample)
{
    part.array.offset += sample * part.array.sample_step * part.series->encoding.stored.size;
    return part;
}

// Makes a list of parts the stack's, with so many samples to a pixel. Returns the old list.
GArray *gn_stack_set_parts(gn_stack *stack, GArray *parts, int samples);

const gn_part *gn_stack_part_of(const gn_stack *stack, int64_t page);
int64_t gn_stack_count_pixels(const gn_stack *stack, int64_t first, int64_t count);
bool gn_stack_check_plane(const gn_stack *stack, int64_t plane, gn_error *err);

// Packed pixels of `samples` samples each, of `info.type` and at any alignment.
typedef struct gn_piece {
    int64_t page; // Of the first pixel. Only a plane's one page shares a piece with others.
    const uint8_t *pixels;
    size_t count;
} gn_piece;

typedef bool gn_visitor(void *context, const gn_piece *piece, gn_error *err);

// Shows the visitor all pixels of some pages; in order, unless the array is in Fortran's.
bool gn_stack_visit(gn_stack *stack, int64_t first, int64_t count, gn_visitor *visitor,
                    void *context, gn_error *err);
