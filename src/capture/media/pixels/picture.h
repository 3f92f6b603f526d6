// A picture as a decoder leaves it.
#pragma once

#include <gnomon/device.h>
#include <gnomon/image.h>

typedef enum gn_matrix {
    GN_MATRIX_RGB, // The planes are R, G and B.
    GN_MATRIX_BT601,
    GN_MATRIX_BT709,
    GN_MATRIX_BT2020,
} gn_matrix;

typedef enum gn_transfer {
    GN_TRANSFER_SDR,
    GN_TRANSFER_HLG,
    GN_TRANSFER_PQ,
    GN_TRANSFER_COUNT,
} gn_transfer;

typedef struct gn_colour_tags {
    gn_transfer transfer;
    bool narrow_gamut; // The primaries are BT.709's, where HDR usually has BT.2020's.
} gn_colour_tags;

// From the code points of ITU-T H.273, which video and PNG share.
static inline gn_colour_tags gn_colour_tags_of(int primaries, int transfer)
{
    return (gn_colour_tags){transfer == 18   ? GN_TRANSFER_HLG
                            : transfer == 16 ? GN_TRANSFER_PQ
                                             : GN_TRANSFER_SDR,
                            primaries == 1};
}

// Three borrowed planes of GN_U8 or GN_U16. The last two may be subsampled.
typedef struct gn_picture {
    gn_image planes[3];
    int depth;            // Bits in use, 8 to 16, counted from the lowest.
    int shift_x, shift_y; // The binary logarithm of the subsampling, 0 or 1.
    gn_matrix matrix;
    bool full_range;

    // Only in the pictures of a parked frame; see video/frame.h.
    int padding;       // Unused bits below those in use.
    gn_buffer *buffer; // If not NULL, the samples are on the GPU: `data` less `origin` bytes in.
    uintptr_t origin;
} gn_picture;

// Where a displayed picture's pixels are stored: its column and row are exchanged if `transposed`,
// and the results then counted from the right and from the bottom if flipped.
typedef struct gn_orientation {
    bool transposed, flip_x, flip_y;
} gn_orientation;

// A plane's sample, cut to 8 bits, at shares of the width and height that are below 1.
static inline int gn_picture_level(const gn_picture *picture, int index, double u, double v)
{
    const gn_image *plane = &picture->planes[index];
    const void *row = gn_image_row(plane, (int)(v * plane->height));
    const int x = (int)(u * plane->width);
    return plane->type == GN_U8 ? ((const uint8_t *)row)[x]
                                : ((const uint16_t *)row)[x] >> (picture->depth - 8);
}
