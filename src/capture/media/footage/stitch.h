// Resampling stored planes into an upright panorama.
#pragma once

#include "capture/media/footage/footage.h"

// Fills a plane of the frame. `stored` holds that plane of each of the footage's pictures, one
// below the other. What they do not show gets the level `blank`.
bool gn_stitch_plane(const gn_machine *machine, const gn_footage *footage, const gn_image *stored,
                     const gn_image *out, uint8_t blank, gn_error *err);

// Takes spots to coordinates in such a plane, with pixel centres at integers. None leaves its cell.
void gn_spots_to_pixels(const gn_footage *footage, const gn_image *stored, const gn_spots *spots,
                        int count, double *x, double *y);
