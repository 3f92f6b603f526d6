// Fits the path, seen from above, to GPS fixes: a similarity of the complex plane, by least median
// of squares and then least squares on the fixes that agree.
#include <complex.h>

#include "base/memory.h"
#include "base/sort.h"
#include "poses/world/world.h"

enum { MIN_FIXES = 5, PROPOSALS = 200, MAX_VOTERS = 500, REFINEMENTS = 5 };

#define MIN_NOISE  0.5  // Metres along an axis. No fix is trusted more.
#define REACH      3.5  // Deviations within which a fix agrees.
#define MIN_RADIUS 6.0  // The track's RMS distance from its centre, in metres,
#define MIN_EXTENT 4.0  // and in deviations of the fixes.
#define MAX_ERROR  0.03 // The scale's relative deviation, and north's in radians.

typedef struct match {
    double complex path, earth;
    bool agrees;
} match;

typedef struct fit {
    double complex factor, shift;
} fit;

static double power(double complex z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

static double complex miss(const fit *f, const match *m)
{
    return f->factor * m->path + f->shift - m->earth;
}

// Receivers without a fix write zeros.
static bool is_real(gn_fix fix)
{
    return fabs(fix.latitude) <= 90 && fabs(fix.longitude) <= 360 &&
           (fix.latitude != 0 || fix.longitude != 0);
}

// Earth-centred coordinates on the WGS 84 ellipsoid.
static vec3 on_earth(gn_fix fix)
{
    const double a = 6378137, e2 = 6.69437999014e-3, lon = fix.longitude * GN_DEGREE;
    const double s = sin(fix.latitude * GN_DEGREE), c = cos(fix.latitude * GN_DEGREE);
    return scaled((vec3){c * cos(lon), c * sin(lon), (1 - e2) * s}, a / sqrt(1 - e2 * s * s));
}

// The frames whose fix is new. A receiver that has lost the sky repeats its last one.
static size_t fresh_frames(const gn_scene *scene, const gn_fix *fixes, gn_ranked *frames)
{
    size_t count = 0;
    gn_fix last = {0};
    for (size_t i = 0; i < scene->frame_count; i++) {
        if (!is_real(fixes[i]))
            continue;
        if (!scene->poses[i].loss &&
            (fixes[i].latitude != last.latitude || fixes[i].longitude != last.longitude))
            frames[count++] = (gn_ranked){.key = fixes[i].latitude, .index = (int32_t)i};
        last = fixes[i];
    }
    return count;
}

// In the plane that touches the Earth at the fix of median latitude. `frames` is `count` long, with
// room for as many twice more.
static void list_matches(const gn_scene *scene, const mat3 *upright, const gn_fix *fixes,
                         gn_ranked *frames, size_t count, match *matches)
{
    gn_ranked *sorted = memcpy(frames + count, frames, count * sizeof *frames);
    gn_sort(sorted, count, sorted + count);
    const gn_fix home = fixes[sorted[count / 2].index];
    const double lat = home.latitude * GN_DEGREE, lon = home.longitude * GN_DEGREE;
    const vec3 east = {-sin(lon), cos(lon), 0}, origin = on_earth(home);
    const vec3 north = {-sin(lat) * cos(lon), -sin(lat) * sin(lon), cos(lat)};
    for (size_t i = 0; i < count; i++) {
        const vec3 p = times(upright, vec_of(scene->poses[frames[i].index].position));
        const vec3 q = sub(on_earth(fixes[frames[i].index]), origin);
        matches[i] = (match){.path = p.x + I * p.z, .earth = dot(q, east) + I * dot(q, north)};
    }
}

// The deviation along an axis, from the median miss.
static double noise_of(const fit *f, const match *matches, size_t count)
{
    float misses[MAX_VOTERS];
    size_t voters = 0;
    for (size_t i = 0; i < count; i += 1 + count / MAX_VOTERS)
        misses[voters++] = MIN(power(miss(f, &matches[i])), 1e30);
    return sqrt(gn_median(misses, voters) / (2 * M_LN2));
}

static fit propose(const match *matches, size_t count)
{
    fit best = {0};
    double least = INFINITY;
    for (int i = 0; i < PROPOSALS; i++) {
        const match *a = &matches[pair_member(i, 0, count)],
                    *b = &matches[pair_member(i, 1, count)];
        if (a->path == b->path)
            continue;
        fit f = {.factor = (a->earth - b->earth) / (a->path - b->path)};
        f.shift = a->earth - f.factor * a->path;
        const double noise = noise_of(&f, matches, count);
        best = noise < least ? f : best;
        least = MIN(least, noise);
    }
    return best;
}

// Fits anew to the fixes that agree. Returns their number, and their RMS radius on the path.
static size_t refine(fit *f, match *matches, size_t count, double *radius)
{
    const double few = 1 + 5.0 / (double)(count - 2); // Rousseeuw's correction.
    const double reach = REACH * fmax(few * noise_of(f, matches, count), MIN_NOISE);
    double complex path = 0, earth = 0, covariance = 0;
    size_t n = 0;
    for (match *m = matches; m < matches + count; m++) {
        if ((m->agrees = power(miss(f, m)) <= reach * reach)) {
            path += m->path;
            earth += m->earth;
            n++;
        }
    }
    double spread = 0;
    for (const match *m = matches; m < matches + count; m++) {
        if (m->agrees) {
            covariance += (m->earth - earth / n) * conj(m->path - path / n);
            spread += power(m->path - path / n);
        }
    }
    if (!(spread > 0))
        return 0;
    f->factor = covariance / spread;
    f->shift = (earth - f->factor * path) / n;
    *radius = sqrt(spread / n);
    return n;
}

// A receiver's error drifts, so fixes whose misses are alike count as fewer.
static bool convinces(const fit *f, const match *matches, size_t count, size_t n, double radius)
{
    double squares = 0, products = 0;
    double complex last = 0;
    for (const match *m = matches; m < matches + count; m++) {
        if (m->agrees) {
            squares += power(miss(f, m));
            products += creal(miss(f, m) * conj(last));
            last = miss(f, m);
        }
    }
    const double likeness = fmax(products / (squares + 1e-9), 0);
    const double independent = fmax(n * (1 - likeness) / (1 + likeness), 1);
    const double noise = fmax(sqrt(squares / (double)(2 * n - 4)), MIN_NOISE);
    const double metres = radius * cabs(f->factor);
    return metres >= fmax(MIN_RADIUS, MIN_EXTENT * noise) &&
           noise <= MAX_ERROR * metres * sqrt(independent);
}

static double complex fit_matches(match *matches, size_t count)
{
    fit f = propose(matches, count);
    size_t agreeing = 0;
    double radius = 0;
    for (int i = 0; i < REFINEMENTS; i++)
        agreeing = refine(&f, matches, count, &radius);
    return agreeing >= MIN_FIXES && convinces(&f, matches, count, agreeing, radius) ? f.factor : 0;
}

bool gn_track_fit(const gn_scene *scene, const mat3 *upright, const gn_fix *fixes,
                  double complex *factor, gn_error *err)
{
    gn_ranked *frames = gn_alloc(3 * scene->frame_count, sizeof *frames, err);
    match *matches = gn_alloc(scene->frame_count, sizeof *matches, err);
    const bool ok = frames && matches;
    const size_t count = ok ? fresh_frames(scene, fixes, frames) : 0;
    *factor = 0;
    if (count >= MIN_FIXES) {
        list_matches(scene, upright, fixes, frames, count, matches);
        *factor = fit_matches(matches, count);
    }
    free(frames);
    free(matches);
    return ok;
}
