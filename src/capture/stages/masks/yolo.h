// The arithmetic around a YOLO segmentation network, as ultralytics 8.4 does it.
#pragma once

#include "capture/media/pixels/planes.h"
#include "capture/stages/masks/network.h"

// Writes a picture as the network's image `index`: scaled to fit, on grey.
bool gn_yolo_feed(const gn_machine *machine, const gn_planes *picture,
                  const gn_network_input *input, void *images, int index, gn_error *err);

// Allocates a batch of a test pattern, to free().
void *gn_yolo_sample(const gn_machine *machine, const gn_network_input *input, gn_error *err);

// What the outputs are, by their shapes.
typedef struct gn_yolo_head {
    const gn_tensor *boxes, *prototypes;
    bool end_to_end;
    int classes;
} gn_yolo_head;

// `named` is the number of classes that the metadata names, or 0.
bool gn_yolo_recognise(const gn_tensors *outputs, int images, int named, gn_yolo_head *head,
                       gn_error *err);

typedef struct gn_yolo_filter {
    float confidence, overlap;
    const bool *wanted; // For each class, up to GN_MAX_CLASSES.
} gn_yolo_filter;

typedef struct gn_yolo_object {
    float left, top, right, bottom; // In the network's pixels.
    float score;
    int class;
    const float *coefficients;
} gn_yolo_object;

// What was found in image `index`.
GArray *gn_yolo_objects(const gn_yolo_head *head, int index, const gn_yolo_filter *filter);

// Excludes some of those from a mask of the picture's size.
bool gn_yolo_paint(const gn_yolo_head *head, int index, const gn_network_input *input,
                   const gn_yolo_object *objects, unsigned count, const gn_image *mask,
                   gn_error *err);
