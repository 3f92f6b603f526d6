// Blobs place a feature to a few tenths of a pixel, which is too rough where a narrow lens sees one
// wall. So a patch around each tie is aligned with the panoramas nearby, and gives it a better
// point.
#pragma once

#include "poses/flat/picture.h"

// Improves the ties of the pictures that are placed, and refits them with the lenses they have.
bool gn_align(const gn_flat_params *params, gn_flat_picture *pictures, gn_error *err);
