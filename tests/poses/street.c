#include "poses/street.h"

#include <math.h>

#include "poses/keypoints.h"

enum { PER_METRE = 24, REACH = 7, CARRIED = 120 };

#define NOISE 5e-4 // Radians.

typedef struct sighting {
    gn_keypoint keypoint;
    gn_descriptor descriptor;
} sighting;

// A number in [0, 1) that depends on its arguments alone.
static double hashed(unsigned a, unsigned b)
{
    uint64_t z = ((uint64_t)a << 32 | b) * 0xD6E8FEB86659FD93;
    z = (z ^ z >> 32) * 0xD6E8FEB86659FD93;
    return (double)((z ^ z >> 32) * 0xD6E8FEB86659FD93 >> 40) / (1 << 24);
}

static double jitter(film *f)
{
    return g_rand_double_range(f->random, -1.7, 1.7);
}

// The looks change with the direction that it is seen from, so the nearest twin looks most alike.
static void add_sighting(film *f, GArray *seen, unsigned looks, const double ray[3], double size,
                         double along)
{
    sighting s = {{.size = (float)size, .noise = NOISE, .colour = {200, 100, 50}}};
    const vec3 noisy = unit(
        (vec3){ray[0] + NOISE * jitter(f), ray[1] + NOISE * jitter(f), ray[2] + NOISE * jitter(f)});
    s.keypoint.ray[0] = (float)noisy.x, s.keypoint.ray[1] = (float)noisy.y;
    s.keypoint.ray[2] = (float)noisy.z;
    s.keypoint.cell = (uint8_t)gn_cell_of(noisy);
    double bins[GN_DESCRIPTOR_SIZE], sum = 0;
    for (unsigned i = 0; i < GN_DESCRIPTOR_SIZE; i++) {
        bins[i] =
            0.3 + hashed(looks, i) + 0.5 * along * (hashed(looks, 64 + i) - 0.5) + 0.02 * jitter(f);
        sum += bins[i] * bins[i];
    }
    for (int i = 0; i < GN_DESCRIPTOR_SIZE; i++)
        s.descriptor.bins[i] = (uint8_t)lround(GN_DESCRIPTOR_LENGTH * fabs(bins[i]) / sqrt(sum));
    g_array_append_val(seen, s);
}

// Blobs lie on a rough tube around the street. A poster is a tight cluster.
static void look_at_metre(film *f, GArray *seen, const street_params *place, const gn_pose *pose,
                          int metre)
{
    const int cycle = place->period ? (int)place->period : 1000;
    for (unsigned i = 0; i < PER_METRE + 6u * (place->period > 0); i++) {
        const bool poster = i >= PER_METRE;
        const unsigned site =
            place->seed * 4096 + (poster ? 2000 + metre : (metre + 100 * cycle) % cycle);
        const unsigned looks = site * 64 + i, where = poster ? site * 64 : looks;
        const double angle = 2 * M_PI * hashed(where, 200) + 0.05 * hashed(looks, 201);
        const double radius = 2.5 + hashed(where, 202);
        const double offset[3] = {
            radius * cos(angle) - pose->position[0], radius * sin(angle) - pose->position[1],
            metre + hashed(looks, 203) / (poster ? 8 : 1) - pose->position[2]};
        const double far =
            sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
        double ray[3] = {0};
        for (int k = 0; k < 9; k++)
            ray[k / 3] += pose->rotation[k / 3][k % 3] * offset[k % 3] / far;
        if (far < REACH && g_rand_double(f->random) < 0.9)
            add_sighting(f, seen, looks, ray, 0.02 / far, offset[2] / far);
    }
}

static gn_solver_frame pack(const GArray *seen, float brightness)
{
    const size_t size =
        sizeof(gn_features) + seen->len * (sizeof(gn_keypoint) + sizeof(gn_descriptor));
    gn_features *features = g_malloc(size);
    *features = (gn_features){GN_SPHERE_MAGIC, GN_FEATURES_VERSION, (int)seen->len, brightness,
                              .detail = 1};
    for (unsigned i = 0; i < seen->len; i++) {
        // In no order, as the solver takes the first to be spread evenly.
        const sighting *s = &g_array_index(seen, sighting, (size_t)i * 7919 % seen->len);
        features->keypoints[i] = s->keypoint;
        ((gn_descriptor *)gn_descriptors(features))[i] = s->descriptor;
    }
    return (gn_solver_frame){features, size};
}

