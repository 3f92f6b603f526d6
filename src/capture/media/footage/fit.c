// A band along the seam is sampled through each lens and cut into patches. A search from coarse to
// fine raises their mean correlation, in which the few patches that are near the camera count for
// little. Every step is a fixed fraction of a degree, so all machines arrive at the same lenses.
#include "capture/media/footage/fit.h"

#include <math.h>

#include "capture/media/footage/stitch.h"
#include "kernels/luma.h"

enum { FOV, YAW, PITCH, ROLL, SHIFT_X, SHIFT_Y, PARAMS };
enum { BAND_ROWS = 5, PATCH_COLUMNS = 16, COARSE_SIDE = 96, FINE_SIDE = 384 };

#define MAX_TURN   10.0  // The largest offset but the field's, in degrees.
#define MIN_GAIN   0.001 // A step must raise the match by this much.
#define MIN_MATCH  0.25  // A lower match may be chance.
#define TURN_COST  0.02  // Added to that for each degree of turn, which raises chance matches too.
#define MIN_BETTER 0.02  // The gain that is needed to change an unknown part.
#define FAR_BETTER 0.08  // The gain that is needed to change a known part, or to report it.

static const unsigned param_groups[PARAMS] = {GN_FIT_FOV,      GN_FIT_ROTATION, GN_FIT_ROTATION,
                                              GN_FIT_ROTATION, GN_FIT_CENTRES,  GN_FIT_CENTRES};

typedef struct candidate {
    double offsets[PARAMS]; // Degrees, from the initial lenses.
    double match;
    double detail; // The share of patches that have any.
} candidate;

// The pictures at one resolution.
typedef struct level {
    gn_isa isa;
    const gn_footage *footage;
    gn_image luma;
    int runs;
    gn_rays *band; // Each run is whole patches.
} level;

