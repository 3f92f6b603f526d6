// COLMAP's images.bin, the one file of a model that holds names.
#pragma once

#include <glib.h>
#include <gnomon/base.h>

typedef struct gn_model_image {
    const char *name; // Points into the file.
    int64_t points;   // How many of its features belong to a point in space.
} gn_model_image;

// The gn_model_image of each registered image, in the file's order.
GArray *gn_model_images(const uint8_t *file, size_t size, gn_error *err);

// The name of "F/STEM.jpg" in a flat folder, which is "STEM_F.jpg". To g_free().
char *gn_flat_name(const char *name);

// The file with flat names.
GString *gn_model_flatten(const uint8_t *file, size_t size, const GArray *images);
