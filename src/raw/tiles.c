// A DNG's picture of lossless JPEG tiles, decoded on all cores. LibRaw uses one.
#include "base/parallel.h"
#include "raw/ljpeg.h"
#include "raw/raw.h"

typedef struct decoding {
    gn_mapped file;
    const gn_tiled_picture *picture;
    const uint16_t *curve;
    const gn_image *image;
} decoding;

static size_t columns_of(const gn_tiled_picture *p)
{
    return ((size_t)p->width + p->tile_width - 1) / p->tile_width;
}

static size_t count_of(const gn_tiled_picture *p)
{
    return columns_of(p) * (((size_t)p->height + p->tile_height - 1) / p->tile_height);
}

bool gn_raw_can_read_tiles(gn_mapped file, const gn_tiled_picture *p)
{
    return p->tile_width && p->tile_height && p->tile_width <= UINT16_MAX &&
           p->count == count_of(p) && gn_ljpeg_is_plain(gn_raw_tile_at(file, p, 0));
}

static bool decode_tile(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const decoding *d = context;
    const gn_tiled_picture *p = d->picture;
    const size_t x = index % columns_of(p) * p->tile_width,
                 y = index / columns_of(p) * p->tile_height;
    const gn_ljpeg_target target = {
        .samples = (uint16_t *)gn_image_row(d->image, (int)y) + x * p->samples,
        .stride = d->image->stride / sizeof(uint16_t),
        .length = (size_t)p->tile_width * p->samples,
        .kept = MIN(p->tile_width, p->width - x) * p->samples,
        .rows = MIN(p->tile_height, p->height - y),
        .curve = d->curve,
    };
    return gn_ljpeg_decode(gn_raw_tile_at(d->file, p, index), &target, err);
}

bool gn_raw_read_tiles(gn_raw *raw, gn_mapped file, const gn_tiled_picture *p,
                       const uint16_t *curve, gn_error *err)
{
    raw->plain = (gn_image){(int)p->width, (int)p->height, (int)p->samples, GN_U16};
    return gn_image_alloc(&raw->plain, err) &&
           gn_parallel_for(raw->workers, p->count, decode_tile,
                           &(decoding){file, p, curve, &raw->plain}, err);
}
