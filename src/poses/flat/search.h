// Finding one flat picture in the scene. Where the scene repeats itself, a false pose can have any
// number of inliers. So several are tried, and one is believed only if landmarks that have no twin
// anywhere prove it.
#pragma once

#include "poses/flat/fit.h"
#include "poses/flat/index.h"

typedef struct gn_placement {
    gn_loss loss;
    gn_flat_view view;
    GArray *ties; // The inliers. NULL if it is lost.
} gn_placement;

// With a `lens` that is not NULL, the search starts from that.
gn_placement gn_flat_search(const gn_index *index, const gn_features *features,
                            const gn_flat_lens *lens);

// Looks again for the landmarks that a placement should see, and refits it with the lens it has.
void gn_flat_search_again(const gn_landmarks *landmarks, const gn_features *features,
                          gn_placement *placement);

// The median distance of its landmarks.
double gn_placement_depth(const gn_placement *placement);
