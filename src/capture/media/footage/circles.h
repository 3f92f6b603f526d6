// Telling two image circles from a panorama, by looking.
#pragma once

#include "capture/media/pixels/picture.h"

typedef enum gn_circles {
    GN_NO_CIRCLES,   // Light falls where no lens would cast any.
    GN_EVEN_CORNERS, // They are of one grey, as a log profile makes black, but so is much else.
    GN_DARK_CORNERS, // They are black, but the picture is too dark elsewhere to tell.
    GN_CIRCLES,
} gn_circles;

// Looks at two squares side by side, which cover the top `share` of the displayed picture.
gn_circles gn_find_circles(const gn_picture *picture, gn_orientation orientation, double share);
