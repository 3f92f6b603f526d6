// libspng reads the chunks, and the pixels of palettes, packed bits and interlacing. All others
// are faster through libdeflate, for which we undo the filters.
#include "image/png.h"

#include <libdeflate.h>
#include <spng.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/memory.h"
#include "image/metadata.h"
#include "image/samples.h"
#include "image/segments.h"

enum { MAX_METADATA_BYTES = 256 << 20 }; // Texts and profiles, unpacked.

static bool check(int status, gn_error *err)
{
    if (status == SPNG_IO_EOF)
        return gn_fail_truncated(err);
    if (status == SPNG_ECHUNK_LIMITS)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "its metadata is damaged, or over the limit of 256 MiB or 1000 chunks");
    return status == SPNG_OK ||
           gn_fail(err, status == SPNG_EMEM ? GN_ERROR_MEMORY : GN_ERROR_FORMAT, "bad PNG: %s",
                   spng_strerror(status));
}

// A pixel of up to eight bytes.
typedef int16_t wide_pixel __attribute__((vector_size(16)));
typedef uint8_t narrow_pixel __attribute__((vector_size(8)));

// GCC takes the portable forms of these two through scalar registers.
static inline wide_pixel load_pixel(const uint8_t *from)
{
#ifdef __SSE2__
    return (wide_pixel)_mm_unpacklo_epi8(_mm_loadl_epi64((const void *)from), _mm_setzero_si128());
#else
    narrow_pixel bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, wide_pixel);
#endif
}

static inline void store_pixel(uint8_t *to, wide_pixel pixel)
{
#ifdef __SSE2__
    _mm_storel_epi64((void *)to, _mm_packus_epi16((__m128i)pixel, (__m128i)pixel));
#else
    const narrow_pixel bytes = __builtin_convertvector(pixel, narrow_pixel);
    memcpy(to, &bytes, sizeof bytes);
#endif
}

static inline wide_pixel choose(wide_pixel mask, wide_pixel yes, wide_pixel no)
{
    return (mask & yes) | (~mask & no);
}

// The nearest of a, b and c to a + b - c, by two comparisons that are equal to Paeth's three.
static inline wide_pixel paeth(wide_pixel a, wide_pixel b, wide_pixel c)
{
    const wide_pixel low = choose(a < b, a, b), high = a ^ b ^ low, pivot = 3 * c - b - a;
    return choose(pivot > low, choose(high > pivot, c, low), high);
}

// Each pixel waits for the one before, so a vector holds just one. Its spare lanes are stored over
// what comes next, and all rows have room for that.
static inline void undo_serial(uint8_t *row, const uint8_t *in, const uint8_t *above, size_t size,
                               size_t pixel, int filter)
{
    wide_pixel a = {0}, c = {0};
    for (size_t i = 0; i < size; i += pixel) {
        // Where left and upper left agree, Paeth predicts the pixel above: most of a mask.
        while (filter == GN_PNG_PAETH && pixel == 1 && i + 8 < size &&
               memcmp(in + i, (uint8_t[8]){0}, 8) == 0 && a[0] == c[0]) {
            memcpy(row + i, above + i, 8);
            i += 8;
            a = c = load_pixel(above + i - 1);
        }
        const wide_pixel b = load_pixel(above + i);
        a = (load_pixel(in + i) + (filter == GN_PNG_SUB       ? a
                                   : filter == GN_PNG_AVERAGE ? (a + b) >> 1
                                                              : paeth(a, b, c))) &
            255;
        c = b;
        store_pixel(row + i, a);
    }
}

static bool undo_filter(uint8_t *row, const uint8_t *in, const uint8_t *above, size_t size,
                        size_t pixel)
{
    switch (*in++) {
    case GN_PNG_NONE: memmove(row, in, size); return true;
    case GN_PNG_SUB: undo_serial(row, in, above, size, pixel, GN_PNG_SUB); return true;
    case GN_PNG_AVERAGE: undo_serial(row, in, above, size, pixel, GN_PNG_AVERAGE); return true;
    case GN_PNG_PAETH: undo_serial(row, in, above, size, pixel, GN_PNG_PAETH); return true;
    case GN_PNG_UP:
        for (size_t i = 0; i < size; i++)
            row[i] = in[i] + above[i];
        return true;
    default: return false;
    }
}

// Joins the data of all IDAT chunks at `stream`, which has room for the whole file.
static bool join_data(const gn_mapped *file, uint8_t *stream, size_t *size, gn_error *err)
{
    for (gn_png_chunk c = {0}; gn_png_next_chunk(*file, &c);) {
        if (gn_png_chunk_is(&c, "IEND"))
            return true;
        if (!gn_png_chunk_is(&c, "IDAT"))
            continue;
        if (libdeflate_crc32(0, c.name, 4 + c.body.size) != gn_uint_at(*file, c.end - 4, 4, true))
            return check(SPNG_ECHUNK_CRC, err);
        memcpy(stream + *size, c.body.data, c.body.size);
        *size += c.body.size;
    }
    return gn_fail_truncated(err);
}

