// A step onto a like place fits where the two are alike, and leaves a seam: whole patches that both
// frames see from nearly one spot, and share no point in.
#pragma once

#include "poses/map.h"

// Of the parts of a model between seams, marks the key frames of all but the largest as lost.
void gn_cut_at_seams(gn_map *map, int model);
