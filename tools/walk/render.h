// Panels to an equirectangular or flat picture, in COLMAP's convention: pixel centres are at
// halves, and the middle of the picture is +z.
#pragma once

#include <gnomon/image.h>

#include "base/isa.h"
#include "panel.h"

// Haze hides all that is farther, in metres.
#define HORIZON 150.0

enum { TILE = 16 };

// A panel as the camera sees it. A ray d meets its plane at the distance 1 / (depth . d), and there
// the shares of its sides are (right . d) and (down . d) times that distance.
typedef struct facet {
    float depth[3], right[3], down[3];
    float edges[4][3];          // Unit normals of the planes through the camera, pointing inwards.
    float centre[3];            // A cone around it: the axis,
    float cosine, sine;         // and half the opening.
    float nearest;              // The largest 1 / distance on it,
    float plane;                // and that on its plane.
    float sides[2][3], size[2]; // Unit vectors, and metres.
    const panel *panel;
} facet;

// What is r pixels from the middle would be r (1 + barrel r^2) from it without distortion.
typedef struct lens {
    double focal; // In pixels. 0 for a sphere.
    double barrel;
} lens;

// Y, Cb and Cr before the lens and the sensor, padded to whole tiles. Chroma has half the size.
typedef struct canvas {
    int width, height, stride;
    lens lens;
    float *planes[3];
    uint8_t *moving;                 // Whether something that moves covers a part of the pixel.
    float (*columns)[2], (*rows)[2]; // The sine and cosine of the angle at each half pixel.
} canvas;

// The direction of a place in a flat picture.
static inline vec flat_ray(const canvas *c, double x, double y)
{
    x -= c->width / 2.0;
    y -= c->height / 2.0;
    return unit((vec){x, y, c->lens.focal / (1 + c->lens.barrel * (x * x + y * y))});
}

typedef struct view {
    const texture *textures;
    float sky[3];
    canvas *canvas;
} view;

typedef struct camera_faults {
    double gain, noise;
    double smear; // Sideways, in pixels.
    uint32_t seed;
} camera_faults;

typedef struct walk_kernels {
    // Draws the tile whose top left pixel is given.
    void (*draw_tile)(const view *v, int x, int y, const facet *const *facets, int count);
    // Makes a plane of the picture: 0 is luma.
    void (*develop)(const canvas *c, int plane, const camera_faults *faults, gn_image *to);
} walk_kernels;

GN_ISA_DECLARE(walk_kernels, walk_pixels);

// A tile with more facets in view drops the rest.
enum { MAX_TILE_FACETS = 1024 };

void canvas_init(canvas *c, int width, int height, lens optics);
void canvas_clear(canvas *c);

// Draws two arrays of panels.
void render(const view *v, const axes *camera, const GArray *place, const GArray *people);

// These fill images that are allocated. The mask is black on and near what moves.
void canvas_develop(const canvas *c, const camera_faults *faults, gn_ycbcr *picture);
void canvas_mask(const canvas *c, gn_image *mask);
