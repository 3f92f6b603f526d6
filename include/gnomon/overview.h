// A capture project to look at. Reading one takes no lock and changes nothing, so it may be done
// while a run is working there. All functions may be called from many threads.
#ifndef GNOMON_OVERVIEW_H
#define GNOMON_OVERVIEW_H

#include <gnomon/image.h>
#include <gnomon/options.h>
#include <gnomon/world.h>

typedef struct gn_overview_score {
    int64_t frame;
    double sharpness;
    const char *rejection; // Why the filters reject the frame, such as "blurred", or NULL. Static.
} gn_overview_score;

typedef struct gn_overview_input {
    char *name, *path;
    bool stills;
    gn_overview_score *scores; // In order. A frame that does not decode has none.
    size_t score_count;        // 0 until the input has been scored; stills need not be.
} gn_overview_input;

// Paths are as the system takes them.
typedef struct gn_overview_face {
    const char *camera; // Such as "F". Static.
    char *image;
    char *mask; // Or NULL.
} gn_overview_face;

typedef struct gn_overview_frame {
    char *stem;                     // What --drop and --restore take.
    const gn_overview_input *input; // NULL if the user put the frame there.
    const gn_overview_score *score; // NULL unless it is from a video.
    bool dropped;
    char *image;             // NULL if it is dropped, or if there are only its faces.
    gn_overview_face *faces; // In the order of the rig's cameras.
    size_t face_count;
} gn_overview_frame;

typedef struct gn_overview {
    bool recorded;       // A run has worked in the folder.
    gn_options *options; // Of gn_capture_options, with the recorded ones set.
    gn_overview_input *inputs;
    size_t input_count;
    gn_overview_frame *frames; // In natural order.
    size_t frame_count;
} gn_overview;

// A folder that is missing or holds no project gives an empty overview.
GN_API gn_overview *gn_overview_read(const char *folder, gn_error *err);
GN_API void gn_overview_free(gn_overview *overview); // Accepts NULL.

// Allocates a face as 8-bit RGB, at most `max_side` pixels a side, tinted where its mask excludes.
GN_API bool gn_overview_draw_face(const gn_overview_face *face, int max_side, gn_image *picture,
                                  gn_error *err);

typedef struct gn_overview_pose {
    char *stem;
    gn_moment moment;
    bool solved;   // Otherwise the frame is newer than the poses, and counts as lost.
    size_t points; // How many it sees.
} gn_overview_pose;

// What `gnomon reconstruct` has found, for the frames that the project has now.
typedef struct gn_overview_scene {
    gn_scene scene;           // In the dataset's axes, with y down. Empty if nothing was solved.
    gn_overview_pose *frames; // One for each of its poses, in the order in which they were taken.
    gn_assessment assessment;
    size_t unsolved;
    char **losses; // A sentence for each of the longest stretches of lost frames, up to NULL.
    gn_up_source up_source;
    gn_scale_source scale_source; // The units are metres unless there is none.
    bool points_north;            // Then x is east and z north.
} gn_overview_scene;

// Takes time in step with the points. It needs doing again only when the folder's poses.csv
// changes.
GN_API gn_overview_scene *gn_overview_read_scene(const char *folder, gn_error *err);
GN_API void gn_overview_scene_free(gn_overview_scene *scene); // Accepts NULL.

enum { GN_TIMELINE_COLUMNS = 1024 };

// An input's scores, reduced to what a chart can show. The first column starts at the first frame.
typedef struct gn_timeline {
    int64_t first, last; // Frames.
    double peak;         // The greatest sharpness.
    size_t columns;
    double heights[GN_TIMELINE_COLUMNS];  // The column's greatest sharpness, as a share of `peak`.
    double rejected[GN_TIMELINE_COLUMNS]; // The share of its frames that the filters reject.
} gn_timeline;

GN_API void gn_timeline_of(const gn_overview_input *input, gn_timeline *timeline);
GN_API size_t gn_timeline_column(const gn_timeline *timeline, int64_t frame);

#endif
