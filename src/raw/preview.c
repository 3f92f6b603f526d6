// The preview: the frame as whole cells of its mosaic.
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "raw/raw.h"

enum { DEFAULT_SIDE = 1600, CURVE_STEPS = 16384 };

typedef struct grid {
    const gn_raw *raw;
    int side;
    gn_image image;
    bool mark_clipping, keep_color;
    uint8_t curve[CURVE_STEPS + 1];
} grid;

// `clipped` has a bit for each of red, green and blue.
static void mark(uint8_t *pixel, unsigned clipped, int x, int y)
{
    const int grey = (54 * pixel[0] + 183 * pixel[1] + 19 * pixel[2]) / 256 * 3 / 4;
    if (clipped == 7 && (x + y) % 12 < 4) // White alone would not look marked.
        clipped = 1;
    for (int c = 0; c < 3; c++)
        pixel[c] = !clipped ? grey : clipped >> c & 1 ? 255 : 0;
}

// On a picture in colour a solid mark could be part of the scene, and stripes cannot.
static void stripe(uint8_t *pixel, unsigned clipped, int x, int y)
{
    const int phase = (x + y) % 10;
    for (int c = 0; clipped && phase < 6 && c < 3; c++)
        pixel[c] = phase < 4 && (clipped == 7 ? 1 : clipped) >> c & 1 ? 255 : 0;
}

// `rows` has room for the mean and the peak of each channel, `image.width` of each.
static void paint_row(const grid *g, int y, float *scratch, float *rows)
{
    const gn_raw *raw = g->raw;
    const size_t width = g->image.width, colors = raw->mosaic.p.colors;
    float *peaks = rows + colors * width;
    for (size_t c = 0; c < colors; c++)
        raw->kernels->cells(&raw->mosaic, (gn_cell_row){g->side, y, c}, scratch, rows + c * width,
                            g->mark_clipping ? peaks + c * width : NULL);
    uint8_t *pixel = gn_image_row(&g->image, y);
    for (size_t x = 0; x < width; x++, pixel += 3) {
        float rgb[3] = {0};
        unsigned clipped = 0;
        for (size_t c = 0; c < colors; c++) {
            // Cutting all channels at the same level keeps blown highlights white.
            const float balanced = gn_fmin(rows[c * width + x] * raw->balance[c], 1);
            for (int out = 0; out < 3; out++)
                rgb[out] += raw->to_srgb[out][c] * balanced;
            if (g->mark_clipping && peaks[c * width + x] > 1 - 0.5f / GN_CODES)
                clipped |= colors == 1 ? 7 : c == 3 ? 2 : 1u << c;
        }
        for (int out = 0; out < 3; out++)
            pixel[out] = g->curve[(int)(gn_fmin(gn_fmax(rgb[out], 0), 1) * CURVE_STEPS + 0.5f)];
        if (g->mark_clipping)
            (g->keep_color ? stripe : mark)(pixel, clipped, (int)x, y);
    }
}

static bool paint_band(void *context, size_t band, G_GNUC_UNUSED int worker, gn_error *err)
{
    const grid *g = context;
    const size_t floats = GN_MOSAIC_ROWS * gn_mosaic_pitch(&g->raw->mosaic.p);
    float *scratch =
        gn_alloc(floats + (size_t)2 * GN_RAW_MAX_CHANNELS * g->image.width, sizeof *scratch, err);
    if (!scratch)
        return false;
    for (int y = (int)band * GN_BAND_ROWS; y < MIN((int)(band + 1) * GN_BAND_ROWS, g->image.height);
         y++)
        paint_row(g, y, scratch, scratch + floats);
    free(scratch);
    return true;
}

// The photosites along one side of a preview's pixel.
static int preview_side(const gn_raw *raw, const gn_raw_preview_params *params)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    const int most = params && params->max_side > 0 ? params->max_side : DEFAULT_SIDE;
    const int cells = ((int)MAX(p->width, p->height) / raw->cell - 1) / most + 1;
    return MIN(cells * raw->cell, (int)MIN(p->width, p->height));
}

bool gn_raw_probe(const gn_raw *raw, const gn_raw_preview_params *params, int x, int y,
                  double levels[GN_RAW_MAX_CHANNELS], gn_error *err)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    const int side = preview_side(raw, params), turn = raw->orientation;
    const int width = (int)p->width / side, height = (int)p->height / side;
    int column = turn >= 5 ? y : x, row = turn >= 5 ? x : y;
    if (column < 0 || column >= width || row < 0 || row >= height)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: %d, %d is outside the preview", raw->path, x,
                       y);
    if (turn == 2 || turn == 3 || turn == 7 || turn == 8)
        column = width - 1 - column;
    if (turn == 3 || turn == 4 || turn == 6 || turn == 7)
        row = height - 1 - row;
    const size_t floats = GN_MOSAIC_ROWS * gn_mosaic_pitch(p);
    float *scratch = gn_alloc(floats + width, sizeof *scratch, err);
    if (!scratch)
        return false;
    for (int c = 0; c < raw->report.channel_count; c++) {
        raw->kernels->cells(&raw->mosaic, (gn_cell_row){side, row, MIN((uint32_t)c, p->colors - 1)},
                            scratch, scratch + floats, NULL);
        levels[c] = scratch[floats + column];
    }
    free(scratch);
    return true;
}

bool gn_raw_preview(const gn_raw *raw, const gn_raw_preview_params *params, gn_image *picture,
                    gn_error *err)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    const int side = preview_side(raw, params);
    grid g = {raw,
              side,
              {(int)p->width / side, (int)p->height / side, 3},
              .mark_clipping = params && params->mark_clipping,
              .keep_color = params && params->keep_color};
    for (int i = 0; i <= CURVE_STEPS; i++) {
        const double linear = (double)i / CURVE_STEPS;
        g.curve[i] = (uint8_t)lround(
            255 * (linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
    }
    const bool ok =
        gn_image_alloc(&g.image, err) &&
        gn_parallel_for(raw->workers, gn_band_count(g.image.height), paint_band, &g, err) &&
        gn_image_orient(&g.image, raw->orientation, err);
    if (!ok)
        gn_image_free(&g.image);
    *picture = g.image;
    return ok || gn_fail_in(err, "%s", raw->path);
}
