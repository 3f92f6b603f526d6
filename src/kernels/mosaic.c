#include "kernels/mosaic.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 1024, MARGIN = GN_MOSAIC_MARGIN }; // A block's words stay in the first-level cache.

G_STATIC_ASSERT(GN_RAW_BINS_PER_STOP <= 16); // gn_level_bin() squares at most three times.

// Runs `body` for each part of a row that the expanded pattern covers, with `x` its first
// sample, `n` its length, and `at` where its sites start.
#define EACH_SPAN(m, y, body)                                                                      \
    for (size_t x = 0, length = (size_t)(m)->p.width * (m)->p.samples,                             \
                at = (y) % (m)->p.period_y * (m)->sites.span;                                      \
         x < length; x += (m)->sites.span) {                                                       \
        const size_t n = MIN((m)->sites.span, length - x);                                         \
        body;                                                                                      \
    }

GN_FN float stored_at(const uint8_t *row, bool is_float, size_t i)
{
    return is_float ? ((const float *)row)[i] : (float)((const uint16_t *)row)[i];
}

static const uint8_t *row_of(const gn_mosaic *m, int y)
{
    return m->data + (size_t)y * m->p.stride;
}

GN_FN void normalise_span(float *restrict out, const uint8_t *restrict in, bool is_float, size_t n,
                          const float *restrict black, const float *restrict range,
                          const float *restrict gain)
{
    for (size_t i = 0; i < n; i++)
        out[i] = gn_site_value(stored_at(in, is_float, i), black[i], range[i], gain[i]);
}

static void normalise(const gn_mosaic *m, int y, float *out)
{
    const gn_site_rows *s = &m->sites;
    if (m->p.is_float)
        EACH_SPAN(m, y,
                  normalise_span(out + x, row_of(m, y) + 4 * x, true, n, s->black + at,
                                 s->range + at, s->gain + at))
    else
        EACH_SPAN(m, y,
                  normalise_span(out + x, row_of(m, y) + 2 * x, false, n, s->black + at,
                                 s->range + at, s->gain + at))
}

// Normalises a row, which may be past the border, with two more columns on either side.
static void load_row(const gn_mosaic *m, int y, float *out)
{
    const gn_mosaic_params *p = &m->p;
    const int width = (int)p->width;
    normalise(m, gn_inside(y, (int)p->height, p->method, (int)p->period_y), out);
    for (int i = 1; i <= 2; i++) {
        out[-i] = out[gn_inside(-i, width, p->method, (int)p->period_x)];
        out[width - 1 + i] = out[gn_inside(width - 1 + i, width, p->method, (int)p->period_x)];
    }
}

typedef struct block {
    uint16_t red_blue[BLOCK], green_brightest[BLOCK];
} block;

typedef struct extremes {
    uint32_t saturated, at_black;
} extremes;

GN_FN void bin_pixel(block *restrict out, size_t i, extremes *e, float red, float green, float blue,
                     float fourth, float unit)
{
    const gn_binned pixel = gn_bin_pixel(red, green, blue, fourth, unit);
    out->red_blue[i] = (uint16_t)(pixel.red << 8 | pixel.blue);
    out->green_brightest[i] = (uint16_t)(pixel.green << 8 | pixel.brightest);
    e->saturated += pixel.saturated;
    e->at_black += pixel.at_black;
}

static void count_block(gn_mosaic_tally *tally, const block *words, size_t n, extremes e)
{
    GN_ISA_NAME(gn_count).words(&tally->red_blue, words->red_blue, n, (gn_ahead){0});
    GN_ISA_NAME(gn_count).words(&tally->green_brightest, words->green_brightest, n, (gn_ahead){0});
    tally->saturated += e.saturated;
    tally->at_black += e.at_black;
}

GN_FN void count_own_colors(const float *restrict row, size_t width, size_t samples, size_t colors,
                            float unit, gn_mosaic_tally *tally)
{
    for (size_t x = 0; x < width; x += BLOCK, row += BLOCK * samples) {
        const size_t n = MIN(BLOCK, width - x);
        block words;
        extremes e = {0};
        for (size_t i = 0; i < n; i++) {
            const float *pixel = row + i * samples;
            bin_pixel(&words, i, &e, pixel[0], pixel[MIN(1, colors - 1)], pixel[MIN(2, colors - 1)],
                      pixel[colors - 1], unit);
        }
        count_block(tally, &words, n, e);
    }
}

