// Writing PNG is ours, so that bands of rows are compressed side by side.
#include <libdeflate.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "image/bytes.h"
#include "image/deflate.h"
#include "image/png.h"
#include "image/samples.h"

enum { BAND_BYTES = 1 << 19, ADLER_MODULUS = 65521 };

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
        !(e->scratch[worker] =
              gn_alloc(1, most + gn_deflate_room(most) + line + GN_PNG_CHUNK_FRAME, err)))
        return false;
    uint8_t *filtered = e->scratch[worker], *chunk = filtered + most;

    const size_t first = index * e->band_rows, rows = MIN(e->band_rows, image->height - first);
    const size_t size = gn_sample_size(image->type);
    for (size_t y = first; y < first + rows; y++) {
        uint8_t *out = filtered + (y - first) * line;
        *out++ = GN_PNG_PAETH;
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
    size_t size = 8 + 3 * GN_PNG_CHUNK_FRAME + 13 + 4;
    for (size_t i = 0; i < e->band_count; i++)
        size += e->bands[i].chunk.size;
    *file = (gn_bytes){gn_alloc(1, size, err), size};
    if (!file->data)
        return false;
    uint8_t *at = (uint8_t *)mempcpy(file->data, GN_PNG_SIGNATURE, 8), *end = at + 8;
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

bool gn_png_encode(const gn_image *image, G_GNUC_UNUSED int quality, gn_bytes *file, gn_error *err)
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
