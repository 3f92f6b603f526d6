// Panoramas and faces in memory, as 8-bit planes in the colour space of their files. A JPEG so
// goes from decoder to encoder without passing through RGB.
#pragma once

#include <glib.h>

#include "base/isa.h"
#include "capture/media/pixels/gpu.h"
#include "capture/media/pixels/picture.h"
#include "kernels/planes.h"

// What runs pixel work and decoding. machine.h starts one.
typedef struct gn_machine {
    gn_isa isa;
    int workers;
    struct gn_table_cache *tables;
    gn_gpu *gpu;                  // May be NULL.
    struct gn_hardware *hardware; // The video decoder.
} gn_machine;

// Calls `task` for each row, in bands that the machine's workers share.
typedef void gn_row_task(const void *context, int y);
void gn_each_row(const gn_machine *machine, int rows, gn_row_task *task, const void *context);

typedef enum gn_space {
    GN_SPACE_GREY,
    GN_SPACE_RGB,
    GN_SPACE_YCBCR, // JPEG's: full-range BT.601, with chroma that may be halved.
} gn_space;

typedef struct gn_planes {
    gn_space space;
    gn_image planes[3];
} gn_planes;

static inline int gn_plane_count(const gn_planes *planes)
{
    return planes->space == GN_SPACE_GREY ? 1 : 3;
}

static inline gn_space gn_space_for(gn_image_format format)
{
    return format == GN_FORMAT_JPEG ? GN_SPACE_YCBCR : GN_SPACE_RGB;
}

// The shifts halve chroma, if the space has any.
bool gn_planes_alloc(gn_planes *planes, gn_space space, int width, int height, int shift_x,
                     int shift_y, gn_error *err);
void gn_planes_clear(gn_planes *planes); // Accepts zeroed ones.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_planes, gn_planes_clear)

// The weights that make one plane of `space` from a picture's samples.
gn_mix gn_mix_for(const gn_picture *picture, gn_space space, int plane);

// Converts a picture into planes of its size. YCbCr ones must have its subsampling.
bool gn_planes_convert(const gn_machine *machine, const gn_picture *picture,
                       const gn_planes *planes, gn_error *err);

// Allocates planes of the picture's size and subsampling, and converts.
bool gn_planes_from_picture(const gn_machine *machine, const gn_picture *picture, gn_space space,
                            gn_planes *planes, gn_error *err);

// A borrowed view of the planes.
gn_picture gn_planes_picture(const gn_planes *planes);

// Reads an image file into the space that needs the least conversion.
bool gn_planes_read(const gn_machine *machine, const char *path, gn_planes *planes, gn_error *err);

// Allocates the planes' picture as packed RGB.
bool gn_planes_interleave(const gn_machine *machine, const gn_planes *planes, gn_image *rgb,
                          gn_error *err);

// `quality` is JPEG's. The other formats are lossless.
bool gn_planes_encode(const gn_machine *machine, const gn_planes *planes, gn_image_format format,
                      int quality, gn_bytes *file, gn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_bytes, gn_bytes_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_image, gn_image_free)
