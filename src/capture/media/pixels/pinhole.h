// Pinhole views of a panorama.
#pragma once

#include <gnomon/media.h>

#include "capture/media/pixels/planes.h"

// Allocates `out` in the panorama's space, with chroma halved both ways, and samples bilinearly.
bool gn_pinhole_view(const gn_machine *machine, const gn_planes *panorama, const gn_pinhole *view,
                     gn_planes *out, gn_error *err);

// The same for several views, which on a GPU share a submission. All are made, or none.
bool gn_pinhole_views(const gn_machine *machine, const gn_planes *panorama, const gn_pinhole *views,
                      size_t count, gn_planes *out, gn_error *err);

// The same for a mask, by the nearest sample.
bool gn_pinhole_mask(const gn_machine *machine, const gn_image *mask, const gn_pinhole *view,
                     gn_image *out, gn_error *err);

// Fills `out` with a view of one plane or, on a machine without a GPU, of packed RGB.
bool gn_pinhole_fill(const gn_machine *machine, const gn_image *panorama, const gn_pinhole *view,
                     const gn_image *out, gn_error *err);

// Refuses a caller's view that is none.
bool gn_pinhole_check(const gn_pinhole *view, gn_error *err);
