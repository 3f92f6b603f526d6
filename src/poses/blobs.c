// The levels of an octave pass through rings of rows, so that they stay in the cache.
#include "poses/blobs.h"

#include <glib.h>

#include "base/memory.h"
#include "poses/vector.h"

enum {
    STEPS = 3,          // Levels for each doubling of the scale.
    LEVELS = STEPS + 2, // With one below and one above, to tell maxima.
    MAX_STRETCH = 6,    // Of a row, at 80 degrees. Nearer the poles nothing is looked for.
    MARGIN = 48,        // Columns that wrap round on each side of a row.
    GROUP = 4,          // Vectors that are summed side by side.
    MAX_TAPS = 15,      // Of a blur down the columns.
    RESPONSE_RING = 3,  // Rows.
};

typedef struct gaussian {
    int radius;
    float weights[MARGIN + 1];
} gaussian;

static gaussian gaussian_of(double sigma)
{
    gaussian g = {.radius = MIN((int)(2.8 * sigma + 0.6), MARGIN)};
    double weights[MARGIN + 1] = {1}, sum = 1;
    const double decay = exp(-0.5 / (sigma * sigma));
    double factor = decay;
    for (int i = 1; i <= g.radius; i++, factor *= decay * decay)
        sum += 2 * (weights[i] = weights[i - 1] * factor);
    for (int i = 0; i <= g.radius; i++)
        g.weights[i] = (float)(weights[i] / sum);
    return g;
}

static double stretch_of(const gn_pyramid *pyramid, int y, int height)
{
    return pyramid->flat ? 1 : MIN(1 / sin((y + 0.5) * M_PI / height), MAX_STRETCH);
}

static void wrap(const gn_pyramid *pyramid, float *row, int width)
{
    if (pyramid->flat) {
        for (int i = 0; i < MARGIN; i++)
            row[-1 - i] = row[0], row[width + i] = row[width - 1];
        return;
    }
    memcpy(row - MARGIN, row + width - MARGIN, MARGIN * sizeof *row);
    memcpy(row + width, row, MARGIN * sizeof *row);
}

// `taps[i]` is the row `i` steps from the centre, or without taps `row` is shifted by that much.
static inline __attribute__((always_inline)) void
convolve(float *out, const float *row, const float *const *taps, const gaussian *g, int width)
{
    for (size_t x = 0; x < (size_t)width; x += GROUP * LANES) {
        floats sums[GROUP];
#pragma GCC unroll 4
        for (size_t k = 0; k < GROUP; k++)
            sums[k] = g->weights[0] * load(row + x + k * LANES);
        for (int i = 1; i <= g->radius; i++) {
            const float *a = (taps ? taps[i] : row + i) + x, *b = (taps ? taps[-i] : row - i) + x;
#pragma GCC unroll 4
            for (size_t k = 0; k < GROUP; k++)
                sums[k] += g->weights[i] * (load(a + k * LANES) + load(b + k * LANES));
        }
#pragma GCC unroll 4
        for (size_t k = 0; k < GROUP; k++)
            store(out + x + k * LANES, sums[k]);
    }
}

static void blur_along(const gn_pyramid *pyramid, float *out, float *row, double sigma, int width)
{
    const gaussian g = gaussian_of(sigma);
    wrap(pyramid, row, width);
    convolve(out, row, NULL, &g, width);
}

static void store_row(const gn_image *plane, int y, const float *restrict row)
{
    uint16_t *restrict out = gn_image_row(plane, y);
    const int width = plane->width;
    for (int x = 0; x < width; x++)
        out[x] = (uint16_t)(int)(row[x] * 256 + 0.5f);
    out[width] = out[0];
}

// The taps of a Gaussian around `centre`, from the index returned.
static int taps_around(double centre, double sigma, int count, float *weights)
{
    const int first = (int)floor(centre - count / 2.0 + 1);
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += weights[i] = (float)exp(-0.5 * pow((first + i - centre) / sigma, 2));
    for (int i = 0; i < count; i++)
        weights[i] /= (float)sum;
    return first;
}

