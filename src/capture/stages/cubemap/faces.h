// Cutting a frame into the files in 03_cubemap/images.
#pragma once

#include "capture/run/stage.h"

const char *gn_face_path(const gn_project *project, const gn_frame_record *frame, int camera);

// A bit for each camera whose face of the frame has yet to be written.
bool gn_faces_due(gn_context *ctx, const gn_frame_record *frame, unsigned *due, gn_error *err);

// Writes those.
bool gn_faces_write(gn_context *ctx, const gn_frame_record *frame, const gn_planes *panorama,
                    gn_error *err);
