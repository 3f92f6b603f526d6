// Sets a scene upright, in metres, and facing north. The world's x is east, y down and z north.
//
// gn_up_find() reads pictures, and its result is worth keeping with the poses. The rest only
// computes. The same input always gives the same bytes.
#ifndef GNOMON_WORLD_H
#define GNOMON_WORLD_H

#include <gnomon/poses.h>

// The numbers of these two may be stored.
typedef enum gn_up_source { GN_UP_GUESS, GN_UP_VERTICALS, GN_UP_LEVEL_FOOTAGE } gn_up_source;

typedef enum gn_scale_source {
    GN_SCALE_NONE,
    GN_SCALE_CAMERA_HEIGHT,
    GN_SCALE_DISTANCE,
    GN_SCALE_GPS,
} gn_scale_source;

GN_API const char *gn_up_source_name(gn_up_source source);       // Such as "verticals".
GN_API const char *gn_scale_source_name(gn_scale_source source); // Such as "gps".

typedef struct gn_up {
    gn_up_source source;
    double down[3]; // Gravity's direction in the scene's axes, as a unit vector.
} gn_up;

typedef struct gn_up_params {
    // Each frame's panorama. Only a few of the posed ones are read. Any may be NULL, as may all.
    const char *const *paths;
    int workers; // 0: every core.
    const gn_monitor *monitor;
} gn_up_params;

// Fails only if a picture cannot be read, for lack of memory, or when cancelled.
GN_API bool gn_up_find(const gn_scene *scene, const gn_up_params *params, gn_up *up, gn_error *err);

// WGS 84, in degrees. NAN for a frame that has none.
typedef struct gn_fix {
    double latitude, longitude;
} gn_fix;

// The scale comes from the first of these three that is given and can be used.
typedef struct gn_world_params {
    gn_up up;
    double distance; // Metres between the two frames, if both are posed and apart. 0: none.
    size_t distance_frames[2];
    double camera_height; // Its median above the floor, in metres, if a floor is seen. 0: none.
    const gn_fix *fixes;  // One for each frame, if the track is long enough for its scatter.
} gn_world_params;

// Takes a point p of the scene to scale * rotation * (p - origin).
typedef struct gn_world {
    double rotation[3][3];
    double origin[3]; // The first camera that is posed.
    double scale;     // 1 if there is no source for it.
    gn_scale_source scale_source;
    bool points_north;    // By the fixes. Otherwise z is where the first camera looks.
    double camera_height; // Its median, in the world's units. 0 if no floor is seen.
    bool rough_floor;     // Its points lie on no sharp plane, so the height may be a tenth off.
} gn_world;

// Fails only for lack of memory. A scale that cannot be used shows in `scale_source`.
GN_API bool gn_world_find(const gn_scene *scene, const gn_world_params *params, gn_world *world,
                          gn_error *err);

// Moves the posed cameras and the points into the world.
GN_API void gn_world_apply(const gn_world *world, gn_scene *scene);

#endif
