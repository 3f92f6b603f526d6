// What the model found in each frame or face, before it is grown or united with anything. It is
// kept in files, so that all else can change without new inference.
#pragma once

#include "capture/outputs/region.h"
#include "capture/stages/masks/params.h"
#include "capture/store/frames.h"

// Fills in the entry of the detection for a frame, or for its face unless that is NULL. False, with
// only the path, if the file is not there.
bool gn_detection_find(const gn_project *project, const gn_frame_record *frame, const gn_face *face,
                       gn_output *detection);

// Here and below `doubtful` may be NULL. It is what the model half saw, which not every file has.
bool gn_detection_read(const gn_project *project, const gn_output *detection, gn_region *region,
                       gn_region *doubtful, gn_error *err);

// The share is taken from the region.
bool gn_detection_write(gn_project *project, gn_output detection, const gn_region *region,
                        const gn_region *doubtful, gn_error *err);

// The tangent of half the field of view of a face of this size.
double gn_face_slope(const gn_cameras *cameras, int size);

// By how many pixels detections grow on a face of this size.
double gn_dilation(const gn_mask_params *params, int size);