static void count_undemosaiced(const gn_mosaic *m, int y, float *row, gn_mosaic_tally *tally)
{
    const gn_mosaic_params *p = &m->p;
    normalise(m, y, row);
    if (p->samples == 1)
        count_own_colors(row, p->width, 1, 1, p->unit, tally);
    else if (p->samples == 3)
        count_own_colors(row, p->width, 3, 3, p->unit, tally);
    else if (p->colors == 3)
        count_own_colors(row, p->width, 4, 3, p->unit, tally);
    else
        count_own_colors(row, p->width, 4, 4, p->unit, tally);
}

// A Bayer row is kept as its even columns and then its odd ones, so that all the lanes of a vector
// are at the same kind of photosite.
static void split_columns(const float *restrict row, int width, float *restrict even,
                          float *restrict odd)
{
    for (ptrdiff_t i = -1; i <= (width + 1) / 2; i++) {
        even[i] = row[2 * i];
        odd[i] = row[2 * i + 1];
    }
}

// `own` are the five rows in the pixels' columns, and `left` those in the columns before.
GN_FN extremes bin_bayer(block *restrict words, size_t n, const float *const own[5],
                         const float *const left[5], bool at_green, bool red_row, float unit)
{
    const float *up2 = own[0], *up = own[1], *centre = own[2], *down = own[3], *down2 = own[4];
    const float *up_left = left[1], *beside = left[2], *down_left = left[3];
    extremes e = {0};
    for (ptrdiff_t i = 0; i < (ptrdiff_t)n; i++) {
        const gn_cross c = {
            centre[i],         beside[i] + beside[i + 1],
            up[i] + down[i],   centre[i - 1] + centre[i + 1],
            up2[i] + down2[i], (up_left[i] + up_left[i + 1]) + (down_left[i] + down_left[i + 1]),
        };
        const float itself = GN_MALVAR_GAIN * c.centre;
        const float of_row =
            at_green ? gn_malvar_at_green(c, c.across1, c.across2, c.down2) : itself;
        const float green = at_green ? itself : gn_malvar_green(c);
        const float other =
            at_green ? gn_malvar_at_green(c, c.down1, c.down2, c.across2) : gn_malvar_opposite(c);
        const float blue = red_row ? other : of_row;
        bin_pixel(words, i, &e, red_row ? of_row : other, green, blue, blue, unit / GN_MALVAR_GAIN);
    }
    return e;
}

static void count_bayer(const gn_mosaic_params *p, int y, float *const rows[5],
                        gn_mosaic_tally *tally)
{
    const size_t half = gn_mosaic_pitch(p) / 2;
    const bool red_row = (uint32_t)y % 2 == p->red_y;
    for (uint32_t odd = 0; odd < 2; odd++) {
        const size_t count = (p->width + 1 - odd) / 2;
        const bool at_green = (odd == p->red_x) != red_row;
        for (size_t x = 0; x < count; x += BLOCK) {
            const float *own[5], *left[5];
            for (int i = 0; i < 5; i++) {
                own[i] = rows[i] + x + (odd ? half : 0);
                left[i] = rows[i] + x + (odd ? 0 : half - 1);
            }
            const size_t n = MIN(BLOCK, count - x);
            block words;
            const extremes e = at_green && red_row
                                   ? bin_bayer(&words, n, own, left, true, true, p->unit)
                               : at_green ? bin_bayer(&words, n, own, left, true, false, p->unit)
                               : red_row  ? bin_bayer(&words, n, own, left, false, true, p->unit)
                                          : bin_bayer(&words, n, own, left, false, false, p->unit);
            count_block(tally, &words, n, e);
        }
    }
}

// `colors` are the three rows' sites, from the column before `rows`' first on.
static void mean_of_neighbours(float *restrict out, size_t n, const float *const rows[3],
                               const uint32_t *const colors[3], uint32_t color)
{
    float sums[BLOCK + 2], counts[BLOCK + 2];
    n = MIN(n, BLOCK); // The bound always holds, but the analyser cannot know that.
    for (size_t i = 0; i < n + 2; i++) {
        const float a = colors[0][i] == color, b = colors[1][i] == color, c = colors[2][i] == color;
        sums[i] = a * (rows[0] - 1)[i] + b * (rows[1] - 1)[i] + c * (rows[2] - 1)[i];
        counts[i] = a + b + c;
    }
    for (size_t i = 0; i < n; i++) {
        const float mean =
            (sums[i] + sums[i + 1] + sums[i + 2]) / (counts[i] + counts[i + 1] + counts[i + 2]);
        const uint32_t own = -(uint32_t)(colors[1][i + 1] == color);
        out[i] = gn_float_of((gn_bits_of(rows[1][i]) & own) | (gn_bits_of(mean) & ~own));
    }
}

