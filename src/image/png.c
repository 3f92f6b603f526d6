// libspng reads. Writing is ours, so that bands of rows are compressed side by side.
#include <libdeflate.h>
#include <spng.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "image/bytes.h"
#include "image/codec.h"
#include "image/deflate.h"
#include "image/samples.h"

#define SIGNATURE "\x89PNG\r\n\x1A\n"

enum {
    BAND_BYTES = 1 << 19,
    CHUNK_FRAME = 12, // Length, name and checksum.
    PAETH = 4,
    MAX_DEFLATE_RATIO = 1032,
    ADLER_MODULUS = 65521,
};

static bool check(int status, gn_error *err)
{
    if (status == SPNG_IO_EOF)
        return gn_fail_truncated(err);
    return status == SPNG_OK ||
           gn_fail(err, status == SPNG_EMEM ? GN_ERROR_MEMORY : GN_ERROR_FORMAT, "bad PNG: %s",
                   spng_strerror(status));
}

static bool read_png(spng_ctx *png, gn_decoding *job, gn_error *err)
{
    static const int stored_channels[] = {1, 0, 3, 1, 2, 0, 4}; // By colour type.
    struct spng_ihdr header;
    if (!check(spng_set_png_buffer(png, job->file.data, job->file.size), err) ||
        !check(spng_set_chunk_limits(png, INT32_MAX, INT32_MAX), err) ||
        !check(spng_get_ihdr(png, &header), err) || !check(spng_decode_chunks(png), err))
        return false;
    struct spng_exif exif;
    if (spng_get_exif(png, &exif) == SPNG_OK)
        job->orientation = gn_exif_orientation((const uint8_t *)exif.data, exif.length);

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
    if (stored_bytes > (double)job->file.size * MAX_DEFLATE_RATIO)
        return gn_fail_truncated(err);
    if (job->wish.header_only)
        return true;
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

typedef struct band {
    gn_bytes chunk;
    uint32_t adler;
    size_t filtered_size;
} band;

typedef struct encoder {
    const gn_image *image;
    size_t row_bytes, band_rows, band_count;
    band *bands;
    uint8_t **scratch; // For each worker.
} encoder;

static inline uint8_t distance(uint8_t a, uint8_t b)
{
    return MAX(a, b) - MIN(a, b);
}

// Paeth's predictor without its 9-bit sums, so that the loop vectorises in bytes.
static void filter_row(uint8_t *restrict out, const uint8_t *row, const uint8_t *above, size_t size,
                       size_t pixel)
{
    for (size_t i = 0; i < pixel; i++)
        out[i] = row[i] - above[i];
    for (size_t i = pixel; i < size; i++) {
        const uint8_t a = row[i - pixel], b = above[i], c = above[i - pixel];
        const uint8_t to_a = distance(b, c), to_b = distance(a, c);
        const uint8_t same_side = (a < c) == (b < c) ? 255 : 0;
        const uint8_t to_c = distance(to_a, to_b) | same_side;
        const uint8_t nearer = to_a <= to_b ? a : b;
        out[i] = row[i] - (MIN(to_a, to_b) <= to_c ? nearer : c);
    }
}

// Frames the data that stands at `chunk + 8` and ends at `end`. Returns the chunk's end.
static uint8_t *close_chunk(uint8_t *chunk, const char *name, uint8_t *end)
{
    memcpy(gn_put_uint(chunk, 4, true, end - chunk - 8), name, 4);
    return gn_put_uint(end, 4, true, libdeflate_crc32(0, chunk + 4, end - chunk - 4));
}

static bool encode_band(void *context, size_t index, int worker, gn_error *err)
{
    const encoder *e = context;
    const gn_image *image = e->image;
    const size_t line = 1 + e->row_bytes, most = e->band_rows * line;
    if (!e->scratch[worker] &&
        !(e->scratch[worker] = gn_alloc(1, most + gn_deflate_room(most) + line + CHUNK_FRAME, err)))
        return false;
    uint8_t *filtered = e->scratch[worker], *chunk = filtered + most;

    const size_t first = index * e->band_rows, rows = MIN(e->band_rows, image->height - first);
    const size_t size = gn_sample_size(image->type);
    for (size_t y = first; y < first + rows; y++) {
        uint8_t *out = filtered + (y - first) * line;
        *out++ = PAETH;
        filter_row(out, gn_image_row(image, y),
                   y ? gn_image_row(image, y - 1) : memset(chunk, 0, line), e->row_bytes,
                   image->channels * size);
        // Bytes are filtered with those of the same significance, so they can be swapped after.
        gn_copy_samples(out, 1, out, 1, e->row_bytes / size, size, !GN_HOST_IS_BIG);
    }
    uint8_t *data = index ? chunk + 8 : gn_put_uint(chunk + 8, 2, true, 0x7801); // zlib's header.
    uint8_t *end = gn_deflate_piece(data, filtered, rows * line, index + 1 == e->band_count);
    const size_t chunk_size = close_chunk(chunk, "IDAT", end) - chunk;
    band *b = &e->bands[index];
    *b = (band){{gn_alloc(1, chunk_size, err), chunk_size},
                libdeflate_adler32(1, filtered, rows * line),
                rows * line};
    return b->chunk.data && memcpy(b->chunk.data, chunk, chunk_size);
}

static bool join_bands(const encoder *e, gn_bytes *file, gn_error *err)
{
    static const uint8_t colour_types[] = {[1] = 0, 4, 2, 6};
    size_t size = 8 + 3 * CHUNK_FRAME + 13 + 4;
    for (size_t i = 0; i < e->band_count; i++)
        size += e->bands[i].chunk.size;
    *file = (gn_bytes){gn_alloc(1, size, err), size};
    if (!file->data)
        return false;
    uint8_t *at = (uint8_t *)mempcpy(file->data, SIGNATURE, 8), *end = at + 8;
    end = gn_put_uint(end, 4, true, e->image->width);
    end = gn_put_uint(end, 4, true, e->image->height);
    *end++ = 8 * gn_sample_size(e->image->type);
    *end++ = colour_types[e->image->channels];
    at = close_chunk(at, "IHDR", gn_put_uint(end, 3, true, 0));

    uint64_t low = 1, high = 0; // Adler-32's two sums over all bands.
    for (const band *b = e->bands; b < e->bands + e->band_count; b++) {
        at = mempcpy(at, b->chunk.data, b->chunk.size);
        high = (high + (b->adler >> 16) + b->filtered_size * (low + ADLER_MODULUS - 1)) %
               ADLER_MODULUS;
        low = (low + (b->adler & 0xFFFF) + ADLER_MODULUS - 1) % ADLER_MODULUS;
    }
    at = close_chunk(at, "IDAT", gn_put_uint(at + 8, 4, true, high << 16 | low));
    close_chunk(at, "IEND", at + 8);
    return true;
}

static bool encode(const gn_image *image, G_GNUC_UNUSED int quality, gn_bytes *file, gn_error *err)
{
    encoder e = {image, gn_row_bytes(image)};
    e.band_rows = CLAMP(BAND_BYTES / e.row_bytes, 1, (size_t)image->height);
    e.band_count = (image->height + e.band_rows - 1) / e.band_rows;
    e.bands = g_new0(band, e.band_count);
    e.scratch = g_new0(uint8_t *, gn_core_count());
    const bool ok =
        gn_parallel_for(0, e.band_count, encode_band, &e, err) && join_bands(&e, file, err);
    for (size_t i = 0; i < e.band_count; i++)
        gn_bytes_free(&e.bands[i].chunk);
    for (int i = 0; i < gn_core_count(); i++)
        free(e.scratch[i]);
    g_free(e.bands);
    g_free(e.scratch);
    return ok;
}

static bool recognise(const uint8_t *start)
{
    return memcmp(start, SIGNATURE, 8) == 0;
}

const gn_codec gn_png_codec = {"PNG", {"png"}, 1 << GN_U8 | 1 << GN_U16, recognise, decode, encode};
