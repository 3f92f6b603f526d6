// libexif reads EXIF, Expat XMP, and libtiff and libwebp the tags of their own files.
#include "image/metadata.h"

#include <libdeflate.h>
#include <libexif/exif-data.h>
#include <math.h>
#include <tiffio.h>
#include <webp/demux.h>

#include "image/codec.h"
#include "image/segments.h"
#include "image/tiff_reader.h"
#include "image/xml.h"

enum { LEFT, TOP, WIDTH, HEIGHT, FULL_WIDTH, FULL_HEIGHT, PITCH, ROLL, PROPERTIES };

typedef struct properties {
    double numbers[PROPERTIES]; // NAN where absent.
    char projection[sizeof((gn_sphere_tags *)NULL)->projection];
} properties;

static void read_property(void *context, const char *name, const char *value)
{
    static const char *const names[PROPERTIES] = {
        "CroppedAreaLeftPixels",
        "CroppedAreaTopPixels",
        "CroppedAreaImageWidthPixels",
        "CroppedAreaImageHeightPixels",
        "FullPanoWidthPixels",
        "FullPanoHeightPixels",
        "PosePitchDegrees",
        "PoseRollDegrees",
    };
    properties *p = context;
    for (int i = 0; i < PROPERTIES; i++)
        if (g_str_equal(name, names[i]))
            p->numbers[i] = g_ascii_strtod(value, NULL);
    if (g_str_equal(name, "ProjectionType"))
        for (size_t i = 0; i + 1 < sizeof p->projection && g_ascii_isgraph(value[i]); i++)
            p->projection[i] = g_ascii_tolower(value[i]);
}

// A window without an offset is centred.
static gn_window window_of(const double *n)
{
    const double full_height = n[FULL_HEIGHT] > 0 ? n[FULL_HEIGHT] : n[FULL_WIDTH] / 2;
    const double width = n[WIDTH] / n[FULL_WIDTH], height = n[HEIGHT] / full_height;
    const double left = n[LEFT] / n[FULL_WIDTH], top = n[TOP] / full_height;
    if (!(width > 0 && width < 1.01 && height > 0 && height < 1.01))
        return (gn_window){0};
    return (gn_window){fabs(left) <= 1 ? left : (1 - width) / 2,
                       fabs(top) <= 1 ? top : (1 - height) / 2, width, height};
}

void gn_sphere_tags_parse(gn_mapped xml, gn_sphere_tags *tags)
{
    properties p = {{NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}};
    gn_xml_scan(xml, read_property, &p);
    const gn_window window = window_of(p.numbers);
    if (*p.projection || (window.width && !*tags->projection))
        g_strlcpy(tags->projection, *p.projection ? p.projection : GN_EQUIRECTANGULAR,
                  sizeof tags->projection);
    if (window.width) {
        tags->window = window;
        tags->aspect = p.numbers[WIDTH] / p.numbers[HEIGHT];
    }
    if (*p.projection && fabs(p.numbers[PITCH]) <= 360)
        tags->pitch = p.numbers[PITCH];
    if (*p.projection && fabs(p.numbers[ROLL]) <= 360)
        tags->roll = p.numbers[ROLL];
}

// The first value of a tag that holds letters or bytes, or 0.
static uint8_t exif_letter(ExifContent *directory, int tag)
{
    const ExifEntry *entry = exif_content_get_entry(directory, tag);
    return entry && entry->size ? entry->data[0] : 0;
}

// Axes 0 to 2 are latitude, longitude and altitude. Cameras without a fix write fractions of 0/0.
static bool read_exif_axis(gn_position *p, ExifData *exif, int axis)
{
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_GPS], 2 * axis + 2);
    const size_t count = axis < 2 ? 3 : 1;
    if (!entry || entry->size != 8 * count ||
        (entry->format != EXIF_FORMAT_RATIONAL && entry->format != EXIF_FORMAT_SRATIONAL))
        return false;
    p->references[axis] = exif_letter(exif->ifd[EXIF_IFD_GPS], 2 * axis + 1);
    for (size_t i = 0; i < 2 * count; i++)
        p->numbers[axis][i] = exif_get_long(entry->data + 4 * i, exif_data_get_byte_order(exif));
    if (axis == 2 && entry->format == EXIF_FORMAT_SRATIONAL && (int32_t)p->numbers[2][0] < 0) {
        p->numbers[2][0] = -p->numbers[2][0];
        p->references[2] = 1;
    }
    return p->numbers[axis][1];
}

