// Positions as numbers, and in the EXIF of the files that we write.
#include <libdeflate.h>
#include <math.h>

#include "base/memory.h"
#include "image/codec.h"
#include "image/metadata.h"
#include "image/segments.h"

enum { BYTE = 1, ASCII = 2, LONG = 4, RATIONAL = 5 }; // TIFF's types.
enum { ENTRY = 12, GPS_TAG = 34853 };

bool gn_is_place(double latitude, double longitude)
{
    return fabs(latitude) <= 90 && fabs(longitude) <= 180 && hypot(latitude, longitude) > 1e-4;
}

// By continued fractions.
void gn_to_fraction(double value, uint32_t fraction[2])
{
    double last[2] = {0, 1}, best[2] = {1, 0};
    for (double rest = value; !best[1] || fabs(best[0] / best[1] - value) > 1e-7;
         rest = 1 / (rest - floor(rest))) {
        const double next[2] = {floor(rest) * best[0] + last[0], floor(rest) * best[1] + last[1]};
        if (!(next[0] <= INT32_MAX && next[1] <= INT32_MAX))
            break;
        memcpy(last, best, sizeof last);
        memcpy(best, next, sizeof best);
    }
    fraction[0] = (uint32_t)best[0];
    fraction[1] = (uint32_t)best[1];
}

// A millionth of a second of arc is 0.03 mm.
gn_position gn_position_of(double latitude, double longitude, double altitude)
{
    enum { SECOND = 1000000, MINUTE = 60 * SECOND };
    gn_position p = {
        .known = gn_is_place(latitude, longitude),
        .has_altitude = fabs(altitude) < 1e6,
        .references = {latitude < 0 ? 'S' : 'N', longitude < 0 ? 'W' : 'E', altitude < 0},
    };
    for (int i = 0; p.known && i < 2; i++) {
        const int64_t angle = llround(fabs(i ? longitude : latitude) * 60 * MINUTE);
        const uint32_t parts[] = {angle / MINUTE / 60, 1,     angle / MINUTE % 60, 1,
                                  angle % MINUTE,      SECOND};
        memcpy(p.numbers[i], parts, sizeof parts);
    }
    p.numbers[2][0] = p.has_altitude ? lround(fabs(altitude) * 1000) : 0;
    p.numbers[2][1] = 1000;
    return p;
}

void gn_position_degrees(const gn_position *position, double place[3])
{
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t *n = position->numbers[axis];
        const char reference = g_ascii_toupper((char)position->references[axis]);
        place[axis] = 0;
        for (int i = 4; i >= 0; i -= 2)
            place[axis] = place[axis] / 60 + (n[i + 1] ? (double)n[i] / n[i + 1] : 0);
        place[axis] *= reference == "SW\1"[axis] ? -1 : 1;
    }
    place[2] = position->has_altitude ? place[2] : NAN;
}

// Appends to a block that is known to have room.
typedef struct writer {
    uint8_t *start, *at;
    bool big;
} writer;

static void put(writer *w, int size, uint64_t value)
{
    w->at = gn_put_uint(w->at, size, w->big, value);
}

static void put_bytes(writer *w, const void *data, size_t size)
{
    if (size)
        w->at = mempcpy(w->at, data, size);
}

static size_t written(const writer *w)
{
    return w->at - w->start;
}

static void put_entry_head(writer *w, unsigned tag, unsigned type, unsigned count)
{
    put(w, 2, tag);
    put(w, 2, type);
    put(w, 4, count);
}

static void put_gps_directory(writer *w, const gn_position *p)
{
    const int axes = p->has_altitude ? 3 : 2, entries = 1 + 2 * axes;
    const size_t values = written(w) + 2 + entries * ENTRY + 4;
    put(w, 2, entries);
    put_entry_head(w, 0, BYTE, 4);
    put_bytes(w, (const uint8_t[]){2, 3, 0, 0}, 4); // The version.
    for (int axis = 0; axis < axes; axis++) {
        put_entry_head(w, 2 * axis + 1, axis < 2 ? ASCII : BYTE, axis < 2 ? 2 : 1);
        put_bytes(w, (const uint8_t[4]){p->references[axis]}, 4);
        put_entry_head(w, 2 * axis + 2, RATIONAL, axis < 2 ? 3 : 1);
        put(w, 4, values + 24 * axis);
    }
    put(w, 4, 0);
    for (int i = 0; i < (p->has_altitude ? 14 : 12); i++)
        put(w, 4, p->numbers[i / 6][i % 6]);
}

// Copies a TIFF structure, and gives it a new first directory: the old one and the position. Its
// tag is higher than any that we write, so the order holds.
static void put_tiff(writer *w, gn_mapped tiff, const gn_position *p)
{
    writer t = {w->at, w->at, gn_starts_with(tiff, "MM", 2)};
    const size_t old = gn_uint_at(tiff, 4, 4, t.big), count = gn_uint_at(tiff, old, 2, t.big);
    put_bytes(&t, tiff.data, tiff.size);
    put(&t, (int)(tiff.size % 2), 0);
    gn_put_uint(t.start + 4, 4, t.big, written(&t));
    put(&t, 2, count + 1);
    put_bytes(&t, tiff.data + old + 2, count * ENTRY);
    put_entry_head(&t, GPS_TAG, LONG, 1);
    put(&t, 4, written(&t) + 8);
    put(&t, 4, 0);
    put_gps_directory(&t, p);
    w->at = t.at;
}

