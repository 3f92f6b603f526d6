#include <string.h>

#include "image/bytes.h"
#include "image/codec.h"

enum { ORIENTATION_TAG = 274, ENTRY_BYTES = 12, TILE = 64 };

int gn_exif_orientation(const uint8_t *exif, size_t size)
{
    if (size >= 6 && memcmp(exif, "Exif\0", 6) == 0) {
        exif += 6;
        size -= 6;
    }
    if (size < 8 || (memcmp(exif, "II", 2) != 0 && memcmp(exif, "MM", 2) != 0))
        return 0;
    const bool big = exif[0] == 'M';
    size_t at = gn_get_uint(exif + 4, 4, big);
    if (at > size - 2)
        return 0;
    size_t entries = gn_get_uint(exif + at, 2, big);
    for (at += 2; entries-- && size - at >= ENTRY_BYTES; at += ENTRY_BYTES)
        if (gn_get_uint(exif + at, 2, big) == ORIENTATION_TAG)
            return (int)gn_get_uint(exif + at + 8, 2, big);
    return 0;
}

static inline void gather(uint8_t *to, const uint8_t *from, ptrdiff_t step, int count, size_t size)
{
    for (int i = 0; i < count; i++)
        memcpy(to + i * size, from + i * step, size);
}

bool gn_image_orient(gn_image *image, int orientation, gn_error *err)
{
    if (orientation < 2 || orientation > 8)
        return true;
    const bool turned = orientation >= 5;
    gn_image upright = {turned ? image->height : image->width,
                        turned ? image->width : image->height, image->channels, image->type};
    if (!gn_image_alloc(&upright, err))
        return false;

    const size_t size = image->channels * gn_sample_size(image->type);
    const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool from_below =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const ptrdiff_t column = (from_right ? -1 : 1) * (ptrdiff_t)size,
                    row = (from_below ? -1 : 1) * (ptrdiff_t)image->stride;
    const ptrdiff_t x_step = turned ? row : column, y_step = turned ? column : row;
    const uint8_t *corner = (uint8_t *)gn_image_row(image, from_below ? image->height - 1 : 0) +
                            (from_right ? image->width - 1 : 0) * size;
    const int tile = turned ? TILE : upright.width; // Source rows that stay in the cache.
    for (int x = 0; x < upright.width; x += tile)
        for (int y = 0; y < upright.height; y++) {
            uint8_t *to = (uint8_t *)gn_image_row(&upright, y) + x * size;
            const uint8_t *from = corner + x * x_step + y * y_step;
            if (size == 3)
                gather(to, from, x_step, MIN(tile, upright.width - x), 3);
            else
                gather(to, from, x_step, MIN(tile, upright.width - x), size);
        }
    gn_image_free(image);
    *image = upright;
    return true;
}
