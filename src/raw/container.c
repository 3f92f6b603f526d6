// A look at a raw file's container, mostly to tell that it is cut short. Many of LibRaw's decoders
// read on past the end, and would give a frame whose lower part is made up.
#include <string.h>

#include "image/bytes.h"
#include "raw/raw.h"

enum { MAX_DIRECTORIES = 64, ENTRY = 12, SHORT = 3 };
enum {
    SUBFILE_TYPE = 254,
    WIDTH = 256,
    HEIGHT = 257,
    BITS = 258,
    COMPRESSION = 259,
    SAMPLE_FORMAT = 339,
    STRIP_OFFSETS = 273,
    SAMPLES = 277,
    STRIP_ROWS = 278,
    STRIP_BYTES = 279,
    TILE_WIDTH = 322,
    TILE_HEIGHT = 323,
    TILE_OFFSETS = 324,
    TILE_BYTES = 325,
    SUB_DIRECTORIES = 330,
    CFA_SIZE = 33421,
    CFA_PATTERN = 33422,
    EXPOSURE_TIME = 33434,
    F_NUMBER = 33437,
    EXIF_DIRECTORY = 34665,
    ORIGINAL_TIME = 36867,
    APEX_SHUTTER = 37377,
    APEX_APERTURE = 37378,
    ORIGINAL_SUBSECONDS = 37521,
    DNG_VERSION = 50706,
    CFA_LAYOUT = 50711,
    LINEARIZATION_TABLE = 50712,
    WHITE_LEVEL = 50717,
    MASKED_AREAS = 50830,
};

typedef struct container {
    const uint8_t *file;
    size_t size;
    bool big_endian;
    uint64_t needed; // The furthest end of anything that was pointed to.
    bool is_dng;
    bool needs_libraw;
    bool has_curve;
    bool odd_pattern;
    gn_raw_tags tags;
    uint64_t directories[MAX_DIRECTORIES];
    int directory_count;
} container;

static uint64_t read_at(container *c, uint64_t at, int size)
{
    c->needed = MAX(c->needed, at + size);
    return at + size <= c->size ? gn_get_uint(c->file + at, size, c->big_endian) : 0;
}

// The values of the TIFF entry at `entry`; none if that is 0.
static uint64_t count_of(container *c, uint64_t entry)
{
    return entry ? MIN(read_at(c, entry + 4, 4), c->size / 2) : 0;
}

static uint64_t value_of(container *c, uint64_t entry, uint64_t index)
{
    const int size = read_at(c, entry + 2, 2) == SHORT ? 2 : 4;
    const uint64_t start = count_of(c, entry) * size <= 4 ? entry + 8 : read_at(c, entry + 8, 4);
    return read_at(c, start + index * size, size);
}

static void add_directory(container *c, uint64_t at)
{
    if (at && at < c->size && c->directory_count < MAX_DIRECTORIES)
        c->directories[c->directory_count++] = at;
}

// The entry with a tag, or 0.
static uint64_t find_entry(container *c, uint64_t directory, unsigned tag)
{
    for (uint64_t i = 0, count = read_at(c, directory, 2); i < count; i++)
        if (read_at(c, directory + 2 + i * ENTRY, 2) == tag)
            return directory + 2 + i * ENTRY;
    return 0;
}

static uint64_t first_value(container *c, uint64_t directory, unsigned tag)
{
    const uint64_t entry = find_entry(c, directory, tag);
    return count_of(c, entry) ? value_of(c, entry, 0) : 0;
}

// LibRaw knows patterns of up to 16 photosites, and X-Trans. Others can crash 0.20.
static bool has_odd_pattern(container *c, uint64_t at)
{
    const uint64_t size = find_entry(c, at, CFA_SIZE);
    return count_of(c, find_entry(c, at, CFA_PATTERN)) > 16 &&
           !(count_of(c, size) == 2 && value_of(c, size, 0) == 6 && value_of(c, size, 1) == 6);
}