// The blur to add in the source's pixels, of which `ratio` make one of ours. They bring half a
// pixel of their own, and less than the minimum would not interpolate evenly.
static double added_blur(double ratio)
{
    return sqrt(MAX(pow(GN_BASE_BLUR * ratio, 2) - 0.25, 0.36));
}

static void sum_rows(float *restrict sums, const gn_image *luma, int first, const float *weights,
                     int count)
{
    const int width = luma->width;
    memset(sums, 0, width * sizeof *sums);
    for (int i = 0; i < count; i += 2) {
        const uint8_t *restrict a = gn_image_row(luma, CLAMP(first + i, 0, luma->height - 1));
        const uint8_t *restrict b = gn_image_row(luma, CLAMP(first + i + 1, 0, luma->height - 1));
        const float p = weights[i], q = weights[i + 1];
        for (int x = 0; x < width; x++)
            sums[x] += p * (float)a[x] + q * (float)b[x];
    }
}

// Columns go through linear interpolation, after a blur that leaves it nothing to get wrong.
static void resample_row(float *out, int width, const float *row, int from_width)
{
    const float ratio = (float)from_width / (float)width;
    floats index;
    for (int i = 0; i < LANES; i++)
        index[i] = (float)i + 0.5f;
    for (int x = 0; x < width; x += LANES) {
        const floats at = (index + (float)x) * ratio + 0.5f;
        const lanes right = __builtin_convertvector(at, lanes);
        const floats t = at - __builtin_convertvector(right, floats);
        const floats a = (floats)gather(row - 1, right * 4), b = (floats)gather(row, right * 4);
        store(out + x, a + (b - a) * t);
    }
}

static bool resample(const gn_image *luma, gn_pyramid *pyramid, gn_error *err)
{
    const gn_image *plane = &pyramid->planes[0];
    const double down = (double)luma->height / plane->height;
    const double across = (double)luma->width / plane->width;
    const int count = 2 * (int)ceil(2.5 * added_blur(down));
    const size_t stride = (MAX(luma->width, plane->width) + 2 * MARGIN + 128) / 64 * 64;
    float *memory = gn_zalloc(2 * stride + count, sizeof *memory, err);
    if (!memory)
        return false;
    float *a = memory + MARGIN, *b = a + stride, *weights = memory + 2 * stride;
    for (int y = 0; y < plane->height; y++) {
        const int first = taps_around((y + 0.5) * down - 0.5, added_blur(down), count, weights);
        sum_rows(a, luma, first, weights, count);
        const double sigma = added_blur(across * stretch_of(pyramid, y, plane->height));
        blur_along(pyramid, b, a, MIN(sigma, MARGIN / 3.0), luma->width);
        wrap(pyramid, b, luma->width);
        if (luma->width != plane->width)
            resample_row(a, plane->width, b, luma->width);
        store_row(plane, y, luma->width != plane->width ? a : b);
    }
    free(memory);
    return true;
}

typedef struct octave {
    const gn_pyramid *pyramid;
    const gn_image *plane;
    int width, height;
    size_t stride;
    float *rows; // A spare row, the ring of each level's responses, and that of each level.
    int first[LEVELS], ring[LEVELS];
    int made[LEVELS];
    double added[LEVELS]; // The blur that makes each level from the one before.
    gaussian down[LEVELS];
} octave;

static double blur_of(double level)
{
    return GN_BASE_BLUR * exp2(level / STEPS);
}

static float *row_at(const octave *o, int index)
{
    return o->rows + index * o->stride + MARGIN;
}

static float *level_row(const octave *o, int level, int y)
{
    return row_at(o, o->first[level] + CLAMP(y, 0, o->height - 1) % o->ring[level]);
}

static float *response_row(const octave *o, int level, int y)
{
    return row_at(o, 1 + level * RESPONSE_RING + y % RESPONSE_RING);
}

static void load_row(float *restrict out, const uint16_t *restrict row, int width)
{
    for (int x = 0; x < width; x++)
        out[x] = (float)row[x] * (1.0f / 256);
}