// After JFIF's segment, which has to be the first.
static void put_jpeg(writer *w, gn_mapped file, gn_mapped exif)
{
    size_t head = 2;
    gn_jpeg_next_segment(file, &head);
    put_bytes(w, file.data, head);
    put(w, 2, 0xFF00 | GN_JPEG_APP1);
    put(w, 2, 2 + sizeof GN_EXIF_PREFIX + exif.size);
    put_bytes(w, GN_EXIF_PREFIX, sizeof GN_EXIF_PREFIX);
    put_bytes(w, exif.data, exif.size);
    put_bytes(w, file.data + head, file.size - head);
}

static void put_png(writer *w, gn_mapped file, gn_mapped exif)
{
    enum { HEAD = 8 + 25 }; // The signature and IHDR.
    put_bytes(w, file.data, HEAD);
    put(w, 4, exif.size);
    put_bytes(w, "eXIf", 4);
    put_bytes(w, exif.data, exif.size);
    put(w, 4, libdeflate_crc32(0, w->at - exif.size - 4, exif.size + 4));
    put_bytes(w, file.data + HEAD, file.size - HEAD);
}

// Only the extended form, which announces its chunks and its size, may hold EXIF.
static void put_webp(writer *w, gn_mapped file, gn_mapped exif, int width, int height)
{
    enum { HEAD = 12, HAS_EXIF = 8 };
    w->big = false;
    put_bytes(w, file.data, HEAD);
    put_bytes(w, "VP8X", 4);
    put(w, 4, 10);
    put(w, 4, HAS_EXIF);
    put(w, 3, width - 1);
    put(w, 3, height - 1);
    put_bytes(w, file.data + HEAD, file.size - HEAD);
    put_bytes(w, "EXIF", 4);
    put(w, 4, exif.size);
    put_bytes(w, exif.data, exif.size);
    gn_put_uint(w->start + 4, 4, false, written(w) - 8);
}

bool gn_position_embed(const gn_position *position, int width, int height, gn_bytes *file,
                       gn_error *err)
{
    enum { EXIF_ROOM = 256, ROOM = 1024 };
    static const uint8_t empty_tiff[] = {'I', 'I', 42, 0, 8, 0, 0, 0, 0, 0};
    const gn_mapped plain = {file->data, file->size};
    const gn_image_format format = position->known ? gn_image_format_in(plain) : GN_FORMAT_UNKNOWN;
    if (format == GN_FORMAT_UNKNOWN || format == GN_FORMAT_BMP)
        return true;
    uint8_t block[EXIF_ROOM], *data = gn_alloc(file->size + ROOM, 1, err);
    if (!data)
        return false;
    writer small = {block, block}, w = {data, data, true};
    put_tiff(&small, (gn_mapped){empty_tiff, sizeof empty_tiff}, position);
    const gn_mapped exif = {block, written(&small)};
    if (format == GN_FORMAT_JPEG)
        put_jpeg(&w, plain, exif);
    else if (format == GN_FORMAT_PNG)
        put_png(&w, plain, exif);
    else if (format == GN_FORMAT_WEBP)
        put_webp(&w, plain, exif, width, height);
    else
        put_tiff(&w, plain, position);
    gn_bytes_free(file);
    *file = (gn_bytes){data, written(&w)};
    return true;
}

// Makers put positions, and previews with EXIF of their own, in any other segment.
static bool decides_pixels(gn_mapped segment)
{
    switch (segment.data[1]) {
    case GN_JPEG_APP0: return gn_starts_with(gn_jpeg_segment_body(segment), "JFIF", 5);
    case GN_JPEG_APP2: return gn_starts_with(gn_jpeg_segment_body(segment), "ICC_PROFILE", 12);
    case GN_JPEG_APP14: return gn_starts_with(gn_jpeg_segment_body(segment), "Adobe", 5);
    default: return segment.data[1] < GN_JPEG_APP0;
    }
}

bool gn_jpeg_strip(gn_mapped file, gn_bytes *stripped, gn_error *err)
{
    uint8_t *data = gn_alloc(file.size + 2, 1, err);
    if (!data)
        return false;
    writer w = {data, data, true};
    size_t at = MIN(2, file.size);
    put_bytes(&w, file.data, at);
    for (gn_mapped segment; (segment = gn_jpeg_next_segment(file, &at)).size;) {
        if (decides_pixels(segment))
            put_bytes(&w, segment.data, segment.size);
        if (segment.data[1] == GN_JPEG_SOS) {
            const size_t end = gn_jpeg_next_marker(file, at);
            put_bytes(&w, file.data + at, end - at);
            at = end;
        }
    }
    put(&w, 2, 0xFF00 | GN_JPEG_EOI);
    *stripped = (gn_bytes){data, written(&w)};
    return true;
}

bool gn_image_strip(const char *path, gn_bytes *stripped, gn_error *err)
{
    gn_metadata m;
    g_auto(gn_mapped) file = {0};
    *stripped = (gn_bytes){0};
    if (!gn_metadata_read(path, &m, err))
        return false;
    if (m.orientation <= 1 && m.format == GN_FORMAT_JPEG)
        return gn_file_map(path, &file, err) && gn_jpeg_strip(file, stripped, err);
    if (m.orientation <= 1 && !m.has_tags)
        return true;
    const gn_image_write_params params = {.format = gn_image_format_of(path), .quality = 100};
    gn_image image;
    const bool ok =
        gn_image_read(path, NULL, &image, err) && gn_image_encode(&image, &params, stripped, err);
    gn_image_free(&image);
    return ok;
}
