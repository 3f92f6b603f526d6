#include "poses/flat/surface.h"

enum { NEIGHBOURS = 16 };

#define DEPTH_DOUBT 0.05 // Of a guess.

typedef struct neighbour {
    const gn_tie *tie;
    float distance;
} neighbour;

static int find_neighbours(const GArray *ties, const gn_keypoint *k, neighbour nearest[NEIGHBOURS])
{
    int count = 0;
    for (unsigned t = 0; t < ties->len; t++) {
        const float *ray = GN_TIE(ties, t)->keypoint->ray;
        const float x = ray[0] - k->ray[0], y = ray[1] - k->ray[1], distance = x * x + y * y;
        if (count == NEIGHBOURS && distance >= nearest[count - 1].distance)
            continue;
        int at = MIN(count, NEIGHBOURS - 1);
        for (; at > 0 && nearest[at - 1].distance > distance; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = (neighbour){GN_TIE(ties, t), distance};
        count = MIN(count + 1, NEIGHBOURS);
    }
    return count;
}

// It starts by facing the camera at the nearest tie, and tilts to those that stay ever closer to
// it.
vec3 gn_plane_at(const GArray *ties, const gn_flat_view *view, const gn_keypoint *keypoint)
{
    neighbour nearest[NEIGHBOURS] = {{GN_TIE(ties, 0)}};
    const int count = find_neighbours(ties, keypoint, nearest);
    const vec3 first = sub(nearest[0].tie->position, view->camera.position);
    const vec3 facing = scaled(first, 1 / squared(first));
    vec3 plane = facing;
    for (int round = 0; round < 6; round++) {
        const double tolerance = 0.2 / (1 << round);
        mat3 normal = {0};
        add_scaled_matrix(&normal, MAT3_IDENTITY, squared(first) / 4);
        vec3 right = times(&normal, facing);
        for (int i = 0; i < count; i++) {
            const gn_tie *tie = nearest[i].tie;
            const vec3 way = sub(tie->position, view->camera.position);
            const double variance =
                dot(plane, times(&tie->covariance, plane)) + tolerance * tolerance / 16;
            const double off = dot(plane, way) - 1;
            const double weight = (i ? 1 : 4) / (variance + off * off / 8);
            add_scaled_matrix(&normal, outer(way), weight);
            right = add(right, scaled(way, weight));
        }
        plane = solve3(&normal, right);
    }
    return times(&view->camera.rotation, plane);
}

gn_tie gn_guess_tie(vec3 plane, const gn_flat_view *view, const gn_keypoint *k, double noise)
{
    const vec3 ray = gn_lens_ray(&view->lens, k);
    const double range = 1 / MAX(dot(plane, unit(ray)), 0.05 * length(plane));
    const vec3 way = scaled(to_world(&view->camera, unit(ray)), range);
    const double scale = range * gn_lens_scale(ray);
    gn_tie tie = {k, .position = add(view->camera.position, way), outer(scaled(way, DEPTH_DOUBT)),
                  (float)noise * k->noise, (float)scale * k->size};
    add_scaled_matrix(&tie.covariance, MAT3_IDENTITY, pow(scale * tie.noise, 2));
    return tie;
}
