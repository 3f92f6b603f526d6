#include "kernels/luma.h"

#include <glib.h>

#include "base/memory.h"

enum { MAX_ROW_WEIGHT = 256 }; // So that a column's sum fits 16 bits.

gn_levels gn_levels_of(int depth, bool full_range)
{
    const int scale = 1 << (16 - depth);
    const int span = full_range ? 65536 - scale : 219 * 256;
    return (gn_levels){scale, full_range ? 0 : 16 * 256, span, ((255U << 23) + span / 2) / span};
}

static int gcd(int a, int b)
{
    return b ? gcd(b, a % b) : a;
}

// Weights are differences of the rounded share of the area so far, so each output's sum to `total`.
static bool init_axis(gn_area_axis *axis, int from, int size, int total, gn_error *err)
{
    axis->size = size;
    axis->taps = from % size ? from / size + 2 : from / size;
    axis->taps += axis->taps % 2;
    axis->first = gn_alloc((size_t)size * (axis->taps + 1), sizeof *axis->first, err);
    if (!axis->first)
        return false;
    axis->weights = axis->first + size;
    for (int64_t i = 0; i < size; i++) {
        axis->first[i] = (int)(i * from / size);
        int64_t given = 0;
        for (int64_t t = 0; t < axis->taps; t++) {
            const int64_t covered = MIN((axis->first[i] + t + 1) * size - i * from, from);
            const int64_t share = (covered * total + from / 2) / from;
            axis->weights[t * size + i] = (int)(share - given);
            given = share;
        }
    }
    return true;
}

bool gn_shrinker_init(gn_shrinker *shrinker, int from_width, int from_height, int width, int height,
                      gn_error *err)
{
    const int down = MIN(from_height / gcd(from_height, height), MAX_ROW_WEIGHT);
    const int across = ((1 << GN_AREA_BITS) + down - 1) / down;
    *shrinker = (gn_shrinker){.result = {width, height, 1, GN_U8}};
    if (from_width == down * width && from_height == down * height)
        shrinker->across.ratio = down;
    if (gn_image_alloc(&shrinker->result, err) &&
        init_axis(&shrinker->down, from_height, height, down, err) &&
        init_axis(&shrinker->across, from_width, width, across, err) &&
        (shrinker->column_sums = gn_zalloc(from_width + shrinker->across.taps, 2, err)))
        return true;
    gn_shrinker_clear(shrinker);
    return false;
}

void gn_shrinker_clear(gn_shrinker *shrinker)
{
    free(shrinker->across.first);
    free(shrinker->down.first);
    free(shrinker->column_sums);
    gn_image_free(&shrinker->result);
    *shrinker = (gn_shrinker){0};
}

void gn_shrink(gn_shrinker *shrinker, gn_isa isa, const gn_image *plane, gn_levels levels)
{
    const gn_luma_kernels *kernels = GN_ISA_PICK(gn_luma, isa);
    const gn_area_axis *down = &shrinker->down;
    for (int y = 0; y < down->size; y++) {
        for (int t = 0; t < down->taps; t++) {
            const int weight = down->weights[t * down->size + y];
            if (weight || t == 0)
                kernels->add_row(shrinker->column_sums, gn_image_row(plane, down->first[y] + t),
                                 plane->type == GN_U16, plane->width, levels, weight, t == 0);
        }
        kernels->narrow(gn_image_row(&shrinker->result, y), shrinker->column_sums,
                        &shrinker->across);
    }
}

void gn_luma_add(gn_luma_sums *sums, gn_isa isa, const gn_image *plane)
{
    for (int y = 0; y < plane->height; y++) {
        const int above = gn_before(y, plane->height), below = gn_after(y, plane->height);
        GN_ISA_PICK(gn_luma, isa)
            ->measure_row(sums, gn_image_row(plane, above), gn_image_row(plane, y),
                          gn_image_row(plane, below), plane->width);
    }
}
