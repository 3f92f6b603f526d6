#include <string.h>

#include "base/memory.h"
#include "image/bytes.h"
#include "image/codec.h"
#include "image/tiff_reader.h"

// White is the largest sample of the type, and so must be the largest of fewer bits.
static void stretch(const gn_image *image, int bits)
{
    const int size = (int)gn_sample_size(image->type);
    const uint64_t from = (1ull << bits) - 1, to = (1ull << 8 * size) - 1;
    uint8_t *at = image->data, *end = at + image->stride * image->height;
    while (at < end)
        at = gn_put_uint(at, size, GN_HOST_IS_BIG,
                         (gn_get_uint(at, size, GN_HOST_IS_BIG) * to + from / 2) / from);
}

static bool read_samples(gn_tiff *tiff, const gn_tiff_page *page, gn_image *image, gn_error *err)
{
    if (!gn_tiff_read(tiff, &(gn_tiff_target){page, 0, image->height, image->channels, image->data},
                      1, err))
        return false;
    if (page->bits < 8 * page->type.size)
        stretch(image, page->bits);
    return true;
}

static bool read_first_page(gn_tiff *tiff, gn_decoding *job, gn_error *err)
{
    gn_tiff_page page;
    gn_sample_type type = GN_U8;
    if (!gn_tiff_describe(tiff, &page, err))
        return false;
    while (page.reduced && gn_tiff_has_next(tiff))
        if (!gn_tiff_next(tiff, err) || !gn_tiff_describe(tiff, &page, err))
            return false;
    const bool direct = page.rgb || page.grey;
    if (direct && !gn_sample_type_of(page.type, &type))
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "an image cannot have 64-bit integers");
    const int channels = direct ? MIN(page.samples, 4) : 3;
    gn_image *image = &job->image;
    job->orientation = page.orientation;
    if (!gn_image_shape(image, page.width, page.height, channels, type, err))
        return false;
    if (job->wish.header_only)
        return true;
    if (direct)
        return gn_image_alloc(image, err) && read_samples(tiff, &page, image, err);
    gn_image rgba = {page.width, page.height, 4};
    const bool ok = gn_image_alloc(&rgba, err) && gn_tiff_render(tiff, &page, &rgba, err) &&
                    gn_image_convert(&rgba, image, err);
    gn_image_free(&rgba);
    return ok;
}

static bool decode(gn_decoding *job, gn_error *err)
{
    gn_tiff *tiff = gn_tiff_open(job->path, err);
    const bool ok = tiff && read_first_page(tiff, job, err);
    gn_tiff_close(tiff);
    return ok;
}

enum { SHORT = 3, LONG = 4, HEADER = 256 };

typedef struct directory {
    uint8_t *start, *entry, *spill; // Values of over four bytes spill past the entries.
} directory;

// An entry of `count` equal values.
static void put_entry(directory *d, int tag, int type, int count, uint32_t value)
{
    const int size = type == SHORT ? 2 : 4;
    uint8_t *at = gn_put_uint(d->entry, 2, GN_HOST_IS_BIG, tag);
    at = gn_put_uint(gn_put_uint(at, 2, GN_HOST_IS_BIG, type), 4, GN_HOST_IS_BIG, count);
    d->entry = at + 4;
    if (count * size > 4) {
        gn_put_uint(at, 4, GN_HOST_IS_BIG, d->spill - d->start);
        at = d->spill;
        d->spill += count * size;
    }
    while (count--)
        at = gn_put_uint(at, size, GN_HOST_IS_BIG, value);
}

// One uncompressed strip in the machine's byte order: what every reader takes, at memory speed.
static bool encode(const gn_image *image, G_GNUC_UNUSED int quality, gn_bytes *file, gn_error *err)
{
    const size_t row = gn_row_bytes(image);
    file->size = HEADER + row * image->height;
    if (file->size > UINT32_MAX)
        return gn_fail(err, GN_ERROR_LIMIT, "TIFF holds at most 4 GiB; use .npy");
    if (!(file->data = gn_alloc(1, file->size, err)))
        return false;
    const int channels = image->channels, alpha = channels % 2 == 0;
    const char kind = gn_sample_kind(image->type);
    memset(file->data, 0, HEADER);
    memcpy(file->data, GN_HOST_IS_BIG ? "MM\0*\0\0\0\10" : "II*\0\10\0\0\0", 8);
    directory d = {file->data, gn_put_uint(file->data + 8, 2, GN_HOST_IS_BIG, 11 + alpha),
                   file->data + HEADER - 16};
    put_entry(&d, 256, LONG, 1, image->width);
    put_entry(&d, 257, LONG, 1, image->height);
    put_entry(&d, 258, SHORT, channels, 8 * gn_sample_size(image->type));
    put_entry(&d, 259, SHORT, 1, 1);                     // Not compressed.
    put_entry(&d, 262, SHORT, 1, channels >= 3 ? 2 : 1); // RGB or grey.
    put_entry(&d, 273, LONG, 1, HEADER);                 // The strip's offset.
    put_entry(&d, 277, SHORT, 1, channels);
    put_entry(&d, 278, LONG, 1, image->height);       // The strip's rows.
    put_entry(&d, 279, LONG, 1, file->size - HEADER); // The strip's bytes.
    put_entry(&d, 284, SHORT, 1, 1);                  // Interleaved.
    if (alpha)
        put_entry(&d, 338, SHORT, 1, 2); // Not premultiplied.
    put_entry(&d, 339, SHORT, channels, kind == 'u' ? 1 : kind == 'i' ? 2 : 3);
    for (int y = 0; y < image->height; y++)
        memcpy(file->data + HEADER + y * row, gn_image_row(image, y), row);
    return true;
}

static bool recognise(const uint8_t *start)
{
    const uint64_t version = gn_get_uint(start + 2, 2, start[0] == 'M');
    return (memcmp(start, "II", 2) == 0 || memcmp(start, "MM", 2) == 0) &&
           (version == 42 || version == 43);
}

const gn_codec gn_tiff_codec = {"TIFF", {"tif", "tiff"}, ~0u, recognise, decode, encode};