static gn_tiled_picture describe_tiles(container *c, uint64_t at)
{
    const uint64_t tiles = find_entry(c, at, TILE_OFFSETS);
    gn_tiled_picture p = {
        .width = (uint32_t)first_value(c, at, WIDTH),
        .height = (uint32_t)first_value(c, at, HEIGHT),
        .samples = (uint32_t)MAX(first_value(c, at, SAMPLES), 1),
        .tile_width = (uint32_t)first_value(c, at, tiles ? TILE_WIDTH : WIDTH),
        .tile_height = (uint32_t)first_value(c, at, tiles ? TILE_HEIGHT : STRIP_ROWS),
        .offsets = tiles ? tiles : find_entry(c, at, STRIP_OFFSETS),
        .sizes = find_entry(c, at, tiles ? TILE_BYTES : STRIP_BYTES),
        .has_curve = find_entry(c, at, LINEARIZATION_TABLE) != 0,
    };
    p.tile_height = p.tile_height ? p.tile_height : p.height;
    p.count = MIN(count_of(c, p.offsets), count_of(c, p.sizes));
    return p;
}

gn_mapped gn_raw_tile_at(gn_mapped file, const gn_tiled_picture *picture, size_t index)
{
    container c = {file.data, file.size, .big_endian = file.data[0] != 'I'};
    return gn_slice(file, value_of(&c, picture->offsets, index),
                    value_of(&c, picture->sizes, index));
}

static void note_picture(container *c, uint64_t at)
{
    c->odd_pattern |= has_odd_pattern(c, at);
    c->tags.has_white |= find_entry(c, at, WHITE_LEVEL) != 0;
    const uint64_t bits = first_value(c, at, BITS), compression = first_value(c, at, COMPRESSION);
    const bool is_float = first_value(c, at, SAMPLE_FORMAT) == 3;
    c->has_curve |= find_entry(c, at, LINEARIZATION_TABLE) != 0;
    c->needs_libraw |= find_entry(c, at, MASKED_AREAS) || first_value(c, at, CFA_LAYOUT) > 1;
    const bool is_plain = (compression == GN_UNCOMPRESSED || compression == GN_DEFLATED) &&
                          (bits == 16 || (bits == 32 && is_float));
    if (first_value(c, at, SUBFILE_TYPE) != 0 || !(is_plain || compression == GN_JPEG))
        return;
    c->needs_libraw |= c->tags.plain.directory || c->tags.tiled.count; // To choose among several.
    if (!is_plain)
        c->tags.tiled = describe_tiles(c, at);
    else if (!c->tags.plain.directory)
        c->tags.plain =
            (gn_plain_picture){at, find_entry(c, at, COMPRESSION) + 8 + c->big_endian, is_float};
}

static void copy_text(container *c, uint64_t entry, char *text, size_t size)
{
    const uint64_t count = count_of(c, entry);
    for (size_t i = 0; i < MIN(count, size - 1); i++)
        text[i] = (char)read_at(c, (count <= 4 ? entry + 8 : read_at(c, entry + 8, 4)) + i, 1);
}

// Whether a setting is mentioned, as a fraction or on the APEX scale, and yet no fraction gives it.
static bool lacks_setting(container *c, uint64_t at, unsigned fraction, unsigned apex)
{
    const uint64_t entry = find_entry(c, at, fraction);
    if (!entry)
        return find_entry(c, at, apex) != 0;
    const uint64_t value = read_at(c, entry + 8, 4);
    return !read_at(c, value, 4) || !read_at(c, value + 4, 4);
}

// A frame is whole without these, so they do not count towards the size that is needed.
static void note_settings(container *c, uint64_t at)
{
    const uint64_t needed = c->needed;
    gn_raw_tags *tags = &c->tags;
    tags->lacks_shutter |= lacks_setting(c, at, EXPOSURE_TIME, APEX_SHUTTER);
    tags->lacks_aperture |= lacks_setting(c, at, F_NUMBER, APEX_APERTURE);
    copy_text(c, find_entry(c, at, ORIGINAL_TIME), tags->time, sizeof tags->time);
    copy_text(c, find_entry(c, at, ORIGINAL_SUBSECONDS), tags->subseconds, sizeof tags->subseconds);
    c->needed = needed;
}

