// Where the scene repeats itself, a false pose can have any number of inliers. Only those count for
// it that have no twin elsewhere.
#pragma once

#include "poses/flat/fit.h"

// A picture's features, and what the scene has like each.
typedef struct gn_lookup {
    const gn_features *features;
    gn_hit *hits;
    bool *in_pattern; // Whether features around it are in the scene more than once.
} gn_lookup;

bool gn_look_up(const gn_landmarks *landmarks, const gn_features *features, gn_lookup *lookup,
                gn_error *err);
void gn_lookup_clear(gn_lookup *lookup); // Accepts a zeroed one.

// About how many of the ties are of landmarks without a twin.
int gn_count_unique(const gn_landmarks *landmarks, const GArray *ties);

// The same for ties whose points another flat picture gave. Details that are too fine for the
// panoramas repeat wherever the landmarks around them do, of which `near` has those in view.
int gn_count_unique_details(const gn_landmarks *landmarks, const GArray *ties,
                            const GPtrArray *near);

// Whether so many unique ties prove a pose. Among many twins, a few more pass by chance.
static inline bool gn_is_proof(int unique, int ties)
{
    return unique >= 12 + MIN(ties - unique, 100) / 10;
}