void film_shoot(film *f, const street_params *place, double x, double z, double time, bool bridge)
{
    const double yaw = 0.1 * f->shots++ + 0.03 * jitter(f), pitch = 0.4 + 0.03 * jitter(f);
    const double c = cos(yaw), s = sin(yaw), p = cos(pitch), q = sin(pitch);
    const gn_pose pose = {GN_POSED, {{c, 0, -s}, {q * s, p, q * c}, {p * s, -q, p * c}}, {x, 0, z}};
    g_autoptr(GArray) seen = g_array_new(false, false, sizeof(sighting));
    for (int metre = (int)floor(z) - REACH; place && metre <= z + REACH; metre++)
        look_at_metre(f, seen, place, &pose, metre);
    for (unsigned i = 0; place && place->carried && i < CARRIED; i++) {
        const double a = hashed(i, 300) - 0.5, b = hashed(i, 301) - 0.5,
                     n = sqrt(a * a + b * b + 1);
        add_sighting(f, seen, 0xF0000000 + i, (double[]){a / n, 1 / n, b / n}, 0.01, 0);
    }
    gn_solver_frame frame = pack(seen, place ? 100 : 2);
    frame.moment = (gn_moment){f->walk, time};
    frame.bridge = bridge;
    g_array_append_val(f->frames, frame);
    if (!bridge)
        g_array_append_val(f->truths, pose);
}

film film_start(unsigned seed)
{
    return (film){g_array_new(false, false, sizeof(gn_solver_frame)),
                  g_array_new(false, false, sizeof(gn_pose)), g_rand_new_with_seed(seed)};
}

void film_clear(film *f)
{
    for (unsigned i = 0; i < f->frames->len; i++)
        g_free((void *)g_array_index(f->frames, gn_solver_frame, i).features);
    g_array_unref(f->frames);
    g_array_unref(f->truths);
    g_rand_free(f->random);
}

static double apart(const gn_pose *a, const gn_pose *b)
{
    return hypot(hypot(a->position[0] - b->position[0], a->position[1] - b->position[1]),
                 a->position[2] - b->position[2]);
}

double worst_distance_error(const film *f, const gn_scene *scene)
{
    const gn_pose *truths = (const gn_pose *)f->truths->data, *found = scene->poses;
    const size_t n = scene->frame_count;
    double both = 0, squares = 0, longest = 0, worst = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < n * n; i++) {
            if (found[i / n].loss || found[i % n].loss)
                continue;
            const double is = apart(&found[i / n], &found[i % n]),
                         should = apart(&truths[i / n], &truths[i % n]);
            both += pass ? 0 : is * should;
            squares += pass ? 0 : is * is;
            longest = MAX(longest, should);
            worst = pass ? MAX(worst, fabs(is * both / squares - should)) : 0;
        }
    return worst / longest;
}

// An entry of the rotation from one camera's axes to another's.
static double between(const gn_pose *a, const gn_pose *b, int row, int column)
{
    const double *p = a->rotation[row], *q = b->rotation[column];
    return p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
}

double worst_turn_error(const film *f, const gn_scene *scene)
{
    const gn_pose *truths = (const gn_pose *)f->truths->data, *found = scene->poses;
    size_t first = 0;
    double worst = 0;
    while (found[first].loss)
        first++;
    for (size_t i = first; i < scene->frame_count; i++)
        for (int k = 0; !found[i].loss && k < 9; k++)
            worst = MAX(worst, fabs(between(&found[i], &found[first], k / 3, k % 3) -
                                    between(&truths[i], &truths[first], k / 3, k % 3)));
    return worst * 180 / M_PI;
}
