// Windows bitmaps: 1 to 32 bits, with a palette, bit fields or run lengths.
#include <string.h>

#include "base/memory.h"
#include "image/bytes.h"
#include "image/codec.h"

enum { FILE_HEADER = 14, CORE_HEADER = 12, INFO_HEADER = 40, ALPHA_HEADER = 56, V4_HEADER = 108 };
enum { PLAIN, RLE8, RLE4, BIT_FIELDS };

typedef struct bitmap {
    gn_mapped file;
    int64_t width, height;
    bool top_down;
    uint32_t header_size, bits, compression;
    size_t offset;     // Of the pixels.
    uint32_t masks[4]; // Red, green, blue, alpha.
    uint8_t palette[256][3];
} bitmap;

// Fields past the end read as 0. The pixels come after them, and their extent is checked.
static uint32_t field(const bitmap *b, size_t at, int size)
{
    return at + size <= b->file.size ? gn_get_uint(b->file.data + at, size, false) : 0;
}

static size_t padded_row_bytes(int64_t width, uint32_t bits)
{
    return (width * bits + 31) / 32 * 4;
}

static bool read_header(bitmap *b, gn_error *err)
{
    b->offset = field(b, 10, 4);
    b->header_size = field(b, 14, 4);
    if (b->offset >= b->file.size)
        return gn_fail_truncated(err);
    const bool core = b->header_size == CORE_HEADER;
    b->width = (int32_t)field(b, 18, core ? 2 : 4);
    b->height = (int32_t)(core ? field(b, 20, 2) : field(b, 22, 4));
    b->bits = field(b, core ? 24 : 28, 2);
    b->compression = core ? PLAIN : field(b, 30, 4);
    b->top_down = b->height < 0;
    b->height = ABS(b->height);
    static const uint64_t depths[] = {
        [PLAIN] = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8 | 1 << 16 | 1 << 24 | 1ull << 32,
        [RLE8] = 1 << 8,
        [RLE4] = 1 << 4,
        [BIT_FIELDS] = 1 << 16 | 1ull << 32,
    };
    if ((!core && b->header_size < INFO_HEADER) || b->compression > BIT_FIELDS || b->bits > 32 ||
        !(depths[b->compression] >> b->bits & 1))
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "cannot read a BMP of %u bits with compression %u", b->bits, b->compression);
    const int depth = b->bits == 16 ? 5 : 8;
    for (int c = 0; c < 3; c++)
        b->masks[c] = ((1u << depth) - 1) << depth * (2 - c);
    for (int c = 0; b->compression == BIT_FIELDS && c < 3 + (b->header_size >= ALPHA_HEADER); c++)
        b->masks[c] = field(b, FILE_HEADER + INFO_HEADER + 4 * c, 4);
    return true;
}

// Returns whether all its colours are grey.
static bool read_palette(bitmap *b)
{
    const size_t entry = b->header_size == CORE_HEADER ? 3 : 4;
    size_t at = FILE_HEADER + (size_t)b->header_size;
    bool grey = true;
    for (int i = 0; i < 1 << b->bits && at + entry <= b->offset; i++, at += entry)
        for (int c = 0; c < 3; c++) {
            b->palette[i][c] = field(b, at + 2 - c, 1);
            grey &= b->palette[i][c] == b->palette[i][0];
        }
    return grey;
}

static uint8_t *image_row(const bitmap *b, const gn_image *image, int64_t y)
{
    return gn_image_row(image, b->top_down ? y : b->height - 1 - y);
}

static void paint(const bitmap *b, uint8_t *row, int channels, int64_t x, const uint8_t *indices,
                  size_t n)
{
    const size_t bit = n * b->bits;
    const int index = indices[bit / 8] >> (8 - b->bits - bit % 8) & ((1 << b->bits) - 1);
    for (int c = 0; c < channels; c++)
        row[x * channels + c] = b->palette[index][c];
}

static void swap_red_and_blue(uint8_t *to, const uint8_t *from, int channels, int64_t count)
{
    for (; count--; to += channels, from += channels) {
        to[0] = from[2], to[1] = from[1], to[2] = from[0];
        if (channels == 4)
            to[3] = from[3];
    }
}

static void read_fields(const bitmap *b, uint8_t *row, int channels, const uint8_t *in)
{
    for (int64_t x = 0; x < b->width; x++, in += b->bits / 8) {
        const uint64_t pixel = gn_get_uint(in, b->bits / 8, false);
        for (int c = 0; c < channels; c++)
            *row++ = ((pixel & b->masks[c]) * 255 + b->masks[c] / 2) / MAX(b->masks[c], 1);
    }
}

