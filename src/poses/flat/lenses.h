// One picture often says little of its lens, and a wall seen squarely nothing. So the pictures of a
// camera share one wherever they agree on it, which a zoom or a second camera's do not.
#pragma once

#include "poses/flat/picture.h"

// Refits the placed pictures of one camera, and their lenses.
void gn_share_lenses(gn_flat_camera *camera);

// Whether a picture has a lens of its own, unlike its camera's others, that the panoramas do not
// bear out. Other flat pictures cannot: to them, zooming in looks like stepping closer.
bool gn_zoom_is_guessed(const gn_flat_picture *picture);
