// The panorama masks of one frame, ours and the user's, which count together.
#pragma once

#include "capture/outputs/region.h"
#include "capture/store/frames.h"

typedef struct gn_layer {
    const char *path; // As the system takes it.
    gn_image image;   // These two are read when first needed.
    gn_region region;
} gn_layer;

typedef struct gn_layers {
    GArray *all;
    gn_hash identity;
    bool repainted; // The one layer is a mask of ours that the user has edited, and stands alone.
} gn_layers;

// Where our mask of a frame is or, if `second`, where it is when the user's has that name.
const char *gn_mask_path(const gn_project *project, const char *stem, bool second);

bool gn_layers_gather(gn_project *project, const gn_frame_record *frame, gn_layers *layers,
                      gn_error *err);

// The same, as they would be without what is taken to travel with the camera. That guess changes
// with the other frames, and no pose is to. Where ours has one, the rest of it is at the path
// below.
bool gn_layers_for_poses(gn_project *project, const gn_frame_record *frame, gn_layers *layers,
                         gn_error *err);
const char *gn_pose_mask_path(const gn_project *project, const char *stem);

void gn_layers_clear(gn_layers *layers); // Accepts zeroed ones.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_layers, gn_layers_clear)

// Takes the image of the layer at this whole path, if there is one, which spares reading it.
void gn_layers_offer(gn_layers *layers, const char *path, gn_image *image);

// Excludes, from a mask of any size, what the layers exclude.
bool gn_layers_paint(gn_layers *layers, const gn_image *mask, gn_error *err);

// Allocates their projection.
bool gn_layers_project(const gn_machine *machine, gn_layers *layers, const gn_pinhole *view,
                       gn_image *mask, gn_error *err);