static void read_rows(const bitmap *b, const gn_image *image)
{
    for (int64_t y = 0; y < b->height; y++) {
        const uint8_t *in = b->file.data + b->offset + y * padded_row_bytes(b->width, b->bits);
        uint8_t *row = image_row(b, image, y);
        if (b->bits == 24)
            swap_red_and_blue(row, in, 3, b->width);
        else if (b->bits > 8)
            read_fields(b, row, image->channels, in);
        else
            for (int64_t x = 0; x < b->width; x++)
                paint(b, row, image->channels, x, in, x);
    }
}

static bool read_runs(const bitmap *b, const gn_image *image, gn_error *err)
{
    enum { END_OF_ROW, END_OF_IMAGE, MOVE };
    memset(image->data, 0, image->stride * image->height);
    const uint8_t *in = b->file.data + b->offset, *end = b->file.data + b->file.size;
    for (int64_t x = 0, y = 0; y < b->height;) {
        if (end - in < 2)
            return gn_fail_truncated(err);
        const bool repeats = in[0];
        const int count = repeats ? in[0] : in[1];
        const ptrdiff_t more = repeats || count < MOVE ? 0
                               : count == MOVE         ? 2
                                                       : (count * b->bits + 15) / 16 * 2;
        if (end - in < 2 + more)
            return gn_fail_truncated(err);
        if (repeats || count > MOVE) {
            for (int i = 0; i < count && x < b->width; i++)
                paint(b, image_row(b, image, y), image->channels, x++, in + 2 - repeats,
                      repeats ? i % (8 / b->bits) : (size_t)i);
        } else if (count == MOVE) {
            x += in[2], y += in[3];
        } else {
            x = 0, y = count == END_OF_ROW ? y + 1 : b->height;
        }
        in += 2 + more;
    }
    return true;
}

static bool decode(gn_decoding *job, gn_error *err)
{
    bitmap b = {job->file};
    if (!read_header(&b, err))
        return false;
    const int channels = b.bits <= 8 && read_palette(&b) ? 1 : b.masks[3] ? 4 : 3;
    if (!gn_image_shape(&job->image, b.width, b.height, channels, GN_U8, err))
        return false;
    const bool runs = b.compression == RLE8 || b.compression == RLE4;
    const size_t pixels = b.width * b.height; // A run of two bytes holds at most 255.
    if (b.file.size - b.offset <
        (runs ? pixels / 256 : b.height * padded_row_bytes(b.width, b.bits)))
        return gn_fail_truncated(err);
    if (job->wish.header_only)
        return true;
    if (!gn_image_alloc(&job->image, err))
        return false;
    if (runs)
        return read_runs(&b, &job->image, err);
    read_rows(&b, &job->image);
    return true;
}

static bool write_bitmap(const gn_image *image, gn_bytes *file, gn_error *err)
{
    const bool grey = image->channels == 1, alpha = image->channels == 4;
    const size_t header = alpha ? V4_HEADER : INFO_HEADER,
                 offset = FILE_HEADER + header + (grey ? 4 * 256 : 0),
                 stride = padded_row_bytes(image->width, 8 * image->channels);
    file->size = offset + stride * image->height;
    if (file->size > UINT32_MAX)
        return gn_fail(err, GN_ERROR_LIMIT, "BMP holds at most 4 GiB");
    if (!(file->data = gn_zalloc(1, file->size, err)))
        return false;
    const uint32_t words[] = {
        file->size,
        0,
        offset,
        header,
        image->width,
        image->height,
        1 | 8 * image->channels << 16, // Planes and bits.
        alpha ? BIT_FIELDS : PLAIN,
        file->size - offset,
        0,
        0,
        0,
        0,
        0xFF0000,
        0xFF00,
        0xFF,
        0xFF000000,
        0x73524742, // With alpha: the masks, and "sRGB".
    };
    uint8_t *at = mempcpy(file->data, "BM", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(words) - (alpha ? 0 : 5); i++)
        at = gn_put_uint(at, 4, false, words[i]);
    for (uint64_t level = 0; grey && level < 256; level++)
        at = gn_put_uint(at, 4, false, level * 0x010101);
    for (int y = 0; y < image->height; y++) {
        uint8_t *row = file->data + offset + (image->height - 1 - y) * stride;
        if (grey)
            memcpy(row, gn_image_row(image, y), image->width);
        else
            swap_red_and_blue(row, gn_image_row(image, y), image->channels, image->width);
    }
    return true;
}

static bool encode(const gn_image *image, G_GNUC_UNUSED int quality, gn_bytes *file, gn_error *err)
{
    if (image->channels != 2)
        return write_bitmap(image, file, err);
    gn_image colour = {.channels = 4};
    const bool ok = gn_image_convert(image, &colour, err) && write_bitmap(&colour, file, err);
    gn_image_free(&colour);
    return ok;
}

static bool recognise(const uint8_t *start)
{
    return memcmp(start, "BM", 2) == 0;
}

const gn_codec gn_bmp_codec = {"BMP", {"bmp"}, 1 << GN_U8, recognise, decode, encode};