static void walk_directory(container *c, uint64_t at)
{
    const uint64_t end = at + 2 + read_at(c, at, 2) * ENTRY;
    if (end + 4 > c->size) // Some cameras write links that do not point to a directory.
        return;
    c->is_dng |= find_entry(c, at, DNG_VERSION) != 0;
    if (c->is_dng)
        note_picture(c, at);
    const uint64_t exif = first_value(c, at, EXIF_DIRECTORY);
    note_settings(c, at);
    if (exif)
        note_settings(c, exif);
    const uint64_t children = find_entry(c, at, SUB_DIRECTORIES),
                   tiles = find_entry(c, at, TILE_OFFSETS);
    for (uint64_t i = 0; i < MIN(count_of(c, children), MAX_DIRECTORIES); i++)
        add_directory(c, value_of(c, children, i));
    const uint64_t offsets = tiles ? tiles : find_entry(c, at, STRIP_OFFSETS);
    const uint64_t sizes = find_entry(c, at, tiles ? TILE_BYTES : STRIP_BYTES);
    for (uint64_t i = 0; i < MIN(count_of(c, offsets), count_of(c, sizes)); i++) {
        const uint64_t size = value_of(c, sizes, i), start = value_of(c, offsets, i);
        const uint64_t leeway = c->is_dng ? 0 : size / 64; // Cameras may count padding.
        c->needed = MAX(c->needed, start + size - leeway);
    }
    add_directory(c, read_at(c, end, 4));
}

// Canon's CR3 is a row of ISO boxes, of which "mdat" holds the pictures.
static void walk_boxes(container *c)
{
    for (uint64_t at = 0, size; at + 16 <= c->size; at += size) {
        size = read_at(c, at, 4);
        size = size == 1 ? MIN(read_at(c, at + 8, 8), INT64_MAX) : size;
        c->needed = MAX(c->needed, at + size);
        if (size < 8 || memcmp(c->file + at + 4, "mdat", 4) == 0)
            break;
    }
}

static bool starts_with(const container *c, size_t at, const char *mark, size_t size)
{
    return c->size >= at + size && memcmp(c->file + at, mark, size) == 0;
}

bool gn_raw_check_container(const uint8_t *file, size_t size, gn_raw_tags *tags, gn_error *err)
{
    container c = {file, size, .big_endian = !size || file[0] != 'I'};
    if (starts_with(&c, 0, "II*\0", 4) || starts_with(&c, 0, "MM\0*", 4) ||
        starts_with(&c, 0, "IIRO", 4)) {
        const uint64_t first = read_at(&c, 4, 4);
        read_at(&c, first + read_at(&c, first, 2) * ENTRY, 2); // At least this one must be whole.
        add_directory(&c, first);
        for (int i = 0; i < c.directory_count; i++)
            walk_directory(&c, c.directories[i]);
    } else if (starts_with(&c, 4, "ftypcrx ", 8)) {
        walk_boxes(&c);
    } else if (starts_with(&c, 0, "FUJIFILM", 8)) { // The offset and length of the sensor's data.
        const uint64_t end = read_at(&c, 100, 4) + read_at(&c, 104, 4);
        c.needed = MAX(c.needed, end);
    } else if (starts_with(&c, 0, "II", 2) && starts_with(&c, 6, "HEAPCCDR", 8)) {
        c.tags.has_bare_time = true;
        // Canon's CRW ends with the offset of its table, which lies just before.
        const uint64_t table = read_at(&c, 2, 4) + read_at(&c, size - 4, 4);
        if (table >= size || size - table > UINT16_MAX)
            return gn_fail(err, GN_ERROR_FORMAT,
                           "the file is truncated: its table of contents is missing");
    }
    if (c.odd_pattern && c.needed <= size)
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "the pattern of colours is damaged, or over the limit of 16 photosites");
    if (c.needs_libraw)
        c.tags.tiled = (gn_tiled_picture){0};
    if ((c.needs_libraw || c.has_curve) && !c.tags.plain.is_float)
        c.tags.plain = (gn_plain_picture){0};
    *tags = c.tags;
    return c.needed <= size ||
           gn_fail(err, GN_ERROR_FORMAT, "the file is truncated: it has %zu bytes and needs %llu",
                   size, (unsigned long long)c.needed);
}
