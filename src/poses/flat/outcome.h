// The verdict on each flat picture, and the result that the caller gets.
#pragma once

#include "poses/flat/picture.h"

bool gn_flat_outcome(const gn_album *album, gn_flat_scene *flats, gn_error *err);
