// One picture often says little of its lens, and a wall seen squarely nothing. So the pictures of a
// camera share one wherever they agree on it, which a zoom or a second camera's do not.
#pragma once

#include "poses/flat/search.h"

typedef struct gn_flat_picture {
    const gn_flat_frame *frame;
    gn_placement placement;
    mat3 information; // How well its lens is known.
    int sharers;      // Of that lens, itself included.
} gn_flat_picture;

// Refits the placed pictures of one camera, and their lenses.
void gn_share_lenses(const gn_landmarks *landmarks, gn_flat_picture *const *pictures, int count);
