// What the pictures of an input show, and how they become an upright panorama.
#pragma once

#include <gnomon/options.h>

#include "capture/pixels/planes.h"
#include "capture/pixels/rotation.h"
#include "capture/project/hash.h"
#include "capture/video/video.h"

typedef struct gn_footage {
    gn_stereo stereo;
    bool second_eye;
    gn_orientation orientation;
    gn_rotation rotation; // Takes the panorama's directions to the footage's.
    int width, height;    // Of the frames that come out.
} gn_footage;

// Works that out from the options and from a sample, which for a video is its own. `video` is NULL
// for a still. Footage that cannot be read as what it is gets an error that names `path`.
bool gn_footage_recognise(gn_footage *footage, const char *path, const gn_video *video,
                          const gn_picture *sample, const gn_options *options, gn_error *err);

// Whether frames of this size cover the sphere.
bool gn_is_panorama(int width, int height);

// Refuses a size that does not, naming `path`.
bool gn_require_panorama(const char *path, int width, int height, gn_error *err);

// The hash of all that developing does to a picture.
gn_hash gn_footage_hash(const gn_footage *footage);

// Whether developing changes no pixel's place.
bool gn_footage_is_plain(const gn_footage *footage);

// The part of a stored picture that is used.
gn_picture gn_footage_crop(const gn_footage *footage, const gn_picture *picture);

// Makes the frame from a picture of each track.
bool gn_footage_develop(const gn_machine *machine, const gn_footage *footage,
                        const gn_picture *pictures, gn_space space, gn_planes *frame,
                        gn_error *err);
