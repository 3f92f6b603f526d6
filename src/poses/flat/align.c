#include "poses/flat/align.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "poses/flat/probes.h"
#include "poses/flat/surface.h"

enum {
    PANORAMAS = 8,
    PATCHES = 640,
    BATCH = 256, // Pictures whose patches are held at once, in a megabyte each.
};

#define MIN_LIKENESS 0.8
#define FINEST       0.002 // The least spacing of samples, in half diagonals.

// Where a panorama has a patch: on two planes through it. A point's distance from each, in
// deviations, is its product with the normal. Zero if it was not found.
typedef struct sighting {
    vec3 normals[2];
} sighting;

typedef struct spot {
    gn_tie tie;
    int index; // Among the picture's ties, or -1.
    vec3 plane;
    gn_grid grid;
    gn_patch patch;
    sighting sightings[PANORAMAS];
} spot;

typedef struct sheet {
    gn_flat_picture *picture;
    int frames[PANORAMAS], frame_count;
    camera panoramas[PANORAMAS];
    double pixel; // Of the panoramas.
    spot *spots;
    int count;
} sheet;

typedef struct job {
    const gn_flat_params *params;
    sheet *sheets;
} job;

// Overlapping patches would say the same twice.
static bool is_covered(const sheet *s, vec3 place)
{
    for (const spot *p = s->spots; p < s->spots + s->count; p++)
        if (MAX(fabs(p->grid.centre.x - place.x), fabs(p->grid.centre.y - place.y)) <
            GN_PATCH_SIDE / 3.0 * p->grid.right.x)
            return true;
    return false;
}

static void add_spot(sheet *s, const gn_pyramid *pyramid, const gn_keypoint *k, int index)
{
    const GArray *ties = s->picture->placement.ties;
    const gn_flat_view *view = &s->picture->placement.view;
    const vec3 place = gn_flat_place(k);
    if (s->count == PATCHES || is_covered(s, place))
        return;
    spot *p = &s->spots[s->count];
    const vec3 plane = gn_plane_at(ties, view, k);
    p->tie = index < 0 ? gn_guess_tie(plane, view, k, 1) : *GN_TIE(ties, index);
    p->index = index;
    const vec3 way = times(&view->camera.rotation, sub(p->tie.position, view->camera.position));
    p->plane = scaled(plane, 1 / dot(plane, way));
    p->grid = gn_grid_at(&view->lens, place, 1);
    double widest = 0;
    gn_grid seen;
    for (int i = 0; i < s->frame_count; i++)
        if (gn_grid_transfer(&p->grid, &view->camera, p->plane, &s->panoramas[i], &seen))
            widest = MAX(widest, gn_grid_angle(&seen));
    p->grid = gn_grid_at(&view->lens, place, MAX(s->pixel / widest, FINEST));
    s->count +=
        GN_ISA_PICK(gn_patcher, gn_isa_best())->cut(pyramid, &view->lens, &p->grid, &p->patch);
}

static bool cut_patches(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    sheet *s = &j->sheets[index];
    const GArray *ties = s->picture->placement.ties;
    if (!ties || !s->picture->frame->path ||
        !(s->frame_count = gn_choose_panoramas(j->params, ties, PANORAMAS, s->frames)))
        return true;
    for (int i = 0; i < s->frame_count; i++)
        s->panoramas[i] = camera_of(&j->params->scene->poses[s->frames[i]]);
    s->pixel = gn_panorama_pixel(j->params, s->frames[0]);
    const gn_features *features = gn_features_of(s->picture);
    gn_pyramid pyramid;
    const bool ok = gn_pyramid_read(s->picture->frame->path, true, &pyramid, err) &&
                    (s->spots = gn_zalloc(PATCHES, sizeof *s->spots, err));
    for (unsigned i = 0; ok && i < ties->len; i++)
        add_spot(s, &pyramid, GN_TIE(ties, i)->keypoint, (int)i);
    for (int i = 0; ok && i < MIN(features->count, GN_COARSE_FEATURES); i++)
        add_spot(s, &pyramid, &features->keypoints[i], -1);
    gn_pyramid_clear(&pyramid);
    return ok && gn_proceed(j->params->monitor, err);
}

static sighting sighting_of(const gn_alignment *a, const camera *panorama, double range)
{
    const gn_grid *g = &a->grid;
    const double scale = length(g->centre) / range / dot(g->centre, cross(g->right, g->down)) /
                         hypot(a->deviation, 0.005);
    return (sighting){{scaled(to_world(panorama, cross(g->centre, g->down)), scale),
                       scaled(to_world(panorama, cross(g->centre, g->right)), scale)}};
}

static void find_patches(const gn_pyramid *sphere, const camera *panorama, const gn_probe *probe)
{
    const gn_patch_kernels *kernels = GN_ISA_PICK(gn_patcher, gn_isa_best());
    const sheet *s = probe->what;
    for (spot *p = s->spots; p < s->spots + s->count; p++) {
        gn_grid seen;
        if (!gn_grid_transfer(&p->grid, &s->picture->placement.view.camera, p->plane, panorama,
                              &seen) ||
            gn_grid_angle(&seen) < 0.35 * s->pixel)
            continue;
        const gn_alignment found = kernels->align(sphere, &p->patch, &seen);
        if (found.likeness > MIN_LIKENESS)
            p->sightings[probe->which] =
                sighting_of(&found, panorama, distance(p->tie.position, panorama->position));
    }
}

