// 360° footage to a COLMAP rig project.
//
// The first call replaces libav's log callback for the whole process, with one that prints nothing.
#ifndef GNOMON_CAPTURE_H
#define GNOMON_CAPTURE_H

#include <gnomon/media.h>
#include <gnomon/poses.h>

typedef enum gn_stage {
    GN_STAGE_EXTRACT,
    GN_STAGE_CUBEMAP,
    GN_STAGE_MASKS,
    GN_STAGE_RIG,
    GN_STAGE_RECONSTRUCT, // The poses and the dataset. Brings the whole job with it, but is no part
                          // of that.
    GN_STAGE_COUNT,
} gn_stage;

// The options, by what they govern. Those of `gn_machine_options` count too.
GN_API const gn_option_group gn_project_options;
GN_API const gn_option_group gn_input_options;
GN_API const gn_option_group gn_footage_options; // Remembered for each input alone.
GN_API const gn_option_group gn_extract_options;
GN_API const gn_option_group gn_cubemap_options;
GN_API const gn_option_group gn_position_options; // Shared by the frames and the faces.
GN_API const gn_option_group gn_camera_options;   // Shared by the faces and the rig.
GN_API const gn_option_group gn_mask_options;
GN_API const gn_option_group gn_rig_options;
GN_API const gn_option_group gn_reconstruct_options;
GN_API const gn_option_group gn_decoder_options;
GN_API const gn_option_group gn_stage_options; // Which stages the whole job runs.

// All of those groups, up to NULL, for gn_options_create().
GN_API const gn_option_group *const gn_capture_options[];

// Those that a run of `stages` heeds, up to NULL. See gn_capture_params. The list is to free().
GN_API const gn_option_group **gn_capture_options_for(unsigned stages);

typedef struct gn_capture_params {
    // Required, with "project-dir" set. One that is not set keeps the project's recorded value.
    const gn_options *options;
    // A bit (1 << stage) for each stage to run. 0: those that `gn_stage_options` choose.
    unsigned stages;
    const gn_monitor *monitor;
} gn_capture_params;

typedef struct gn_capture_poses {
    bool judged; // The run got as far as a verdict. Otherwise the rest is zero.
    gn_scene_verdict verdict;
    int posed;
    char **lost;              // The stems of the other frames, up to NULL.
    int64_t points;           // In the dataset.
    double error_degrees;     // The median angle between an observation and its point, or NaN.
    const char *up_source;    // "verticals", "level-footage" or "guess". Static, like the next.
    const char *scale_source; // "camera-height", "distance", "gps" or "none".
} gn_capture_poses;

// The lists end with NULL.
typedef struct gn_capture_summary {
    char **lines;      // What was done.
    char **notes;      // What the user should know: lost frames, files set aside, a stale database.
    char **commands;   // Shell commands to go on with: a trainer, or after the rig stage COLMAP.
    int frames, faces; // How many the stages that ran found or left in the project.
    int files_written, files_removed;
    double seconds[GN_STAGE_COUNT];
    gn_capture_poses poses;
} gn_capture_summary;

// Does what the project lacks, and no more. After a failure or a cancel the project is sound, and
// the same call goes on from there. `summary` may be NULL; otherwise it is always filled in, and
// the caller clears it. A verdict of "failed" is an error.
GN_API bool gn_capture_run(const gn_capture_params *params, gn_capture_summary *summary,
                           gn_error *err);
GN_API void gn_capture_summary_clear(gn_capture_summary *summary);

enum { GN_MAX_CAMERAS = 12 };

typedef struct gn_rig_views {
    size_t count;
    const char *names[GN_MAX_CAMERAS]; // Such as "F". Static.
    gn_pinhole views[GN_MAX_CAMERAS];
} gn_rig_views;

// The faces that a run cuts, by the options of `gn_cubemap_options` and `gn_camera_options`.
GN_API bool gn_rig_views_of(const gn_options *options, gn_rig_views *views, gn_error *err);

// What `gn_footage_options` say of the pictures. It borrows from `options`.
GN_API gn_footage_params gn_footage_params_of(const gn_options *options);

// Whether a run without "mask-model" would find a model to search for people with.
GN_API bool gn_capture_has_model(void);

#define GN_DEFAULT_MODEL "yolo26n-seg.onnx" // Ultralytics's, under the AGPL-3.0.

typedef struct gn_model_params {
    const char *source; // A file, or an HTTP(S) address. NULL: where GN_DEFAULT_MODEL is published.
    const char *sha256; // In hex. NULL: any, but the known one for a downloaded GN_DEFAULT_MODEL.
    const gn_monitor *monitor;
} gn_model_params;

// Gets the model that such runs find, tries it, and keeps it in the user's data folder, where it
// replaces no other. Returns its path, to free(). No other call uses the network.
GN_API char *gn_capture_get_model(const gn_model_params *params, gn_error *err);

// Checks the rig's geometry, config and tree against the sampler, in a temporary folder. Logs a
// line for each check.
GN_API bool gn_rig_self_test(const gn_monitor *monitor, gn_error *err);

#endif
