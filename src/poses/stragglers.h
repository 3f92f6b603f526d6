// The picks that tracking left without a pose, or with one that the map has since moved from.
#pragma once

#include "poses/places.h"

// Locates those that have none in a model, where they may become key frames.
bool gn_adopt_stragglers(gn_map *map, int model, const gn_signature *signatures, gn_error *err);

// Locates afresh those of the model that are no key frames. One that cannot be is lost.
bool gn_relocate_resting(gn_map *map, int model, gn_error *err);
