// One file format. A codec's errors name the cause, and its caller adds the path.
#pragma once

#include <gnomon/image.h>

#include "base/error.h"
#include "base/file.h"

typedef struct gn_decoding {
    const char *path;
    gn_mapped file;
    gn_image_read_params wish; // A codec may deliver the wanted channels where that is cheap.
    int least_side;            // If not 0, a codec may shrink the longer side down to this.
    bool linear;               // The samples are linear light, and are wanted in sRGB.
    gn_image image;            // The caller frees it, also after a failure.
    int orientation;           // EXIF's, 1 to 8. Anything else is upright.
} gn_decoding;

typedef struct gn_codec {
    const char *name;
    const char *extensions[4];
    unsigned types;                          // A bit for each gn_sample_type that it writes.
    bool (*recognise)(const uint8_t *start); // Is given GN_SIGNATURE_BYTES.
    bool (*decode)(gn_decoding *job, gn_error *err);
    // The caller frees `file`, also after a failure.
    bool (*encode)(const gn_image *image, int quality, gn_bytes *file, gn_error *err);
} gn_codec;

enum { GN_SIGNATURE_BYTES = 12, GN_DEFAULT_QUALITY = 95 };
enum { GN_MAX_DEFLATE_RATIO = 1032 }; // The most by which it can shrink data.

extern const gn_codec gn_bmp_codec, gn_jpeg_codec, gn_npy_codec, gn_png_codec, gn_tiff_codec,
    gn_webp_codec;

// The format of a file that starts with these GN_SIGNATURE_BYTES.
GN_SHARED gn_image_format gn_image_recognise(const uint8_t *start);
gn_image_format gn_image_format_in(gn_mapped file);                 // Of any length.
GN_SHARED const char *gn_image_format_name(gn_image_format format); // Of a known one.

// Checks the size that a header gives, and sets it.
bool gn_image_shape(gn_image *image, int64_t width, int64_t height, int channels,
                    gn_sample_type type, gn_error *err);

// gn_image_convert(), which gives colours sRGB's curve if `from` holds linear light.
bool gn_image_convert_light(const gn_image *from, bool linear, gn_image *to, gn_error *err);

static inline size_t gn_row_bytes(const gn_image *image)
{
    return (size_t)image->width * image->channels * gn_sample_size(image->type);
}

#define gn_fail_truncated(err) gn_fail(err, GN_ERROR_FORMAT, "the file is truncated")
