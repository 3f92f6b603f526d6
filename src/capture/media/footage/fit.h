// Adjusting two lenses until they agree on what both see.
#pragma once

#include "capture/media/footage/footage.h"

// What is not known of the lenses.
enum { GN_FIT_FOV = 1 << 0, GN_FIT_ROTATION = 1 << 1, GN_FIT_CENTRES = 1 << 2 };

// Adjusts the `unknown` parts of the footage's lenses. They stay as they are, and `*matched` is
// false, if the seam has too little detail to go by.
bool gn_fit_lenses(const gn_machine *machine, gn_footage *footage, const gn_picture *pictures,
                   unsigned unknown, bool *matched, gn_error *err);
