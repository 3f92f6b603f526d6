// What a picture shows, judged by its pixels: two image circles, two eyes, or a full turn.
#pragma once

#include "capture/media/footage/layout.h"

// The pictures of one moment, as they are displayed.
typedef struct gn_displayed {
    const gn_picture *pictures;
    gn_orientation orientation;
} gn_displayed;

typedef enum gn_circles {
    GN_NO_CIRCLES,   // Light falls where no lens would cast any.
    GN_EVEN_CORNERS, // They are of one grey, as a log profile makes black, but so is much else.
    GN_DARK_CORNERS, // They are black, but the picture is too dark elsewhere to tell.
    GN_CIRCLES,
} gn_circles;

// Whether each of two cells holds a fisheye's image circle.
gn_circles gn_find_circles(const gn_displayed *view, const gn_cell cells[2]);

// Whether their circles light this row, from -1 at the cells' top to 1 at their bottom.
bool gn_circles_reach(const gn_displayed *view, const gn_cell cells[2], double y);

// Whether two cells show the same view, as a stereo pair does. A pattern that repeats does not
// count.
bool gn_cells_are_alike(const gn_displayed *view, const gn_cell cells[2]);

// Whether the picture runs on from the first cell's right edge into the second's left edge.
bool gn_cells_join(const gn_displayed *view, const gn_cell cells[2]);

typedef enum gn_closure {
    GN_OPEN,          // Its left and right edges differ.
    GN_PLAIN_EDGES,   // They are too dark or too plain to tell.
    GN_EDGES_JOIN,    // As they may by chance, on a wall that is seen squarely.
    GN_CLOSED_SPHERE, // And its top and bottom rows each show one spot.
} gn_closure;

// Whether the whole picture closes on itself as a sphere does.
gn_closure gn_find_closure(const gn_displayed *view);
