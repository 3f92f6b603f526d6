// From 04_colmap to 05_dataset, through the installed COLMAP.
#pragma once

#include "capture/run/run.h"

#define GN_DATASET_FOLDER "05_dataset"

bool gn_reconstruct(gn_run *run, gn_error *err);

// The rest serves that.

// COLMAP's list of the pairs of images to match between inputs, from all the images' names.
GString *gn_cross_pairs(const GPtrArray *names);

// Publishes the largest of the models in `sparse`, a folder of the project, with its images.
bool gn_dataset_write(gn_run *run, const char *sparse, const GPtrArray *names, gn_error *err);

// The frame of an image that COLMAP calls "F/STEM.jpg", with the extension. Borrowed.
static inline const char *gn_frame_of_image(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash ? slash + 1 : name;
}
