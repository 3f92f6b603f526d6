// The features of one picture, as they are stored: a header, the keypoints, the descriptors.
#pragma once

#include "poses/geometry.h"

enum {
    GN_MAX_FEATURES = 1 << 14,
    // The first so many are of scales that a bridge has too, and cover the sphere by themselves.
    GN_COARSE_FEATURES = 1280,
    GN_DESCRIPTOR_SIZE = 64,
    // A descriptor's length. Its bytes are below 128, so a dot product fits 16 bits.
    GN_DESCRIPTOR_LENGTH = 250,
};

typedef struct gn_keypoint {
    float ray[3];
    float size;  // The blob's standard deviation, in radians.
    float noise; // How far off the ray is expected to be with a perfect lens, in radians.
    uint8_t colour[3];
    uint8_t cell; // gn_cell_of() the ray.
} gn_keypoint;

typedef struct gn_descriptor {
    uint8_t bins[GN_DESCRIPTOR_SIZE];
} gn_descriptor;

typedef struct gn_features {
    uint32_t magic, version;
    int32_t count;
    float brightness; // The mean level of what is not masked, 0 to 255.
    float masked;     // A share of the sphere.
    float detail;     // The contrast of fine blobs over that of coarse ones, which blur lowers.
    gn_keypoint keypoints[];
} gn_features;

enum { GN_SPHERE_MAGIC = 0x54464E47, GN_FLAT_MAGIC = 0x46464E47 };

// A flat picture's keypoints have their size and noise in half diagonals, and as their ray the
// direction of this, whose x and y are from the picture's middle in that unit. Their cells are
// those of a grid over the picture.
static inline vec3 gn_flat_place(const gn_keypoint *k)
{
    return scaled(vec_of_floats(k->ray), 1.0 / k->ray[2]);
}

static inline const gn_descriptor *gn_descriptors(const gn_features *features)
{
    return (const gn_descriptor *)(features->keypoints + features->count);
}

// A cell of a cube around the sphere, whose faces are `side` cells across.
static inline int gn_cube_cell(vec3 ray, int side)
{
    const double x = fabs(ray.x), y = fabs(ray.y), z = fabs(ray.z);
    const int axis = x >= y && x >= z ? 0 : y >= z ? 1 : 2;
    const double along = axis == 0 ? ray.x : axis == 1 ? ray.y : ray.z;
    const double uv[2] = {axis == 0 ? ray.y : ray.x, axis == 2 ? ray.y : ray.z};
    int cell = 2 * axis + (along < 0);
    for (int i = 0; i < 2; i++) {
        const double t = uv[i] / along, even = t * (1.347 - 0.348 * fabs(t)); // About atan.
        cell = cell * side + (int)((even + 1) / 2 * side);
    }
    return cell;
}

// Evidence is weighed by how many of these cells it covers. Each is about 14 degrees wide.
enum { GN_CELL_SIDE = 6, GN_CELLS = 6 * GN_CELL_SIDE * GN_CELL_SIDE };

static inline int gn_cell_of(vec3 ray)
{
    return gn_cube_cell(ray, GN_CELL_SIDE);
}
