// Dark corners alone prove nothing: a night sky and a black cap have them too. But those darken
// whole rows, while a lens lights the top and bottom of its circle in the very rows where the
// corners are dark. So the corners are compared with those arcs, at whichever level of black
// separates them best.
#include "capture/footage/circles.h"

#include <glib.h>
#include <math.h>

enum {
    GRID = 64,
    MAX_BLACK = 40, // Of the corners, with the flare that reaches them.
    MARGIN = 3,     // Above black, for noise.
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
    int count, up_to[MAX_BLACK + MARGIN + 1];
} tally;

static void add(tally *t, int level)
{
    t->count++;
    for (level = MAX(level, 0); level < (int)G_N_ELEMENTS(t->up_to); level++)
        t->up_to[level]++;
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
    gn_circles verdict = GN_NO_CIRCLES;
    for (int black = 0; black <= MAX_BLACK; black++) {
        const double lit_corners = 1 - (double)corners.up_to[black] / corners.count;
        const double lit_arcs = 1 - (double)arcs.up_to[black + MARGIN] / arcs.count;
        if (lit_corners < 0.15)
            verdict = MAX(verdict, lit_arcs > 0.3 + 2 * lit_corners ? GN_CIRCLES : GN_DARK_CORNERS);
    }
    return verdict;
}
