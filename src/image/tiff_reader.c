#include "image/tiff_reader.h"

#include <string.h>
#include <tiffio.h>

#include "base/parallel.h"
#include "image/bytes.h"
#include "image/codec.h"

enum {
    MAX_SAMPLES = 4096,
    TASK_BYTES = 1 << 18, // Small blocks are decoded in groups of this size.
    MAX_RATIO = 1 << 16,  // No codec shrinks a block further.
};
enum { PREDICTOR_FLOAT_X2 = 34894, PREDICTOR_FLOAT_X4 };
#define MAX_BLOCK_BYTES ((uint64_t)1 << 32)

// libtiff's handles are not for sharing, so each worker has one.
typedef struct handle {
    TIFF *tif;
    char cause[256]; // libtiff's first complaint.
    gn_scratch block, row;
} handle;

struct gn_tiff {
    char *path;
    handle *handles;
    double claimed; // Of the file's bytes, the least that the pages so far would take.
};

static int on_error(G_GNUC_UNUSED TIFF *tif, void *user, G_GNUC_UNUSED const char *module,
                    const char *format, va_list args)
{
    handle *h = user;
    if (!h->cause[0])
        g_vsnprintf(h->cause, sizeof h->cause, format, args);
    return true;
}

static int on_warning(G_GNUC_UNUSED TIFF *tif, G_GNUC_UNUSED void *user,
                      G_GNUC_UNUSED const char *module, G_GNUC_UNUSED const char *format,
                      G_GNUC_UNUSED va_list args)
{
    return true;
}

static bool fail(const handle *h, gn_error *err)
{
    return gn_fail(err, GN_ERROR_FORMAT, "damaged or truncated TIFF%s%s", h->cause[0] ? ": " : "",
                   h->cause);
}

static bool open_handle(handle *h, const char *path, gn_error *err)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, h);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_BLOCK_BYTES);
    h->tif = TIFFOpenExt(path, "rm", options); // Not mapped: it may be larger than memory.
    TIFFOpenOptionsFree(options);
    return h->tif || fail(h, err);
}

gn_tiff *gn_tiff_open(const char *path, gn_error *err)
{
    gn_tiff *tiff = g_new(gn_tiff, 1);
    *tiff = (gn_tiff){g_strdup(path), g_new0(handle, gn_core_count())};
    if (open_handle(tiff->handles, path, err))
        return tiff;
    gn_tiff_close(tiff);
    return NULL;
}

void gn_tiff_close(gn_tiff *tiff)
{
    if (!tiff)
        return;
    for (handle *h = tiff->handles; h < tiff->handles + gn_core_count(); h++) {
        if (h->tif)
            TIFFClose(h->tif);
        free(h->block.data);
        free(h->row.data);
    }
    g_free(tiff->handles);
    g_free(tiff->path);
    g_free(tiff);
}

TIFF *gn_tiff_handle(gn_tiff *tiff)
{
    return tiff->handles->tif;
}

const char *gn_tiff_description(gn_tiff *tiff)
{
    const char *text = NULL;
    TIFFGetField(tiff->handles->tif, TIFFTAG_IMAGEDESCRIPTION, &text);
    return text;
}

bool gn_tiff_has_next(gn_tiff *tiff)
{
    return !TIFFLastDirectory(tiff->handles->tif);
}

bool gn_tiff_next(gn_tiff *tiff, gn_error *err)
{
    tiff->handles->cause[0] = '\0';
    return TIFFReadDirectory(tiff->handles->tif) || fail(tiff->handles, err);
}

bool gn_tiff_seek(gn_tiff *tiff, uint64_t directory, gn_error *err)
{
    return TIFFSetSubDirectory(tiff->handles->tif, directory) || fail(tiff->handles, err);
}

static int short_field(TIFF *tif, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tif, tag, &value);
    return value;
}

static uint32_t long_field(TIFF *tif, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tif, tag, &value);
    return value;
}

// A page is cut into blocks: tiles, or strips, which are tiles as wide as the page.
typedef struct blocks {
    bool tiled;
    uint32_t width, height, across, down;
    size_t row_bytes;
} blocks;