static void make_rows(octave *o, int level, int last)
{
    for (; o->made[level] <= MIN(last, o->height - 1); o->made[level]++) {
        const int y = o->made[level], radius = o->down[level].radius;
        float *out = level_row(o, level, y), *spare = row_at(o, 0);
        if (level == 0) {
            load_row(out, gn_image_row(o->plane, y), o->width);
        } else {
            const float *taps[MAX_TAPS] = {0};
            make_rows(o, level - 1, y + radius);
            for (int i = -radius; i <= radius; i++)
                taps[MAX_TAPS / 2 + i] = level_row(o, level - 1, y + i);
            convolve(spare, level_row(o, level - 1, y), taps + MAX_TAPS / 2, &o->down[level],
                     o->width);
            blur_along(o->pyramid, out, spare,
                       o->added[level] * stretch_of(o->pyramid, y, o->height), o->width);
        }
        wrap(o->pyramid, out, o->width);
    }
}

// The determinant of the Hessian, scaled so that a round blob gives the square of its contrast.
static void respond(const octave *o, int level, int y)
{
    const double stretch = stretch_of(o->pyramid, y, o->height);
    const int k = (int)(stretch + 0.3);
    const float scale = (float)pow(4 * pow(blur_of(level), 2) * stretch / k, 2);
    const float *up = level_row(o, level, y - 1), *row = level_row(o, level, y),
                *down = level_row(o, level, y + 1);
    float *out = response_row(o, level, y);
    for (int x = 0, width = o->width; x < width; x += LANES) {
        const floats twice = 2 * load(row + x);
        const floats xx = load(row + x - k) + load(row + x + k) - twice;
        const floats yy = load(up + x) + load(down + x) - twice;
        const floats xy =
            0.25f * (load(up + x - k) - load(up + x + k) + load(down + x + k) - load(down + x - k));
        store(out + x, scale * (xx * yy - xy * xy));
    }
    out[-1] = out[o->width - 1];
    out[o->width] = out[0];
}

// The responses around a sample, by level, row and column.
typedef const float *neighbourhood[3][3];

static double at(neighbourhood n, int level, int y, int x)
{
    return n[1 + level][1 + y][x];
}

// The offset to the peak of the quadric through a maximum and its neighbours.
static vec3 peak_offset(neighbourhood n, int x)
{
    const double twice = 2 * at(n, 0, 0, x);
    const vec3 slope = {at(n, 0, 0, x + 1) - at(n, 0, 0, x - 1), at(n, 0, 1, x) - at(n, 0, -1, x),
                        at(n, 1, 0, x) - at(n, -1, 0, x)};
    const double xy =
        (at(n, 0, 1, x + 1) - at(n, 0, 1, x - 1) - at(n, 0, -1, x + 1) + at(n, 0, -1, x - 1)) / 4;
    const double xs =
        (at(n, 1, 0, x + 1) - at(n, 1, 0, x - 1) - at(n, -1, 0, x + 1) + at(n, -1, 0, x - 1)) / 4;
    const double ys = (at(n, 1, 1, x) - at(n, 1, -1, x) - at(n, -1, 1, x) + at(n, -1, -1, x)) / 4;
    const mat3 curvature = {{{at(n, 0, 0, x + 1) + at(n, 0, 0, x - 1) - twice, xy, xs},
                             {xy, at(n, 0, 1, x) + at(n, 0, -1, x) - twice, ys},
                             {xs, ys, at(n, 1, 0, x) + at(n, -1, 0, x) - twice}}};
    return solve3(&curvature, scaled(slope, -0.5));
}

static bool add_blob(gn_blobs *blobs, gn_blob blob, gn_error *err)
{
    if (!gn_grow(&blobs->all, &blobs->capacity, blobs->count + 1, sizeof blob, err))
        return false;
    blobs->all[blobs->count++] = blob;
    return true;
}

