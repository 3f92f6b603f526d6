#include "capture/media/footage/metadata.h"

#include <libdeflate.h>
#include <math.h>

#include "base/memory.h"
#include "image/bytes.h"
#include "image/codec.h"

typedef gn_mapped bytes;

enum { BYTE = 1, ASCII = 2, LONG = 4, RATIONAL = 5, SIGNED_RATIONAL = 10 }; // TIFF's types.
enum { ENTRY = 12, XMP_TAG = 700, GPS_TAG = 34853 };
enum { TEM = 1, RST0 = 0xD0, EOI = 0xD9, SOS, APP0 = 0xE0, APP1, APP2, APP14 = 0xEE }; // Markers.

static const char exif_prefix[] = "Exif\0";

// Empty unless all of it is there.
static bytes slice(bytes all, size_t start, size_t size)
{
    return start <= all.size && size <= all.size - start && size ? (bytes){all.data + start, size}
                                                                 : (bytes){0};
}

static size_t number_at(bytes all, size_t start, int size, bool big)
{
    return slice(all, start, size).size ? gn_get_uint(all.data + start, size, big) : 0;
}

static bool starts_with(bytes all, const char *prefix, size_t size)
{
    return all.size >= size && memcmp(all.data, prefix, size) == 0;
}

// The value of a GPano property, which may be an attribute or an element.
static char *gpano_text(bytes xmp, const char *name)
{
    g_autofree char *key = g_strconcat("GPano:", name, NULL);
    const char *at = xmp.size ? memmem(xmp.data, xmp.size, key, strlen(key)) : NULL;
    if (!at)
        return g_strdup("");
    at += strlen(key);
    g_autofree char *rest = g_strndup(at, MIN((const char *)xmp.data + xmp.size - at, 64));
    return g_strdup(rest + strspn(rest, "=>\"' \t\r\n"));
}

static double gpano_angle(bytes xmp, const char *name)
{
    g_autofree char *text = gpano_text(xmp, name);
    const double angle = g_ascii_strtod(text, NULL);
    return fabs(angle) <= 360 ? angle : 0;
}

static void read_xmp(gn_metadata *m, bytes xmp)
{
    g_autofree char *projection = gpano_text(xmp, "ProjectionType");
    if (!*projection)
        return;
    m->tagged_equirect = g_str_has_prefix(projection, "equirectangular");
    m->pitch = gpano_angle(xmp, "PosePitchDegrees");
    m->roll = gpano_angle(xmp, "PoseRollDegrees");
}

static bool is_big(bytes tiff)
{
    return starts_with(tiff, "MM", 2);
}

// Where a directory has the entry for a tag, or 0.
static size_t find_entry(bytes tiff, size_t directory, unsigned tag)
{
    const size_t count = directory ? number_at(tiff, directory, 2, is_big(tiff)) : 0;
    for (size_t i = 0, at = directory + 2; i < count && at + ENTRY <= tiff.size; i++, at += ENTRY)
        if (number_at(tiff, at, 2, is_big(tiff)) == tag)
            return at;
    return 0;
}

static size_t entry_count(bytes tiff, size_t entry)
{
    return entry ? number_at(tiff, entry + 4, 4, is_big(tiff)) : 0;
}

static size_t entry_offset(bytes tiff, size_t entry)
{
    return entry ? number_at(tiff, entry + 8, 4, is_big(tiff)) : 0;
}

// Cameras without a fix write fractions of 0/0.
static bool read_coordinate(gn_position *p, bytes tiff, size_t directory, int axis)
{
    const size_t reference = find_entry(tiff, directory, 2 * axis + 1);
    const size_t entry = find_entry(tiff, directory, 2 * axis + 2), count = axis < 2 ? 3 : 1;
    const size_t type = number_at(tiff, entry + 2, 2, is_big(tiff));
    const bytes values = slice(tiff, entry_offset(tiff, entry), 8 * count);
    if (entry_count(tiff, entry) != count || !values.size ||
        (type != RATIONAL && type != SIGNED_RATIONAL))
        return false;
    p->references[axis] = reference ? number_at(tiff, reference + 8, 1, false) : 0;
    for (size_t i = 0; i < 2 * count; i++)
        p->numbers[axis][i] = number_at(values, 4 * i, 4, is_big(tiff));
    if (axis == 2 && type == SIGNED_RATIONAL && (int32_t)p->numbers[2][0] < 0) {
        p->numbers[2][0] = -p->numbers[2][0];
        p->references[2] = 1;
    }
    return p->numbers[axis][1] && (axis == 2 || p->references[axis]);
}

static void read_exif(gn_metadata *m, bytes tiff)
{
    if (starts_with(tiff, exif_prefix, sizeof exif_prefix))
        tiff = slice(tiff, sizeof exif_prefix, tiff.size - sizeof exif_prefix);
    const size_t first = number_at(tiff, 4, 4, is_big(tiff));
    const size_t gps = entry_offset(tiff, find_entry(tiff, first, GPS_TAG));
    const size_t xmp = find_entry(tiff, first, XMP_TAG);
    gn_position p = {0};
    p.known = read_coordinate(&p, tiff, gps, 0) && read_coordinate(&p, tiff, gps, 1);
    p.has_altitude = read_coordinate(&p, tiff, gps, 2);
    if (p.known)
        m->position = p;
    read_xmp(m, slice(tiff, entry_offset(tiff, xmp), entry_count(tiff, xmp)));
}

