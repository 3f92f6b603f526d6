// A segmentation model with the run's options, checked and ready.
#pragma once

#include "capture/outputs/region.h"
#include "capture/run/stage.h"
#include "capture/stages/masks/params.h"

typedef struct gn_detector gn_detector;

typedef struct gn_detector_info {
    int size;                // The side of the largest square that the model sees unscaled.
    gn_hash recipe;          // Of all that decides what is found in a picture.
    const char *description; // Such as "yolo11n-seg.onnx at 640 pixels on cpu".
    bool on_gpu;             // In part at least, or perhaps.
} gn_detector_info;

// Tries the model on one image, so that it fails now if ever. `group` is the number of pictures
// that will be offered at a time.
gn_detector *gn_detector_open(gn_context *ctx, const gn_mask_params *params, int group,
                              gn_detector_info *info, gn_error *err);
void gn_detector_close(gn_detector *detector); // Accepts NULL.

// Says that pictures will come, so that a GPU can start meanwhile.
void gn_detector_warm_up(gn_detector *detector);

typedef struct gn_finding {
    enum {
        GN_WANTED,   // Of a wanted class, with a score over the threshold,
        GN_DOUBTFUL, // or over half of it.
        GN_LUGGAGE,  // What people carry or pull, if they are wanted.
        GN_REFUTED,  // It was wanted, but other views see mostly nobody there.
        GN_REJECTED,
    } role;
    float score;
    gn_region region;
} gn_finding;

GArray *gn_finding_array(void); // Empty. It clears what it holds.

// Pictures that are made just before they are needed. Both calls come from many threads.
typedef struct gn_pictures {
    int count;
    bool (*make)(void *context, int index, gn_planes *picture, gn_error *err);
    // The mask has the picture's size, and excludes what was found.
    bool (*take)(void *context, int index, const gn_image *mask, gn_error *err);
    void *context;
    // If there is room here for an array of gn_finding for each picture, `take` is not called. The
    // caller releases them, after a failure too.
    GArray **findings;
} gn_pictures;

// May be called from many threads.
bool gn_detect(gn_detector *detector, const gn_pictures *pictures, gn_error *err);
