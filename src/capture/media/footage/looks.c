#include "capture/media/footage/looks.h"

#include <glib.h>
#include <math.h>

enum {
    GRID = 64,
    MAX_BLACK = 40, // Of the corners, with the flare that reaches them.
    MAX_FLARE = 64, // Of their tips, in a bright scene.
    MARGIN = 3,     // Above black, for noise.
    EVEN = 6,       // How far lifted corners stray from their level.
};

// Luma at a point of a cell, which reaches from -1 to 1 each way. For RGB, the brightest channel.
static int level_at(const gn_displayed *view, const gn_cell *cell, double x, double y)
{
    const gn_picture *picture = &view->pictures[cell->picture];
    const gn_orientation o = view->orientation;
    const double u = cell->left + cell->width * (x + 1) / 2;
    const double v = cell->top + cell->height * (y + 1) / 2;
    const double across = o.transposed ? v : u, down = o.transposed ? u : v;
    int level = 0;
    for (int i = 0; i < (picture->matrix == GN_MATRIX_RGB ? 3 : 1); i++)
        level = MAX(level, gn_picture_level(picture, i, o.flip_x ? 1 - across : across,
                                            o.flip_y ? 1 - down : down));
    return MIN(level - (picture->full_range ? 0 : 16), 255);
}

// The middle of step `i` of `count`, from -1 to 1.
static double step(int i, int count)
{
    return (i + 0.5) * 2 / count - 1;
}

// How many samples there are, and how many are at most each level.
typedef struct histogram {
    int count, up_to[UINT8_MAX + 1];
} histogram;

static void add(histogram *t, int level)
{
    t->count++;
    t->up_to[MAX(level, 0)]++;
}

static void accumulate(histogram *t)
{
    for (int level = 1; level <= UINT8_MAX; level++)
        t->up_to[level] += t->up_to[level - 1];
}

static double share_outside(const histogram *t, int low, int high)
{
    const int within = t->up_to[MIN(high, UINT8_MAX)] - (low > 0 ? t->up_to[low - 1] : 0);
    return 1 - (double)within / t->count;
}

// Dark corners alone prove nothing: a night sky and a black cap have them too. But those darken
// whole rows, while a lens lights the top and bottom of its circle in the very rows where the
// corners are dark. So the corners are compared with those arcs, at a given level of black. A log
// profile lifts black to a grey that a dim room may have as well, so brighter corners must all be
// of nearly one level.
static gn_circles compare_at(const histogram *corners, const histogram *arcs, int black)
{
    const bool lifted = black > MAX_BLACK;
    const double lit_corners = lifted ? share_outside(corners, black - EVEN, black + EVEN)
                                      : share_outside(corners, 0, black);
    const double lit_arcs = share_outside(arcs, 0, black + (lifted ? EVEN : 0) + MARGIN);
    if (lit_corners >= 0.15)
        return GN_NO_CIRCLES;
    return lit_arcs > (lifted ? 0.5 : 0.3) + 2 * lit_corners ? GN_CIRCLES
           : lifted                                          ? GN_EVEN_CORNERS
                                                             : GN_DARK_CORNERS;
}

// Whether a row is of one level from this point out to its cell's side. Flare fades on the way.
static bool is_blank_beyond(const gn_displayed *view, const gn_cell *cell, double x, double y,
                            bool flare)
{
    enum { POINTS = 4 };
    int level = level_at(view, cell, x, y);
    for (int i = 1; i <= POINTS; i++) {
        const int next = level_at(view, cell, x + (copysign(0.99, x) - x) * i / POINTS, y);
        if (next > level + EVEN || (!flare && next < level - EVEN))
            return false;
        level = flare ? MIN(level, next) : level;
    }
    return true;
}

// Whether the very tips of all eight corners are dark, as they are however the rims glow.
static bool has_dark_tips(const gn_displayed *view, const gn_cell cells[2])
{
    for (int i = 0; i < 8; i++)
        if (level_at(view, &cells[i / 4], i & 1 ? -0.97 : 0.97, i & 2 ? -0.97 : 0.97) > MAX_FLARE)
            return false;
    return true;
}

// Whether a point differs from the circle that is `ratio` times as far out, both towards the centre
// and along its row. A sky that darkens upwards does only the first.
static bool is_rim(const gn_displayed *view, const gn_cell *cell, double x, double y, double ratio)
{
    enum { EDGE = 10 };
    const int level = level_at(view, cell, x, y);
    const double along = copysign(sqrt(fmax((x * x + y * y) * ratio * ratio - y * y, 0)), x);
    return abs(level_at(view, cell, x * ratio, y * ratio) - level) > EDGE &&
           abs(level_at(view, cell, along, y) - level) > EDGE;
}

