// Walking through the segments of a JPEG file and the chunks of a PNG file.
#pragma once

#include "image/bytes.h"

#define GN_EXIF_PREFIX "Exif\0" // With its terminator, this starts a JPEG's EXIF segment.

enum {
    GN_JPEG_EOI = 0xD9,
    GN_JPEG_SOS,
    GN_JPEG_APP0 = 0xE0,
    GN_JPEG_APP1,
    GN_JPEG_APP2,
    GN_JPEG_APP14 = 0xEE,
};

// The offset of the first marker from `at` on that starts a segment or ends the picture. Like
// libjpeg, this passes over padding, stray bytes and a scan's data.
size_t gn_jpeg_next_marker(gn_mapped file, size_t at);

// The segment at or after `*at`, with its marker, and moves `*at` past it. Empty after the last.
gn_mapped gn_jpeg_next_segment(gn_mapped file, size_t *at);

static inline gn_mapped gn_jpeg_segment_body(gn_mapped segment)
{
    return gn_skip(segment, 4);
}

typedef struct gn_png_chunk {
    const uint8_t *name; // Four letters. The body follows them, and then the checksum.
    gn_mapped body;
    size_t end;
} gn_png_chunk;

// Moves a chunk, which starts zeroed, on to the next. False if the file holds no more whole ones.
bool gn_png_next_chunk(gn_mapped file, gn_png_chunk *chunk);

static inline bool gn_png_chunk_is(const gn_png_chunk *chunk, const char *name)
{
    return memcmp(chunk->name, name, 4) == 0;
}
