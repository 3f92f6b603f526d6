// A descriptor pools the positive and negative parts of both gradients over 4 x 4 regions of the
// plane that touches the sphere at the blob, turned to the dominant gradient. That is Winder and
// Brown's T2 block ("Learning local image descriptors", 2007), with RootSIFT's square root.
// In a flat picture that plane is the picture's own.
#include <glib.h>

#include "base/sort.h"
#include "poses/sampling.h"

enum { SIDE = 16, AREA = SIDE * SIDE, REGIONS = 4, DIRECTIONS = 32 };

// The distance between samples, in a blob's sizes.
#define SPACING             1.05
#define ORIENTATION_SPACING 0.7

typedef struct tables {
    float x[AREA], y[AREA];    // From the patch's centre, in samples.
    float window[AREA];        // The weight of a gradient in the orientation.
    float pool[REGIONS][SIDE]; // That of a row or column of gradients in each region.
    float cosines[DIRECTIONS], sines[DIRECTIONS];
} tables;

static void fill_tables(tables *t)
{
    for (int i = 0; i < AREA; i++) {
        const int row = i / SIDE, column = i % SIDE;
        t->x[i] = (float)column - (SIDE - 1) / 2.0f;
        t->y[i] = (float)row - (SIDE - 1) / 2.0f;
        const double r2 = pow(t->x[i] + 0.5, 2) + pow(t->y[i] + 0.5, 2);
        t->window[i] = r2 < 40 ? (float)exp(-r2 / (2 * 2.6 * 2.6)) : 0;
    }
    for (int i = 0; i < REGIONS * SIDE; i++) {
        const int region = i / SIDE;
        const double x = i % SIDE - (SIDE - 2) / 2.0, centre = (region - 1.5) * 3.2;
        t->pool[region][i % SIDE] = (float)(MAX(1 - fabs(x - centre) / 3.2, 0) * exp(-x * x / 98));
    }
    for (int i = 0; i < DIRECTIONS; i++) {
        t->cosines[i] = (float)cos(2 * M_PI * i / DIRECTIONS);
        t->sines[i] = (float)sin(2 * M_PI * i / DIRECTIONS);
    }
}

// Each lies between four samples, so the last row and column mean nothing.
typedef struct gradients {
    float x[AREA], y[AREA];
} gradients;

static vec3 normal_at(const gn_pyramid *pyramid, vec3 ray)
{
    return pyramid->flat ? (vec3){0, 0, 1} : ray;
}

// `right` is the step from one column to the next.
static void sample_gradients(const tables *t, const gn_pyramid *pyramid, const gn_image *plane,
                             vec3 ray, vec3 right, gradients *g)
{
    const vec3 down = cross(normal_at(pyramid, ray), right);
    float patch[AREA + 2 * SIDE];
    for (int i = 0; i < AREA; i += LANES) {
        const floats x = load(t->x + i), y = load(t->y + i);
        store(patch + i,
              sample(pyramid, plane, (float)ray.x + x * (float)right.x + y * (float)down.x,
                     (float)ray.y + x * (float)right.y + y * (float)down.y,
                     (float)ray.z + x * (float)right.z + y * (float)down.z));
    }
    memset(patch + AREA, 0, sizeof(float[2 * SIDE]));
    for (int i = 0; i < AREA; i += LANES) {
        const floats falling = load(patch + i + SIDE + 1) - load(patch + i);
        const floats rising = load(patch + i + 1) - load(patch + i + SIDE);
        store(g->x + i, falling + rising);
        store(g->y + i, falling - rising);
    }
}