static inline floats largest_around(const float *const rows[3], int x, floats centre)
{
    floats most = larger(centre, larger(load(rows[1] + x - 1), load(rows[1] + x + 1)));

#pragma GCC unroll 3
    for (int i = -1; i <= 1; i++)
        most = larger(most, larger(load(rows[0] + x + i), load(rows[2] + x + i)));
    return most;
}

static bool find_maxima(const octave *o, int level, int y, float threshold, gn_blobs *blobs,
                        gn_error *err)
{
    const double stretch = stretch_of(o->pyramid, y, o->height);
    neighbourhood n;
    for (int i = 0; i < 9; i++)
        n[i / 3][i % 3] = response_row(o, level + i / 3 - 1, y + i % 3 - 1);
    for (int x = 0; x < o->width; x += LANES) {
        const floats value = load(n[1][1] + x);
        const floats across = larger(load(n[0][1] + x), load(n[2][1] + x));
        lanes peaks = value > largest_around(n[1], x, larger(across, threshold + (floats){0}));
        if (!any_negative(peaks))
            continue;
        peaks &= value > largest_around(n[0], x, largest_around(n[2], x, across));
        for (int i = any_negative(peaks) ? 0 : LANES; i < LANES; i++) {
            const vec3 d = peaks[i] && x + i < o->width ? peak_offset(n, x + i) : (vec3){NAN};
            if (!(fabs(d.x) < stretch && fabs(d.y) < 1 && fabs(d.z) < 1))
                continue;
            const gn_blob blob = {
                .u = (float)((x + i + 0.5 + d.x) / o->width),
                .v = (float)((y + 0.5 + d.y) / o->height),
                .size = (float)(blur_of(level + d.z) * o->pyramid->span[1] / o->height),
                .contrast = sqrtf(value[i]),
            };
            if (!add_blob(blobs, blob, err))
                return false;
        }
    }
    return true;
}

static void halve(const octave *o, int y, const gn_image *next)
{
    const float *restrict a = level_row(o, STEPS, y - 1), *restrict b = level_row(o, STEPS, y);
    float *restrict half = row_at(o, 0);
    const size_t width = next->width;
    for (size_t x = 0; x < width; x++)
        half[x] = 0.25f * (a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1]);
    store_row(next, y / 2, half);
}

static bool detect(gn_pyramid *pyramid, int index, float min_contrast, gn_blobs *blobs,
                   gn_error *err)
{
    const gn_image *plane = &pyramid->planes[index];
    octave o = {.pyramid = pyramid, .plane = plane, .width = plane->width, .height = plane->height};
    o.stride = (o.width + 63) / 64 * 64 + 2 * MARGIN + 16;
    // A level is made ahead of the responses by the radii of all the blurs after it.
    int rows = 1 + LEVELS * RESPONSE_RING;
    for (int level = LEVELS - 1, ahead = 0, reach = 0; level >= 0; level--) {
        o.first[level] = rows;
        rows += o.ring[level] = MAX(ahead + 3, 2 * reach + 1);
        o.added[level] = sqrt(pow(blur_of(level), 2) - pow(blur_of(level - 1), 2));
        o.down[level] = gaussian_of(o.added[level]);
        ahead += reach = o.down[level].radius;
    }
    o.rows = gn_zalloc(rows * o.stride, sizeof *o.rows, err);
    bool ok = o.rows;
    for (int y = 0; ok && y < o.height; y++) {
        make_rows(&o, blobs ? LEVELS - 1 : STEPS, y + 1);
        for (int level = 0; blobs && level < LEVELS; level++)
            respond(&o, level, y);
        if (y % 2 && index + 1 < pyramid->octaves)
            halve(&o, y, plane + 1);
        if (!blobs || y < 2 || stretch_of(pyramid, y - 1, o.height) >= MAX_STRETCH)
            continue;
        for (int level = 1; ok && level <= STEPS; level++)
            ok = find_maxima(&o, level, y - 1, min_contrast * min_contrast, blobs, err);
    }
    free(o.rows);
    return ok;
}

const gn_blob_kernels GN_ISA_NAME(gn_blob_finder) = {.resample = resample, .detect = detect};
