// The panorama masks of one frame, ours and the user's, which count together.
#pragma once

#include "capture/outputs/region.h"
#include "capture/outputs/subjects.h"

// Where ours goes when a file of the user's has its name.
#define GN_SECOND_MASKS_FOLDER GN_MASKS_FOLDER "/auto"

typedef struct gn_layer {
    char *path;
    gn_image image; // These two are read when first needed.
    gn_region region;
} gn_layer;

void gn_layer_clear(gn_layer *layer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_layer, gn_layer_clear)

typedef struct gn_layers {
    GArray *all;
    gn_hash identity;
    bool repainted; // The one layer is a mask of ours that the user has edited, and stands alone.
} gn_layers;

bool gn_layers_gather(gn_run *run, const gn_subject *subject, gn_layers *layers, gn_error *err);
void gn_layers_clear(gn_layers *layers); // Accepts zeroed ones.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_layers, gn_layers_clear)

// Spares the reading of a layer that has just been written. May take the image.
void gn_layers_offer(gn_layers *layers, gn_layer *written);

// Excludes, from a mask of any size, what the layers exclude.
bool gn_layers_paint(gn_run *run, gn_layers *layers, const gn_image *mask, gn_error *err);

// Allocates their projection.
bool gn_layers_project(gn_run *run, gn_layers *layers, const gn_pinhole *view, gn_image *mask,
                       gn_error *err);

// Encodes a mask and writes it to the project.
bool gn_mask_write(gn_run *run, const gn_output *output, const gn_image *mask, gn_error *err);
