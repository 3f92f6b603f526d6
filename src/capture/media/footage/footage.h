// What the pictures of an input show, and how they become an upright panorama.
#pragma once

#include "capture/media/footage/grade.h"
#include "capture/media/footage/layout.h"
#include "capture/media/hash.h"
#include "capture/media/video/video.h"

typedef struct gn_footage {
    int pictures; // For each frame.
    gn_stereo stereo;
    bool second_eye;
    gn_orientation orientation;
    gn_layout layout;
    gn_rotation rotation;  // Takes the panorama's directions to the footage's.
    int width, height;     // Of the frames that come out.
    bool stretched;        // To that size, from another.
    gn_window window;      // The part of the sphere that a panorama shows. Zeroed for the whole.
    bool flat;             // It is an ordinary camera's, and its frames are no panoramas.
    const gn_grade *grade; // Borrowed. NULL leaves colours as they are.
} gn_footage;

// Whether frames of this size cover the sphere.
bool gn_is_panorama(int width, int height);

// Whether footage that is read so can be one half of a pair of files.
static inline bool gn_may_be_half(gn_projection asked)
{
    return asked != GN_PROJECTION_EQUIRECT && asked != GN_PROJECTION_FLAT;
}

// Refuses a size that does not, naming `path`.
bool gn_require_panorama(const char *path, int width, int height, gn_error *err);

// Hashes of the geometry alone, and of the geometry and the grade.
gn_hash gn_footage_geometry(const gn_footage *footage);
gn_hash gn_footage_hash(const gn_footage *footage);

static inline bool gn_footage_is_stitched(const gn_footage *footage)
{
    return footage->layout.projection == GN_PROJECTION_EQUIRECT;
}

// Whether developing changes no pixel's place or colour.
bool gn_footage_is_plain(const gn_footage *footage);

// The part of a stored picture that is used.
gn_picture gn_footage_crop(const gn_footage *footage, const gn_picture *picture);

// Makes the frame from a picture of each track.
bool gn_footage_develop(const gn_machine *machine, const gn_footage *footage,
                        const gn_picture *pictures, gn_space space, gn_planes *frame,
                        gn_error *err);

// Allocates a panorama that is black where the frames show nothing, and else white. `alpha`, unless
// NULL, is a plane that goes with the stored picture.
bool gn_footage_coverage(const gn_machine *machine, const gn_footage *footage,
                         const gn_image *alpha, gn_image *mask, gn_error *err);
