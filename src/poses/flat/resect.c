// Each trial draws three ties and a focal length (Sattler, Sweeney and Pollefeys, "On sampling
// focal length values to solve the absolute pose problem", 2014).
#include "poses/flat/resect.h"

#include "poses/random.h"

enum { MAX_TIES = 256, MIN_SUPPORT = 6, TRIALS = 4000 };

// From about 130 to 12 degrees along the diagonal.
#define MIN_FOCAL 0.47
#define MAX_FOCAL 9.5

typedef struct pair {
    vec3 ray, point; // The ray's z is that of a focal length of 1.
    double depth;    // Where the blob would have its size, with that focal length.
} pair;

// The real roots of a quartic, whose coefficients rise, by Ferrari's method.
static int solve_quartic(const double c[5], double roots[4])
{
    const double b = c[3] / c[4] / 4, c2 = c[2] / c[4], c1 = c[1] / c[4], c0 = c[0] / c[4];
    const double p = c2 - 6 * b * b, q = c1 - 2 * c2 * b + 8 * b * b * b;
    const double r = c0 - c1 * b + c2 * b * b - 3 * b * b * b * b;
    // The largest root of m^3 + p m^2 + (p^2 / 4 - r) m - q^2 / 8.
    const double s = -p * p / 36 - r / 3, t = p * p * p / 216 - p * r / 6 + q * q / 16;
    const double gap = t * t + s * s * s;
    const double m = -p / 3 + (gap > 0 ? cbrt(t + sqrt(gap)) + cbrt(t - sqrt(gap))
                                       : 2 * sqrt(-s) * cos(atan2(sqrt(-gap), t) / 3));
    int count = 0;
    for (int side = -1; m > 0 && side <= 1; side += 2) {
        const double w = side * sqrt(2 * m), square = -2 * (p + m + q / w);
        for (int sign = -1; square >= 0 && sign <= 1; sign += 2)
            roots[count++] = (w + sign * sqrt(square)) / 2 - b;
    }
    return count;
}

// Grunert's solution: the second depth is u times the first, and the third v times.
static int solve_three_points(const vec3 rays[3], const vec3 points[3], camera poses[4])
{
    const double base = squared(sub(points[0], points[2]));
    const double near = squared(sub(points[0], points[1])) / base;
    const double k = squared(sub(points[1], points[2])) / base - near;
    const double alpha = dot(rays[1], rays[2]), beta = dot(rays[0], rays[2]),
                 gamma = dot(rays[0], rays[1]);
    // Polynomials in v, of which u is n over d.
    const double n[3] = {k + 1, -2 * k * beta, k - 1}, d[3] = {2 * gamma, -2 * alpha, 0};
    const double dd[3] = {d[0] * d[0], 2 * d[0] * d[1], d[1] * d[1]};
    const double rest[3] = {1 - near, 2 * near * beta, -near};
    double quartic[5] = {0}, roots[4];
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            quartic[i + j] += dd[i] * rest[j] + n[i] * (n[j] - 2 * gamma * d[j]);
    int count = 0;
    for (int i = solve_quartic(quartic, roots); i-- > 0;) {
        const double v = roots[i], u = (n[0] + v * (n[1] + v * n[2])) / (d[0] + v * d[1]);
        if (!(u > 0 && v > 0))
            continue;
        const double depth = sqrt(base / (1 + v * v - 2 * v * beta));
        const mat3 seen =
            basis_of(sub(scaled(rays[1], u), rays[0]), sub(scaled(rays[2], v), rays[0]));
        camera *pose = &poses[count++];
        pose->rotation = product(transposed(seen),
                                 basis_of(sub(points[1], points[0]), sub(points[2], points[0])));
        pose->position = sub(points[0], to_world(pose, scaled(rays[0], depth)));
    }
    return count;
}

static bool agrees(const pair *p, const gn_flat_view *view)
{
    const vec3 seen = times(&view->camera.rotation, sub(p->point, view->camera.position));
    const double z = seen.z / (view->lens.focal * p->ray.z);
    const double dx = seen.x - z * p->ray.x, dy = seen.y - z * p->ray.y;
    return (dx * dx + dy * dy < GN_ROUGH * GN_ROUGH * z * z) & (z < 1.7 * p->depth) &
           (1.7 * z > p->depth);
}

// Gives up early on a view that is far behind one of support `to_beat`.
static int support_of(const pair *pairs, int count, const gn_flat_view *view, int to_beat)
{
    int support = 0;
    for (int i = 0; i < count; i++) {
        support += agrees(&pairs[i], view);
        if (i % 32 == 31 && 2 * support * count < to_beat * i)
            break;
    }
    return support;
}

static int draw_poses(const pair *pairs, int pool, double focal, gn_random *random, camera *poses)
{
    const pair *drawn[3];
    vec3 rays[3], points[3], guessed[3];
    for (int i = 0; i < 3; i++) {
        drawn[i] = &pairs[gn_random_below(random, pool)];
        rays[i] = (vec3){drawn[i]->ray.x, drawn[i]->ray.y, drawn[i]->ray.z * focal};
        guessed[i] = scaled(rays[i], drawn[i]->depth);
        points[i] = drawn[i]->point;
        rays[i] = unit(rays[i]);
    }
    // The blobs' sizes tell their depths well enough to see that most false ties are too far apart.
    for (int i = 0, j = 1; i < 3; i++, j = (j + 1) % 3)
        if (drawn[i] == drawn[j] ||
            fabs(distance(points[i], points[j]) - distance(guessed[i], guessed[j])) >
                0.25 * (length(guessed[i]) + length(guessed[j])))
            return 0;
    return solve_three_points(rays, points, poses);
}

GArray *gn_resect(const GArray *ties, const gn_flat_lens *lens, gn_flat_view *view)
{
    const int count = MIN((int)ties->len, MAX_TIES);
    const gn_flat_lens shape =
        lens ? (gn_flat_lens){1, lens->k1, lens->k2} : (gn_flat_lens){1, -0.03, 0};
    pair pairs[MAX_TIES];
    for (int i = 0; i < count; i++) {
        const gn_tie *tie = GN_TIE(ties, i);
        pairs[i] = (pair){gn_lens_ray(&shape, tie->keypoint), tie->position,
                          tie->radius / tie->keypoint->size};
    }
    gn_random random = {0};
    int most = MIN_SUPPORT - 1;
    for (int trial = 0, trials = count < MIN_SUPPORT ? 0 : TRIALS; trial < trials; trial++) {
        const double share = gn_random_below(&random, 1024) / 1024.0;
        gn_flat_view tried = {.lens = shape};
        tried.lens.focal = lens ? lens->focal : MIN_FOCAL * pow(MAX_FOCAL / MIN_FOCAL, share);
        camera poses[4];
        for (int i =
                 draw_poses(pairs, MIN(12 + trial / 8, count), tried.lens.focal, &random, poses);
             i-- > 0;) {
            tried.camera = poses[i];
            const int support = support_of(pairs, count, &tried, most);
            if (support <= most)
                continue;
            *view = tried;
            most = support;
            trials = (int)MIN(TRIALS, (lens ? 10 : 100) / pow((double)most / count, 3));
        }
    }
    if (most < MIN_SUPPORT)
        return NULL;
    GArray *agreeing = gn_ties_new();
    for (int i = 0; i < count; i++)
        if (agrees(&pairs[i], view))
            g_array_append_vals(agreeing, GN_TIE(ties, i), 1);
    return agreeing;
}
