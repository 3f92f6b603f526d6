// Pixels in host memory, and their files. All functions may be called from many threads.
#ifndef GNOMON_IMAGE_H
#define GNOMON_IMAGE_H

#include <gnomon/base.h>

// Larger pictures are refused.
#define GN_MAX_PIXELS ((int64_t)1 << 30)

typedef enum gn_sample_type {
    GN_U8,
    GN_I8,
    GN_U16,
    GN_I16,
    GN_U32,
    GN_I32,
    GN_F16,
    GN_F32,
    GN_F64,
} gn_sample_type;

GN_API size_t gn_sample_size(gn_sample_type type);
GN_API const char *gn_sample_name(gn_sample_type type); // Such as "u16".

// Interleaved samples in the machine's byte order, top row first.
typedef struct gn_image {
    int width, height;
    int channels; // 1: grey, 2: grey and alpha, 3: RGB, 4: RGBA.
    gn_sample_type type;
    size_t stride; // Bytes from one row to the next.
    void *data;
} gn_image;

// Gives an image whose size, channels and type are filled in its stride and uninitialised data.
// The rows are packed, and 64 bytes past the last may be read.
GN_API bool gn_image_alloc(gn_image *image, gn_error *err);

// Frees the data of an image that the library allocated, and zeroes it. Accepts a zeroed image.
GN_API void gn_image_free(gn_image *image);

static inline void *gn_image_row(const gn_image *image, int y)
{
    return (char *)image->data + (size_t)y * image->stride;
}

// Allocates `to`, whose channels and type are filled in, and converts into it. White is the
// largest integer, or 1.0; integers are rounded, and clamped to black and white. Grey is BT.601
// luma. Alpha is dropped, or added as opaque.
GN_API bool gn_image_convert(const gn_image *from, gn_image *to, gn_error *err);

// Allocates `to` as a thumbnail of an 8-bit image: at most `max_side` pixels a side, each the mean
// of a box of whole pixels.
GN_API bool gn_image_shrink(const gn_image *from, int max_side, gn_image *to, gn_error *err);

// Turns upright an image that the library allocated, by its EXIF orientation (1 to 8).
GN_API bool gn_image_orient(gn_image *image, int orientation, gn_error *err);

typedef enum gn_image_format {
    GN_FORMAT_UNKNOWN,
    GN_FORMAT_JPEG,
    GN_FORMAT_PNG,
    GN_FORMAT_BMP,
    GN_FORMAT_TIFF,
    GN_FORMAT_WEBP,
    GN_FORMAT_NPY,
} gn_image_format;

// The format that a name's extension stands for, in any letter case.
GN_API gn_image_format gn_image_format_of(const char *path);

typedef struct gn_image_read_params {
    int channels;     // Converts to this many. 0: as stored, palettes expanded.
    bool to_u8;       // Converts to 8 bits. Otherwise the samples keep their type.
    bool header_only; // Fills in all but `stride` and `data`, without decoding.
    int *orientation; // If not NULL, gets the EXIF orientation that was undone; 1 is upright.
} gn_image_read_params;

// Reads the first picture of a file, whose content tells its format, upright by its EXIF
// orientation. A damaged or truncated file is an error. `params` may be NULL.
GN_API bool gn_image_read(const char *path, const gn_image_read_params *params, gn_image *image,
                          gn_error *err);

// Reads a file as an 8-bit RGB thumbnail. A JPEG is decoded no larger than that needs.
GN_API bool gn_image_read_small(const char *path, int max_side, gn_image *small, gn_error *err);

typedef struct gn_image_write_params {
    gn_image_format format; // 0: by the path's extension.
    int quality;            // JPEG and WebP, 1 to 100. 0: 95. WebP at 100 is lossless.
} gn_image_write_params;

// The same pixels and parameters always give the same bytes. TIFF and .npy take every sample type,
// PNG u8 and u16, the others u8. JPEG drops alpha.
GN_API bool gn_image_encode(const gn_image *image, const gn_image_write_params *params,
                            gn_bytes *file, gn_error *err);

// The file appears whole or not at all. `params` may be NULL.
GN_API bool gn_image_write(const char *path, const gn_image *image,
                           const gn_image_write_params *params, gn_error *err);

// For plots and renders. The file ends in a signature, and replaces only a file that is empty or
// whose own signature still holds, so a mistaken name loses no image.
GN_API bool gn_image_write_signed(const char *path, const gn_image *image, gn_error *err);
GN_API bool gn_image_may_replace(const char *path, gn_error *err); // That check alone.

// JPEG's own form of a picture: three 8-bit planes of full-range BT.601 Y, Cb and Cr. The chroma
// planes have the luma's size, or half of it rounded up in width or in both directions.
typedef struct gn_ycbcr {
    gn_image planes[3];
} gn_ycbcr;

// Encodes the planes as they are, with their own subsampling.
GN_API bool gn_jpeg_encode_planes(const gn_ycbcr *picture, int quality, gn_bytes *file,
                                  gn_error *err);

// Decodes an upright YCbCr JPEG without upsampling or converting it. Any other file gives
// GN_ERROR_UNSUPPORTED, and is for gn_image_read(). The caller frees each plane.
GN_API bool gn_jpeg_read_planes(const char *path, gn_ycbcr *picture, gn_error *err);

#endif