static bool inflate_rows(const gn_mapped *file, uint8_t *rows, size_t size, gn_error *err)
{
    size_t stream_size = 0;
    uint8_t *stream = gn_alloc(1, file->size, err);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool ok = stream && (inflater || check(SPNG_EMEM, err)) &&
                    join_data(file, stream, &stream_size, err) &&
                    (libdeflate_zlib_decompress(inflater, stream, stream_size, rows, size, NULL) ==
                         LIBDEFLATE_SUCCESS ||
                     check(SPNG_EIDAT_STREAM, err));
    libdeflate_free_decompressor(inflater);
    free(stream);
    return ok;
}

// Allocates the image. Its rows are restored in place, each moving up over bytes that are done
// with.
static bool read_plain_pixels(const gn_mapped *file, gn_image *image, gn_error *err)
{
    enum { LEAD = 64 };
    const size_t size = image->stride = gn_row_bytes(image), sample = gn_sample_size(image->type),
                 all = (1 + size) * image->height;
    if (!(image->data = gn_alloc(1, LEAD + all + size, err))) // With zeros for above the first row.
        return false;
    uint8_t *filtered = (uint8_t *)image->data + LEAD;
    bool ok = inflate_rows(file, filtered, all, err);
    const uint8_t *above = ok ? memset(filtered + all, 0, size) : NULL;
    for (int y = 0; ok && y < image->height; above = gn_image_row(image, y++))
        ok = undo_filter(gn_image_row(image, y), filtered + y * (1 + size), above, size,
                         sample * image->channels) ||
             check(SPNG_EFILTER, err);
    if (ok)
        gn_copy_samples(image->data, 1, image->data, 1, size * image->height / sample, sample,
                        !GN_HOST_IS_BIG);
    return ok;
}

static bool read_png(spng_ctx *png, gn_decoding *job, gn_error *err)
{
    static const int stored_channels[] = {1, 0, 3, 1, 2, 0, 4}; // By colour type.
    struct spng_ihdr header;
    // libspng allocates what a chunk claims before it reads it, and doubles that while it inflates.
    const size_t room = MIN(job->file.size * 2 * GN_MAX_DEFLATE_RATIO, MAX_METADATA_BYTES);
    if (!check(spng_set_png_buffer(png, job->file.data, job->file.size), err) ||
        !check(spng_set_chunk_limits(png, room, room), err) ||
        !check(spng_get_ihdr(png, &header), err) || !check(spng_decode_chunks(png), err))
        return false;
    job->orientation = gn_metadata_parse(job->file).orientation;

    int channels = stored_channels[header.color_type];
    const double stored_bytes =
        (double)header.width * header.height * channels * header.bit_depth / 8;
    int format = header.bit_depth < 8 ? SPNG_FMT_G8 : SPNG_FMT_PNG, flags = 0;
    if (header.color_type == SPNG_COLOR_TYPE_INDEXED) {
        flags = spng_get_trns(png, &(struct spng_trns){0}) == SPNG_OK ? SPNG_DECODE_TRNS : 0;
        channels = flags ? 4 : 3;
        format = flags ? SPNG_FMT_RGBA8 : SPNG_FMT_RGB8;
    }
    gn_image *image = &job->image;
    if (!gn_image_shape(image, header.width, header.height, channels,
                        header.bit_depth == 16 ? GN_U16 : GN_U8, err))
        return false;
    if (stored_bytes > (double)job->file.size * GN_MAX_DEFLATE_RATIO)
        return gn_fail_truncated(err);
    if (job->wish.header_only)
        return true;
    if (format == SPNG_FMT_PNG && !header.interlace_method)
        return read_plain_pixels(&job->file, image, err);
    return gn_image_alloc(image, err) &&
           check(spng_decode_image(png, image->data, image->stride * image->height, format, flags),
                 err) &&
           check(spng_decode_chunks(png), err);
}

static bool decode(gn_decoding *job, gn_error *err)
{
    spng_ctx *png = spng_ctx_new(0);
    const bool ok = png ? read_png(png, job, err) : check(SPNG_EMEM, err);
    spng_ctx_free(png);
    return ok;
}

static bool recognise(const uint8_t *start)
{
    return memcmp(start, GN_PNG_SIGNATURE, 8) == 0;
}

const gn_codec gn_png_codec = {"PNG",     {"png"}, 1 << GN_U8 | 1 << GN_U16,
                               recognise, decode,  gn_png_encode};
