#include <glib.h>

#include "kernels/lanes.h"
#include "kernels/luma.h"

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void add_samples(uint16_t *restrict sums, const void *restrict row, bool deep,
                             int width, gn_levels levels, uint16_t weight, bool first)
{
    for (int x = 0; x < width; x++) {
        const uint16_t sample = deep ? ((const uint16_t *)row)[x] : ((const uint8_t *)row)[x];
        sums[x] = (first ? 0 : sums[x]) + weight * gn_luma_level(sample, levels);
    }
}

static void add_row(uint16_t *sums, const void *row, bool deep, int width, gn_levels levels,
                    uint16_t weight, bool first)
{
    if (deep && first)
        add_samples(sums, row, true, width, levels, weight, true);
    else if (deep)
        add_samples(sums, row, true, width, levels, weight, false);
    else if (first)
        add_samples(sums, row, false, width, levels, weight, true);
    else
        add_samples(sums, row, false, width, levels, weight, false);
}

// The rounded mean of a square of up to 4 by 4, which 16 bits give exactly. So do the weights.
SPECIALISED void narrow_squares(int side, uint8_t *restrict out, const uint16_t *restrict sums,
                                int size)
{
    for (int x = 0; x < size; x++) {
        uint16_t sum = side * side / 2;
        for (int t = 0; t < side; t++)
            sum += sums[side * x + t];
        out[x] = (uint16_t)(sum / (side * side));
    }
}

static inline lanes weigh_pair(lanes pair, const int32_t *weights, int size)
{
    return (pair & 0xFFFF) * load_lanes(weights) +
           (pair >> 16 & 0xFFFF) * load_lanes(weights + size);
}

SPECIALISED void narrow_any(uint8_t *restrict out, const uint16_t *sums, const gn_area_axis *axis,
                            int taps)
{
    const int size = axis->size;
    const int32_t *const first = axis->first, *const weights = axis->weights;
    int x = 0;
    for (; x + LANES <= size; x += LANES) {
        lanes sum = {0};
        for (int t = 0; t < taps; t += 4) {
            lanes pairs[2];
            gather_quads(sums + t, first + x, pairs);
            sum += weigh_pair(pairs[0], weights + t * size + x, size);
            if (t + 2 < taps)
                sum += weigh_pair(pairs[1], weights + (t + 2) * size + x, size);
        }
        store_bytes(out + x, GN_AREA_MEAN(sum));
    }
    for (; x < size; x++) {
        uint32_t sum = 0;
        for (int t = 0; t < taps; t++)
            sum += (uint32_t)weights[t * size + x] * sums[first[x] + t];
        out[x] = GN_AREA_MEAN(sum);
    }
}

static void narrow(uint8_t *out, const uint16_t *sums, const gn_area_axis *axis)
{
    switch (axis->ratio) {
    case 1: narrow_squares(1, out, sums, axis->size); break;
    case 2: narrow_squares(2, out, sums, axis->size); break;
    case 3: narrow_squares(3, out, sums, axis->size); break;
    case 4: narrow_squares(4, out, sums, axis->size); break;
    default:
        if (axis->taps == 4) // Ratios from 1 to 3.
            narrow_any(out, sums, axis, 4);
        else
            narrow_any(out, sums, axis, axis->taps);
    }
}

// At most GN_SUM_RUN pixels.
static inline void measure_run(gn_luma_sums *sums, const uint8_t *above, const uint8_t *left,
                               const uint8_t *centre, const uint8_t *right, const uint8_t *below,
                               int count)
{
    int32_t luma = 0, luma_squared = 0, laplacian = 0, laplacian_squared = 0;
    for (int x = 0; x < count; x++) {
        const int16_t v = centre[x], edge = GN_LAPLACIAN(v, above[x], left[x], right[x], below[x]);
        luma += v;
        luma_squared += v * v;
        laplacian += edge;
        laplacian_squared += edge * edge;
    }
    sums->count += count;
    sums->luma += luma;
    sums->luma_squared += luma_squared;
    sums->laplacian += laplacian;
    sums->laplacian_squared += laplacian_squared;
}

static void measure_row(gn_luma_sums *sums, const uint8_t *above, const uint8_t *row,
                        const uint8_t *below, int width)
{
    const int last = width - 1;
    measure_run(sums, above, row + gn_before(0, width), row, row + gn_after(0, width), below, 1);
    for (int x = 1; x < last; x += GN_SUM_RUN)
        measure_run(sums, above + x, row + x - 1, row + x, row + x + 1, below + x,
                    MIN(last - x, GN_SUM_RUN));
    if (last > 0)
        measure_run(sums, above + last, row + last - 1, row + last, row + gn_after(last, width),
                    below + last, 1);
}

const gn_luma_kernels GN_ISA_NAME(gn_luma) = {add_row, narrow, measure_row};
