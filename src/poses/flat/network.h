// Bundle adjustment of flat pictures and their lenses, on their ties and the tracks between them.
#pragma once

#include "poses/flat/picture.h"

// Moves the chosen pictures, and each lens whose sharers are all among them, and measures their
// deviations. The other pictures stay where they are.
bool gn_adjust_pictures(const gn_album *album, const GArray *chosen, gn_error *err);
