// The last resort for a picture whose features prove no place, since they are few or all have
// twins. Each place that it would fit is tried against the panoramas' pixels.
#pragma once

#include "poses/flat/picture.h"

// Places those of the lost pictures that one place suits far better than any other.
bool gn_try_places(const gn_album *album, gn_error *err);
