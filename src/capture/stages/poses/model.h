// COLMAP's binary models of pinhole faces or of flat frames, read as scenes.
#pragma once

#include <gnomon/poses.h>

#include "base/file.h"
#include "capture/media/pixels/rotation.h"

enum { GN_CAMERAS_FILE, GN_IMAGES_FILE, GN_POINTS_FILE, GN_MODEL_FILES };

extern const char *const gn_model_files[GN_MODEL_FILES]; // Such as "cameras.bin".

// What an image of a model is.
typedef struct gn_model_face {
    int frame;
    gn_rotation turn;   // Takes directions from the face to its panorama.
    gn_flat_lens *lens; // For a flat frame: gets that of its camera.
} gn_model_face;

// `faces` has a gn_model_face for each image's name; any other image is left out. The scene has
// `frame_count` poses, and the caller clears it.
bool gn_model_parse(const gn_mapped files[GN_MODEL_FILES], GHashTable *faces, size_t frame_count,
                    gn_scene *scene, gn_error *err);
bool gn_model_read(const char *folder, GHashTable *faces, size_t frame_count, gn_scene *scene,
                   gn_error *err);
