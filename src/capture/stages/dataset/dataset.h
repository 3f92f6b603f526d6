// The dataset stage: from poses.bin and the rig to poses.csv and 05_dataset.
#pragma once

#include "capture/media/pixels/rotation.h"
#include "capture/outputs/solution.h"
#include "capture/store/packing.h"

#define GN_TRAINER "ns-train splatfacto --data " // And the folder.

// Where a view shows a point.
typedef struct gn_image_point {
    float x, y;
    uint32_t point; // Its index in the scene.
} gn_image_point;

// One image of a model: a face, a flat frame, or a whole panorama.
typedef struct gn_dataset_view {
    int frame;
    char *name;          // In the model's folder of images.
    char *source, *mask; // Paths in the project. The mask may be NULL.
    gn_rotation turn;    // Takes directions from the view to its panorama.
    int width, height;
    double focal;             // In pixels; 0 for an equirectangular view.
    const gn_flat_lens *lens; // Of a flat frame, which is undistorted to that.
    GArray *keypoints;        // NULL if nearly all of the view is masked, so that it is left out.
} gn_dataset_view;

// A model, and the files that have been written for it.
typedef struct gn_dataset {
    gn_context *ctx;
    const gn_walks *walks;
    const gn_scene *scene; // In the dataset's axes.
    const char *folder;
    GArray *views; // A frame's stand together.
    uint32_t *ids; // For each point of the scene: its id from 1 up, or 0 if it is left out.
    size_t point_count;
} gn_dataset;

static inline gn_dataset_view *gn_view_at(const gn_dataset *dataset, size_t index)
{
    return &g_array_index(dataset->views, gn_dataset_view, index);
}

// Takes directions from the world to a view.
gn_rotation gn_view_rotation(const gn_dataset *dataset, const gn_dataset_view *view);

// Where a direction in a view's axes lies in its picture. False if it lies behind.
bool gn_view_project(const gn_dataset_view *view, const double direction[3], double pixel[2]);

// Add the views of the posed frames. Those of panoramas get their masks written.
bool gn_add_faces(gn_dataset *dataset, gn_error *err);
bool gn_add_panoramas(gn_dataset *dataset, gn_error *err);
bool gn_add_flat_views(gn_dataset *dataset, const gn_flat_lens *lenses, gn_error *err); // Likewise.

// Writes a flat frame's image, at a path in the project.
bool gn_write_undistorted(const gn_dataset *dataset, const gn_dataset_view *view, const char *path,
                          gn_error *err);

// Whether a file of the dataset is to be written. An edited one stays until its source changes.
bool gn_dataset_is_due(gn_project *project, const gn_output *output, bool *due, gn_error *err);

// Whether two views have the same intrinsics.
static inline bool gn_views_are_alike(const gn_dataset_view *a, const gn_dataset_view *b)
{
    return a->width == b->width && a->height == b->height && a->focal == b->focal;
}

// Finds the keypoints, leaves out views that are masked, and gives the points their ids.
bool gn_find_tracks(gn_dataset *dataset, gn_error *err);

bool gn_copy_views(gn_dataset *dataset, gn_error *err);
bool gn_write_model(gn_dataset *dataset, gn_error *err);
bool gn_write_transforms(gn_dataset *dataset, gn_error *err); // And the points as PLY.

bool gn_write_pose_table(gn_context *ctx, const gn_placed *placed, gn_error *err);

// The path of a view's mask from the model's folder, to g_free().
char *gn_view_mask_name(const gn_dataset_view *view);

// Writes a file that depends on the world's axes, at a path from the model's folder.
bool gn_dataset_put(gn_dataset *dataset, const char *name, void (*pack)(gn_packer *, const void *),
                    const void *context, gn_error *err);
