// Camera poses from panoramas: pictures, masks and times in; poses and points out.
//
// Axes are COLMAP's: x right, y down, z forward. Forward is the middle of a panorama. Every result
// has the same bytes on each run, with any number of workers.
#ifndef GNOMON_POSES_H
#define GNOMON_POSES_H

#include <gnomon/image.h>

// More frames than this, bridges included, are refused.
#define GN_MAX_SOLVED_FRAMES 200000

// A bridge is a video frame between two picks. It ties them together, so that repeated structure
// cannot be mistaken, and is no part of the result. Give this many for each second of video, at
// about this width.
#define GN_BRIDGES_PER_SECOND 4
#define GN_BRIDGE_WIDTH       960

// Changes whenever features that were stored no longer suit the solver.
#define GN_FEATURES_VERSION 1

typedef struct gn_features_params {
    // A whole equirectangular sphere of any size: a file, or else planes, whose chroma may be
    // zeroed for a picture without colour.
    const char *path;
    const gn_ycbcr *picture;
    const gn_image *mask; // Grey, 8 bits, of any size; what is 0 is not looked at. May be NULL.
    bool bridge;          // Finds fewer features.
    bool flat;            // It is no sphere, but a picture for gn_place_flat().
} gn_features_params;

// Finds a picture's features on the calling thread. They can be stored as they are. The caller
// frees them with gn_bytes_free(). A black or wholly masked picture has none, which is no error.
GN_API bool gn_features_find(const gn_features_params *params, gn_bytes *features, gn_error *err);

// Whether the bytes are whole features of this version, aligned to 8 bytes.
GN_API bool gn_features_valid(const void *features, size_t size);

// Why a frame has no pose.
typedef enum gn_loss {
    GN_POSED,
    GN_LOST_DARK,
    GN_LOST_MASKED,
    GN_LOST_BLURRED,
    GN_LOST_BARE,      // There is too little texture.
    GN_LOST_STILL,     // The camera stood still, or only turned.
    GN_LOST_UNMATCHED, // It shares too little with the frames next to it.
    GN_LOST_APART,     // It has a pose among frames that never meet the scene's.
    GN_LOST_REPEATED,  // It fits several repeats of a pattern alike.
    GN_LOST_WEAK,      // The points that it sees leave its place uncertain.
    GN_LOST_JUMP,      // Its place does not fit its neighbours' and their times.
    GN_LOST_ELSEWHERE, // A flat picture shows nothing that the panoramas do.
    GN_LOST_AMBIGUOUS, // It shows only what is there more than once.
    GN_LOST_SHALLOW,   // What it shows leaves its place or its focal length uncertain.
} gn_loss;

// The likely cause, such as "the camera stood still or only turned", and what to do about it.
GN_API const char *gn_loss_cause(gn_loss loss);
GN_API const char *gn_loss_remedy(gn_loss loss);

// When a frame was taken. A walk is a video, or stills in their order.
typedef struct gn_moment {
    int walk;
    double time; // In seconds. NAN for stills.
} gn_moment;

typedef struct gn_pose {
    gn_loss loss;
    double rotation[3][3]; // Takes directions from the world to the panorama.
    double position[3];
} gn_pose;

typedef struct gn_observation {
    int32_t frame;
    float ray[3]; // A unit vector in the panorama's axes.
    float noise;  // Its expected error, in any unit that the whole scene shares.
} gn_observation;

typedef struct gn_point {
    double position[3];
    uint32_t first, count; // Its observations, by rising frame and one at most for each.
    uint8_t colour[3];     // sRGB.
} gn_point;

// One model, in arbitrary axes and units. Only frames that are posed have observations.
typedef struct gn_scene {
    size_t frame_count, point_count, observation_count;
    gn_pose *poses;
    gn_point *points;
    gn_observation *observations;
} gn_scene;

// Gives a scene whose counts are filled in its zeroed arrays.
GN_API bool gn_scene_alloc(gn_scene *scene, gn_error *err);
GN_API void gn_scene_clear(gn_scene *scene); // Accepts a zeroed one.

