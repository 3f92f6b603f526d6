// The landmarks' descriptors, filed under the nearest of some words, so that a search of the whole
// scene reads only a few lists.
#pragma once

#include "poses/flat/landmarks.h"

typedef struct gn_index {
    const gn_landmarks *landmarks;
    int word_count;
    gn_descriptor *words;
    size_t *starts; // Of each word's entries, and the end.
    gn_descriptor *descriptors;
    uint32_t *observations;
} gn_index;

bool gn_index_init(gn_index *index, const gn_landmarks *landmarks, int workers,
                   const gn_monitor *monitor, gn_error *err);
void gn_index_clear(gn_index *index); // Accepts a zeroed one.

// Distances are in lengths of a descriptor. Nothing is looked for beyond 0.3.
typedef struct gn_hit {
    int64_t observation; // The nearest, or -1.
    float distance;
    float elsewhere; // That of the nearest which lies apart from it.
} gn_hit;

gn_hit gn_index_find(const gn_index *index, const gn_descriptor *descriptor);
