// Reading a pyramid between its samples, for the sources that are built once per instruction set.
#pragma once

#include "poses/blobs.h"
#include "poses/vector.h"

static inline floats between(lanes pairs, floats t)
{
    const floats left = __builtin_convertvector(pairs & 0xFFFF, floats);
    const floats right = __builtin_convertvector(pairs >> 16 & 0xFFFF, floats);
    return left + (right - left) * t;
}

// Along rays of any length, or at the places x, y of a flat picture.
static inline floats sample(const gn_pyramid *pyramid, const gn_image *plane, floats x, floats y,
                            floats z)
{
    const float scale = (float)(plane->height / pyramid->span[1]), width = (float)plane->width;
    const floats zero = {0};
    floats u, v;
    if (pyramid->flat) {
        u = x * (width / (float)pyramid->span[0]) + (width - 1) / 2;
        u = smaller(larger(u, zero), zero + (width - 1.01f));
        v = y;
    } else {
        u = arc_tangent(x, z) * scale + (width - 1) / 2;
        u = smaller(choose(u < 0, u + width, u), zero + (width - 0.01f));
        v = arc_tangent(y, square_root(x * x + z * z));
    }
    v = v * scale + (float)(plane->height - 1) / 2;
    v = smaller(larger(v, zero), zero + ((float)plane->height - 1.01f));
    const lanes column = __builtin_convertvector(u, lanes), row = __builtin_convertvector(v, lanes);
    const lanes offsets = row * (int)plane->stride + column * 2;
    const floats s = u - __builtin_convertvector(column, floats);
    const floats above = between(gather(plane->data, offsets), s);
    const floats below = between(gather(gn_image_row(plane, 1), offsets), s);
    return above + (below - above) * (v - __builtin_convertvector(row, floats));
}

// The most blurred plane that is still sharper than `size`.
static inline const gn_image *plane_for(const gn_pyramid *pyramid, double size)
{
    const gn_image *plane = &pyramid->planes[pyramid->octaves - 1];
    while (plane > pyramid->planes && GN_BASE_BLUR * pyramid->span[1] / plane->height > size)
        plane--;
    return plane;
}
