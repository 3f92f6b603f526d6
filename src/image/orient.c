#include <string.h>

#include "image/codec.h"

enum { TILE = 64 };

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