// Each gradient votes for all directions, by the 16th power of the cosine between them.
static double dominant_direction(const tables *t, gradients *g)
{
    float weights[AREA], votes[DIRECTIONS] = {0};
    for (int i = 0; i < AREA; i += LANES) {
        const floats x = load(g->x + i), y = load(g->y + i), size = square_root(x * x + y * y) + 1;
        store(g->x + i, x / size);
        store(g->y + i, y / size);
        store(weights + i, size * load(t->window + i));
    }
    for (int d = 0; d < DIRECTIONS; d += LANES) {
        floats sum = {0};
        for (int i = SIDE; i < AREA - 2 * SIDE; i++) {
            floats c = g->x[i] * load(t->cosines + d) + g->y[i] * load(t->sines + d);
            c = larger(c, (floats){0} + 0.1f);
            c *= c, c *= c, c *= c;
            sum += weights[i] * (c * c);
        }
        store(votes + d, sum);
    }
    int best = 0;
    for (int d = 1; d < DIRECTIONS; d++)
        best = votes[d] > votes[best] ? d : best;
    const double before = votes[(best + DIRECTIONS - 1) % DIRECTIONS],
                 after = votes[(best + 1) % DIRECTIONS];
    const double offset = (after - before) / 2 / (2.0 * votes[best] - before - after + 1e-9);
    return (best + offset) * 2 * M_PI / DIRECTIONS;
}

static void pool(const tables *t, const gradients *g, float bins[REGIONS][REGIONS][4])
{
    for (int region = 0; region < REGIONS; region++) {
        float columns[4][SIDE];
        for (int x = 0; x < SIDE; x += LANES) {
            floats sums[4] = {0};
            for (int y = 0; y < SIDE - 1; y++) {
                const floats gx = t->pool[region][y] * load(g->x + y * SIDE + x);
                const floats gy = t->pool[region][y] * load(g->y + y * SIDE + x);
                sums[0] += magnitude(gx) + gx;
                sums[1] += magnitude(gx) - gx;
                sums[2] += magnitude(gy) + gy;
                sums[3] += magnitude(gy) - gy;
            }
            for (int k = 0; k < 4; k++)
                store(columns[k] + x, sums[k]);
        }
        memset(bins[region], 0, sizeof bins[region]);
        for (int x = 0; x < SIDE - 1; x++)
            for (int across = 0; across < REGIONS; across++)
                for (int k = 0; k < 4; k++)
                    bins[region][across][k] += t->pool[across][x] * columns[k][x];
    }
}

static void quantise(const float *bins, gn_descriptor *descriptor)
{
    float sum = 1;
    for (int i = 0; i < GN_DESCRIPTOR_SIZE; i++)
        sum += bins[i];
    const float scale = GN_DESCRIPTOR_LENGTH * GN_DESCRIPTOR_LENGTH / sum;
    for (int i = 0; i < GN_DESCRIPTOR_SIZE; i++) {
        const int value = (int)(sqrtf(bins[i] * scale) + 0.5f);
        descriptor->bins[i] = (uint8_t)MIN(value, 127);
    }
}

static void describe(const gn_pyramid *pyramid, const gn_keypoint *keypoints, int count,
                     gn_descriptor *descriptors)
{
    tables t;
    fill_tables(&t);
    // From top to bottom of each plane, which keeps its rows in the cache.
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * count + 1);
    for (int i = 0; i < count; i++) {
        const float octave = (float)(plane_for(pyramid, keypoints[i].size) - pyramid->planes);
        order[i] = (gn_ranked){2 * octave + keypoints[i].ray[1], i};
    }
    gn_sort(order, count, order + count);
    for (int n = 0; n < count; n++) {
        const int i = order[n].index;
        const double size = keypoints[i].size;
        const gn_image *plane = plane_for(pyramid, size);
        const vec3 ray =
            pyramid->flat ? gn_flat_place(&keypoints[i]) : vec_of_floats(keypoints[i].ray);
        const vec3 normal = normal_at(pyramid, ray), right = perpendicular(normal);
        gradients g;
        sample_gradients(&t, pyramid, plane, ray, scaled(right, ORIENTATION_SPACING * size), &g);
        const double angle = dominant_direction(&t, &g);
        const vec3 turned =
            add(scaled(right, cos(angle)), scaled(cross(normal, right), sin(angle)));
        sample_gradients(&t, pyramid, plane, ray, scaled(turned, SPACING * size), &g);
        float bins[REGIONS][REGIONS][4];
        pool(&t, &g, bins);
        quantise((const float *)bins, &descriptors[i]);
    }
}

const gn_descriptor_kernels GN_ISA_NAME(gn_describer) = {.describe = describe};
