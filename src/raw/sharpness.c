// Sharpness: the energy of fine detail in green, relative to the frame's own brightness, less the
// energy that its noise has there.
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "raw/raw.h"

enum {
    BLOCK = 16,      // The least side of a block, in cells.
    BAND_BLOCKS = 4, // Rows of blocks to a task.
    MARGIN = GN_DETAIL_ROWS - 1,
    GROUPS = 8, // Of blocks that are about as bright, and so as noisy.
    FEWEST_IN_GROUP = 16,
};

#define DARKEST 0x1p-10 // A frame below this mean level holds little but artefacts.

typedef struct block {
    double level, detail, grain; // Means of gn_detail_sums.
} block;

typedef struct scoring {
    const gn_raw *raw;
    int side, color;
    float gain;
    int width, height; // The cells that have all their neighbours.
    int columns, rows; // Of blocks.
    block *blocks;
} scoring;

static void fold_blocks(const scoring *s, const gn_detail_sums *sums, int height, block *row)
{
    for (int column = 0; column < s->columns; column++) {
        const int first = column * s->width / s->columns,
                  end = (column + 1) * s->width / s->columns;
        block b = {0};
        for (int x = first; x < end; x++)
            b.level += sums->level[x], b.detail += sums->detail[x], b.grain += sums->grain[x];
        const double count = (end - first) * height;
        row[column] = (block){b.level / count, b.detail / count, b.grain / count};
    }
}

static bool score_band(void *context, size_t band, G_GNUC_UNUSED int worker, gn_error *err)
{
    const scoring *s = context;
    const gn_raw *raw = s->raw;
    const size_t pitch = gn_mosaic_pitch(&raw->mosaic.p);
    float *scratch = gn_alloc((GN_MOSAIC_ROWS + GN_DETAIL_ROWS + 3) * pitch, sizeof *scratch, err);
    if (!scratch)
        return false;
    float *ring = scratch + GN_MOSAIC_ROWS * pitch, *totals = ring + GN_DETAIL_ROWS * pitch;
    const gn_detail_sums sums = {totals, totals + pitch, totals + 2 * pitch};
    const int first_row = (int)band * BAND_BLOCKS;
    int loaded = first_row * s->height / s->rows;
    for (int row = first_row; row < MIN(first_row + BAND_BLOCKS, s->rows); row++) {
        const int top = row * s->height / s->rows, end = (row + 1) * s->height / s->rows;
        memset(totals, 0, 3 * pitch * sizeof *totals);
        for (int y = top; y < end; y++) {
            for (; loaded <= y + MARGIN; loaded++) {
                float *cells = ring + loaded % GN_DETAIL_ROWS * pitch;
                raw->kernels->cells(&raw->mosaic, s->side, loaded, s->color, scratch, cells, NULL);
                raw->kernels->roots(cells, s->width + MARGIN, s->gain);
            }
            const float *rows[GN_DETAIL_ROWS];
            for (int i = 0; i < GN_DETAIL_ROWS; i++)
                rows[i] = ring + (y + i) % GN_DETAIL_ROWS * pitch;
            raw->kernels->add_detail(&sums, rows, s->width);
        }
        fold_blocks(s, &sums, end - top, s->blocks + (size_t)row * s->columns);
    }
    free(scratch);
    return true;
}

static int compare_levels(const void *left, const void *right)
{
    const block *a = left, *b = right;
    return (a->level > b->level) - (a->level < b->level);
}

// Texture adds to the grain of some blocks, so a group's noise is read from its smoother ones.
static double detail_above_noise(block *blocks, size_t count, float *grains)
{
    qsort(blocks, count, sizeof *blocks, compare_levels);
    const size_t groups = CLAMP(count / FEWEST_IN_GROUP, 1, GROUPS);
    double sum = 0;
    for (size_t group = 0; group < groups; group++) {
        const size_t first = group * count / groups, size = (group + 1) * count / groups - first;
        for (size_t i = 0; i < size; i++) {
            sum += blocks[first + i].detail;
            grains[i] = (float)blocks[first + i].grain;
        }
        // Of blocks with nothing but noise, a quarter measure under 0.88 of its variance.
        sum -= (double)size * gn_quantile(grains, size, 0.25) / 0.88;
    }
    return fmax(sum / (double)count, 0);
}

bool gn_raw_sharpness(const gn_raw *raw, double *sharpness, gn_error *err)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    scoring s = {raw, MAX(raw->cell, 2)};
    for (int c = 0; c < (int)p->colors; c++)
        s.color = raw->report.channels[c].name == 'G' ? c : s.color;
    s.width = (int)p->width / s.side - MARGIN;
    s.height = (int)p->height / s.side - MARGIN;
    *sharpness = 0;
    if (s.width < 1 || s.height < 1)
        return true;
    s.gain = (float)(1 / fmax(gn_raw_mean_level(raw, s.color), DARKEST));
    s.columns = MAX(s.width / BLOCK, 1);
    s.rows = MAX(s.height / BLOCK, 1);
    const size_t count = (size_t)s.columns * s.rows;
    s.blocks = gn_alloc(count, sizeof *s.blocks, err);
    float *grains = s.blocks ? gn_alloc(count, sizeof *grains, err) : NULL;
    const bool ok =
        grains && gn_parallel_for(raw->workers, (s.rows + BAND_BLOCKS - 1) / BAND_BLOCKS,
                                  score_band, &s, err);
    if (ok)
        *sharpness = 1e4 * detail_above_noise(s.blocks, count, grains);
    free(s.blocks);
    free(grains);
    return ok;
}