static void count_means(const gn_mosaic *m, int y, float *const rows[3], gn_mosaic_tally *tally)
{
    const gn_mosaic_params *p = &m->p;
    const uint32_t *colors[3];
    for (int i = 0; i < 3; i++)
        colors[i] = m->sites.color + (y + p->period_y + i - 1) % p->period_y * m->sites.span +
                    p->period_x - 1;
    const size_t step = (MIN(m->sites.span, BLOCK) / p->period_x - 2) * p->period_x;
    for (size_t x = 0; x < p->width; x += step) {
        const size_t n = MIN(step, p->width - x);
        float planes[4][BLOCK];
        for (uint32_t c = 0; c < 4; c++)
            if (c < p->colors)
                mean_of_neighbours(planes[c], n,
                                   (const float *[]){rows[0] + x, rows[1] + x, rows[2] + x}, colors,
                                   c);
            else
                memcpy(planes[c], planes[0], n * sizeof(float));
        block words;
        extremes e = {0};
        for (size_t i = 0; i < n; i++)
            bin_pixel(&words, i, &e, planes[0][i], planes[1][i], planes[2][i], planes[3][i],
                      p->unit);
        count_block(tally, &words, n, e);
    }
}

static void count(const gn_mosaic *m, int first_row, int end_row, float *scratch,
                  gn_mosaic_tally *tally)
{
    const size_t pitch = gn_mosaic_pitch(&m->p);
    float *spare = scratch + 5 * pitch + MARGIN;
    if (m->p.method == GN_DEMOSAIC_NONE) {
        for (int y = first_row; y < end_row; y++)
            count_undemosaiced(m, y, spare, tally);
        return;
    }
    const bool bayer = m->p.method == GN_DEMOSAIC_MALVAR;
    for (int y = first_row - 4; y < end_row; y++) {
        float *rows[5]; // A ring: y - 2 to y + 2, of which the last is new.
        for (int i = 0; i < 5; i++)
            rows[i] = scratch + (y + 5 + i) % 5 * pitch + MARGIN;
        load_row(m, y + 2, bayer ? spare : rows[4]);
        if (bayer)
            split_columns(spare, (int)m->p.width, rows[4], rows[4] + pitch / 2);
        if (y >= first_row && bayer)
            count_bayer(&m->p, y, rows, tally);
        else if (y >= first_row)
            count_means(m, y, rows + 1, tally);
    }
}

GN_FN void add_span(float *restrict sums, const float *restrict values,
                    const uint32_t *restrict colors, uint32_t color, size_t n, bool peak)
{
    for (size_t i = 0; i < n; i++) {
        const float value = gn_float_of(gn_bits_of(values[i]) & -(uint32_t)(colors[i] == color));
        sums[i] = peak ? gn_fmax(sums[i], value) : sums[i] + value;
    }
}

GN_FN void fold_columns(float *restrict out, const float *restrict columns, size_t count,
                        size_t span, bool peak)
{
    for (size_t i = 0; i < count; i++) {
        float folded = columns[i * span];
        for (size_t k = 1; k < span; k++)
            folded = peak ? gn_fmax(folded, columns[i * span + k]) : folded + columns[i * span + k];
        out[i] = folded;
    }
}

static bool skips(gn_cell_row row, int y)
{
    return row.skipped >> y % 4 & 1;
}

// Divides by the number of each cell's photosites, which repeats with the pattern.
static void to_means(const gn_mosaic *m, gn_cell_row row, float *sums)
{
    const gn_mosaic_params *p = &m->p;
    const size_t span = (size_t)row.side * p->samples, count = p->width / row.side,
                 repeat = 16 * (size_t)p->period_x;
    float scales[16 * GN_MAX_PERIOD];
    for (size_t i = 0; i < p->period_x; i++) {
        int found = 0;
        for (int y = row.index * row.side; y < (row.index + 1) * row.side; y++)
            for (size_t x = i * span; x < (i + 1) * span && !skips(row, y); x++)
                found +=
                    m->sites.color[y % p->period_y * m->sites.span + x % p->period_x] == row.color;
        for (size_t k = i; k < repeat; k += p->period_x)
            scales[k] = p->unit / (float)MAX(found, 1);
    }
    for (size_t first = 0; first < count; first += repeat)
        for (size_t i = 0, n = MIN(repeat, count - first); i < n; i++)
            sums[first + i] *= scales[i]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
}