// `status` is GPSStatus, which is 'V' while the receiver has no lock.
static void accept_position(gn_metadata *m, gn_position p, int status)
{
    double place[3];
    gn_position_degrees(&p, place);
    if (p.known && p.references[0] && p.references[1] && status != 'V' &&
        gn_is_place(place[0], place[1]))
        m->position = p;
}

static void read_exif_camera(gn_metadata *m, ExifData *exif)
{
    static const ExifTag tags[] = {EXIF_TAG_MAKE, EXIF_TAG_MODEL, EXIF_TAG_FOCAL_LENGTH};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        const ExifEntry *entry = exif_data_get_entry(exif, tags[i]);
        if (entry && entry->size)
            memcpy(m->camera[i], entry->data, MIN(entry->size, sizeof m->camera[i]));
    }
    const ExifEntry *focal =
        exif_content_get_entry(exif->ifd[EXIF_IFD_EXIF], EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM);
    if (focal && focal->format == EXIF_FORMAT_SHORT && focal->size >= 2)
        m->focal = exif_get_short(focal->data, exif_data_get_byte_order(exif));
}

// libexif wants the prefix, which PNG and WebP may leave out, and reads no more than 64 KiB.
static void read_exif(gn_metadata *m, gn_mapped block)
{
    enum { PREFIX = sizeof GN_EXIF_PREFIX };
    if (gn_starts_with(block, GN_EXIF_PREFIX, PREFIX))
        block = gn_skip(block, PREFIX);
    ExifData *exif = block.size ? exif_data_new() : NULL;
    m->has_tags |= block.size > 0;
    if (!exif)
        return;
    const size_t size = MIN(block.size, UINT16_MAX);
    g_autofree uint8_t *prefixed = g_malloc(PREFIX + size);
    memcpy(mempcpy(prefixed, GN_EXIF_PREFIX, PREFIX), block.data, size);
    exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(exif, prefixed, PREFIX + size);

    const ExifEntry *turn = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (turn && turn->size >= 2 && !m->orientation)
        m->orientation = exif_get_short(turn->data, exif_data_get_byte_order(exif));
    gn_position p = {0};
    p.known = read_exif_axis(&p, exif, 0) && read_exif_axis(&p, exif, 1);
    p.has_altitude = read_exif_axis(&p, exif, 2);
    accept_position(m, p, exif_letter(exif->ifd[EXIF_IFD_GPS], EXIF_TAG_GPS_STATUS));
    read_exif_camera(m, exif);
    exif_data_unref(exif);
}

static void read_xmp(gn_metadata *m, gn_mapped xmp)
{
    m->has_tags |= xmp.size > 0;
    if (xmp.size)
        gn_sphere_tags_parse(xmp, &m->sphere);
}

// Whether the first tone curve of an ICC profile is a straight line.
static bool is_linear_profile(gn_mapped icc)
{
    enum { TABLE = 132, ENTRY = 12, ONE = 1 << 16 };
    gn_mapped curve = {0}, entry;
    for (size_t i = 0; i < gn_uint_at(icc, TABLE - 4, 4, true) &&
                       (entry = gn_slice(icc, TABLE + i * ENTRY, ENTRY)).size;
         i++)
        if (gn_starts_with(entry, "rTRC", 4) || gn_starts_with(entry, "kTRC", 4))
            curve = gn_skip(icc, gn_uint_at(entry, 4, 4, true));
    const size_t points = gn_uint_at(curve, 8, 4, true);
    if (!gn_starts_with(curve, "curv", 4))
        return gn_starts_with(curve, "para", 4) && gn_uint_at(curve, 12, 4, true) == ONE;
    if (points < 2) // No curve, or an exponent.
        return !points || gn_uint_at(curve, 12, 2, true) == 256;
    const size_t middle = points / 2;
    return fabs((double)gn_uint_at(curve, 12 + 2 * middle, 2, true) / ONE -
                (double)middle / (double)(points - 1)) < 0.01;
}

