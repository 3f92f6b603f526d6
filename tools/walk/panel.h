// All that is filmed is made of panels: flat, textured rectangles that are seen from one side.
#pragma once

#include "geometry.h"
#include "texture.h"

typedef struct layer {
    texture_kind texture;
    float map[2][3]; // From metres along the panel's sides, and 1, to texels.
    float gain[3];   // What white adds to Y, Cb and Cr, and black takes away.
} layer;

// Two layers of unrelated scale and angle add up to a texture that never repeats.
enum { LAYERS = 2 };

typedef struct material {
    float colour[3]; // Y, Cb and Cr, with grey's chroma at 0.
    layer layers[LAYERS];
} material;

typedef struct panel {
    vec corner, right, down; // As seen from the front: the top left corner, and the sides.
    material material;
    bool moves;
} panel;

// `contrast` is about 1 for a poster and 0.02 for a bare wall. `texel` is in metres.
material material_natural(dice *d, texture_kind kind, double grey, double contrast, double texel);

// The texture fills `width` by `height` metres, and repeats exactly.
material material_pattern(dice *d, texture_kind kind, double grey, double width, double height);

// The same paint on another part of the textures.
material material_shifted(dice *d, material m);

// These append to an array of panels, and take coordinates in the frame `f`.
void add_panel(GArray *panels, const axes *f, vec corner, vec right, vec down, const material *m);
void add_box(GArray *panels, const axes *f, vec low, vec high, const material *m);
