// Straight edges in a small copy of a panorama. Edge pixels are linked into chains, which are split
// where they leave a great circle.
#include "base/memory.h"
#include "poses/world/world.h"

enum {
    MAX_WIDTH = 1200,
    MIN_PIXELS = 12,   // Of a segment.
    MAX_CHAIN = 512,   // In each direction.
    MIN_GRADIENT = 48, // Where a sharp step of one grey level gives 10.
    CELL = 16,         // The side of the squares in which light and detail are compared.
};

#define MAX_BEND     0.9  // Pixels that a segment may leave its chord by.
#define SAME_EDGE    0.90 // The cosine between the gradients of neighbours.
#define POLAR_MARGIN 0.08 // The share of the rows at each pole that is too stretched.

typedef struct finder {
    int width, height, margin;
    int16_t *smooth, *gx, *gy, *strength;
    int16_t *peaks;                   // Edge pixels that no chain has taken yet.
    double (*columns)[2], (*rows)[2]; // Sines and cosines.
    double pixel;                     // In radians.
    const camera *camera;
    gn_up_sighting *sighting;
} finder;

// Grey, filtered by (1 2 1) both ways, times 16. `gx` is used as room.
static void smooth(finder *f, const gn_image *rgb)
{
    const int w = f->width;
    for (int y = 0; y < f->height; y++) {
        const uint8_t *in = gn_image_row(rgb, y);
        int16_t *grey = f->gy, *out = f->gx + y * w;
        for (int x = 0; x < w; x++)
            grey[x + 1] = in[3 * x] + 2 * in[3 * x + 1] + in[3 * x + 2];
        grey[0] = grey[w];
        grey[w + 1] = grey[1];
        for (int x = 0; x < w; x++)
            out[x] = grey[x] + 2 * grey[x + 1] + grey[x + 2];
    }
    for (int i = w; i < w * (f->height - 1); i++)
        f->smooth[i] = (f->gx[i - w] + 2 * f->gx[i] + f->gx[i + w]) / 4;
}

// The first and last column are left out later.
static void differentiate(finder *f)
{
    const int w = f->width;
    const int16_t *s = f->smooth;
    for (int i = 2 * w; i < w * (f->height - 2); i++) {
        const int gx = s[i + 1] - s[i - 1], gy = s[i + w] - s[i - w];
        f->gx[i] = gx;
        f->gy[i] = gy;
        f->strength[i] = (int16_t)sqrtf((float)(gx * gx + gy * gy));
    }
}

static vec3 ray_at(const finder *f, int x, int y)
{
    return (vec3){f->rows[y][1] * f->columns[x][0], f->rows[y][0],
                  f->rows[y][1] * f->columns[x][1]};
}

static bool runs_down(const finder *f, int at)
{
    return abs(f->gx[at]) > abs(f->gy[at]);
}

// Marks the pixels where the gradient peaks across an edge.
static void mark_peaks(finder *f)
{
    const int w = f->width;
    for (int y = f->margin; y < f->height - f->margin; y++) {
        const int16_t *s = f->strength + y * w, *gx = f->gx + y * w, *gy = f->gy + y * w;
        int16_t *restrict peaks = f->peaks + y * w;
        for (int x = 2; x < w - 2; x++) {
            const int sideways = (s[x] > s[x - 1]) & (s[x] >= s[x + 1]);
            const int upwards = (s[x] > s[x - w]) & (s[x] >= s[x + w]);
            peaks[x] = (s[x] >= MIN_GRADIENT) & (abs(gx[x]) > abs(gy[x]) ? sideways : upwards);
        }
    }
}

// Where the edge at a peak lies, by a parabola.
static vec3 edge_ray(const finder *f, int at)
{
    const int x = at % f->width, y = at / f->width, step = runs_down(f, at) ? 1 : f->width;
    const int before = f->strength[at - step], after = f->strength[at + step];
    const double shift = 0.5 * (after - before) / (2 * f->strength[at] - before - after);
    const double *lon = f->columns[x], *lat = f->rows[y];
    const vec3 east = {lon[1] * lat[1], 0, -lon[0] * lat[1]};
    const vec3 south = {-lat[0] * lon[0], lat[1], -lat[0] * lon[1]};
    return add(ray_at(f, x, y), step == 1 ? scaled(east, shift * f->pixel)
                                          : scaled(south, shift * M_PI / f->height));
}

