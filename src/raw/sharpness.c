// Sharpness: the fine detail that two halves of the green photosites agree on, relative to the
// frame's own brightness. Noise, hot pixels and the banding of rows are in one half only.
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "raw/raw.h"

enum { MARGIN = GN_DETAIL_ROWS - 1 };

#define DARKEST 0x1p-10 // A frame below this mean level holds little but artefacts.

typedef struct scoring {
    const gn_raw *raw;
    gn_cell_row halves[2];
    float gain;
    int width, height; // The cells that have all their neighbours.
    double *sums;      // Of each band.
} scoring;

// Puts a row of cells of one half into its ring, and lists the rows that end with it.
static void load_row(const scoring *s, gn_cell_row row, float *scratch, float *ring,
                     const float *rows[GN_DETAIL_ROWS])
{
    const gn_raw *raw = s->raw;
    const size_t pitch = gn_mosaic_pitch(&raw->mosaic.p);
    float *cells = ring + row.index % GN_DETAIL_ROWS * pitch;
    raw->kernels->cells(&raw->mosaic, row, scratch, cells, NULL);
    raw->kernels->roots(cells, s->width + MARGIN, s->gain);
    for (int i = 0; i < GN_DETAIL_ROWS; i++)
        rows[i] = ring + (row.index + 1 + i) % GN_DETAIL_ROWS * pitch;
}

static bool score_band(void *context, size_t band, G_GNUC_UNUSED int worker, gn_error *err)
{
    const scoring *s = context;
    const size_t pitch = gn_mosaic_pitch(&s->raw->mosaic.p);
    g_autofree float *sums =
        gn_alloc((1 + GN_MOSAIC_ROWS + 2 * GN_DETAIL_ROWS) * pitch, sizeof *sums, err);
    if (!sums)
        return false;
    float *scratch = sums + pitch, *rings = scratch + GN_MOSAIC_ROWS * pitch;
    memset(sums, 0, pitch * sizeof *sums);
    const int top = (int)band * GN_BAND_ROWS, end = MIN(top + GN_BAND_ROWS, s->height);
    for (int y = top; y < end + MARGIN; y++) {
        const float *rows[2][GN_DETAIL_ROWS];
        for (size_t half = 0; half < 2; half++) {
            gn_cell_row row = s->halves[half];
            row.index = y;
            load_row(s, row, scratch, rings + half * GN_DETAIL_ROWS * pitch, rows[half]);
        }
        if (y >= top + MARGIN)
            s->raw->kernels->add_detail(sums, rows[0], rows[1], s->width);
    }
    for (int x = 0; x < s->width; x++)
        s->sums[band] += sums[x];
    return true;
}

// The halves are alternate rows or, in a mosaic of four colours, alternate pairs of rows.
static void split_cells(const gn_raw *raw, gn_cell_row halves[2])
{
    const bool paired = raw->mosaic.p.colors == 4;
    halves[0] = (gn_cell_row){paired ? 4 : MAX(raw->cell, 2), .skipped = paired ? 0x3 : 0x5};
    for (uint32_t c = 0; c < raw->mosaic.p.colors; c++)
        halves[0].color = raw->report.channels[c].name == 'G' ? c : halves[0].color;
    halves[1] = halves[0];
    halves[1].skipped ^= 0xf;
}

bool gn_raw_sharpness(const gn_raw *raw, double *sharpness, gn_error *err)
{
    scoring s = {raw};
    split_cells(raw, s.halves);
    s.width = (int)raw->mosaic.p.width / s.halves->side - MARGIN;
    s.height = (int)raw->mosaic.p.height / s.halves->side - MARGIN;
    *sharpness = 0;
    if (s.width < 1 || s.height < 1)
        return true;
    s.gain = (float)(1 / fmax(gn_raw_mean_level(raw, (int)s.halves->color), DARKEST));
    const size_t bands = gn_band_count(s.height);
    g_autofree double *sums = s.sums = g_new0(double, bands);
    if (!gn_parallel_for(raw->workers, bands, score_band, &s, err))
        return false;
    double sum = 0;
    for (size_t band = 0; band < bands; band++)
        sum += sums[band];
    *sharpness = 1e4 * fmax(sum, 0) / s.width / s.height;
    return true;
}
