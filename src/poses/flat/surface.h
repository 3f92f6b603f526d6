// The surface that a picture shows, from the ties around a place in it.
#pragma once

#include "poses/flat/fit.h"

// In the camera's axes: the point on a ray r is r / dot(plane, r). There must be a tie.
vec3 gn_plane_at(const GArray *ties, const gn_flat_view *view, const gn_keypoint *keypoint);

// A tie without a landmark, for where the keypoint's ray meets that plane.
gn_tie gn_guess_tie(vec3 plane, const gn_flat_view *view, const gn_keypoint *keypoint,
                    double noise);

// Such planes, that most of the ties and of the landmarks `near` lie on. Returns how many.
int gn_main_planes(const gn_landmarks *landmarks, const GArray *ties, const GPtrArray *near,
                   const gn_flat_view *view, int most, vec3 *planes);