typedef struct gn_solver_frame {
    const void *features; // Borrowed for the call. They may be mapped from a file.
    size_t size;
    gn_moment moment;
    bool bridge;
} gn_solver_frame;

typedef struct gn_solver_params {
    const gn_solver_frame *frames; // Each walk's together, and in their order.
    size_t count;
    int workers; // 0: every core.
    const gn_monitor *monitor;
} gn_solver_params;

// Finds the largest model, and prunes it. The scene has a pose for each frame that is no bridge, in
// their order; all may be lost, which is no error. The caller clears it.
GN_API bool gn_solve(const gn_solver_params *params, gn_scene *scene, gn_error *err);

typedef enum gn_scene_verdict {
    GN_VERDICT_FAILED,  // No part is usable, and every frame is lost.
    GN_VERDICT_PARTIAL, // A usable part is posed.
    GN_VERDICT_GOOD,    // At least 90% of the frames are.
} gn_scene_verdict;

GN_API const char *gn_scene_verdict_name(gn_scene_verdict verdict); // Such as "good".

// Takes out of a scene that another solver made the frames that are weakly held or that jump, and
// the points that this leaves with one observation. It moves nothing. `moments` has one for each
// frame.
GN_API bool gn_scene_prune(gn_scene *scene, const gn_moment *moments, int workers,
                           const gn_monitor *monitor, gn_error *err);

typedef struct gn_assessment {
    gn_scene_verdict verdict;
    size_t posed;
    double error_degrees; // The median angle between an observation and its point.
} gn_assessment;

GN_API gn_assessment gn_scene_assess(const gn_scene *scene);

// A flat camera's lens. What lies at x, y from the middle of the picture, in halves of its diagonal
// and so at a radius r of at most 1, is on the ray x, y, focal (1 + k1 r^2 + k2 r^4). Barrel
// distortion has a negative k1.
typedef struct gn_flat_lens {
    double focal, k1, k2;
} gn_flat_lens;

// The ray's z.
static inline double gn_flat_lens_depth(const gn_flat_lens *lens, double x, double y)
{
    const double r2 = x * x + y * y;
    return lens->focal * (1 + r2 * (lens->k1 + r2 * lens->k2));
}

typedef struct gn_flat_frame {
    const void *features; // Found with `flat`. Borrowed for the call.
    size_t size;
    // Any number. Pictures with the same one share a lens, unless they show that it changed.
    int camera;
    double focal;     // A guess, which is the 35 mm equivalent over 21.63. 0: there is none.
    const char *path; // The file that the features are of. NULL costs precision.
} gn_flat_frame;

typedef struct gn_flat_params {
    const gn_scene *scene;
    // One for each of the scene's frames. Only the features count, which may be NULL.
    const gn_solver_frame *panoramas;
    const char *const *paths;    // Their files, likewise. A NULL among or for them costs precision.
    const gn_flat_frame *frames; // Each camera's in the order in which they were taken.
    size_t count;
    int workers; // 0: every core.
    const gn_monitor *monitor;
} gn_flat_params;

typedef struct gn_flat_observation {
    uint32_t point; // Of the scene, or counting on from its last, of the flat scene.
    float x, y;     // As for gn_flat_lens.
} gn_flat_observation;

typedef struct gn_flat_pose {
    gn_pose pose;
    gn_flat_lens lens;     // The same bytes for all that share it.
    uint32_t first, count; // Its observations, one at most of each point.
} gn_flat_pose;

typedef struct gn_flat_scene {
    size_t frame_count, point_count, observation_count;
    gn_flat_pose *poses;
    gn_point *points; // That only flat pictures see. Their `first` and `count` are 0.
    gn_flat_observation *observations;
} gn_flat_scene;

// Finds where flat pictures were taken in a solved scene, which does not change, and their lenses.
// Any may be lost, which is no error. The caller clears the result.
GN_API bool gn_place_flat(const gn_flat_params *params, gn_flat_scene *flats, gn_error *err);
GN_API void gn_flat_scene_clear(gn_flat_scene *flats); // Accepts a zeroed one.

#endif
