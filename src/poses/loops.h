// Recognising places: between models, which then become one, and within a model, as loops.
#pragma once

#include "poses/graph.h"
#include "poses/places.h"

// Adds to `joints` a link for each two models that it makes one.
bool gn_merge_models(gn_map *map, const gn_signature *signatures, GArray *joints, gn_error *err);

// Adds to `loops` the links within a model that drift can account for.
bool gn_find_loops(const gn_map *map, int model, const gn_signature *signatures, GArray *loops,
                   gn_error *err);
