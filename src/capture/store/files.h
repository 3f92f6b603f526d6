// Where a project's files lie, and what the record keeps of each.
#pragma once

#include "capture/store/fields.h"

#define GN_RECORD_FILE         "gnomon.json"
#define GN_WORK_FOLDER         ".gnomon" // The lock, journals and unfinished files.
#define GN_FRAMES_FOLDER       "01_frames"
#define GN_COVERAGE_FOLDER     "01_coverage"
#define GN_MASKS_FOLDER        "02_masks"
#define GN_SECOND_MASKS_FOLDER GN_MASKS_FOLDER "/auto" // For ours, if the user's has its name.
#define GN_CUBEMAP_FOLDER      "03_cubemap"
#define GN_FACES_FOLDER        GN_CUBEMAP_FOLDER "/images"
#define GN_FACE_MASKS_FOLDER   GN_CUBEMAP_FOLDER "/masks"
#define GN_RIG_FOLDER          "04_colmap"
#define GN_RIG_CONFIG          GN_RIG_FOLDER "/rig_config.json"
#define GN_RIG_PAIRS           GN_RIG_FOLDER "/pairs.txt"
#define GN_DATASET_FOLDER      "05_dataset"
#define GN_MODEL_FOLDER        GN_DATASET_FOLDER "/sparse/0"
#define GN_POSE_TABLE          "poses.csv"
#define GN_DETECTIONS_FOLDER   "detections"
#define GN_CARRIED_FOLDER      GN_DETECTIONS_FOLDER "/carried"
#define GN_POSE_MASKS_FOLDER   GN_DETECTIONS_FOLDER "/for_poses" // See gn_layers_for_poses().
#define GN_KEPT_FOLDER         "kept"

// Whether a file can be made again only from its frame's source, and whether it depends on cameras.
static inline bool gn_is_of_source(const char *path)
{
    return g_str_has_prefix(path, GN_FRAMES_FOLDER) || g_str_has_prefix(path, GN_COVERAGE_FOLDER);
}

static inline bool gn_is_of_face(const char *path)
{
    return g_str_has_prefix(path, GN_CUBEMAP_FOLDER) || g_str_has_prefix(path, GN_RIG_FOLDER) ||
           g_str_has_prefix(path, GN_DATASET_FOLDER);
}

typedef enum gn_link_kind { GN_LINK_HARD, GN_LINK_SYMBOLIC, GN_LINK_COPY } gn_link_kind;

// Where a frame comes from.
typedef struct gn_frame_source {
    const char *input; // Its name. NULL for a frame that the user put there.
    int64_t number;    // In the video, or in the folder of stills.
    double time;       // In seconds from the video's start. NaN if unknown.
    gn_hash view;      // Changes with what the picture shows, not with its format or metadata.

    // A flat picture's. Those of one camera and setting have the same `lens`, which is never 0.
    gn_hash lens;
    int focal; // The 35 mm equivalent, or 0.
    bool portrait;
} gn_frame_source;

enum { GN_BILLION = 1000000000 };

// A file that we make, and what the record keeps of it.
typedef struct gn_output {
    const char *path;
    gn_hash recipe;    // The hash of all that decides its content; see recipes.h.
    const char *frame; // The stem of the frame that it goes with, or NULL.

    gn_frame_source source;        // For a frame.
    const char *camera, *geometry; // For a face: see gn_cameras.
    int64_t share;      // For a face's mask or a detection: how much it covers, in billionths.
    gn_hash picture;    // For a detection: the identity of the picture that was searched,
    int64_t slope;      // and, for a face, the tangent of half its field of view, in billionths.
    bool has_guess;     // For a panorama's mask: it excludes more than poses are to go by.
    const char *damage; // For scores: a line for each loss in the video.
    gn_hash axes;       // For a file of the dataset that depends on the world's axes: their id.

    // The store fills these in.
    gn_hash hash;
    int64_t size;
    bool symlink, sealed;
    const char *twin; // The other name of a hard link that the user has edited.
} gn_output;

extern const gn_field gn_source_fields[], gn_output_fields[]; // The latter lacks the source.