// From two densities of `size` bytes each, across and down.
static double pixel_aspect_of(gn_mapped densities, int size)
{
    const double across = (double)gn_uint_at(densities, 0, size, true);
    return across ? (double)gn_uint_at(densities, size, size, true) / across : 0;
}

static void read_jpeg(gn_metadata *m, gn_mapped file)
{
    static const char xmp[] = "http://ns.adobe.com/xap/1.0/";
    gn_mapped segment;
    for (size_t at = 2;
         (segment = gn_jpeg_next_segment(file, &at)).size && segment.data[1] != GN_JPEG_SOS;) {
        const gn_mapped body = gn_jpeg_segment_body(segment);
        if (segment.data[1] == GN_JPEG_APP0 && gn_starts_with(body, "JFIF", 5))
            m->pixel_aspect = pixel_aspect_of(gn_skip(body, 8), 2);
        else if (segment.data[1] != GN_JPEG_APP1)
            continue;
        else if (gn_starts_with(body, GN_EXIF_PREFIX, sizeof GN_EXIF_PREFIX))
            read_exif(m, body);
        else if (gn_starts_with(body, xmp, strlen(xmp)))
            read_xmp(m, body);
    }
}

// What follows the first zero byte.
static gn_mapped after_text(gn_mapped body)
{
    const uint8_t *zero = body.size ? memchr(body.data, 0, body.size) : NULL;
    return zero ? gn_skip(body, zero + 1 - body.data) : (gn_mapped){0};
}

enum { MAX_INFLATED = 1 << 20 };

// Allocates `*room`, and inflates into it. A longer result is left out, as a damaged one is.
static gn_mapped inflate_chunk(gn_mapped packed, uint8_t **room)
{
    struct libdeflate_decompressor *inflater = packed.size ? libdeflate_alloc_decompressor() : NULL;
    gn_mapped plain = { *room = g_malloc(MAX_INFLATED)};
    if (inflater && libdeflate_zlib_decompress(inflater, packed.data, packed.size, *room,
                                               MAX_INFLATED, &plain.size) != LIBDEFLATE_SUCCESS)
        plain.size = 0;
    libdeflate_free_decompressor(inflater);
    return plain;
}

// cICP overrides a profile, and that the gamma.
static void read_png(gn_metadata *m, gn_mapped file)
{
    static const char xmp[] = "XML:com.adobe.xmp";
    g_autofree uint8_t *text = NULL, *profile = NULL;
    bool linear = false;
    for (gn_png_chunk c = {0}; gn_png_next_chunk(file, &c) && !gn_png_chunk_is(&c, "IEND");) {
        m->has_tags |= memcmp(c.name + 2, "Xt", 2) == 0; // tEXt, zTXt or iTXt.
        if (gn_png_chunk_is(&c, "eXIf")) {
            read_exif(m, c.body);
        } else if (gn_png_chunk_is(&c, "iTXt") && gn_starts_with(c.body, xmp, sizeof xmp) &&
                   !text) {
            const gn_mapped xml = after_text(after_text(gn_skip(c.body, sizeof xmp + 2)));
            const bool packed = gn_uint_at(c.body, sizeof xmp, 1, true);
            read_xmp(m, packed ? inflate_chunk(xml, &text) : xml);
        } else if (gn_png_chunk_is(&c, "pHYs")) {
            m->pixel_aspect = pixel_aspect_of(c.body, 4);
        } else if (gn_png_chunk_is(&c, "gAMA") && !profile) {
            linear = gn_uint_at(c.body, 0, 4, true) == 100000;
        } else if (gn_png_chunk_is(&c, "iCCP") && !profile) {
            linear = is_linear_profile(inflate_chunk(gn_skip(after_text(c.body), 1), &profile));
        } else if (gn_png_chunk_is(&c, "cICP") && c.body.size == 4) {
            m->primaries = c.body.data[0];
            m->transfer = c.body.data[1];
        }
    }
    if (linear && !m->transfer)
        m->transfer = GN_H273_LINEAR;
}

