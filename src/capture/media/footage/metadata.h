// What a still says of itself, and passing its position on.
#pragma once

#include "base/file.h"
#include "capture/media/pixels/picture.h"

// EXIF's GPS tags 1 to 6, as they were stored.
typedef struct gn_position {
    bool known, has_altitude;
    uint8_t references[3];  // 'N' or 'S'; 'E' or 'W'; 1 for below sea level.
    uint32_t numbers[3][6]; // Fractions: degrees, minutes and seconds twice, then metres.
} gn_position;

typedef struct gn_metadata {
    gn_image_format format; // By its content.
    gn_position position;
    bool tagged_equirect; // By GPano's XMP,
    double pitch, roll;   // which also has the pose, in degrees.
    gn_colour_tags colour;
} gn_metadata;

// From a JPEG, PNG, TIFF or WebP file. What is missing or damaged stays zero.
gn_metadata gn_metadata_parse(gn_mapped file);
bool gn_metadata_read(const char *path, gn_metadata *metadata, gn_error *err);

// Adds the position, if known, to a file of this size that gn_image_encode() made. BMP has no
// place for one.
bool gn_position_embed(const gn_position *position, int width, int height, gn_bytes *file,
                       gn_error *err);

// A JPEG file with only what decides its pixels and colours: no tags, comments or trailer.
bool gn_jpeg_strip(gn_mapped file, gn_bytes *stripped, gn_error *err);
