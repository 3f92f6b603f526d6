// What the files of this folder share.
#pragma once

#include <glib.h>
#include <gnomon/world.h>

#include "base/export.h"
#include "poses/geometry.h"

// A straight edge in a picture: an arc of a great circle.
typedef struct gn_line_segment {
    vec3 normal, middle; // Unit vectors.
    double pixels;       // Its length.
} gn_line_segment;

// What one panorama says about up, in the scene's axes.
typedef struct gn_up_sighting {
    GArray *segments;
    vec3 sky;   // Where it is brighter, bluer and has less detail. Up to 3 long, under a real one.
    vec3 lamps; // The mean ray of its highlights.
} gn_up_sighting;

// The caller frees the segments, also after a failure.
bool gn_sight(const char *path, const camera *from, gn_up_sighting *sighting, gn_error *err);

// A direction that straight edges share.
typedef struct gn_vanishing {
    vec3 direction;
    double support;     // Grows with the edges' number and length.
    double uncertainty; // In radians, where it is known least.
    mat3 information;   // The sum of its edges' weighted squared normals.
} gn_vanishing;

enum { GN_MAX_VANISHING = 5 };

// Finds those that chance does not explain and that are known well. Returns their number.
int gn_vanishing_find(const GArray *segments, gn_vanishing found[GN_MAX_VANISHING]);

typedef struct gn_floor {
    double share;  // Of the frames, that see a flat one.
    double height; // The camera's median above it, or 0 if there is none.
    bool rough;    // It is no sharp plane.
} gn_floor;

bool gn_floor_find(const gn_scene *scene, vec3 down, gn_floor *floor, gn_error *err);

// Finds the factor that takes x + iz of the scene, once `upright` has turned it, to metres east +
// i north. It is 0 if the fixes do not settle it.
bool gn_track_fit(const gn_scene *scene, const mat3 *upright, const gn_fix *fixes,
                  double _Complex *factor, gn_error *err);

// The unit vector v for which v' m v is least, of a symmetric matrix without negative eigenvalues.
// Inverse iteration finds it from `start`, whose side it keeps.
static inline vec3 least_direction(mat3 m, vec3 start)
{
    add_scaled_matrix(&m, MAT3_IDENTITY, 1e-7 * (m.row[0].x + m.row[1].y + m.row[2].z) + 1e-30);
    for (int i = 0; i < 8; i++)
        start = unit(solve3(&m, start));
    return start;
}

static inline mat3 outer(vec3 v)
{
    return (mat3){{scaled(v, v.x), scaled(v, v.y), scaled(v, v.z)}};
}

// The i-th of a sequence of pairs that covers all pairs of `count` items evenly (the R2 sequence).
static inline size_t pair_member(int i, int member, size_t count)
{
    const uint32_t step = member ? 0x91e10da5 : 0xc13fa9a9;
    return (uint64_t)(uint32_t)(step * (i + 1U)) * count >> 32;
}
