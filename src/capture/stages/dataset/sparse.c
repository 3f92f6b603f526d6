// sparse/0: COLMAP's binary model, in the form without rigs that every version and trainer reads.
#include <math.h>

#include "capture/stages/dataset/dataset.h"

enum { PINHOLE = 1, EQUIRECTANGULAR = 17 };

typedef struct element {
    uint32_t view, keypoint;
} element;

typedef struct model {
    const gn_dataset *dataset;
    GPtrArray *cameras;   // The first view of each.
    uint32_t *camera_ids; // For each view.
    size_t *firsts;       // Where each point's track starts, by id.
    element *elements;
    double *errors; // The sum over each point's track, by id.
} model;

static void clear_model(model *m)
{
    g_ptr_array_unref(m->cameras);
    g_free(m->camera_ids);
    free(m->firsts);
    free(m->elements);
    free(m->errors);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model, clear_model)

static gboolean is_alike(const void *a, const void *b)
{
    return gn_views_are_alike(a, b);
}

static void find_cameras(model *m)
{
    for (unsigned i = 0; i < m->dataset->views->len; i++) {
        gn_dataset_view *view = gn_view_at(m->dataset, i);
        unsigned index = m->cameras->len;
        if (!g_ptr_array_find_with_equal_func(m->cameras, view, is_alike, &index))
            g_ptr_array_add(m->cameras, view);
        m->camera_ids[i] = index + 1;
    }
}

static double error_of(const gn_dataset_view *view, gn_rotation rotation, const double *from,
                       const double *point, const gn_image_point *keypoint)
{
    double direction[3] = {point[0] - from[0], point[1] - from[1], point[2] - from[2]}, pixel[2];
    gn_rotation_apply(rotation, direction, direction);
    if (!gn_view_project(view, direction, pixel))
        return view->width;
    const double across = pixel[0] - keypoint->x, down = pixel[1] - keypoint->y;
    const double around = view->focal ? across : remainder(across, view->width);
    return sqrt(around * around + down * down);
}

static void add_to_tracks(model *m, uint32_t index)
{
    const gn_dataset *d = m->dataset;
    const gn_dataset_view *view = gn_view_at(d, index);
    const gn_rotation rotation = gn_view_rotation(d, view);
    for (uint32_t i = 0; i < view->keypoints->len; i++) {
        const gn_image_point *keypoint = &g_array_index(view->keypoints, gn_image_point, i);
        const uint32_t id = d->ids[keypoint->point];
        m->elements[m->firsts[id + 1]++] = (element){index, i};
        m->errors[id] += error_of(view, rotation, d->scene->poses[view->frame].position,
                                  d->scene->points[keypoint->point].position, keypoint);
    }
}

static bool gather_tracks(model *m, gn_error *err)
{
    const gn_dataset *d = m->dataset;
    if (!(m->firsts = gn_zalloc(d->point_count + 3, sizeof *m->firsts, err)) ||
        !(m->errors = gn_zalloc(d->point_count + 1, sizeof *m->errors, err)))
        return false;
    for (unsigned v = 0; v < d->views->len; v++) {
        const GArray *keypoints = gn_view_at(d, v)->keypoints;
        for (unsigned i = 0; i < keypoints->len; i++)
            m->firsts[d->ids[g_array_index(keypoints, gn_image_point, i).point] + 2]++;
    }
    for (size_t i = 1; i < d->point_count + 3; i++)
        m->firsts[i] += m->firsts[i - 1];
    if (!(m->elements = gn_alloc(m->firsts[d->point_count + 2] + 1, sizeof *m->elements, err)))
        return false;
    for (uint32_t v = 0; v < d->views->len; v++)
        add_to_tracks(m, v);
    return true;
}

static void pack_cameras(gn_packer *p, const void *context)
{
    const model *m = context;
    gn_pack_uint(p, 8, m->cameras->len);
    for (unsigned i = 0; i < m->cameras->len; i++) {
        const gn_dataset_view *v = m->cameras->pdata[i];
        gn_pack_uint(p, 4, i + 1);
        gn_pack_uint(p, 4, v->focal ? PINHOLE : EQUIRECTANGULAR);
        gn_pack_uint(p, 8, v->width);
        gn_pack_uint(p, 8, v->height);
        if (v->focal)
            gn_pack_doubles(p, (double[]){v->focal, v->focal, v->width / 2.0, v->height / 2.0}, 4);
        else
            gn_pack_doubles(p, (double[]){v->width, v->height}, 2);
    }
}

static void pack_image(gn_packer *p, const model *m, unsigned index)
{
    const gn_dataset *d = m->dataset;
    const gn_dataset_view *view = gn_view_at(d, index);
    const gn_rotation r = gn_view_rotation(d, view);
    double t[3];
    gn_rotation_apply(r, d->scene->poses[view->frame].position, t);
    gn_pack_uint(p, 4, index + 1);
    gn_pack_doubles(p, (double[]){r.w, r.x, r.y, r.z, -t[0], -t[1], -t[2]}, 7);
    gn_pack_uint(p, 4, m->camera_ids[index]);
    gn_pack_text(p, view->name);
    gn_pack_uint(p, 8, view->keypoints->len);
    for (unsigned i = 0; i < view->keypoints->len; i++) {
        const gn_image_point *keypoint = &g_array_index(view->keypoints, gn_image_point, i);
        gn_pack_doubles(p, (double[]){keypoint->x, keypoint->y}, 2);
        gn_pack_uint(p, 8, d->ids[keypoint->point]);
    }
}

static void pack_images(gn_packer *p, const void *context)
{
    const model *m = context;
    gn_pack_uint(p, 8, m->dataset->views->len);
    for (unsigned i = 0; i < m->dataset->views->len; i++)
        pack_image(p, m, i);
}

static void pack_point(gn_packer *p, const model *m, uint32_t id, const gn_point *point)
{
    const size_t length = m->firsts[id + 1] - m->firsts[id];
    gn_pack_uint(p, 8, id);
    gn_pack_doubles(p, point->position, 3);
    gn_pack_bytes(p, point->colour, 3);
    gn_pack_doubles(p, &(double){m->errors[id] / (double)length}, 1);
    gn_pack_uint(p, 8, length);
    for (size_t i = m->firsts[id]; i < m->firsts[id + 1]; i++) {
        gn_pack_uint(p, 4, m->elements[i].view + 1);
        gn_pack_uint(p, 4, m->elements[i].keypoint);
    }
}

static void pack_points(gn_packer *p, const void *context)
{
    const model *m = context;
    const gn_dataset *d = m->dataset;
    gn_pack_uint(p, 8, d->point_count);
    for (size_t i = 0; i < d->scene->point_count; i++)
        if (d->ids[i])
            pack_point(p, m, d->ids[i], &d->scene->points[i]);
}

bool gn_write_model(gn_dataset *dataset, gn_error *err)
{
    g_auto(model) m = {dataset, g_ptr_array_new(), g_new(uint32_t, dataset->views->len + 1)};
    find_cameras(&m);
    return gather_tracks(&m, err) &&
           gn_dataset_put(dataset, "sparse/0/cameras.bin", pack_cameras, &m, err) &&
           gn_dataset_put(dataset, "sparse/0/points3D.bin", pack_points, &m, err) &&
           gn_dataset_put(dataset, "sparse/0/images.bin", pack_images, &m, err);
}
