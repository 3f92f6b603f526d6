// A short signature of each pick, by which frames of one place are found without matching all
// pairs. It is a VLAD (Arandjelovic and Zisserman, "All about VLAD", 2013) over the frames' own
// vocabulary.
#pragma once

#include "poses/map.h"

enum { GN_WORDS = 32, GN_SIGNATURE_SIZE = GN_WORDS * GN_DESCRIPTOR_SIZE };

typedef struct gn_signature {
    int8_t values[GN_SIGNATURE_SIZE];
} gn_signature;

// One for each frame, to free(). A bridge's is zero.
gn_signature *gn_sign_frames(const gn_map *map, gn_error *err);

// The few best of many frames that are offered. It starts zeroed.
enum { GN_SHORTLIST = 2 };

typedef struct gn_shortlist {
    int count;
    int frames[GN_SHORTLIST];
    int likenesses[GN_SHORTLIST];
} gn_shortlist;

// Offers `other` by how like `frame` it is.
void gn_shortlist_offer(gn_shortlist *list, const gn_signature *signatures, int frame, int other);
