// Where each view shows the points that its frame has observed.
#include <math.h>

#include "base/memory.h"
#include "capture/outputs/region.h"
#include "capture/stages/dataset/dataset.h"

static const double MOSTLY_MASKED = 0.95;

gn_rotation gn_view_rotation(const gn_dataset *dataset, const gn_dataset_view *view)
{
    const gn_rotation to_frame =
        gn_rotation_from_matrix(dataset->scene->poses[view->frame].rotation);
    return gn_rotation_tidy(gn_rotation_times(gn_rotation_inverse(view->turn), to_frame));
}

bool gn_view_project(const gn_dataset_view *view, const double d[3], double pixel[2])
{
    if (view->focal && d[2] <= 0)
        return false;
    pixel[0] = view->focal ? view->focal * d[0] / d[2] : atan2(d[0], d[2]) * view->width / 2 / M_PI;
    pixel[1] = view->focal ? view->focal * d[1] / d[2]
                           : atan2(d[1], hypot(d[0], d[2])) * view->height / M_PI;
    pixel[0] += view->width / 2.0;
    pixel[1] += view->height / 2.0;
    return true;
}

typedef struct sighting {
    uint32_t point, observation;
} sighting;

typedef struct search {
    gn_dataset *dataset;
    size_t *firsts; // Each frame's first sighting.
    sighting *sightings;
    _Atomic gn_hash blank; // The content of a mask that excludes nothing, as most do.
} search;

static void sort_by_frame(const gn_scene *scene, search *s)
{
    for (size_t i = 0; i < scene->observation_count; i++)
        s->firsts[scene->observations[i].frame + 2]++;
    for (size_t i = 2; i < scene->frame_count + 2; i++)
        s->firsts[i] += s->firsts[i - 1];
    for (uint32_t p = 0; p < scene->point_count; p++)
        for (uint32_t i = scene->points[p].first, end = i + scene->points[p].count; i < end; i++)
            s->sightings[s->firsts[scene->observations[i].frame + 1]++] = (sighting){p, i};
}

// Leaves `mask` empty if it excludes nothing.
static bool read_mask(search *s, const gn_dataset_view *view, gn_image *mask, double *share,
                      gn_error *err)
{
    gn_project *project = s->dataset->ctx->project;
    const char *path = gn_project_path(project, view->mask);
    gn_file_state state;
    if (!gn_project_inspect(project, view->mask, &state, err))
        return false;
    if (state.content == s->blank)
        return true;
    if (!gn_mask_read(path, mask, err))
        return false;
    g_auto(gn_region) region = gn_region_of(mask, !view->focal);
    if (!(*share = gn_region_share(&region)))
        s->blank = state.content;
    return true;
}

static bool shows(const gn_dataset_view *view, const gn_image *mask, const double pixel[2])
{
    const double x = pixel[0] / view->width, y = pixel[1] / view->height;
    if (!(x >= 0 && x < 1 && y >= 0 && y < 1))
        return false;
    return !mask->data ||
           ((const uint8_t *)gn_image_row(mask, (int)(y * mask->height)))[(int)(x * mask->width)] ==
               GN_KEPT;
}

static bool find_keypoints(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    search *s = context;
    gn_dataset_view *view = gn_view_at(s->dataset, index);
    g_auto(gn_image) mask = {0};
    double share = 0, to_view[3][3];
    if (view->mask && !read_mask(s, view, &mask, &share, err))
        return false;
    if (share >= MOSTLY_MASKED)
        return true;
    gn_rotation_matrix(gn_rotation_inverse(view->turn), to_view);
    view->keypoints = g_array_new(false, false, sizeof(gn_image_point));
    for (size_t i = s->firsts[view->frame]; i < s->firsts[view->frame + 1]; i++) {
        const float *ray = s->dataset->scene->observations[s->sightings[i].observation].ray;
        double direction[3], pixel[2];
        for (int k = 0; k < 3; k++)
            direction[k] = to_view[k][0] * ray[0] + to_view[k][1] * ray[1] + to_view[k][2] * ray[2];
        if (!gn_view_project(view, direction, pixel) || !shows(view, &mask, pixel))
            continue;
        const gn_image_point keypoint = {(float)pixel[0], (float)pixel[1], s->sightings[i].point};
        g_array_append_val(view->keypoints, keypoint);
    }
    return true;
}

// Those views move to the end, where they are cut off.
static void leave_out_masked(gn_dataset *d)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < d->views->len; i++) {
        const gn_dataset_view view = *gn_view_at(d, i);
        if (!view.keypoints)
            continue;
        *gn_view_at(d, i) = *gn_view_at(d, kept);
        *gn_view_at(d, kept++) = view;
    }
    g_array_set_size(d->views, kept);
}

// A point needs views of two frames.
static void number_points(gn_dataset *d)
{
    static const uint32_t several = UINT32_MAX;
    for (unsigned v = 0; v < d->views->len; v++) {
        const gn_dataset_view *view = gn_view_at(d, v);
        const uint32_t frame = view->frame + 1;
        for (unsigned i = 0; i < view->keypoints->len; i++) {
            uint32_t *seen_by = &d->ids[g_array_index(view->keypoints, gn_image_point, i).point];
            *seen_by = !*seen_by || *seen_by == frame ? frame : several;
        }
    }
    for (size_t i = 0; i < d->scene->point_count; i++)
        d->ids[i] = d->ids[i] == several ? (uint32_t)++d->point_count : 0;
}

static void drop_strays(const gn_dataset *d, GArray *keypoints)
{
    gn_image_point *all = (gn_image_point *)keypoints->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < keypoints->len; i++)
        if (d->ids[all[i].point])
            all[kept++] = all[i];
    g_array_set_size(keypoints, kept);
}

bool gn_find_tracks(gn_dataset *d, gn_error *err)
{
    const gn_scene *scene = d->scene;
    search s = {d, gn_zalloc(scene->frame_count + 2, sizeof *s.firsts, err),
                gn_alloc(scene->observation_count + 1, sizeof *s.sightings, err)};
    d->ids = gn_zalloc(scene->point_count + 1, sizeof *d->ids, err);
    bool ok = s.firsts && s.sightings && d->ids;
    if (ok)
        sort_by_frame(scene, &s);
    ok = ok && gn_each(d->ctx, NULL, NULL, d->views->len, find_keypoints, &s, err);
    free(s.firsts);
    free(s.sightings);
    if (!ok)
        return false;
    leave_out_masked(d);
    number_points(d);
    for (unsigned i = 0; i < d->views->len; i++)
        drop_strays(d, gn_view_at(d, i)->keypoints);
    return true;
}
