#include "image/segments.h"

#include "image/png.h"

size_t gn_jpeg_next_marker(gn_mapped file, size_t at)
{
    enum { TEM = 1, RST0 = 0xD0 };
    for (const uint8_t *mark;
         at + 1 < file.size && (mark = memchr(file.data + at, 0xFF, file.size - at - 1)); at++) {
        at = mark - file.data;
        if (mark[1] > TEM && mark[1] != 0xFF && (mark[1] < RST0 || mark[1] >= GN_JPEG_EOI))
            return at;
    }
    return file.size;
}

gn_mapped gn_jpeg_next_segment(gn_mapped file, size_t *at)
{
    const size_t start = gn_jpeg_next_marker(file, *at);
    const size_t length = MAX(gn_uint_at(file, start + 2, 2, true), 2);
    if (gn_uint_at(file, start + 1, 1, true) == GN_JPEG_EOI)
        return (gn_mapped){0};
    *at = start + 2 + length;
    return gn_slice(file, start, 2 + length);
}

bool gn_png_next_chunk(gn_mapped file, gn_png_chunk *chunk)
{
    const size_t at = chunk->end ? chunk->end : strlen(GN_PNG_SIGNATURE);
    const size_t length = gn_uint_at(file, at, 4, true);
    const gn_mapped whole = gn_slice(file, at, GN_PNG_CHUNK_FRAME + length);
    if (whole.size)
        *chunk = (gn_png_chunk){whole.data + 4, {whole.data + 8, length}, at + whole.size};
    return whole.size;
}
