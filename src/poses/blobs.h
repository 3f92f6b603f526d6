// Blobs in the scale space of an equirectangular picture. Each row is blurred more widely by as
// much as the projection stretches it, so that a blob is round on the sphere at any latitude.
// A flat picture has no stretch, and its rows end where a sphere's wrap round.
#pragma once

#include "base/isa.h"
#include "poses/keypoints.h"

enum { GN_MAX_OCTAVES = 7 };

#define GN_BASE_BLUR 1.25 // Of an octave's plane, in its own pixels.

// Each plane holds 256 times the level, in GN_U16, and is half as wide as the one before. A row is
// followed by a copy of its first sample.
typedef struct gn_pyramid {
    gn_image planes[GN_MAX_OCTAVES];
    int octaves;
    bool flat;
    double span[2]; // The width and height in radians, or a flat picture's in half diagonals.
} gn_pyramid;

// That of a file, in which gn_features_find() looks. The caller clears it, even after a failure.
bool gn_pyramid_read(const char *path, bool flat, gn_pyramid *pyramid, gn_error *err);
void gn_pyramid_clear(gn_pyramid *pyramid);

typedef struct gn_blob {
    float u, v;     // Shares of the width and the height.
    float size;     // In the unit of the pyramid's span.
    float contrast; // In levels.
} gn_blob;

typedef struct gn_blobs {
    gn_blob *all; // To free().
    size_t count, capacity;
} gn_blobs;

typedef struct gn_blob_kernels {
    // Resamples 8-bit luma into the first plane, whose sides can be halved for each octave. Every
    // width of a sphere is a multiple of 64.
    bool (*resample)(const gn_image *luma, gn_pyramid *pyramid, gn_error *err);
    // Adds an octave's blobs, which are maxima of the Hessian's determinant, and fills the plane of
    // the next. With `blobs` NULL, it only does the latter.
    bool (*detect)(gn_pyramid *pyramid, int octave, float min_contrast, gn_blobs *blobs,
                   gn_error *err);
} gn_blob_kernels;

GN_ISA_DECLARE(gn_blob_kernels, gn_blob_finder);

typedef struct gn_descriptor_kernels {
    void (*describe)(const gn_pyramid *pyramid, const gn_keypoint *keypoints, int count,
                     gn_descriptor *descriptors);
} gn_descriptor_kernels;

GN_ISA_DECLARE(gn_descriptor_kernels, gn_describer);
