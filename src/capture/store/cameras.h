// The rig's cameras. The sampler and the rig's config both take their geometry from here.
#pragma once

#include <gnomon/capture.h>

#include "capture/media/pixels/pinhole.h"

typedef struct gn_camera {
    const char *name;  // A face's suffix, and its folder in the rig.
    double yaw, pitch; // Right and up, in degrees.
} gn_camera;

typedef struct gn_cameras {
    const gn_camera *all; // Of the layout.
    int count;
    unsigned wanted; // A bit for each that is not skipped.
    int reference;
    double fov;
    bool spans_centres; // The field of view ends at the outer pixels' centres, not their edges.
    char geometry[64];  // Names all that decides the direction of a face's pixels, but its size.
} gn_cameras;

typedef struct gn_camera_params {
    enum { GN_LAYOUT_CUBE, GN_LAYOUT_OVERLAP12 } layout;
    enum { GN_INTRINSICS_LINSPACE, GN_INTRINSICS_HALF } intrinsics;
    double fov;
    const char *skipped, *reference; // Cameras' names.
} gn_camera_params;

bool gn_cameras_from(gn_cameras *cameras, const gn_camera_params *params, gn_error *err);

// The index of the camera of that name, in any letter case, or -1.
int gn_cameras_find(const gn_cameras *cameras, const char *name);

// A bit for each camera in an option's list. The cube's faces may be named in any layout.
bool gn_cameras_named(const gn_cameras *cameras, const char *option, const char *list,
                      unsigned *named, gn_error *err);

gn_pinhole gn_cameras_view(const gn_cameras *cameras, int index, int size);