static void clear_level(level *l)
{
    gn_image_free(&l->luma);
    g_free(l->band);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(level, clear_level)

static void make_band(level *l, int patches)
{
    enum { PATCH = BAND_ROWS * PATCH_COLUMNS, PER_RUN = GN_TABLE_RUN / PATCH };
    double m[3][3];
    gn_rotation_matrix(l->footage->layout.lenses[0].rotation, m);
    l->runs = patches / PER_RUN;
    l->band = g_new0(gn_rays, l->runs);
    const int columns = l->runs * PER_RUN * PATCH_COLUMNS;
    for (int n = 0; n < columns * BAND_ROWS; n++) {
        const int column = n / BAND_ROWS, degrees = n % BAND_ROWS - BAND_ROWS / 2;
        const double around = 2 * M_PI * column / columns, off = degrees * M_PI / 180;
        const double x = cos(off) * cos(around), y = cos(off) * sin(around), z = sin(off);
        gn_rays *rays = &l->band[n / (PER_RUN * PATCH)];
        rays->x[rays->count] = m[0][0] * x + m[0][1] * y + m[0][2] * z;
        rays->y[rays->count] = m[1][0] * x + m[1][1] * y + m[1][2] * z;
        rays->z[rays->count++] = m[2][0] * x + m[2][1] * y + m[2][2] * z;
    }
}

// Shrinks the planes by `factor`, and stacks them.
static bool make_level(level *l, const gn_image *planes, int count, gn_levels levels, double factor,
                       gn_error *err)
{
    const int width = MAX((int)(planes->width * factor), 1);
    const int height = MAX((int)(planes->height * factor), 1);
    gn_shrinker shrinker = {0};
    l->luma = (gn_image){width, height * count, 1, GN_U8};
    const bool ok = gn_image_alloc(&l->luma, err) &&
                    gn_shrinker_init(&shrinker, planes->width, planes->height, width, height, err);
    for (int i = 0; ok && i < count; i++) {
        gn_shrink(&shrinker, l->isa, &planes[i], levels);
        memcpy(gn_image_row(&l->luma, i * height), shrinker.result.data, (size_t)width * height);
    }
    gn_shrinker_clear(&shrinker);
    return ok;
}

// The two centres move in opposite directions, since moving together looks like a tilt.
static void adjust(gn_layout *layout, const double *offsets)
{
    const gn_rotation front = layout->lenses[0].rotation;
    const double fov = gn_lens_fov(&layout->lenses[0], layout->aspect);
    for (int i = 0; i < 2; i++) {
        gn_lens *lens = &layout->lenses[i];
        double m[3][3];
        gn_rotation_matrix(gn_rotation_times(gn_rotation_inverse(lens->rotation), front), m);
        for (int k = 0; k < 2; k++) {
            const double shift = m[k][0] * offsets[SHIFT_X] + m[k][1] * offsets[SHIFT_Y];
            lens->centre[k] += (i ? -shift : shift) * M_PI / 180 * lens->focal[k];
            lens->focal[k] *= fov / (fov + offsets[FOV]);
        }
    }
    layout->lenses[1].rotation = gn_rotation_times(
        layout->lenses[1].rotation, gn_rotation_of(offsets[YAW], offsets[PITCH], offsets[ROLL]));
}

static void sample_band(const level *l, const gn_lens *lens, int cell, const gn_rays *rays,
                        uint8_t *seen)
{
    gn_spots spots;
    double x[GN_TABLE_RUN], y[GN_TABLE_RUN];
    int32_t xs[GN_TABLE_RUN], ys[GN_TABLE_RUN];
    memset(spots.cell, cell, sizeof spots.cell);
    gn_lens_project(lens, l->isa, rays, 0, rays->count, &spots);
    gn_spots_to_pixels(l->footage, &l->luma, &spots, rays->count, x, y);
    for (int i = 0; i < rays->count; i++) {
        xs[i] = (int32_t)(x[i] * GN_REMAP_ONE);
        ys[i] = (int32_t)(y[i] * GN_REMAP_ONE);
    }
    GN_ISA_PICK(gn_remap, l->isa)->sample(seen, &(gn_remap_source){l->luma}, xs, ys, rays->count);
}

// `*weight` is near 0 for a patch that is flat in both views, and else near 1.
static double correlate(const uint8_t *a, const uint8_t *b, double *weight)
{
    enum { N = BAND_ROWS * PATCH_COLUMNS, NOISE = 4 };
    int sum_a = 0, sum_b = 0, aa = 0, bb = 0, ab = 0;
    for (int i = 0; i < N; i++) {
        sum_a += a[i];
        sum_b += b[i];
        aa += a[i] * a[i];
        bb += b[i] * b[i];
        ab += a[i] * b[i];
    }
    const double spread = (N * aa - sum_a * sum_a + N * bb - sum_b * sum_b) / 2.0;
    *weight = spread / (spread + NOISE * N * N);
    return (N * ab - sum_a * sum_b) / (spread + NOISE * N * N);
}

static void score(const level *l, candidate *t)
{
    gn_layout layout = l->footage->layout;
    adjust(&layout, t->offsets);
    double sum = 0, weights = 0;
    int patches = 0;
    for (const gn_rays *rays = l->band; rays < l->band + l->runs; rays++) {
        uint8_t seen[2][GN_TABLE_RUN];
        for (int i = 0; i < 2; i++)
            sample_band(l, &layout.lenses[i], i, rays, seen[i]);
        for (int i = 0; i < rays->count; i += BAND_ROWS * PATCH_COLUMNS, patches++) {
            double weight;
            sum += correlate(seen[0] + i, seen[1] + i, &weight);
            weights += weight;
        }
    }
    t->match = sum / fmax(weights, patches / 2.0);
    t->detail = weights / patches;
}

static bool improves(const level *l, candidate *best, candidate next)
{
    const gn_layout *layout = &l->footage->layout;
    const double fov = gn_lens_fov(layout->lenses, layout->aspect) + next.offsets[FOV];
    for (int k = YAW; k < PARAMS; k++)
        if (fabs(next.offsets[k]) > MAX_TURN)
            return false;
    if (fov < 180 || fov > 240)
        return false;
    score(l, &next);
    if (next.match < best->match + MIN_GAIN)
        return false;
    *best = next;
    return true;
}

static void hill_climb(const level *l, candidate *best, unsigned unknown, double first_step,
                       int halvings)
{
    score(l, best);
    for (int h = 0; h <= halvings;) {
        bool moved = false;
        for (int n = 0; n < 2 * PARAMS; n++) {
            candidate next = *best;
            next.offsets[n / 2] += ldexp(n % 2 ? -first_step : first_step, -h);
            if (unknown & param_groups[n / 2] && improves(l, best, next)) {
                moved = true;
                n |= 1; // Skips the opposite step.
            }
        }
        h += !moved;
    }
}

// The field may be far off, so the search starts from several.
static candidate search(const level *coarse, const level *fine, unsigned unknown)
{
    candidate best = {0};
    score(fine, &best);
    const int reach = unknown & GN_FIT_FOV ? 24 : 0;
    for (int fov = -reach / 2; fov <= reach; fov += 6) {
        candidate t = {{fov}};
        hill_climb(coarse, &t, unknown, 2, 1);
        improves(fine, &best, t);
    }
    hill_climb(fine, &best, unknown, 1, 4);
    return best;
}

static bool is_convincing(const candidate *t)
{
    double turn = 0;
    for (int k = YAW; k < PARAMS; k++)
        turn = fmax(turn, fabs(t->offsets[k]));
    return t->match >= MIN_MATCH + TURN_COST * turn;
}

// Replaces `chosen` if a search over these parts does far better.
static bool overrule(const level *coarse, const level *fine, unsigned parts, candidate *chosen)
{
    if (chosen->match + FAR_BETTER > 1)
        return false;
    const candidate other = search(coarse, fine, parts);
    if (!is_convincing(&other) || other.match < chosen->match + FAR_BETTER)
        return false;
    *chosen = other;
    return true;
}

static gn_seam fit(const level *coarse, const level *fine, gn_layout *layout, unsigned unknown,
                   unsigned pinned)
{
    const unsigned doubted = (unknown | GN_FIT_FOV | GN_FIT_ROTATION) & ~pinned;
    const double fov = gn_lens_fov(layout->lenses, layout->aspect);
    candidate chosen = {0};
    score(fine, &chosen);
    const candidate best = unknown ? search(coarse, fine, unknown) : chosen;
    gn_seam seam = {.matched = is_convincing(&best)};
    bool changed = seam.matched && best.match >= chosen.match + MIN_BETTER;
    if (changed)
        chosen = best;
    if (doubted != unknown && overrule(coarse, fine, doubted, &chosen)) {
        seam.matched = changed = true;
        seam.overruled = unknown & GN_FIT_FOV ? 0 : fov / (fov + chosen.offsets[FOV]);
    }
    candidate unpinned = chosen;
    seam.match = chosen.match;
    seam.mismatched = (!seam.matched && chosen.detail > 0.25) ||
                      (pinned && overrule(coarse, fine, GN_FIT_ALL, &unpinned));
    if (changed)
        adjust(layout, chosen.offsets);
    return seam;
}

bool gn_fit_lenses(const gn_machine *machine, gn_footage *footage, const gn_picture *pictures,
                   unsigned unknown, unsigned pinned, gn_seam *seam, gn_error *err)
{
    g_auto(level) fine = {machine->isa, footage}, coarse = fine;
    gn_image planes[2] = {0};
    for (int i = 0; i < footage->pictures; i++)
        planes[i] = pictures[i].planes[pictures[i].matrix == GN_MATRIX_RGB];
    const int shown = footage->orientation.transposed ? planes->width : planes->height;
    const double side = shown * footage->layout.cells[0].height, small = fmin(side, FINE_SIDE);
    if (!make_level(&fine, planes, footage->pictures,
                    gn_levels_of(pictures->depth, pictures->full_range), small / side, err))
        return false;
    for (int i = 0; i < footage->pictures; i++) {
        planes[i] = fine.luma;
        planes[i].height /= footage->pictures;
        planes[i].data = gn_image_row(&fine.luma, i * planes[i].height);
    }
    if (!make_level(&coarse, planes, footage->pictures, gn_levels_of(8, true),
                    fmin(COARSE_SIDE / small, 1), err))
        return false;
    make_band(&fine, 36);
    make_band(&coarse, 12);
    *seam = fit(&coarse, &fine, &footage->layout, unknown, pinned);
    return true;
}
