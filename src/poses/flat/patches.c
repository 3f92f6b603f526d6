// Lucas and Kanade's method with an affine warp, in the inverse compositional form and with linear
// changes of appearance (Baker, Gross and Matthews, "Lucas-Kanade 20 years on: part 3", 2003).
#include "poses/flat/patches.h"

#include <glib.h>

#include "poses/sampling.h"

enum { SIDE = GN_PATCH_SIDE, AREA = GN_PATCH_AREA, ROUNDS = 6 };

// What the panorama is taken to be a sum of. The second derivatives let it be more or less blurred.
// The shift comes last, so that its variance can be read off the factor.
enum { ONE, LEVEL, XX, YY, XY, X_BY_X, Y_BY_X, X_BY_Y, Y_BY_Y, X, Y, TERMS };

#define MAX_SHIFT 3.0  // In samples.
#define BLUR      1.0f // The most that a plane may have, in samples.

static const float offsets[SIDE] = {-7.5f, -6.5f, -5.5f, -4.5f, -3.5f, -2.5f, -1.5f, -0.5f,
                                    0.5f,  1.5f,  2.5f,  3.5f,  4.5f,  5.5f,  6.5f,  7.5f};
static const float inner[SIDE] = {0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0};

static floats along(double centre, double right, double down, int at)
{
    return (float)(centre + offsets[at / SIDE] * down) + load(offsets + at % SIDE) * (float)right;
}

static bool cut(const gn_pyramid *flat, const gn_flat_lens *lens, const gn_grid *grid,
                gn_patch *patch)
{
    const double spacing = length(grid->right), reach = spacing * SIDE / 2;
    if (fabs(grid->centre.x) + reach > flat->span[0] / 2 ||
        fabs(grid->centre.y) + reach > flat->span[1] / 2)
        return false;
    const gn_image *plane = plane_for(flat, BLUR * spacing);
    const float zoom = (float)(lens->focal / grid->centre.z);
    for (int i = 0; i < AREA; i += LANES) {
        const floats x = along(grid->centre.x, grid->right.x, grid->down.x, i);
        const floats y = along(grid->centre.y, grid->right.y, grid->down.y, i);
        floats scale = (floats){0} + 1;
        for (int round = 0; round < 4; round++) {
            const floats r2 = (x * x + y * y) * scale * scale;
            scale = zoom * (1 + r2 * ((float)lens->k1 + r2 * (float)lens->k2));
        }
        store(patch->levels + i, sample(flat, plane, x * scale, y * scale, scale));
    }
    return true;
}

static void draw(const gn_pyramid *flat, const gn_grid *g, const gn_image *picture)
{
    const gn_image *plane = plane_for(flat, 1.5 * sqrt(length(cross(g->right, g->down))));
    for (int row = 0; row < picture->height; row++) {
        const vec3 middle = add(g->centre, scaled(g->down, row + 0.5 - picture->height / 2.0));
        for (int i = 0; i < picture->width; i += LANES) {
            const floats way = load(offsets) + (float)(i + (SIDE - picture->width) / 2.0);
            const floats x = (float)middle.x + way * (float)g->right.x,
                         y = (float)middle.y + way * (float)g->right.y;
            store_bytes((uint8_t *)gn_image_row(picture, row) + i,
                        __builtin_convertvector(sample(flat, plane, x, y, x) / 256, lanes));
        }
    }
}

// Over all samples but the outermost.
static double inner_product(const float *a, const float *b)
{
    float columns[SIDE], sum = 0;
    for (int x = 0; x < SIDE; x += LANES) {
        floats sums = {0};
        for (int i = SIDE + x; i < AREA - SIDE; i += SIDE)
            sums += load(a + i) * load(b + i);
        store(columns + x, sums * load(inner + x));
    }
    for (int x = 0; x < SIDE; x++)
        sum += columns[x];
    return sum;
}

typedef struct model {
    float terms[TERMS][AREA];
    double factor[TERMS][TERMS]; // Cholesky's lower one, of their products.
} model;

static void fill_terms(const gn_patch *patch, model *m)
{
    float padded[AREA + 2] = {0};
    const float *levels = memcpy(padded + 1, patch->levels, sizeof patch->levels);
    for (int i = SIDE; i < AREA - SIDE; i += LANES) {
        const float *p = levels + i;
        const floats x = load(offsets + i % SIDE), here = load(p);
        const floats dx = (load(p + 1) - load(p - 1)) / 2,
                     dy = (load(p + SIDE) - load(p - SIDE)) / 2;
        const floats terms[TERMS] = {
            [ONE] = (floats){0} + 1,
            [LEVEL] = here - levels[AREA / 2 + SIDE / 2],
            [XX] = load(p + 1) + load(p - 1) - 2 * here,
            [YY] = load(p + SIDE) + load(p - SIDE) - 2 * here,
            [XY] =
                load(p + SIDE + 1) + load(p - SIDE - 1) - load(p + SIDE - 1) - load(p - SIDE + 1),
            [X_BY_X] = dx * x,
            [Y_BY_X] = dy * x,
            [X_BY_Y] = dx * offsets[i / SIDE],
            [Y_BY_Y] = dy * offsets[i / SIDE],
            [X] = dx,
            [Y] = dy,
        };
        for (int k = 0; k < TERMS; k++)
            store(m->terms[k] + i, terms[k]);
    }
}

