#include "poses/match.h"

#include "base/sort.h"
#include "poses/ghosts.h"
#include "poses/products.h"

#define LENGTH_SQUARED (GN_DESCRIPTOR_LENGTH * GN_DESCRIPTOR_LENGTH)
#define MAX_DISTANCE   (0.30 * GN_DESCRIPTOR_LENGTH)
#define MAX_RATIO      0.9
#define GUIDED_RATIO   0.8
#define MAX_SIZE_RATIO 1.6f // Between a blob's size and the one that its distance predicts.

static GArray *new_matches(int room)
{
    return g_array_sized_new(false, false, sizeof(gn_match), room);
}

// Rounding leaves the lengths a little off, and so a product may exceed their square.
static float distance_of(int product)
{
    return sqrtf(2.0f * (float)MAX(LENGTH_SQUARED - product, 100));
}

GArray *gn_match_all(const gn_features *a, const gn_features *b, int most)
{
    const int a_count = MIN(a->count, most), b_count = MIN(b->count, most);
    GArray *matches = new_matches(0);
    if (!a_count || !b_count)
        return matches;
    g_autofree gn_nearest *nearest = g_new(gn_nearest, a_count);
    g_autofree uint16_t *b_best = g_new(uint16_t, b_count);
    GN_ISA_PICK(gn_products, gn_isa_best())
        ->nearest(gn_descriptors(a), a_count, gn_descriptors(b), b_count, nearest, b_best);
    for (int i = 0; i < a_count; i++) {
        const gn_nearest *n = &nearest[i];
        const gn_match match = {i, n->index, distance_of(n->best) / distance_of(n->second)};
        if (match.ratio < MAX_RATIO && distance_of(n->best) < MAX_DISTANCE &&
            n->best == b_best[n->index]) {
            g_array_append_val(matches, match);
            b_best[n->index] = 0;
        }
    }
    return matches;
}

// A guided search offers each query some candidates. Both sides keep their best two offers.
typedef struct offers {
    int best, second, from;
} offers;

typedef struct search {
    const gn_product_kernels *kernels;
    offers *a, *b;
    int a_count;
} search;

static search start_search(int a_count, int b_count)
{
    offers *all = g_new(offers, a_count + b_count + 1);
    for (int i = 0; i < a_count + b_count; i++)
        all[i] = (offers){INT32_MAX, INT32_MAX, -1};
    return (search){GN_ISA_PICK(gn_products, gn_isa_best()), all, all + a_count, a_count};
}

static void take_offer(offers *o, int distance, int from)
{
    o->second = MIN(o->second, MAX(o->best, distance));
    o->from = distance < o->best ? from : o->from;
    o->best = MIN(o->best, distance);
}

static void offer(const search *s, int a, int b, int distance)
{
    take_offer(&s->a[a], distance, b);
    take_offer(&s->b[b], distance, a);
}

// The ratio is judged on the side of `b`: several of its entries may stand for one feature of `a`.
static GArray *finish_search(const search *s)
{
    GArray *matches = new_matches(s->a_count / 2);
    for (int a = 0; a < s->a_count; a++) {
        const offers *o = s->a[a].from < 0 ? NULL : &s->b[s->a[a].from];
        if (!o || o->from != a || o->best > MAX_DISTANCE * MAX_DISTANCE)
            continue;
        const gn_match match = {a, s->a[a].from, sqrtf((float)o->best / ((float)o->second + 1))};
        if (match.ratio < GUIDED_RATIO)
            g_array_append_val(matches, match);
    }
    g_free(s->a);
    return matches;
}

static bool sizes_agree(float a, float b)
{
    return a < MAX_SIZE_RATIO * b && b < MAX_SIZE_RATIO * a;
}

static int first_from(const gn_ranked *sorted, int count, float key)
{
    int first = 0;
    for (; count > 1; count -= count / 2)
        first += sorted[first + count / 2 - 1].key < key ? count / 2 : 0;
    return first + (count && sorted[first].key < key);
}

// A ray in polar coordinates around the baseline. Rays to one point share their azimuth.
typedef struct polar {
    float cosine, sine, size;
} polar;

// Sorts the features by azimuth, and gives their other coordinates in that order.
static polar *sort_by_azimuth(const gn_view *view, int count, const mat3 *axes, gn_ranked *order)
{
    const mat3 turn = product(*axes, transposed(view->camera.rotation));
    const gn_keypoint *keypoints = view->features->keypoints;
    for (int i = 0; i < count; i++) {
        const vec3 ray = times(&turn, vec_of_floats(keypoints[i].ray));
        order[i] = (gn_ranked){atan2f((float)ray.y, (float)ray.z), i};
    }
    gn_sort(order, count, order + count);
    polar *rays = g_new(polar, count);
    for (int i = 0; i < count; i++) {
        const gn_keypoint *k = &keypoints[order[i].index];
        const float cosine = (float)dot(turn.row[0], vec_of_floats(k->ray));
        const float sine = sqrtf(MAX(1 - cosine * cosine, 1e-6f));
        rays[i] = (polar){cosine, sine, k->size / sine};
    }
    return rays;
}