// libtiff forgets this with every change of page.
static void ask_for_rgb(TIFF *tif)
{
    if (short_field(tif, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        short_field(tif, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR)
        TIFFSetField(tif, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

static blocks blocks_of(const gn_tiff_page *page)
{
    blocks b = {page->tiled, MAX(page->block_columns, 1), MAX(page->block_rows, 1)};
    b.across = MAX(((uint64_t)page->width + b.width - 1) / b.width, 1);
    b.down = MAX(((uint64_t)page->height + b.height - 1) / b.height, 1);
    b.row_bytes = ((size_t)b.width * (page->planar ? 1 : page->samples) * page->bits + 7) / 8;
    return b;
}

static size_t block_bytes(const blocks *b, const gn_tiff_page *page, uint32_t index)
{
    const uint32_t top = index / b->across % b->down * b->height;
    return b->row_bytes * (b->tiled ? b->height : MIN(b->height, page->height - top));
}

// Checks that the file can hold the blocks, before anything is allocated for them.
static bool locate_blocks(gn_tiff *tiff, gn_tiff_page *page, gn_error *err)
{
    TIFF *tif = tiff->handles->tif;
    page->tiled = TIFFIsTiled(tif);
    page->block_columns = long_field(tif, page->tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH);
    page->block_rows = page->tiled
                           ? long_field(tif, TIFFTAG_TILELENGTH)
                           : MIN(long_field(tif, TIFFTAG_ROWSPERSTRIP), (uint32_t)page->height);
    const blocks b = blocks_of(page);
    const uint32_t count = b.tiled ? TIFFNumberOfTiles(tif) : TIFFNumberOfStrips(tif);
    if (b.row_bytes > MAX_BLOCK_BYTES / b.height)
        return gn_fail(err, GN_ERROR_LIMIT, "a strip or tile is over the limit of 4 GiB");
    if (long_field(tif, TIFFTAG_IMAGEDEPTH) > 1 || long_field(tif, TIFFTAG_TILEDEPTH) > 1 ||
        count != (uint64_t)b.across * b.down * (page->planar ? page->samples : 1))
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "cannot read a page with a depth; save each slice as a page");
    const uint64_t file_size = TIFFGetSizeProc(tif)(TIFFClientdata(tif));
    const bool plain = short_field(tif, TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
    bool flat = plain && !b.tiled && page->bits == 8 * page->type.size &&
                short_field(tif, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
    uint64_t next = TIFFGetStrileOffset(tif, 0);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t offset = TIFFGetStrileOffset(tif, i), size = block_bytes(&b, page, i),
                       stored = plain ? size : TIFFGetStrileByteCount(tif, i);
        if (!offset || offset > file_size || stored > file_size - offset ||
            stored < size / MAX_RATIO)
            return gn_fail(err, GN_ERROR_FORMAT, "the file is truncated: it lacks %s %u of %u",
                           b.tiled ? "tile" : "strip", i + 1, count);
        flat &= offset == next;
        next = offset + size;
        tiff->claimed += MAX((double)size / MAX_RATIO, 1);
    }
    if (tiff->claimed > (double)file_size) // Blocks may share their bytes.
        return gn_fail(err, GN_ERROR_LIMIT, "it unpacks to over the limit of %d times its size",
                       MAX_RATIO);
    page->flat_offset = flat ? TIFFGetStrileOffset(tif, 0) : 0;
    return true;
}

static bool describe_samples(TIFF *tif, gn_tiff_page *page, gn_error *err)
{
    const int format = short_field(tif, TIFFTAG_SAMPLEFORMAT), bits = page->bits;
    page->type = (gn_stored_type){
        format == SAMPLEFORMAT_IEEEFP ? 'f'
        : format == SAMPLEFORMAT_INT  ? 'i'
                                      : 'u',
        bits <= 8    ? 1
        : bits <= 16 ? 2
        : bits <= 32 ? 4
                     : 8,
        TIFFIsBigEndian(tif),
    };
    const bool whole = bits == 8 * page->type.size && !(bits == 8 && page->type.kind == 'f');
    if (format > SAMPLEFORMAT_VOID)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "complex samples are not real numbers");
    if (!whole && (page->type.kind != 'u' || bits < 1 || bits > 32))
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "cannot read %s samples of %d bits",
                       page->type.kind == 'f' ? "float" : "integer", bits);
    if (page->samples < 1 || page->samples > MAX_SAMPLES)
        return gn_fail(err, GN_ERROR_LIMIT, "%d samples a pixel are not 1 to %d", page->samples,
                       MAX_SAMPLES);
    const int compression = short_field(tif, TIFFTAG_COMPRESSION);
    return TIFFIsCODECConfigured(compression) ||
           gn_fail(err, GN_ERROR_UNSUPPORTED, "this libtiff lacks compression %d", compression);
}

bool gn_tiff_describe(gn_tiff *tiff, gn_tiff_page *page, gn_error *err)
{
    TIFF *tif = tiff->handles->tif;
    const uint32_t role = long_field(tif, TIFFTAG_SUBFILETYPE);
    const bool mask = role & FILETYPE_MASK, reduced = mask || role & FILETYPE_REDUCEDIMAGE;
    *page = (gn_tiff_page){.reduced = reduced, .mask = mask};
    const uint32_t width = long_field(tif, TIFFTAG_IMAGEWIDTH),
                   height = long_field(tif, TIFFTAG_IMAGELENGTH);
    if (width < 1 || height < 1 || width > INT32_MAX || height > INT32_MAX)
        return gn_fail(err, GN_ERROR_FORMAT, "a page of %ux%u is no image", width, height);
    uint16_t photometric = PHOTOMETRIC_MINISBLACK, extras = 0, *extra = NULL;
    TIFFGetField(tif, TIFFTAG_PHOTOMETRIC, &photometric);
    TIFFGetField(tif, TIFFTAG_EXTRASAMPLES, &extras, &extra);
    const int samples = short_field(tif, TIFFTAG_SAMPLESPERPIXEL);
    const bool jpeg = short_field(tif, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
    *page = (gn_tiff_page){
        .directory = TIFFCurrentDirOffset(tif),
        .width = (int)width,
        .height = (int)height,
        .samples = samples,
        .bits = short_field(tif, TIFFTAG_BITSPERSAMPLE),
        .planar = samples > 1 && short_field(tif, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
        .rgb = samples >= 3 &&
               (photometric == PHOTOMETRIC_RGB || (photometric == PHOTOMETRIC_YCBCR && jpeg)),
        .grey = photometric == PHOTOMETRIC_MINISBLACK,
        .alpha = samples > 1 && extras && extra[extras - 1] != EXTRASAMPLE_UNSPECIFIED,
        .premultiplied = extras && extra[extras - 1] == EXTRASAMPLE_ASSOCALPHA,
        .inverted = photometric == PHOTOMETRIC_MINISWHITE,
        .reduced = reduced,
        .mask = mask,
        .orientation = short_field(tif, TIFFTAG_ORIENTATION),
    };
    uint16_t across = 1, down = 1;
    if (photometric == PHOTOMETRIC_YCBCR && !jpeg)
        TIFFGetFieldDefaulted(tif, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    if (across * down != 1)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "cannot read subsampled YCbCr outside JPEG");
    ask_for_rgb(tif);
    uint16_t predictor = PREDICTOR_NONE;
    if (short_field(tif, TIFFTAG_COMPRESSION) == COMPRESSION_ADOBE_DEFLATE)
        TIFFGetField(tif, TIFFTAG_PREDICTOR, &predictor);
    page->delta_pixels = predictor == PREDICTOR_FLOAT_X2   ? 2
                         : predictor == PREDICTOR_FLOAT_X4 ? 4
                                                           : 0;
    return describe_samples(tif, page, err) && locate_blocks(tiff, page, err);
}

// Bits are packed from the top of each byte on, but libtiff has put 24 into the machine's order.
static void unpack(uint8_t *to, const uint8_t *from, size_t count, int bits, int size)
{
    uint64_t held = 0;
    for (int have = 0; count--; have -= bits) {
        for (; have < bits; have += 8)
            held = held << 8 | *from++;
        const uint64_t value = bits == 24 ? gn_get_uint(from - 3, 3, GN_HOST_IS_BIG)
                                          : held >> (have - bits) & ((1ull << bits) - 1);
        to = gn_put_uint(to, size, GN_HOST_IS_BIG, value);
    }
}

// A row holds the most significant bytes of its samples, then the next and so on, each as its
// difference from the byte `step` before.
static void undo_float_deltas(uint8_t *to, uint8_t *row, size_t count, gn_stored_type type,
                              size_t step)
{
    const size_t size = type.size;
    gn_copy_samples(row, 1, row, 1, count, size,
                    type.big_endian != GN_HOST_IS_BIG); // Undoes libtiff's.
    for (size_t i = step; i < count * size; i++)
        row[i] += row[i - step];
    for (size_t byte = 0; byte < size; byte++)
        gn_copy_samples(to + (GN_HOST_IS_BIG ? byte : size - 1 - byte), size, row + byte * count, 1,
                        count, 1, false);
}

// A task: some of the blocks that hold a target's rows, in one plane of samples.
typedef struct group {
    gn_tiff *tiff;
    const gn_tiff_target *target;
    uint32_t first, end;
} group;

static void scatter_block(const gn_tiff_target *t, const blocks *b, const handle *h, uint32_t index)
{
    const gn_tiff_page *page = t->page;
    const size_t left = (size_t)(index % b->across) * b->width;
    const size_t top = (size_t)(index / b->across % b->down) * b->height;
    const size_t end = MIN(top + b->height, (size_t)t->first_row + t->rows);
    const size_t plane = index / b->across / b->down, columns = MIN(b->width, page->width - left);
    const size_t held = page->planar ? 1 : page->samples, wanted = t->samples,
                 size = page->type.size;
    for (size_t y = MAX(top, (size_t)t->first_row); y < end; y++) {
        uint8_t *from = h->block.data + (y - top) * b->row_bytes;
        if ((size_t)page->bits != 8 * size) {
            unpack(h->row.data, from, columns * held, page->bits, (int)size);
            from = h->row.data;
        } else if (page->delta_pixels) {
            undo_float_deltas(h->row.data, from, b->width * held, page->type,
                              page->delta_pixels * held);
            from = h->row.data;
        }
        uint8_t *to = (uint8_t *)t->data +
                      (((y - t->first_row) * page->width + left) * wanted + plane) * size;
        if (held == wanted)
            memcpy(to, from, columns * held * size);
        else
            for (size_t s = 0; s < MIN(held, wanted); s++)
                gn_copy_samples(to + s * size, wanted, from + s * size, held, columns, size, false);
    }
}

static bool turn_to_page(gn_tiff *tiff, handle *h, const gn_tiff_page *page, gn_error *err)
{
    if (!h->tif && !open_handle(h, tiff->path, err))
        return false;
    if (TIFFCurrentDirOffset(h->tif) != page->directory &&
        !TIFFSetSubDirectory(h->tif, page->directory))
        return fail(h, err);
    ask_for_rgb(h->tif);
    if (page->delta_pixels)
        TIFFSetField(h->tif, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    h->cause[0] = '\0';
    return true;
}

static bool read_group(void *groups, size_t number, int worker, gn_error *err)
{
    const group *g = (group *)groups + number;
    const gn_tiff_page *page = g->target->page;
    const blocks b = blocks_of(page);
    handle *h = &g->tiff->handles[worker];
    if (!turn_to_page(g->tiff, h, page, err) ||
        !gn_scratch_reserve(&h->block, b.row_bytes * b.height, err) ||
        !gn_scratch_reserve(&h->row, b.row_bytes * 8 / page->bits * page->type.size, err))
        return false;
    for (uint32_t index = g->first; index < g->end; index++) {
        const tmsize_t size = (tmsize_t)block_bytes(&b, page, index);
        if ((b.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(h->tif, index, h->block.data,
                                                                   size) != size)
            return fail(h, err);
        scatter_block(g->target, &b, h, index);
    }
    return true;
}

bool gn_tiff_read(gn_tiff *tiff, const gn_tiff_target *targets, size_t count, gn_error *err)
{
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(group));
    for (const gn_tiff_target *t = targets; t < targets + count; t++) {
        const blocks b = blocks_of(t->page);
        const size_t step = TASK_BYTES / (b.row_bytes * b.height) + 1;
        const size_t top = t->first_row / b.height,
                     bottom = (t->first_row + t->rows - 1) / b.height;
        for (size_t plane = 0; plane < (size_t)(t->page->planar ? t->samples : 1); plane++) {
            const size_t end = (plane * b.down + bottom + 1) * b.across;
            for (size_t first = (plane * b.down + top) * b.across; first < end; first += step)
                g_array_append_vals(groups, &(group){tiff, t, first, MIN(first + step, end)}, 1);
        }
    }
    return gn_parallel_for(0, groups->len, read_group, groups->data, err);
}

bool gn_tiff_render(gn_tiff *tiff, const gn_tiff_page *page, gn_image *rgba, gn_error *err)
{
    if (!TIFFReadRGBAImageOriented(tiff->handles->tif, page->width, page->height, rgba->data,
                                   page->orientation, true))
        return fail(tiff->handles, err);
    gn_copy_samples(rgba->data, 1, rgba->data, 1, (size_t)page->width * page->height, 4,
                    GN_HOST_IS_BIG);
    return true;
}
