// Colours only the samples that are on the screen, so that a frame costs the same for any image.
#pragma once

#include "document.h"

// Pixel (x, y) of `width` by `height` shows the sample at left + (x + ½) step, top + (y + ½) step.
typedef struct region {
    double left, top, step;
    int width, height;
} region;

typedef struct look {
    gn_colormap colormap; // For a single layer. Several have a colour each.
    gn_interval limits[MAX_LAYERS];
} look;

// For one thread at a time. Starts zeroed.
typedef struct renderer {
    engine engine;
    document *document; // The last frame's samples are kept, for one that only looks different.
    region region;
    gn_image samples[MAX_LAYERS];
} renderer;

void renderer_clear(renderer *self);

// Allocates `pixels` as 8-bit RGB or opaque RGBA.
bool render(renderer *self, document *doc, region area, const look *how, gn_image *pixels,
            gn_error *err);