// Whether all eight corners have an arc of sharp rim at this radius, with nothing to see beyond
// it. That finds circles on white, those that glow, and those that a cap partly covers.
static bool has_rims(const gn_displayed *view, const gn_cell cells[2], double radius)
{
    enum { FIRST = 20, LAST = 66, COUNT = LAST - FIRST + 1 };
    const double inner = radius - 0.04, outer = radius + 0.04;
    const bool flare = has_dark_tips(view, cells);
    int busy = 0;
    for (int corner = 0; corner < 8; corner++) {
        const gn_cell *cell = &cells[corner / 4];
        int edges = 0;
        for (int degrees = FIRST; degrees <= LAST; degrees++) {
            const double x = cos(degrees * M_PI / 180) * (corner & 1 ? -1 : 1);
            const double y = sin(degrees * M_PI / 180) * (corner & 2 ? -1 : 1);
            if (fmax(fabs(x), fabs(y)) * outer >= 0.99)
                continue;
            if (!is_blank_beyond(view, cell, x * outer, y * outer, flare))
                busy++;
            else if (is_rim(view, cell, x * outer, y * outer, inner / outer))
                edges++;
        }
        if (4 * edges < COUNT)
            return false;
    }
    return busy < COUNT;
}

gn_circles gn_find_circles(const gn_displayed *view, const gn_cell cells[2])
{
    histogram corners = {0}, arcs = {0};
    for (int n = 0; n < 2 * GRID * GRID; n++) {
        const double x = step(n % GRID, GRID), y = step(n / GRID / 2, GRID);
        const double radius = sqrt(x * x + y * y);
        if (radius > 1.12 || (radius > 0.76 && radius < 0.9 && fabs(y) > 0.58))
            add(radius > 1 ? &corners : &arcs, level_at(view, &cells[n / GRID % 2], x, y));
    }
    accumulate(&corners);
    accumulate(&arcs);
    gn_circles verdict = GN_NO_CIRCLES;
    for (int black = 0; black <= UINT8_MAX; black++)
        verdict = MAX(verdict, compare_at(&corners, &arcs, black));
    for (int percent = 92; percent <= 108 && verdict != GN_CIRCLES; percent += 4)
        verdict = has_rims(view, cells, percent / 100.0) ? GN_CIRCLES : verdict;
    return verdict;
}

bool gn_circles_reach(const gn_displayed *view, const gn_cell cells[2], double y)
{
    enum { POINTS = 8, LIT = 16 };
    int excess = 0;
    for (int i = 0; i < 2 * POINTS; i++) {
        const double x = 0.2 * step(i / 2, POINTS);
        excess += level_at(view, &cells[i % 2], x, y) -
                  level_at(view, &cells[i % 2], copysign(0.99, x) - x, y);
    }
    return excess > 2 * POINTS * LIT;
}

// The middle of a cell, which is inside any image circle, as its response to a small chequer. That
// ignores stripes, a horizon and vignetting, which unrelated views share. It is clipped, so that no
// single object decides.
enum {
    SIDE = 48,
    BOX = 3,
    SPOTS = SIDE - 2 * BOX + 1,
    FINE = 3,
    CLIP = 8 * BOX * BOX * FINE * FINE
};
typedef int detail[SPOTS][SPOTS];

static void find_detail(const gn_displayed *view, const gn_cell *cell, detail found)
{
    int sums[SIDE + 1][SIDE + 1] = {0}; // Of all above and to the left.
    for (int y = 0; y < SIDE * FINE; y++)
        for (int x = 0; x < SIDE * FINE; x++)
            sums[y / FINE + 1][x / FINE + 1] +=
                level_at(view, cell, 0.6 * step(x, SIDE * FINE), 0.6 * step(y, SIDE * FINE));
    for (int y = 1; y <= SIDE; y++)
        for (int x = 1; x <= SIDE; x++)
            sums[y][x] += sums[y - 1][x] + sums[y][x - 1] - sums[y - 1][x - 1];
    for (int y = 0; y < SPOTS; y++) {
        for (int x = 0; x < SPOTS; x++) {
            int response = 0;
            for (int k = 0; k < 9; k++)
                response += (k % 3 == 1 ? -2 : 1) * (k / 3 == 1 ? -2 : 1) *
                            sums[y + k / 3 * BOX][x + k % 3 * BOX];
            found[y][x] = CLAMP(response, -CLIP, CLIP);
        }
    }
}

