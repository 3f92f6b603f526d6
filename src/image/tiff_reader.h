// The pages of a TIFF file, through libtiff. Errors name the cause, and the caller adds the path.
#pragma once

#include "image/samples.h"

// For one thread at a time. It decodes with many.
typedef struct gn_tiff gn_tiff;

typedef struct gn_tiff_page {
    uint64_t directory; // Its offset in the file.
    int width, height;
    int samples;         // Of a pixel.
    int bits;            // Of a sample in the file.
    gn_stored_type type; // What holds a sample: 12 bits take two bytes.
    bool planar;
    bool rgb, grey; // Neither: a palette, inks, inverted grey and so on.
    bool inverted;  // Grey, with 0 as white.
    bool alpha;     // The last sample is.
    bool premultiplied;
    bool reduced; // A thumbnail, a level of a pyramid or a mask.
    bool mask;
    int orientation;
    int delta_pixels; // 2 or 4 with DNG's float predictors, which libtiff lacks; else 0.
    bool tiled;
    uint32_t block_columns, block_rows; // Of what is compressed together.
    uint64_t flat_offset;               // Where the samples lie in one piece as `type`, or 0.
} gn_tiff_page;

// Some rows of a page, and where they go: packed, interleaved and in the machine's byte order.
typedef struct gn_tiff_target {
    const gn_tiff_page *page;
    int first_row, rows;
    int samples; // The first so many of each pixel are wanted.
    void *data;
} gn_tiff_target;

GN_SHARED gn_tiff *gn_tiff_open(const char *path, gn_error *err); // At the first page.
GN_SHARED void gn_tiff_close(gn_tiff *tiff);                      // Accepts NULL.

// Walking through the pages, which ends with the first read. The description may be NULL.
// `reduced` and `mask` are filled in even if the page cannot be read.
GN_SHARED bool gn_tiff_describe(gn_tiff *tiff, gn_tiff_page *page, gn_error *err);
GN_SHARED const char *gn_tiff_description(gn_tiff *tiff);
GN_SHARED bool gn_tiff_has_next(gn_tiff *tiff);
GN_SHARED bool gn_tiff_next(gn_tiff *tiff, gn_error *err);
GN_SHARED bool gn_tiff_seek(gn_tiff *tiff, uint64_t directory, gn_error *err);

GN_SHARED bool gn_tiff_read(gn_tiff *tiff, const gn_tiff_target *targets, size_t count,
                            gn_error *err);

struct tiff *gn_tiff_handle(gn_tiff *tiff); // libtiff's, for tags.

// Has libtiff render the current page into 8-bit RGBA, as it is stored.
bool gn_tiff_render(gn_tiff *tiff, const gn_tiff_page *page, gn_image *rgba, gn_error *err);
