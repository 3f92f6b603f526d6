// What the model found in each frame or face, before it is grown or united with anything. It is
// kept in files, so that all else can change without new inference.
#pragma once

#include "capture/outputs/region.h"
#include "capture/outputs/subjects.h"

#define GN_DETECTIONS_FOLDER      "detections"
#define GN_FACE_DETECTIONS_FOLDER GN_DETECTIONS_FOLDER "/faces"

// For a frame, or for its face unless that is NULL. To g_free().
char *gn_detection_path(const gn_run *run, const char *stem, const gn_face_file *face);

// What the record says of a detection.
typedef struct gn_detection {
    gn_hash recipe;
    gn_hash source; // The identity of the picture.
    double share;
    double slope; // Of a face's edges: the tangent of half its field of view.
} gn_detection;

// False if the file is not there.
bool gn_detection_find(gn_run *run, const char *stem, const gn_face_file *face,
                       gn_detection *detection);

bool gn_detection_read(gn_run *run, const char *stem, const gn_face_file *face, gn_region *region,
                       gn_error *err);

// The share is taken from the region.
bool gn_detection_write(gn_run *run, const char *stem, const gn_face_file *face,
                        const gn_detection *detection, const gn_region *region, gn_error *err);

// Whether any picture of the project has been searched.
bool gn_has_detections(gn_run *run);

// The `slope` of the run's faces at this size.
double gn_face_slope(const gn_run *run, int size);

// By how many pixels detections grow on a face of this size.
double gn_dilation(const gn_run *run, int size);
