// The features that placed flat pictures have in common. A track's point is not stored: it is
// triangulated whenever it is needed, so it always suits the poses.
#pragma once

#include "poses/flat/picture.h"

enum { GN_MAX_TRACK = 12 };

typedef struct gn_flat_track {
    int count;
    gn_sighting sightings[GN_MAX_TRACK];
    // What gn_triangulate_track() adds:
    vec3 position;
    mat3 covariance;
    const gn_tie *anchor;             // The tie of one of its features, or NULL.
    gn_fit_row rows[GN_MAX_TRACK][2]; // Weighted, and zero for an outlier.
    double misfits[GN_MAX_TRACK];
} gn_flat_track;

// Starts with that sighting. False if it is alone.
bool gn_follow_track(const gn_album *album, gn_sighting first, gn_flat_track *track);
void gn_triangulate_track(const gn_album *album, gn_flat_track *track, double slack);

// Whether all its sightings fit a point whose distance is known to 2%.
bool gn_track_is_sound(const gn_album *album, const gn_flat_track *track);

// Prepares a picture that has been placed, or whose ties have changed.
void gn_note_ties(gn_flat_picture *picture);

// Matches pictures of one generation with the placed ones that they overlap.
bool gn_link_pictures(const gn_album *album, const GArray *fresh, gn_error *err);

// A picture's ties, and one for each other feature on a sound track.
GArray *gn_known_points(const gn_album *album, int picture);
