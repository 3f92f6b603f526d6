// Which flat pictures show the same, found without comparing all pairs.
#pragma once

#include "poses/flat/picture.h"

// Fills in each picture's overlaps. If one has another among them, the other has the one.
bool gn_find_overlaps(const gn_album *album, gn_error *err);