// Where the first marker from `at` on is that starts a segment or ends the picture. Like libjpeg,
// this passes over padding, stray bytes and a scan's data.
static size_t next_marker(bytes file, size_t at)
{
    for (const uint8_t *mark;
         at + 1 < file.size && (mark = memchr(file.data + at, 0xFF, file.size - at - 1)); at++) {
        at = mark - file.data;
        if (mark[1] > TEM && mark[1] != 0xFF && (mark[1] < RST0 || mark[1] >= EOI))
            return at;
    }
    return file.size;
}

// The segment at or after `*at`, with its marker, and moves `*at` past it. Empty after the last.
static bytes next_segment(bytes file, size_t *at)
{
    const size_t start = next_marker(file, *at);
    const size_t length = MAX(number_at(file, start + 2, 2, true), 2);
    if (number_at(file, start + 1, 1, true) == EOI)
        return (bytes){0};
    *at = start + 2 + length;
    return slice(file, start, 2 + length);
}

static bytes body_of(bytes segment)
{
    return slice(segment, 4, segment.size - 4);
}

static void read_jpeg(gn_metadata *m, bytes file)
{
    bytes segment;
    for (size_t at = 2; (segment = next_segment(file, &at)).size && segment.data[1] != SOS;) {
        const bytes body = segment.data[1] == APP1 ? body_of(segment) : (bytes){0};
        (starts_with(body, exif_prefix, sizeof exif_prefix) ? read_exif : read_xmp)(m, body);
    }
}

static void read_png(gn_metadata *m, bytes file)
{
    for (size_t at = 8; at + 12 <= file.size; at += 12 + number_at(file, at, 4, true)) {
        const bytes type = slice(file, at + 4, 4),
                    body = slice(file, at + 8, number_at(file, at, 4, true));
        if (starts_with(type, "eXIf", 4))
            read_exif(m, body);
        else if (starts_with(type, "iTXt", 4))
            read_xmp(m, body);
        else if (starts_with(type, "cICP", 4) && body.size == 4)
            m->colour = gn_colour_tags_of(body.data[0], body.data[1]);
    }
}

static void read_webp(gn_metadata *m, bytes file)
{
    for (size_t at = 12, size; at + 8 <= file.size; at += 8 + size + size % 2) {
        size = number_at(file, at + 4, 4, false);
        if (starts_with(slice(file, at, 4), "EXIF", 4))
            read_exif(m, slice(file, at + 8, size));
        else if (starts_with(slice(file, at, 4), "XMP ", 4))
            read_xmp(m, slice(file, at + 8, size));
    }
}

static gn_image_format format_of(bytes file)
{
    return file.size < GN_SIGNATURE_BYTES ? GN_FORMAT_UNKNOWN : gn_image_recognise(file.data);
}

gn_metadata gn_metadata_parse(gn_mapped file)
{
    gn_metadata m = {format_of(file)};
    switch (m.format) {
    case GN_FORMAT_JPEG: read_jpeg(&m, file); break;
    case GN_FORMAT_PNG: read_png(&m, file); break;
    case GN_FORMAT_TIFF: read_exif(&m, file); break;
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
    return true;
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
static void put_tiff(writer *w, bytes tiff, const gn_position *p)
{
    writer t = {w->at, w->at, is_big(tiff)};
    const size_t old = number_at(tiff, 4, 4, t.big), count = number_at(tiff, old, 2, t.big);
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
static void put_jpeg(writer *w, bytes file, bytes exif)
{
    size_t head = 2;
    next_segment(file, &head);
    put_bytes(w, file.data, head);
    put(w, 2, 0xFF00 | APP1);
    put(w, 2, 2 + sizeof exif_prefix + exif.size);
    put_bytes(w, exif_prefix, sizeof exif_prefix);
    put_bytes(w, exif.data, exif.size);
    put_bytes(w, file.data + head, file.size - head);
}

static void put_png(writer *w, bytes file, bytes exif)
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
static void put_webp(writer *w, bytes file, bytes exif, int width, int height)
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
    const bytes plain = {file->data, file->size};
    const gn_image_format format = position->known ? format_of(plain) : GN_FORMAT_UNKNOWN;
    if (format == GN_FORMAT_UNKNOWN || format == GN_FORMAT_BMP)
        return true;
    uint8_t block[EXIF_ROOM], *data = gn_alloc(file->size + ROOM, 1, err);
    if (!data)
        return false;
    writer small = {block, block}, w = {data, data, true};
    put_tiff(&small, (bytes){empty_tiff, sizeof empty_tiff}, position);
    const bytes exif = {block, written(&small)};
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
static bool decides_pixels(bytes segment)
{
    switch (segment.data[1]) {
    case APP0: return starts_with(body_of(segment), "JFIF", 5);
    case APP2: return starts_with(body_of(segment), "ICC_PROFILE", 12);
    case APP14: return starts_with(body_of(segment), "Adobe", 5);
    default: return segment.data[1] < APP0;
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
    for (bytes segment; (segment = next_segment(file, &at)).size;) {
        if (decides_pixels(segment))
            put_bytes(&w, segment.data, segment.size);
        if (segment.data[1] == SOS) {
            const size_t end = next_marker(file, at);
            put_bytes(&w, file.data + at, end - at);
            at = end;
        }
    }
    put(&w, 2, 0xFF00 | EOI);
    *stripped = (gn_bytes){data, written(&w)};
    return true;
}