static void cells(const gn_mosaic *m, gn_cell_row row, float *scratch, float *means, float *peaks)
{
    const size_t pitch = gn_mosaic_pitch(&m->p), span = (size_t)row.side * m->p.samples,
                 count = m->p.width / row.side;
    float *values = scratch, *sums = scratch + pitch, *tops = scratch + 2 * pitch;
    memset(sums, 0, (peaks ? 2 : 1) * pitch * sizeof *sums);
    for (int y = row.index * row.side; y < (row.index + 1) * row.side; y++) {
        if (skips(row, y))
            continue;
        normalise(m, y, values);
        EACH_SPAN(m, y, add_span(sums + x, values + x, m->sites.color + at, row.color, n, false))
        if (peaks)
            EACH_SPAN(m, y, add_span(tops + x, values + x, m->sites.color + at, row.color, n, true))
    }
    if (span == 2)
        fold_columns(means, sums, count, 2, false);
    else
        fold_columns(means, sums, count, span, false);
    to_means(m, row, means);
    if (peaks)
        fold_columns(peaks, tops, count, span, true);
    for (size_t i = 0; peaks && i < count; i++)
        peaks[i] *= m->p.unit;
}

static void roots(float *values, size_t count, float gain)
{
    for (size_t i = 0; i < count; i++)
        values[i] = sqrtf(gn_fmin(values[i] * gain, 16) + 0.125f);
}

// The taps 1, `middle`, 1.
GN_FN float three_taps(const float *values, size_t step, float middle)
{
    return values[0] + middle * values[step] + values[2 * step];
}

GN_FN float laplacian(const float *const rows[GN_DETAIL_ROWS], size_t i)
{
    return three_taps(rows[1] + i, 2, -2) + 2 * three_taps(rows[2] + i, 2, -2) +
           three_taps(rows[3] + i, 2, -2) + three_taps(rows[0] + i + 1, 1, 2) -
           2 * three_taps(rows[2] + i + 1, 1, 2) + three_taps(rows[4] + i + 1, 1, 2);
}

static void add_detail(float *restrict sums, const float *const one[GN_DETAIL_ROWS],
                       const float *const other[GN_DETAIL_ROWS], size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += laplacian(one, i) * laplacian(other, i) * (1.0f / 104);
}

GN_FN void take_codes(uint16_t *restrict codes, const uint16_t *restrict in, size_t step, size_t n)
{
    for (size_t i = 0; i < n; i++)
        codes[i] = in[i * step];
}

static void quantise(uint16_t *restrict codes, const float *restrict in, size_t step, size_t n,
                     float black, float range)
{
    for (size_t i = 0; i < n; i++) {
        const float value = gn_site_value(in[i * step], black, range, 1);
        const float code = gn_fmin(gn_fmax(value / range * UINT16_MAX + 0.5f, 1), UINT16_MAX - 1);
        codes[i] = value <= 0 ? 0 : value >= range ? UINT16_MAX : (uint16_t)code;
    }
}

static void survey(const gn_mosaic *m, int row, size_t first, gn_word_counts *counts)
{
    const size_t step = m->p.period_x, length = (size_t)m->p.width * m->p.samples;
    const size_t site = row % m->p.period_y * m->sites.span + first;
    for (size_t x = first; x < length; x += BLOCK * step) {
        const size_t n = MIN(BLOCK, (length - x + step - 1) / step);
        uint16_t codes[BLOCK];
        if (m->p.is_float)
            quantise(codes, (const float *)row_of(m, row) + x, step, n, m->sites.black[site],
                     m->sites.range[site]);
        else if (step == 2)
            take_codes(codes, (const uint16_t *)row_of(m, row) + x, 2, n);
        else
            take_codes(codes, (const uint16_t *)row_of(m, row) + x, step, n);
        GN_ISA_NAME(gn_count).words(counts, codes, n, (gn_ahead){0});
    }
}

const gn_mosaic_kernels GN_ISA_NAME(gn_mosaic) = {count, cells, roots, add_detail, survey};