typedef struct estimate {
    vec3 position;
    mat3 information;
    double misfit; // The sum of squared errors.
    int count;     // Of the sightings.
} estimate;

// The tie's own point is a loose prior. `doubt` scales the sightings' variances.
static estimate triangulate(const sheet *s, const spot *p, double doubt)
{
    mat3 loose = {0};
    add_scaled_matrix(&loose, p->tie.covariance, 4);
    add_scaled_matrix(&loose, MAT3_IDENTITY, pow(p->tie.radius / 2, 2));
    estimate e = {p->tie.position};
    for (int round = 0; round < 4; round++) {
        e = (estimate){e.position, inverse(&loose)};
        vec3 pull = times(&e.information, sub(p->tie.position, e.position));
        for (int i = 0; i < s->frame_count; i++) {
            const vec3 *n = p->sightings[i].normals,
                       way = sub(s->panoramas[i].position, e.position);
            const double misfit = (pow(dot(n[0], way), 2) + pow(dot(n[1], way), 2)) / doubt;
            const double weight = (round ? 1 / (1 + misfit / 5) : 1) / doubt;
            for (int k = 0; k < 2; k++) {
                add_scaled_matrix(&e.information, outer(n[k]), weight);
                pull = add(pull, scaled(n[k], weight * dot(n[k], way)));
            }
            e.misfit += misfit;
            e.count += squared(n[0]) > 0;
        }
        e.position = add(e.position, solve3(&e.information, pull));
    }
    return e;
}

// By how much the sightings disagree more than their deviations say: neighbouring samples share
// their noise, and a real panorama has faults of the stitch.
static double measure_doubt(const sheet *s)
{
    float misfits[PATCHES];
    int count = 0;
    for (const spot *p = s->spots; p < s->spots + s->count; p++) {
        const estimate e = triangulate(s, p, 1);
        if (e.count > 1)
            misfits[count++] = (float)(e.misfit / (2 * e.count - 3.6));
    }
    return count > 8 ? MAX(gn_median(misfits, count), 1) : 9;
}

// The flat picture has faults too, such as a rolling shutter. Its noise rises until it covers them.
static void refit(gn_placement *p, const int *aligned, int count)
{
    for (int round = 0; round < 8; round++) {
        gn_flat_view view = p->view;
        float misfits[PATCHES];
        gn_fit_row rows[2];
        const double slack = 1e-3 / hypot(view.lens.focal, 0.5);
        if (!gn_fit_view(p->ties, &view, false, slack) || !gn_fit_view(p->ties, &view, false, 0))
            return;
        for (int i = 0; i < count; i++)
            misfits[i] = (float)gn_fit_rows(GN_TIE(p->ties, aligned[i]), &view, 0, rows);
        p->view = view;
        if (gn_median(misfits, count) < 1.6)
            return;
        for (int i = 0; i < count; i++)
            GN_TIE(p->ties, aligned[i])->noise *= 1.6f;
    }
}

static bool improve_ties(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    const sheet *s = &j->sheets[index];
    const double doubt = measure_doubt(s);
    gn_placement *placement = &s->picture->placement;
    int aligned[PATCHES], count = 0;
    for (const spot *p = s->spots; p < s->spots + s->count; p++) {
        const estimate e = triangulate(s, p, doubt);
        if (e.count < 2 || e.misfit > 8 * e.count)
            continue;
        gn_tie tie = p->tie;
        tie.position = e.position;
        tie.covariance = inverse(&e.information);
        tie.noise = (float)(0.015 * p->grid.right.x);
        aligned[count] = p->index < 0 ? (int)placement->ties->len : p->index;
        g_array_set_size(placement->ties, placement->ties->len + (p->index < 0));
        *GN_TIE(placement->ties, aligned[count++]) = tie;
    }
    if (count)
        refit(placement, aligned, count);
    return gn_proceed(j->params->monitor, err);
}

static bool align_batch(const gn_flat_params *params, gn_flat_picture *pictures, size_t count,
                        gn_error *err)
{
    job j = {params, g_new0(sheet, count)};
    g_autoptr(GArray) probes = g_array_new(false, false, sizeof(gn_probe));
    for (size_t i = 0; i < count; i++)
        j.sheets[i].picture = &pictures[i];
    bool ok = gn_parallel_for(gn_picture_workers(params), count, cut_patches, &j, err);
    for (sheet *s = j.sheets; s < j.sheets + count; s++)
        for (int i = 0; i < s->frame_count; i++)
            g_array_append_val(probes, ((gn_probe){s->frames[i], s, i}));
    ok = ok && gn_run_probes(params, probes, find_patches, err) &&
         gn_parallel_for(params->workers, count, improve_ties, &j, err);
    for (size_t i = 0; i < count; i++)
        free(j.sheets[i].spots);
    g_free(j.sheets);
    return ok;
}

bool gn_align(const gn_flat_params *params, gn_flat_picture *pictures, gn_error *err)
{
    for (size_t first = 0; first < params->count; first += BATCH)
        if (!align_batch(params, pictures + first, MIN(BATCH, params->count - first), err))
            return false;
    return true;
}