// Follows an edge from the pixel chain[0], one `way` (1 or -1), and takes its peaks. Writes them at
// chain[way], chain[2 * way] and so on, and returns how many there are.
static int follow(finder *f, int *chain, int way)
{
    const int w = f->width;
    for (int count = 0, at = chain[0]; count < MAX_CHAIN; count++) {
        const int gx = f->gx[at], gy = f->gy[at], aside = runs_down(f, at) ? 1 : w;
        const int ahead = at + way * (aside == 1 ? (gx > 0 ? w : -w) : (gy > 0 ? -1 : 1));
        const int next = f->peaks[ahead]           ? ahead
                         : f->peaks[ahead - aside] ? ahead - aside
                                                   : ahead + aside;
        if (!f->peaks[next] ||
            gx * f->gx[next] + gy * f->gy[next] < SAME_EDGE * f->strength[at] * f->strength[next])
            return count;
        f->peaks[next] = 0;
        chain[way * (count + 1)] = at = next;
    }
    return MAX_CHAIN;
}

static void add_segments(finder *f, const vec3 *rays, int count)
{
    if (count < MIN_PIXELS)
        return;
    const vec3 first = rays[0], last = rays[count - 1], chord = unit(cross(first, last));
    int worst = 1;
    for (int i = 2; i < count - 1; i++)
        worst = fabs(dot(chord, rays[i])) > fabs(dot(chord, rays[worst])) ? i : worst;
    if (fabs(dot(chord, rays[worst])) > MAX_BEND * f->pixel) {
        add_segments(f, rays, worst);
        add_segments(f, rays + worst + 1, count - worst - 1);
        return;
    }
    const double pixels = distance(first, last) / f->pixel;
    if (pixels < MIN_PIXELS - 1)
        return;
    mat3 scatter = {0};
    for (int i = 1; i < count - 1; i++) // The ends bend into corners.
        add_scaled_matrix(&scatter, outer(rays[i]), 1);
    const gn_line_segment s = {.normal = to_world(f->camera, least_direction(scatter, chord)),
                               .middle = to_world(f->camera, unit(add(first, last))),
                               .pixels = pixels};
    g_array_append_val(f->sighting->segments, s);
}

static void find_segments(finder *f)
{
    int chain[2 * MAX_CHAIN + 1], *middle = chain + MAX_CHAIN;
    vec3 rays[2 * MAX_CHAIN + 1];
    for (int at = 0; at < f->width * f->height; at++) {
        if (!f->peaks[at])
            continue;
        f->peaks[at] = 0;
        *middle = at;
        const int back = follow(f, middle, -1), count = back + 1 + follow(f, middle, 1);
        if (count < MIN_PIXELS)
            continue;
        for (int i = 0; i < count; i++)
            rays[i] = edge_ray(f, middle[i - back]);
        add_segments(f, rays, count);
    }
}

// Sums over the sphere, weighted by area.
typedef struct moments {
    double sum, squares;
    vec3 moment;
} moments;

static void add_value(moments *m, double value, vec3 ray, double area)
{
    m->sum += area * value;
    m->squares += area * value * value;
    m->moment = add(m->moment, scaled(ray, area * value));
}

// The correlation of the values with each axis. `ones` has the moments of the sphere itself.
static vec3 lean_of(const moments *m, const moments *ones)
{
    const double mean = m->sum / ones->sum, variance = m->squares / ones->sum - mean * mean + 0.01;
    return scaled(sub(m->moment, scaled(ones->moment, mean)), sqrt(3 / variance) / ones->sum);
}

typedef struct cell {
    float grey, edges, red, blue, glare; // Means.
} cell;

