#include "raw/patches.h"

#include <math.h>

#include "base/sort.h"

enum { MOST_ACROSS = 512, FEWEST = 4 }; // Photosites that patches cover in a row; patches.

static double sample_at(const gn_mosaic *m, size_t x, size_t y)
{
    const void *row = m->data + y * m->p.stride;
    const double value =
        m->p.is_float ? ((const float *)row)[x] : (float)((const uint16_t *)row)[x];
    return isfinite(value) ? value : 0;
}

// Noise is measured on the corners of one period, in a way that slopes and straight edges cancel.
static gn_mosaic_patch measure(const gn_raw *raw, size_t left, size_t top, size_t width,
                               size_t height)
{
    const gn_mosaic *m = &raw->mosaic;
    const size_t across = m->p.period_x, down = m->p.period_y;
    gn_mosaic_patch patch = {0};
    int counts[GN_RAW_MAX_CHANNELS] = {0};
    for (size_t y = top; y < top + height; y++)
        for (size_t x = left; x < left + width; x++) {
            const int8_t k = raw->kind_at[y % down * across + x % across];
            if (k < 0)
                continue;
            const int color = raw->kinds[k].color;
            const double own = sample_at(m, x, y), level = own - raw->kinds[k].black;
            const double twist = own - sample_at(m, x + across, y) - sample_at(m, x, y + down) +
                                 sample_at(m, x + across, y + down);
            patch.mean[color] += level;
            patch.peak[color] = fmax(patch.peak[color], level);
            patch.noise[color] += twist * twist / 4;
            counts[color]++;
        }
    for (int c = 0; c < GN_RAW_MAX_CHANNELS; c++) {
        patch.mean[c] /= MAX(counts[c], 1);
        patch.noise[c] /= MAX(counts[c], 1);
    }
    return patch;
}

GArray *gn_patches_take(const gn_raw *raw, size_t side)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    const size_t width = side * p->samples, most = MOST_ACROSS / side;
    const size_t room_x = (size_t)p->width * p->samples - p->period_x,
                 room_y = p->height - p->period_y;
    const size_t columns = MIN(room_x / width, most), rows = MIN(room_y / side, most);
    GArray *patches = g_array_new(false, false, sizeof(gn_mosaic_patch));
    for (size_t i = 0; i < columns * rows; i++) {
        const gn_mosaic_patch patch =
            measure(raw, i % columns * room_x / columns, i / columns * room_y / rows, width, side);
        g_array_append_val(patches, patch);
    }
    return patches;
}

// Variance over level, of colours that stay under `most`, in the patches where `color` has `least`.
static double gain_in(const GArray *patches, double most, int color, double least)
{
    g_autofree float *gains = g_new(float, (size_t)patches->len *GN_RAW_MAX_CHANNELS);
    size_t count = 0;
    for (unsigned i = 0; i < patches->len; i++) {
        const gn_mosaic_patch *patch = &g_array_index(patches, gn_mosaic_patch, i);
        for (int c = 0; c < GN_RAW_MAX_CHANNELS && patch->mean[color] >= least; c++)
            if (patch->mean[c] > most / 25 && patch->peak[c] < most)
                gains[count++] = (float)(patch->noise[c] / patch->mean[c]);
    }
    // Of patches with nothing but noise, a tenth measure under 0.7 of its variance.
    return count < FEWEST ? INFINITY : gn_quantile(gains, count, 0.1) / 0.7;
}

double gn_patches_noise_at(const GArray *patches, int color, double level)
{
    const double gain = fmin(gain_in(patches, 0.8 * level, color, -INFINITY),
                             gain_in(patches, 0.95 * level, color, 0.97 * level));
    return isfinite(gain) ? sqrt(gain * level) : 0;
}

// The geometric mean of the colours but one, or 0. A change of hue leaves it about as it is.
static double brightness_beside(const gn_mosaic_patch *patch, int color)
{
    double product = 1, count = 0;
    for (int c = 0; c < GN_RAW_MAX_CHANNELS; c++)
        if (c != color && patch->mean[c] > 0)
            product *= patch->mean[c], count++;
    return count ? pow(product, 1 / count) : 0;
}

double gn_patches_variation_beside(const GArray *patches, int color, double level)
{
    g_autofree float *values = g_new(float, patches->len);
    size_t count = 0;
    for (unsigned i = 0; i < patches->len; i++) {
        const gn_mosaic_patch *patch = &g_array_index(patches, gn_mosaic_patch, i);
        const double brightness = patch->mean[color] >= level ? brightness_beside(patch, color) : 0;
        if (brightness > 0)
            values[count++] = (float)brightness;
    }
    // Patches on the rim of a surface are darker, so only the brighter half counts.
    return count < FEWEST ? 0
                          : 1 - gn_quantile(values, count, 0.5) / gn_quantile(values, count, 0.9);
}