GArray *gn_match_epipolar(const gn_view *a, const gn_view *b, gn_tolerance tolerance,
                          GArray *ghosts)
{
    const int a_count = a->features->count, b_count = b->features->count;
    const vec3 baseline = sub(b->camera.position, a->camera.position);
    if (!a_count || !b_count || !(squared(baseline) > 0))
        return new_matches(0);
    const mat3 axes = basis_of(baseline, perpendicular(baseline));
    g_autofree gn_ranked *a_order = g_new(gn_ranked, 2 * a_count);
    g_autofree gn_ranked *b_order = g_new(gn_ranked, 2 * b_count);
    g_autofree polar *a_rays = sort_by_azimuth(a, a_count, &axes, a_order);
    g_autofree polar *b_rays = sort_by_azimuth(b, b_count, &axes, b_order);
    const gn_descriptor *of_a = gn_descriptors(a->features), *of_b = gn_descriptors(b->features);

    const search s = start_search(a_count, b_count);
    g_autoptr(GArray) pairings = g_array_sized_new(false, false, sizeof(gn_pairing), 2 * a_count);
    for (int i = 0; i < a_count; i++) {
        const polar p = a_rays[i];
        const int index = a_order[i].index;
        if (p.sine < 0.1f) // No depth can be told there.
            continue;
        const float slack =
            sqrtf(2 * (float)gn_squared_tolerance(tolerance, &a->features->keypoints[index]));
        const float reach = MIN(slack / p.sine, 0.5f);
        float start = a_order[i].key - reach;
        start += start < (float)-M_PI ? 2 * (float)M_PI : 0;
        for (int j = first_from(b_order, b_count, start), n = 0; n < b_count; j++, n++) {
            if (j == b_count)
                j = 0, start -= 2 * (float)M_PI;
            if (b_order[j].key > start + 2 * reach)
                break;
            const polar q = b_rays[j];
            const float parallax_sine = q.sine * p.cosine - q.cosine * p.sine;
            const float parallax_cosine = q.cosine * p.cosine + q.sine * p.sine;
            if (!((parallax_sine > -slack) & (parallax_cosine > 0.4f) &
                  sizes_agree(p.size, q.size)))
                continue;
            const int other = b_order[j].index;
            const gn_pairing pairing = {index, other,
                                        s.kernels->squared_distance(&of_a[index], &of_b[other]),
                                        a_order[i].key, parallax_sine / (p.sine * q.sine)};
            // One that is further off can neither match nor spoil a match's ratio.
            if (pairing.distance < pow(MAX_DISTANCE / GUIDED_RATIO, 2))
                g_array_append_val(pairings, pairing);
        }
    }
    gn_pairing *all = (gn_pairing *)pairings->data;
    const int count = gn_set_ghosts_aside(all, (int)pairings->len);
    for (int i = 0; i < count; i++)
        offer(&s, all[i].a, all[i].b, all[i].distance);
    for (unsigned i = count; ghosts && i < pairings->len; i++)
        g_array_append_vals(ghosts, &(gn_match){all[i].a, all[i].b}, 1);
    return finish_search(&s);
}

GArray *gn_match_projected(const gn_view *view, const gn_landmark *landmarks, int count,
                           gn_tolerance tolerance)
{
    const gn_features *features = view->features;
    const int n = features->count;
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * n + 1);
    for (int i = 0; i < n; i++)
        order[i] = (gn_ranked){features->keypoints[i].ray[1], i};
    gn_sort(order, n, order + n);
    g_autofree float *x = g_new(float, 2 * n + 1);
    float *z = x + n;
    for (int i = 0; i < n; i++) {
        x[i] = features->keypoints[order[i].index].ray[0];
        z[i] = features->keypoints[order[i].index].ray[2];
    }

    const search s = start_search(n, count);
    for (int i = 0; n && i < count; i++) {
        const gn_landmark *landmark = &landmarks[i];
        const vec3 ray = ray_to(&view->camera, landmark->position);
        const float size =
            landmark->radius / (float)distance(landmark->position, view->camera.position);
        const float reach =
            (float)hypot(tolerance.floor, tolerance.factor * 0.15 * MIN(size, 0.1f));
        const float rx = (float)ray.x, ry = (float)ray.y, rz = (float)ray.z;
        for (int j = first_from(order, n, ry - reach); j < n && order[j].key < ry + reach; j++) {
            const float dx = x[j] - rx, dy = order[j].key - ry, dz = z[j] - rz;
            const float off = dx * dx + dy * dy + dz * dz;
            const gn_keypoint *k = &features->keypoints[order[j].index];
            if (off < reach * reach && sizes_agree(size, k->size))
                offer(&s, order[j].index, i,
                      s.kernels->squared_distance(&gn_descriptors(features)[order[j].index],
                                                  landmark->descriptor));
        }
    }
    return finish_search(&s);
}
