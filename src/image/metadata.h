// What a picture's file says of it, and writing its position into other files.
#pragma once

#include <gnomon/image.h>

#include "base/file.h"

// EXIF's GPS tags 1 to 6, as they were stored.
typedef struct gn_position {
    bool known, has_altitude;
    uint8_t references[3];  // 'N' or 'S'; 'E' or 'W'; 1 for below sea level.
    uint32_t numbers[3][6]; // Fractions: degrees, minutes and seconds twice, then metres.
} gn_position;

// A rectangle, in shares of a whole panorama's width and height. It may wrap past the right edge.
typedef struct gn_window {
    double left, top, width, height;
} gn_window;

#define GN_EQUIRECTANGULAR "equirectangular"

// Where a picture lies on the sphere, by GPano's XMP or a video's spherical metadata.
typedef struct gn_sphere_tags {
    char projection[32];     // GN_EQUIRECTANGULAR, another's name, or empty if there are no tags.
    gn_window window;        // The part that the picture shows. Zeroed for the whole.
    double aspect;           // Of the picture that the tags were written for, or 0.
    double yaw, pitch, roll; // The camera's pose, in degrees.
} gn_sphere_tags;

enum { GN_H273_LINEAR = 8 };

typedef struct gn_metadata {
    gn_image_format format; // By the file's content.
    int orientation;        // EXIF's, or 0.
    bool has_tags;          // EXIF, XMP or text, any of which may hold a position.
    gn_position position;
    gn_sphere_tags sphere;   // Without the compass heading.
    double pixel_aspect;     // A stored pixel's width over its height, or 0.
    int primaries, transfer; // Code points of ITU-T H.273, or 0.
    uint8_t camera[3][32];   // The first bytes of EXIF's make, model and focal length.
    int focal;               // Its 35 mm equivalent, or 0.
} gn_metadata;

// Reads a JPEG, PNG, TIFF or WebP file's. What is missing or damaged stays zero.
GN_SHARED bool gn_metadata_read(const char *path, gn_metadata *metadata, gn_error *err);

// The same from memory, where a TIFF gives only its format.
GN_SHARED gn_metadata gn_metadata_parse(gn_mapped file);

// Adds what GPano's XMP, or the XML of Spherical Video V1, says.
GN_SHARED void gn_sphere_tags_parse(gn_mapped xml, gn_sphere_tags *tags);

// Whether these degrees can be a receiver's fix. Without one, many write 0, 0.
GN_SHARED bool gn_is_place(double latitude, double longitude);

// To and from latitude and longitude in degrees, and altitude in metres, which may be NAN.
GN_SHARED gn_position gn_position_of(double latitude, double longitude, double altitude);
GN_SHARED void gn_position_degrees(const gn_position *position, double place[3]);

// The simplest fraction that is within 1e-7 of a number, which is not negative.
void gn_to_fraction(double value, uint32_t fraction[2]);

// Adds the position, if known, to a file of this size that gn_image_encode() made. BMP has no
// place for one.
GN_SHARED bool gn_position_embed(const gn_position *position, int width, int height, gn_bytes *file,
                                 gn_error *err);

// A JPEG file with only what decides its pixels and colours: no tags, comments or trailer.
GN_SHARED bool gn_jpeg_strip(gn_mapped file, gn_bytes *stripped, gn_error *err);

// The same for a file of any format, upright and without loss. Leaves `stripped` empty if the file
// is no JPEG and has no tags.
GN_SHARED bool gn_image_strip(const char *path, gn_bytes *stripped, gn_error *err);

// Like gn_image_read() into 8 bits, but linear light is given sRGB's curve.
GN_SHARED bool gn_image_read_srgb(const char *path, int channels, gn_image *image, gn_error *err);
