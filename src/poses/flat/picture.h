// What is known of the flat pictures while they are being placed.
#pragma once

#include "poses/flat/search.h"

typedef struct gn_flat_picture gn_flat_picture;

typedef struct gn_flat_camera {
    gn_flat_picture **pictures; // In the order in which they were taken.
    int count;
    gn_flat_picture *usual; // The founder of the lens that most share. NULL until one is placed.
    gn_flat_lens lens;      // That lens, as gn_share_lenses() left it.
    bool zooms;             // Many have another.
} gn_flat_camera;

typedef struct gn_sighting {
    int32_t picture, keypoint;
} gn_sighting;

struct gn_flat_picture {
    const gn_flat_frame *frame;
    gn_flat_camera *camera;
    gn_features *adopted; // If it was placed by slanted features: its own, and those.
    gn_lookup lookup;
    gn_placement placement;

    gn_flat_picture *founder; // The first of those that share its lens.
    int sharers;              // How many do, if it is that one.
    mat3 information;         // How well its ties and theirs fix the lens.

    GArray *overlaps;  // The indices of the pictures that seem to show the same.
    gn_sighting *next; // For each keypoint, the next of its track, which is a ring.
    int32_t *tie_of;   // For each keypoint, the index of its tie, or -1.
    int generation;    // 1 if the panoramas placed it, else 1 more than the picture that did.
    int node;          // In the adjustment that is under way, or -1.
    double depth;      // The median distance of what it shows.
    double deviation, focal_deviation; // Of its position, and of its focal length's logarithm.
};

typedef struct gn_album {
    const gn_flat_params *params;
    gn_landmarks landmarks;
    gn_flat_picture *pictures;
} gn_album;

static inline const gn_features *gn_features_of(const gn_flat_picture *picture)
{
    return picture->adopted ? picture->adopted : picture->frame->features;
}

#define GN_INT(array, i) g_array_index(array, int, i)

static inline GArray *gn_ints_new(void)
{
    return g_array_new(false, false, sizeof(int));
}
