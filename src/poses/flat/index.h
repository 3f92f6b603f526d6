// Descriptors, filed under the nearest of some words, so that a search reads only a few lists.
#pragma once

#include "poses/keypoints.h"

typedef struct gn_index {
    int word_count;
    gn_descriptor *words;
    size_t *starts; // Of each word's entries, and the end.
    gn_descriptor *descriptors;
    uint32_t *labels;
} gn_index;

typedef struct gn_entry {
    const gn_descriptor *descriptor;
    uint32_t label;
} gn_entry;

bool gn_index_init(gn_index *index, const gn_entry *entries, size_t count,
                   const gn_flat_params *params, gn_error *err);
void gn_index_clear(gn_index *index); // Accepts a zeroed one.

enum { GN_MAX_FOUND = 48 };

typedef struct gn_found {
    uint32_t label;
    float distance; // In lengths of a descriptor.
} gn_found;

// The nearest within `reach`, by rising distance. Returns how many.
int gn_index_search(const gn_index *index, const gn_descriptor *descriptor, float reach,
                    gn_found found[GN_MAX_FOUND]);
