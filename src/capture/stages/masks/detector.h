// A segmentation model with the run's options, checked and ready.
#pragma once

#include "capture/run/run.h"

typedef struct gn_detector gn_detector;

// The model that the options name or that lies in a usual place, to g_free(), or NULL.
char *gn_find_model(const gn_options *options);

// Tries the model on one image, so that it fails now if ever. `group` is the number of pictures
// that will be offered at a time.
gn_detector *gn_detector_open(gn_run *run, const char *path, int group, gn_error *err);
void gn_detector_close(gn_detector *detector); // Accepts NULL.

// The side of the largest square that the model sees unscaled.
int gn_detector_size(const gn_detector *detector);

// The hash of all that decides what is found in a picture.
gn_hash gn_detector_recipe(const gn_detector *detector);

// Such as "yolo11n-seg.onnx at 640 pixels on cpu".
const char *gn_detector_description(const gn_detector *detector);

// Pictures that are made just before they are needed. Both calls come from many threads.
typedef struct gn_pictures {
    int count;
    bool (*make)(void *context, int index, gn_planes *picture, gn_error *err);
    // The mask has the picture's size, and excludes what was found.
    bool (*take)(void *context, int index, const gn_image *mask, gn_error *err);
    void *context;
} gn_pictures;

// May be called from many threads.
bool gn_detect(gn_detector *detector, const gn_pictures *pictures, gn_error *err);
