// Finding one flat picture in the scene. Several places are tried, and the best proven one wins.
#pragma once

#include "poses/flat/proof.h"

typedef struct gn_placement {
    gn_loss loss;
    gn_flat_view view;
    GArray *ties; // The inliers. NULL if it is lost.
} gn_placement;

// With a `lens` that is not NULL, the search starts from that.
gn_placement gn_flat_search(const gn_landmarks *landmarks, const gn_lookup *lookup,
                            const gn_flat_lens *lens);

// From a rough view to all its inliers. The lens moves too, unless it is `known`.
bool gn_flat_grow(const gn_landmarks *landmarks, const gn_features *features,
                  gn_placement *placement, bool known);

// Removes the ties that fit the view roughly.
void gn_remove_explained(GArray *ties, const gn_flat_view *view);

// Whether two placements take the picture for the same things, if from another distance.
bool gn_are_alike(const gn_placement *a, const gn_placement *b);

// Looks again for the landmarks that a placement should see, and refits it with the lens it has.
void gn_flat_search_again(const gn_landmarks *landmarks, const gn_features *features,
                          gn_placement *placement);

// Adds the ties that fit, and moves nothing: for a placement that other flat pictures hold.
void gn_flat_glean(const gn_landmarks *landmarks, const gn_features *features,
                   gn_placement *placement);

// The features as a panorama in the camera's place would have them. To g_free().
gn_features *gn_through_lens(const gn_features *features, const gn_flat_lens *lens);

// The landmarks that a view may see, of the panoramas that see most of the ties or else are
// nearest.
GPtrArray *gn_landmarks_in_view(const gn_landmarks *landmarks, const GArray *ties,
                                const gn_flat_view *view);

// The median distance of its ties.
double gn_placement_depth(const gn_placement *placement);