static gn_mapped webp_chunk(const WebPDemuxer *container, const char *name)
{
    WebPChunkIterator found;
    return container && WebPDemuxGetChunk(container, name, 1, &found)
               ? (gn_mapped){found.chunk.bytes, found.chunk.size}
               : (gn_mapped){0};
}

static void read_webp(gn_metadata *m, gn_mapped file)
{
    WebPDemuxer *container = WebPDemux(&(WebPData){file.data, file.size});
    read_exif(m, webp_chunk(container, "EXIF"));
    read_xmp(m, webp_chunk(container, "XMP "));
    WebPDemuxDelete(container);
}

static gn_mapped tiff_block(TIFF *tif, uint32_t tag)
{
    uint32_t size;
    const uint8_t *data;
    return TIFFGetField(tif, tag, &size, &data) ? (gn_mapped){data, size} : (gn_mapped){0};
}

static uint8_t tiff_letter(TIFF *tif, uint32_t tag)
{
    const char *text;
    return TIFFGetField(tif, tag, &text) ? *text : 0;
}

// libtiff gives fractions as doubles.
static void read_tiff_position(gn_metadata *m, TIFF *tif)
{
    const double *angles[2];
    double altitude = 0;
    gn_position p = {
        .known = TIFFGetField(tif, GPSTAG_LATITUDE, &angles[0]) &&
                 TIFFGetField(tif, GPSTAG_LONGITUDE, &angles[1]),
        .has_altitude = TIFFGetField(tif, GPSTAG_ALTITUDE, &altitude),
        .references = {tiff_letter(tif, GPSTAG_LATITUDEREF), tiff_letter(tif, GPSTAG_LONGITUDEREF)},
    };
    TIFFGetField(tif, GPSTAG_ALTITUDEREF, &p.references[2]);
    p.references[2] |= altitude < 0;
    gn_to_fraction(fabs(altitude), p.numbers[2]);
    for (size_t i = 0; p.known && i < 6; i++)
        gn_to_fraction(fabs(angles[i / 3][i % 3]), &p.numbers[i / 3][i % 3 * 2]);
    accept_position(m, p, tiff_letter(tif, GPSTAG_STATUS));
}

// Floats are linear light, unless a profile says otherwise.
static void read_tiff(gn_metadata *m, TIFF *tif)
{
    uint16_t kind = 0, orientation;
    uint64_t gps = 0;
    const gn_mapped profile = tiff_block(tif, TIFFTAG_ICCPROFILE);
    TIFFGetField(tif, TIFFTAG_SAMPLEFORMAT, &kind);
    if (profile.size ? is_linear_profile(profile) : kind == SAMPLEFORMAT_IEEEFP)
        m->transfer = GN_H273_LINEAR;
    read_xmp(m, tiff_block(tif, TIFFTAG_XMLPACKET));
    m->orientation = TIFFGetField(tif, TIFFTAG_ORIENTATION, &orientation) ? orientation : 0;
    m->has_tags |= TIFFGetField(tif, TIFFTAG_GPSIFD, &gps);
    if (gps && TIFFReadGPSDirectory(tif, gps))
        read_tiff_position(m, tif);
}

gn_metadata gn_metadata_parse(gn_mapped file)
{
    gn_metadata m = {.format = gn_image_format_in(file)};
    switch (m.format) {
    case GN_FORMAT_JPEG: read_jpeg(&m, file); break;
    case GN_FORMAT_PNG: read_png(&m, file); break;
    case GN_FORMAT_WEBP: read_webp(&m, file); break;
    default: break;
    }
    return m;
}

bool gn_metadata_read(const char *path, gn_metadata *metadata, gn_error *err)
{
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(path, &file, err))
        return false;
    *metadata = gn_metadata_parse(file);
    gn_tiff *tiff = metadata->format == GN_FORMAT_TIFF ? gn_tiff_open(path, NULL) : NULL;
    if (tiff)
        read_tiff(metadata, gn_tiff_handle(tiff));
    gn_tiff_close(tiff);
    return true;
}
