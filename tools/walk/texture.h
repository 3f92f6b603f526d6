// Grey, mip-mapped textures that wrap around. 128 is their mean.
#pragma once

#include <stdint.h>

typedef enum texture_kind {
    TEXTURE_BLOTS,   // Overlapping shapes of all sizes, which have the statistics of photographs.
    TEXTURE_PATCHES, // The same, of upright rectangles.
    TEXTURE_BRICKS,
    TEXTURE_TILE,  // Two by two floor tiles.
    TEXTURE_FRAME, // A window or a panelled door.
    TEXTURE_COUNT,
} texture_kind;

enum { SMALLEST_LEVEL_BITS = 2 };

// A quad holds a texel and those to its right, below, and below right, so one load serves a
// bilinear sample. Blocks of 4 by 4 quads share a cache line.
typedef struct texture {
    int bits; // The side is 2 to this power.
    uint32_t *quads;
} texture;

// Of scalars or lanes. The level whose side is n starts at n * n.
#define QUAD_INDEX(x, y, bits, side)                                                               \
    (((side) << (bits)) + (((y) & ~3) << (bits)) + (((x) & ~3) << 2) + (((y)&3) << 2) + ((x)&3))

void textures_paint(texture textures[TEXTURE_COUNT], uint64_t seed);
void textures_clear(texture textures[TEXTURE_COUNT]);
int texture_side(texture_kind kind);
