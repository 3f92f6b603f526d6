// Dark corners alone prove nothing: a night sky and a black cap have them too. But those darken
// whole rows, while a lens lights the top and bottom of its circle in the very rows where the
// corners are dark. So the corners are compared with those arcs, at whichever level of black
// separates them best. A log profile lifts black to a grey that a dim room may have as well, so
// brighter corners must all be of nearly one level.
#include "capture/media/footage/circles.h"

#include <glib.h>
#include <math.h>

enum {
    GRID = 64,
    MAX_BLACK = 40, // Of the corners, with the flare that reaches them.
    MARGIN = 3,     // Above black, for noise.
    EVEN = 6,       // How far lifted corners stray from their level.
};

// The brightest of red, green and blue stands in for luma.
static int level_at(const gn_picture *picture, gn_orientation o, double u, double v)
{
    const double x = o.transposed ? v : u, y = o.transposed ? u : v;
    gn_picture one = *picture;
    int level = 0;
    for (int i = 0; i < (picture->matrix == GN_MATRIX_RGB ? 3 : 1); i++) {
        one.planes[0] = picture->planes[i];
        level = MAX(level, gn_picture_level(&one, o.flip_x ? 1 - x : x, o.flip_y ? 1 - y : y));
    }
    return MIN(level - (picture->full_range ? 0 : 16), 255);
}

// How many samples there are, and how many are at most each level.
typedef struct tally {
    int count, up_to[UINT8_MAX + 1];
} tally;

static void add(tally *t, int level)
{
    t->count++;
    t->up_to[MAX(level, 0)]++;
}

static void accumulate(tally *t)
{
    for (int level = 1; level <= UINT8_MAX; level++)
        t->up_to[level] += t->up_to[level - 1];
}

static double share_outside(const tally *t, int low, int high)
{
    const int within = t->up_to[MIN(high, UINT8_MAX)] - (low > 0 ? t->up_to[low - 1] : 0);
    return 1 - (double)within / t->count;
}

static gn_circles judge_at(const tally *corners, const tally *arcs, int black)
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

gn_circles gn_find_circles(const gn_picture *picture, gn_orientation orientation, double share)
{
    tally corners = {0}, arcs = {0};
    for (int row = 0; row < GRID; row++) {
        for (int column = 0; column < 2 * GRID; column++) {
            const double x = (column % GRID + 0.5) * 2 / GRID - 1, y = (row + 0.5) * 2 / GRID - 1;
            const double radius = sqrt(x * x + y * y);
            if (radius > 1.12 || (radius > 0.76 && radius < 0.9 && fabs(y) > 0.58))
                add(radius > 1 ? &corners : &arcs,
                    level_at(picture, orientation, (column + 0.5) / (2 * GRID),
                             (row + 0.5) / GRID * share));
        }
    }
    accumulate(&corners);
    accumulate(&arcs);
    gn_circles verdict = GN_NO_CIRCLES;
    for (int black = 0; black <= UINT8_MAX; black++)
        verdict = MAX(verdict, judge_at(&corners, &arcs, black));
    return verdict;
}