static bool factorise(model *m)
{
    for (int i = 0; i < TERMS; i++) {
        for (int k = 0; k <= i; k++) {
            double sum = inner_product(m->terms[i], m->terms[k]) * (i == k ? 1.00001 : 1);
            for (int n = 0; n < k; n++)
                sum -= m->factor[i][n] * m->factor[k][n];
            if (i == k && !(sum > 0))
                return false;
            m->factor[i][k] = i == k ? sqrt(sum) : sum / m->factor[k][k];
        }
    }
    return true;
}

// Fits the terms to the levels. Returns the sum of squares that is left, and in `*whole` that about
// the mean.
static double regress(const model *m, const float *levels, double weights[TERMS], double *whole)
{
    double left = inner_product(levels, levels);
    for (int i = 0; i < TERMS; i++) {
        weights[i] = inner_product(m->terms[i], levels);
        for (int k = 0; k < i; k++)
            weights[i] -= m->factor[i][k] * weights[k];
        weights[i] /= m->factor[i][i];
        left -= weights[i] * weights[i];
        if (i == ONE)
            *whole = left;
    }
    for (int i = TERMS; i-- > 0;) {
        for (int k = i + 1; k < TERMS; k++)
            weights[i] -= m->factor[k][i] * weights[k];
        weights[i] /= m->factor[i][i];
    }
    return MAX(left, 1e-4 * *whole);
}

static void sample_sphere(const gn_pyramid *sphere, const gn_image *plane, const gn_grid *g,
                          float levels[AREA])
{
    for (int i = SIDE; i < AREA - SIDE; i += LANES)
        store(levels + i, sample(sphere, plane, along(g->centre.x, g->right.x, g->down.x, i),
                                 along(g->centre.y, g->right.y, g->down.y, i),
                                 along(g->centre.z, g->right.z, g->down.z, i)));
    const float middle = levels[AREA / 2 + SIDE / 2];
    for (int i = SIDE; i < AREA - SIDE; i += LANES)
        store(levels + i, load(levels + i) - middle);
}

static vec3 moved(const gn_grid *g, vec3 v, const double *step, double share)
{
    return sub(v, scaled(add(scaled(g->right, step[0]), scaled(g->down, step[1])), share));
}

// The mean of the shift's two variances, if each sample has one of 1.
static double shift_variance(const model *m)
{
    const double x = m->factor[X][X], y = m->factor[Y][Y], xy = m->factor[Y][X];
    return (1 / (x * x) + (1 + xy * xy / (x * x)) / (y * y)) / 2;
}

static const gn_image *plane_under(const gn_pyramid *sphere, const gn_grid *g)
{
    return plane_for(sphere, BLUR * gn_grid_angle(g));
}

static void remove_slope(const float *levels, float out[AREA])
{
    float terms[3][AREA];
    for (int i = SIDE; i < AREA - SIDE; i += LANES) {
        store(terms[0] + i, (floats){0} + 1);
        store(terms[1] + i, load(offsets + i % SIDE));
        store(terms[2] + i, (floats){0} + offsets[i / SIDE]);
    }
    float weights[3];
    for (int k = 0; k < 3; k++)
        weights[k] = (float)(inner_product(levels, terms[k]) / inner_product(terms[k], terms[k]));
    for (int i = SIDE; i < AREA - SIDE; i += LANES)
        store(out + i, load(levels + i) - weights[0] - weights[1] * load(terms[1] + i) -
                           weights[2] * load(terms[2] + i));
}

static double correlate(const gn_pyramid *sphere, const gn_patch *patch, const gn_grid *grid)
{
    float a[AREA], b[AREA];
    sample_sphere(sphere, plane_under(sphere, grid), grid, b);
    remove_slope(patch->levels, a);
    remove_slope(b, b);
    return inner_product(a, b) / sqrt(inner_product(a, a) * inner_product(b, b) + 1);
}

static gn_alignment align(const gn_pyramid *sphere, const gn_patch *patch, const gn_grid *grid)
{
    model m;
    gn_grid g = *grid;
    fill_terms(patch, &m);
    const gn_image *plane = plane_under(sphere, grid);
    double shift[2] = {0};
    for (int round = factorise(&m) ? 0 : ROUNDS; round < ROUNDS; round++) {
        float levels[AREA];
        double w[TERMS], whole = 0;
        sample_sphere(sphere, plane, &g, levels);
        const double left = regress(&m, levels, w, &whole), gain = w[LEVEL];
        const double step = hypot(w[X], w[Y]) / gain, share = MIN(1, 1 / step) / gain;
        shift[0] += share * w[X], shift[1] += share * w[Y];
        const double warp = hypot(hypot(w[X_BY_X], w[Y_BY_X]), hypot(w[X_BY_Y], w[Y_BY_Y])) / gain;
        if (!(gain > 0.15 && gain < 6 && warp < 0.7 && hypot(shift[0], shift[1]) < MAX_SHIFT))
            break;
        g = (gn_grid){moved(&g, g.centre, w + X, share), moved(&g, g.right, w + X_BY_X, share),
                      moved(&g, g.down, w + X_BY_Y, share)};
        if (step + 4 * warp < 0.1)
            return (gn_alignment){g, 1 - left / whole,
                                  sqrt(left / AREA * shift_variance(&m)) / gain};
    }
    return (gn_alignment){*grid};
}

const gn_patch_kernels GN_ISA_NAME(gn_patcher) = {
    .cut = cut, .draw = draw, .align = align, .correlate = correlate};
