#include <string.h>

#include "base/memory.h"
#include "image/codec.h"

// The first source row or column of a shrunk one.
static size_t edge(int index, int from, int to)
{
    return (size_t)index * from / to;
}

static void shrink_row(const gn_image *from, const gn_image *to, int y, uint32_t *sums)
{
    const size_t samples = gn_row_bytes(from), channels = from->channels;
    if (to->width == from->width && to->height == from->height) {
        memcpy(gn_image_row(to, y), gn_image_row(from, y), samples);
        return;
    }
    const size_t top = edge(y, from->height, to->height),
                 bottom = edge(y + 1, from->height, to->height);
    memset(sums, 0, samples * sizeof *sums);
    for (size_t row = top; row < bottom; row++) {
        const uint8_t *in = gn_image_row(from, (int)row);
        for (size_t i = 0; i < samples; i++)
            sums[i] += in[i];
    }
    uint8_t *out = gn_image_row(to, y);
    for (int x = 0; x < to->width; x++) {
        const size_t left = edge(x, from->width, to->width),
                     right = edge(x + 1, from->width, to->width);
        const uint64_t area = MAX((right - left) * (bottom - top), 1);
        for (size_t c = 0; c < channels; c++) {
            uint64_t sum = area / 2;
            for (size_t column = left; column < right; column++)
                sum += sums[column * channels + c];
            *out++ = sum / area;
        }
    }
}

bool gn_image_shrink(const gn_image *from, int max_side, gn_image *to, gn_error *err)
{
    *to = (gn_image){0};
    if (from->type != GN_U8 || max_side < 1)
        return gn_fail(err, GN_ERROR_ARGUMENT, "only 8-bit images shrink, to a pixel or more");
    const double scale = MIN((double)max_side / MAX(from->width, from->height), 1);
    *to = (gn_image){MAX((int)(from->width * scale + 0.5), 1),
                     MAX((int)(from->height * scale + 0.5), 1), from->channels};
    uint32_t *sums = gn_alloc(gn_row_bytes(from), sizeof *sums, err);
    const bool ok = sums && gn_image_alloc(to, err);
    for (int y = 0; ok && y < to->height; y++)
        shrink_row(from, to, y, sums);
    free(sums);
    return ok;
}