static cell cell_at(const finder *f, const gn_image *rgb, int left, int top)
{
    cell c = {0};
    for (int y = top; y < top + CELL; y++) {
        const uint8_t *row = gn_image_row(rgb, y);
        for (int x = left; x < left + CELL; x++) {
            float glare = f->smooth[y * f->width + x] / 4080.0f;
            for (int i = 0; i < 4; i++)
                glare *= glare;
            c = (cell){c.grey + f->smooth[y * f->width + x],
                       c.edges + f->strength[y * f->width + x], c.red + row[3 * x],
                       c.blue + row[3 * x + 2], c.glare + glare};
        }
    }
    const float n = CELL * CELL;
    return (cell){c.grey / n, c.edges / n, c.red / n, c.blue / n, c.glare / n};
}

static void find_sky(const finder *f, const gn_image *rgb)
{
    moments ones = {0}, light = {0}, blue = {0}, detail = {0}, glare = {0};
    for (int y = 2 + (f->height - 4) % CELL / 2; y + CELL <= f->height - 2; y += CELL) {
        for (int x = 0; x + CELL <= f->width; x += CELL) {
            const cell c = cell_at(f, rgb, x, y);
            const double area = f->rows[y + CELL / 2][1];
            const vec3 ray = to_world(f->camera, ray_at(f, x + CELL / 2, y + CELL / 2));
            add_value(&ones, 1, ray, area);
            add_value(&light, logf(160 + c.grey), ray, area);
            add_value(&blue, logf((10 + c.blue) / (10 + c.red)), ray, area);
            add_value(&detail, logf(16 + c.edges), ray, area);
            add_value(&glare, c.glare, ray, area);
        }
    }
    f->sighting->sky =
        sub(add(lean_of(&light, &ones), scaled(lean_of(&blue, &ones), 2)), lean_of(&detail, &ones));
    f->sighting->lamps = scaled(glare.moment, 1 / (glare.sum + 1e-30));
}

static void tabulate(double (*table)[2], int count, double span)
{
    for (int i = 0; i < count; i++) {
        table[i][0] = sin(((i + 0.5) / count - 0.5) * span);
        table[i][1] = cos(((i + 0.5) / count - 0.5) * span);
    }
}

static bool examine(const gn_image *rgb, const camera *from, gn_up_sighting *sighting,
                    gn_error *err)
{
    const size_t pixels = (size_t)rgb->width * rgb->height;
    finder f = {.width = rgb->width,
                .height = rgb->height,
                .margin = MAX(3, (int)(POLAR_MARGIN * rgb->height)),
                .smooth = gn_zalloc(5 * pixels, sizeof *f.smooth, err),
                .columns = gn_alloc(rgb->width + rgb->height, sizeof *f.columns, err),
                .pixel = 2 * M_PI / rgb->width,
                .camera = from,
                .sighting = sighting};
    const bool ok = f.smooth && f.columns;
    if (ok) {
        f.gx = f.smooth + pixels;
        f.gy = f.gx + pixels;
        f.strength = f.gy + pixels;
        f.peaks = f.strength + pixels;
        f.rows = f.columns + f.width;
        tabulate(f.columns, f.width, 2 * M_PI);
        tabulate(f.rows, f.height, M_PI);
        smooth(&f, rgb);
        differentiate(&f);
        mark_peaks(&f);
        find_segments(&f);
        find_sky(&f, rgb);
    }
    free(f.smooth);
    free(f.columns);
    return ok;
}

bool gn_sight(const char *path, const camera *from, gn_up_sighting *sighting, gn_error *err)
{
    *sighting = (gn_up_sighting){.segments = g_array_new(false, false, sizeof(gn_line_segment))};
    gn_image image;
    if (!gn_image_read(path, &(gn_image_read_params){.header_only = true}, &image, err))
        return false;
    int side = MAX(image.width, image.height);
    while (side > MAX_WIDTH) // Halving is what a JPEG decoder does, and it leaves edges straight.
        side /= 2;
    if (!gn_image_read_small(path, side, &image, err))
        return false;
    const bool ok =
        MIN(image.width, image.height) < 2 * CELL || examine(&image, from, sighting, err);
    gn_image_free(&image);
    return ok;
}
