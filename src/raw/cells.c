// The frame as whole cells of its mosaic: the plane that sharpness is scored on, and the preview.
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/luma.h"
#include "raw/raw.h"

enum { SCORED_WIDTH = 1920, DEFAULT_SIDE = 1600, CURVE_STEPS = 16384 };

typedef struct grid grid;

// `rows` has room for the mean and the peak of each channel, `image.width` of each.
typedef void row_painter(const grid *g, int y, float *scratch, float *rows);

struct grid {
    const gn_raw *raw;
    int side;
    row_painter *paint;
    gn_image image;
    bool mark_clipping;
    uint8_t curve[CURVE_STEPS + 1];
};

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
        g->paint(g, y, scratch, scratch + floats);
    free(scratch);
    return true;
}

static bool paint_grid(grid *g, int channels, gn_error *err)
{
    const gn_mosaic_params *p = &g->raw->mosaic.p;
    g->image = (gn_image){(int)p->width / g->side, (int)p->height / g->side, channels};
    return gn_image_alloc(&g->image, err) &&
           gn_parallel_for(g->raw->workers, gn_band_count(g->image.height), paint_band, g, err);
}

static void paint_green(const grid *g, int y, float *scratch, float *rows)
{
    const gn_raw *raw = g->raw;
    uint32_t green = 0;
    for (uint32_t c = 0; c < raw->mosaic.p.colors; c++)
        green = raw->report.channels[c].name == 'G' ? c : green;
    raw->kernels->cells(&raw->mosaic, g->side, y, green, scratch, rows, NULL);
    raw->kernels->roots(gn_image_row(&g->image, y), rows, g->image.width);
}

bool gn_raw_sharpness(const gn_raw *raw, double *sharpness, gn_error *err)
{
    grid g = {raw, raw->cell, paint_green};
    gn_shrinker shrinker = {0};
    const gn_image *plane = &g.image;
    bool ok = paint_grid(&g, 1, err);
    if (ok && plane->width > SCORED_WIDTH) {
        const int height = (int)MAX(lround((double)plane->height * SCORED_WIDTH / plane->width), 1);
        if ((ok = gn_shrinker_init(&shrinker, plane->width, plane->height, SCORED_WIDTH, height,
                                   err)))
            gn_shrink(&shrinker, raw->isa, plane, gn_levels_of(8, true));
        plane = &shrinker.result;
    }
    if (ok) {
        gn_luma_sums sums = {0};
        gn_luma_add(&sums, raw->isa, plane);
        *sharpness = gn_sharpness(&sums);
    }
    gn_shrinker_clear(&shrinker);
    gn_image_free(&g.image);
    return ok;
}

// `clipped` has a bit for each of red, green and blue.
static void mark(uint8_t *pixel, unsigned clipped, int x, int y)
{
    const int grey = (54 * pixel[0] + 183 * pixel[1] + 19 * pixel[2]) / 256 * 3 / 4;
    if (clipped == 7 && (x + y) % 12 < 4) // White alone would not look marked.
        clipped = 1;
    for (int c = 0; c < 3; c++)
        pixel[c] = !clipped ? grey : clipped >> c & 1 ? 255 : 0;
}

static void paint_preview(const grid *g, int y, float *scratch, float *rows)
{
    const gn_raw *raw = g->raw;
    const size_t width = g->image.width, colors = raw->mosaic.p.colors;
    float *peaks = rows + colors * width;
    for (size_t c = 0; c < colors; c++)
        raw->kernels->cells(&raw->mosaic, g->side, y, c, scratch, rows + c * width,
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
            mark(pixel, clipped, (int)x, y);
    }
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
        raw->kernels->cells(&raw->mosaic, side, row, MIN((uint32_t)c, p->colors - 1), scratch,
                            scratch + floats, NULL);
        levels[c] = scratch[floats + column];
    }
    free(scratch);
    return true;
}

bool gn_raw_preview(const gn_raw *raw, const gn_raw_preview_params *params, gn_image *picture,
                    gn_error *err)
{
    grid g = {raw, preview_side(raw, params), paint_preview,
              .mark_clipping = params && params->mark_clipping};
    for (int i = 0; i <= CURVE_STEPS; i++) {
        const double linear = (double)i / CURVE_STEPS;
        g.curve[i] = (uint8_t)lround(
            255 * (linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
    }
    const bool ok = paint_grid(&g, 3, err) && gn_image_orient(&g.image, raw->orientation, err);
    if (!ok)
        gn_image_free(&g.image);
    *picture = g.image;
    return ok || gn_fail_in(err, "%s", raw->path);
}
