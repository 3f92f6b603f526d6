// Finds what travels with the camera, by the edges that stay in place while the scene passes.
#pragma once

#include "capture/outputs/region.h"

enum { GN_MOUNT_WIDTH = 256, GN_MOUNT_HEIGHT = GN_MOUNT_WIDTH / 2 };

// Allocates the small RGB picture that the search takes, or leaves it zeroed if this is no sphere,
// or is smaller still.
bool gn_mount_picture(const gn_machine *machine, const gn_planes *panorama, gn_image *picture,
                      gn_error *err);

// The pictures are in order of time. The region is empty unless at least four of them were taken
// from different places.
gn_region gn_mount_find(const gn_image *pictures, int count);