// The correlation of some rows, with the second detail shifted sideways. Faint detail gives little.
static double correlate(detail a, detail b, int first_row, int rows, int shift)
{
    double product = 0, energy = 0;
    for (int y = first_row; y < first_row + rows; y++) {
        for (int x = MAX(-shift, 0); x < MIN(SPOTS, SPOTS - shift); x++) {
            const double p = a[y][x], q = b[y][x + shift];
            product += p * q;
            energy += (p * p + q * q) / 2 + CLIP * CLIP / 100.0;
        }
    }
    return product / energy;
}

// Parallax shifts near things sideways, so each band of rows finds its own shift.
bool gn_cells_are_alike(const gn_displayed *view, const gn_cell cells[2])
{
    enum { BANDS = 3, ROWS = SPOTS / BANDS, PARALLAX = 4 };
    detail a, b;
    find_detail(view, &cells[0], a);
    find_detail(view, &cells[1], b);
    double bands[BANDS] = {0}, repeat = 0;
    for (int shift = -PARALLAX; shift <= PARALLAX; shift++)
        for (int i = 0; i < BANDS; i++)
            bands[i] = fmax(bands[i], correlate(a, b, i * ROWS, ROWS, shift));
    const double median = fmax(fmin(bands[0], bands[1]), fmin(fmax(bands[0], bands[1]), bands[2]));
    if (median < 0.65)
        return false;
    for (int shift = 3 * BOX; shift < SPOTS * 2 / 3; shift++)
        repeat = fmax(repeat, fabs(correlate(a, a, 0, SPOTS, shift)));
    return repeat < 0.7 * median;
}

// The step across the edge is compared with steps as wide on either side of it. Black edges, as
// VR180 has, join nothing.
bool gn_cells_join(const gn_displayed *view, const gn_cell cells[2])
{
    const gn_image *plane = view->pictures->planes;
    const int pixels = view->orientation.transposed ? plane->height : plane->width;
    const double gap = fmin(fmax(2 / (pixels * cells->width), 0.004), 0.5);
    int across = 0, beside = 0, lit = 0;
    for (int row = 0; row < 4 * GRID; row++) {
        int levels[4];
        for (int i = 0; i < 4; i++)
            levels[i] = level_at(view, &cells[i / 2], (i < 2 ? 1 : -1) + (i - 1.5) * gap,
                                 step(row, 4 * GRID));
        across += abs(levels[2] - levels[1]);
        beside += abs(levels[1] - levels[0]) + abs(levels[3] - levels[2]);
        lit += levels[1] > 2 * MARGIN;
    }
    return lit > GRID && across < 1.5 * beside + 4 * GRID;
}

static const gn_cell whole[2] = {{0, 0, 0, 1, 1}, {0, 0, 0, 1, 1}};

// The mean step between places of a row that are an eighth of it apart.
static double variation_along(const gn_displayed *view, double y)
{
    int sum = 0;
    for (int i = 0; i < GRID; i++)
        sum += abs(level_at(view, whole, step(i, GRID), y) -
                   level_at(view, whole, step((i + GRID / 8) % GRID, GRID), y));
    return (double)sum / GRID;
}

gn_closure gn_find_closure(const gn_displayed *view)
{
    enum { ROWS = 4 * GRID, SHIFT = ROWS / 32 };
    const double edge = 1 - 1e-6;
    int across = 0, askew = 0;
    for (int row = 0; row < ROWS - SHIFT; row++) {
        const int left = level_at(view, whole, -edge, step(row, ROWS));
        across += abs(left - level_at(view, whole, edge, step(row, ROWS)));
        askew += abs(left - level_at(view, whole, edge, step(row + SHIFT, ROWS)));
    }
    if (askew < MARGIN * ROWS)
        return GN_PLAIN_EDGES;
    if (!gn_cells_join(view, whole))
        return GN_OPEN;
    if (4 * askew < 5 * across)
        return GN_PLAIN_EDGES;
    const double poles = fmax(variation_along(view, -edge), variation_along(view, edge));
    const double between = (variation_along(view, -0.3) + variation_along(view, 0.3)) / 2;
    return 2 * poles < between ? GN_CLOSED_SPHERE : GN_EDGES_JOIN;
}
