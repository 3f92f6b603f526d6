// 360° video without a project: frames with their numbers and times, their scores, and the sphere
// that they show. Results have the same bytes with any decoder, device and number of workers.
// This is part of libgnomon-capture.
#ifndef GNOMON_MEDIA_H
#define GNOMON_MEDIA_H

#include <gnomon/array.h>
#include <gnomon/options.h>

typedef enum gn_projection {
    GN_PROJECTION_AUTO, // Only as a wish.
    GN_PROJECTION_EQUIRECT,
    GN_PROJECTION_FISHEYE,
    GN_PROJECTION_EAC,
    GN_PROJECTION_FLAT, // An ordinary camera's picture.
} gn_projection;

typedef enum gn_tone_map {
    GN_TONE_MAP_AUTO,
    GN_TONE_MAP_OFF,
    GN_TONE_MAP_HLG,
    GN_TONE_MAP_PQ,
} gn_tone_map;

// Zeroed, it leaves everything to the file and to measurement. So does NaN. Angles are in degrees.
typedef struct gn_footage_params {
    gn_projection projection;
    double rotate[3];       // Turns the view right, up and clockwise.
    double lens_fov;        // Across the shorter side of one lens's picture.
    double lens_centres[4]; // x and y of each circle, in shares of its lens's picture.
    // Yaw, pitch and roll of the front lens and the back, or of the back alone and then NaN.
    double lens_rotation[6];
    bool has_lens_rotation;
    gn_tone_map tone_map;
    const char *lut; // The path of a .cube file. Borrowed.
} gn_footage_params;

// For one thread at a time.
typedef struct gn_video gn_video;

// What the pointers lead to must outlive the video.
typedef struct gn_video_params {
    const char *path;        // Required.
    const char *second_path; // For a camera that writes a file for each lens.
    gn_footage_params footage;
    gn_machine_params machine;
    const char *decoder; // "auto" (or NULL), "software", or one of FFmpeg's hardware types.
    const gn_monitor *monitor;
} gn_video_params;

// Works out what the video shows: a panorama, two lenses, GoPro's strips or a flat picture.
GN_API gn_video *gn_video_open(const gn_video_params *params, gn_error *err);
GN_API void gn_video_close(gn_video *video); // Accepts NULL.

typedef struct gn_video_info {
    int width, height;        // Of gn_frame_rgb().
    bool is_sphere;           // Otherwise it is flat, and has no views.
    int64_t estimated_frames; // 0 if the file gives no hint.
    double rate;              // Frames a second, on average.
    const char *reading;      // For people: how it is read, unless as a plain panorama,
    const char *doubt;        // and why that may be wrong. Either may be empty.
} gn_video_info;

GN_API gn_video_info gn_video_get_info(const gn_video *video);

typedef struct gn_frame gn_frame;

// Asks for some of a video's frames.
typedef struct gn_frame_hook {
    // Is lent each of them that no damage can have reached: once, in any order, and on many threads
    // at a time. A failure ends the pass.
    bool (*take)(void *user, const gn_frame *frame, gn_error *err);
    void *user;
    const int64_t *numbers; // `count` of them, rising.
    size_t count;
    int64_t every;  // Without `numbers`: each frame whose number divides by this. 0: all.
    bool luma_only; // `take` calls only gn_frame_luma(), which spares a GPU most of the download.
} gn_frame_hook;

// Of luma from 0 to 255, averaged by area down to the width that was asked for.
typedef struct gn_score {
    int64_t frame;
    double sharpness; // The variance of the four-neighbour Laplacian.
    double exposure;  // The mean.
    double contrast;  // The standard deviation.
    double motion;    // The mean absolute change of a 64×32 thumbnail; 0 with no frame before.
} gn_score;

typedef struct gn_video_scores {
    gn_score *scores; // In order, for each frame that no damage can have reached.
    size_t count;
    char *damage; // A line for each loss, such as "damaged: lost 4 frames (60-63)". Or empty.
} gn_video_scores;

GN_API void gn_video_scores_clear(gn_video_scores *scores); // Accepts zeroed ones.

typedef struct gn_video_read_params {
    int64_t first, end; // The frames from `first` up to `end`. An `end` of 0: to the last.
    const gn_frame_hook *hooks;
    size_t hook_count;
    gn_video_scores *scores; // If not NULL, is filled in, and the caller clears it.
    int score_width;         // 0: the full size.
} gn_video_read_params;

// One pass through the video, which serves all the hooks and the scores. Without scores it decodes
// only what the hooks' frames need.
GN_API bool gn_video_read(gn_video *video, const gn_video_read_params *params, gn_error *err);

// The frames one by one and in order, with their scores, in constant memory. One decoder does the
// work, with threads of its own; on many cores gn_video_read() is several times as fast.
typedef struct gn_frames gn_frames;

typedef struct gn_frames_params {
    int64_t first, end; // As for gn_video_read().
    int score_width;
} gn_frames_params;

// The video serves nothing else until they are closed.
GN_API gn_frames *gn_frames_open(gn_video *video, const gn_frames_params *params, gn_error *err);
GN_API void gn_frames_close(gn_frames *frames); // Accepts NULL.

// Gives the next frame that no damage can have reached, or NULL after the last. The caller frees it
// before closing the video, and may use it on any thread. After a failure, only close the frames.
GN_API bool gn_frames_next(gn_frames *frames, gn_frame **frame, gn_score *score, gn_error *err);
GN_API void gn_frame_free(gn_frame *frame); // Accepts NULL.

// After the last frame, as in gn_video_scores.
GN_API const char *gn_frames_damage(const gn_frames *frames);

// From 0, in the order in which frames are shown. A variable frame rate repeats none.
GN_API int64_t gn_frame_number(const gn_frame *frame);

// The seconds since frame 0. They always rise, also where recordings were joined.
GN_API double gn_frame_time(const gn_frame *frame);

// These allocate 8-bit images of the frame: upright, in sRGB, and equirectangular if it is a
// sphere. The luma has one channel and is at most `width` wide. It costs about as much as a score.
GN_API bool gn_frame_rgb(const gn_frame *frame, gn_image *rgb, gn_error *err);
GN_API bool gn_frame_luma(const gn_frame *frame, int width, gn_image *luma, gn_error *err);

// A square, upright view whose principal point is its centre.
typedef struct gn_pinhole {
    double yaw, pitch; // Right and up, in degrees.
    double focal;      // In pixels.
    int size;
} gn_pinhole;

// Allocates an RGB image for each view of a sphere. All are made, or none.
GN_API bool gn_frame_views(const gn_frame *frame, const gn_pinhole *views, size_t count,
                           gn_image *images, gn_error *err);

// Makes views of panoramas in memory, on the CPU, and keeps their geometry for the next of that
// size. Any number of threads may share it.
typedef struct gn_projector gn_projector;
GN_API gn_projector *gn_projector_create(void);
GN_API void gn_projector_free(gn_projector *projector); // Accepts NULL.

typedef struct gn_projector_params {
    // Twice as many columns as rows, and perhaps 1 to 4 channels, of GN_U8. Packed RGB is read in
    // place, and anything else is copied a channel at a time.
    const gn_array *panorama;
    const gn_pinhole *views;
    size_t count;
    int workers; // 0: every core.
    const gn_monitor *monitor;
} gn_projector_params;

// Allocates an image with the panorama's channels for each view. All are made, or none.
GN_API bool gn_projector_views(gn_projector *projector, const gn_projector_params *params,
                               gn_image *images, gn_error *err);

#endif
