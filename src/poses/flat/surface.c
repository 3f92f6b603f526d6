#include "poses/flat/surface.h"

#include "poses/random.h"

enum { NEIGHBOURS = 16, SAMPLES = 192, TRIALS = 120, MIN_ON_PLANE = 6 };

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

// A point from the camera, along the world's axes.
typedef struct mark {
    vec3 way;
    const mat3 *covariance;
} mark;

static double variance_of(const mark *m, vec3 plane)
{
    return dot(plane, times(m->covariance, plane)) + 0.002 * 0.002;
}

static bool lies_on(const mark *m, vec3 plane)
{
    return pow(dot(plane, m->way) - 1, 2) < MIN(9 * variance_of(m, plane), 0.02 * 0.02);
}

static vec3 draw_plane(const mark *marks, int count, int *support)
{
    gn_random random = {0};
    vec3 best = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        mat3 three;
        for (int i = 0; i < 3; i++)
            three.row[i] = marks[gn_random_below(&random, count)].way;
        const vec3 plane = solve3(&three, (vec3){1, 1, 1});
        int on = 0;
        for (int i = 0; i < count; i++)
            on += lies_on(&marks[i], plane);
        if (on > *support)
            *support = on, best = plane;
    }
    return best;
}

// Refits the plane to the marks on it, and takes those out.
static vec3 take_plane(mark *marks, int *count, vec3 plane)
{
    mat3 normal = {0};
    vec3 right = {0};
    int kept = 0;
    for (const mark *m = marks; m < marks + *count; m++) {
        if (lies_on(m, plane)) {
            add_scaled_matrix(&normal, outer(m->way), 1 / variance_of(m, plane));
            right = add(right, scaled(m->way, 1 / variance_of(m, plane)));
        } else {
            marks[kept++] = *m;
        }
    }
    *count = kept;
    return solve3(&normal, right);
}

int gn_main_planes(const gn_landmarks *l, const GArray *ties, const GPtrArray *near,
                   const gn_flat_view *view, int most, vec3 *planes)
{
    mark marks[2 * SAMPLES];
    int count = 0, found = 0;
    for (size_t i = 0, some = MIN(ties->len, SAMPLES); i < some; i++) {
        const gn_tie *tie = GN_TIE(ties, i * ties->len / some);
        marks[count++] = (mark){sub(tie->position, view->camera.position), &tie->covariance};
    }
    for (size_t i = 0, some = MIN(near->len, SAMPLES); i < some; i++) {
        const gn_landmark *landmark = near->pdata[i * near->len / some];
        marks[count++] = (mark){sub(landmark->position, view->camera.position),
                                &l->covariances[landmark->point]};
    }
    while (found < most && count >= MIN_ON_PLANE) {
        int support = 0;
        const vec3 plane = draw_plane(marks, count, &support);
        if (support < MIN_ON_PLANE)
            break;
        planes[found++] = times(&view->camera.rotation, take_plane(marks, &count, plane));
    }
    return found;
}
