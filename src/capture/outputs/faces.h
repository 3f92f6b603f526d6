// The files in 03_cubemap/images.
#pragma once

#include "capture/outputs/frames.h"

// The path of a frame's face, to g_free().
char *gn_face_path(const gn_run *run, const gn_frame_file *frame, int camera);

// A bit for each camera whose face of the frame has yet to be written.
bool gn_faces_due(gn_run *run, const gn_frame_file *frame, unsigned *due, gn_error *err);

// Writes those.
bool gn_faces_write(gn_run *run, const gn_frame_file *frame, const gn_planes *panorama,
                    gn_error *err);

// Whether faces of ours were sampled with another geometry than the run's.
bool gn_faces_are_outdated(gn_run *run);

// A face that is in the folder, whoever put it there.
typedef struct gn_face_file {
    char *path;
    char *stem; // Of its frame.
    const char *extension;
    int camera;
} gn_face_file;

// The gn_face_file of each, with those of one frame side by side.
GArray *gn_list_faces(gn_run *run, gn_error *err);

// The width of a square image in the project, or 0 if it is not square.
bool gn_square_size(gn_run *run, const char *path, int *size, gn_error *err);

// The masks in one of the project's folders: a GPtrArray of paths for each image's stem.
GHashTable *gn_list_masks(gn_run *run, const char *folder, gn_error *err);
