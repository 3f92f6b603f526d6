// transforms.json and points.ply. In nerfstudio's world z points up, and its cameras look along -z
// with y up.
#include "capture/stages/dataset/dataset.h"

static json_t *transform_of(const gn_dataset *d, const gn_dataset_view *view)
{
    const double *p = d->scene->poses[view->frame].position;
    double r[3][3];
    gn_rotation_matrix(gn_view_rotation(d, view), r);
    return json_pack("[[ffff][ffff][ffff][ffff]]", r[0][0], -r[1][0], -r[2][0], p[0], r[0][2],
                     -r[1][2], -r[2][2], p[2], -r[0][1], r[1][1], r[2][1], -p[1], 0.0, 0.0, 0.0,
                     1.0);
}

static json_t *frame_of(const gn_dataset *d, unsigned index)
{
    const gn_dataset_view *view = gn_view_at(d, index);
    g_autofree char *mask = view->mask ? gn_view_mask_name(view) : NULL;
    return json_pack("{s:s+, s:s*, s:i, s:o}", "file_path", "images/", view->name, "mask_path",
                     mask, "colmap_im_id", index + 1, "transform_matrix", transform_of(d, view));
}

static json_t *intrinsics_of(const gn_dataset_view *view)
{
    return json_pack("{s:i, s:i, s:f, s:f, s:f, s:f}", "w", view->width, "h", view->height, "fl_x",
                     view->focal, "fl_y", view->focal, "cx", view->width / 2.0, "cy",
                     view->height / 2.0);
}

static bool has_one_camera(const gn_dataset *d)
{
    for (unsigned i = 1; i < d->views->len; i++)
        if (!gn_views_are_alike(gn_view_at(d, 0), gn_view_at(d, i)))
            return false;
    return true;
}

// Left to itself, nerfstudio would turn the scene by the mean of the faces' own up. It
// reads a frame's own intrinsics only if there are none for all.
static json_t *transforms_of(const gn_dataset *d)
{
    const bool shared = has_one_camera(d);
    json_t *all = json_pack("{s:s}", "camera_model", "OPENCV"), *frames = json_array();
    for (unsigned i = 0; i < d->views->len; i++) {
        json_t *frame = frame_of(d, i);
        json_object_update_new(shared ? all : frame, intrinsics_of(gn_view_at(d, i)));
        json_array_append_new(frames, frame);
    }
    json_object_update_new(all, json_pack("{s:s, s:s, s:[[iiii][iiii][iiii]], s:o}",
                                          "orientation_override", "none", "ply_file_path",
                                          "points.ply", "applied_transform", 1, 0, 0, 0, 0, 0, 1, 0,
                                          0, -1, 0, 0, "frames", frames));
    return all;
}

static void pack_line(gn_packer *p, const void *text)
{
    gn_pack_bytes(p, text, strlen(text));
    gn_pack_uint(p, 1, '\n');
}

static void pack_cloud(gn_packer *p, const gn_dataset *d, bool for_nerfstudio)
{
    g_autofree char *header = g_strdup_printf(
        "ply\nformat binary_little_endian 1.0\nelement vertex %zu\n"
        "property float x\nproperty float y\nproperty float z\n%s"
        "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header",
        d->point_count,
        for_nerfstudio ? "" : "property float nx\nproperty float ny\nproperty float nz\n");
    pack_line(p, header);
    for (size_t i = 0; i < d->scene->point_count; i++) {
        const double *at = d->scene->points[i].position;
        if (!d->ids[i])
            continue;
        if (for_nerfstudio)
            gn_pack_floats(p, (float[]){(float)at[0], (float)at[2], (float)-at[1]}, 3);
        else
            gn_pack_floats(p, (float[6]){(float)at[0], (float)at[1], (float)at[2]}, 6);
        gn_pack_bytes(p, d->scene->points[i].colour, 3);
    }
}

static void pack_points(gn_packer *p, const void *dataset)
{
    pack_cloud(p, dataset, true);
}

// Brush takes its cameras from the COLMAP model but its points from the last PLY file by path,
// which so must be one in that model's axes. gaussian-splatting reads this file too, with normals.
static void pack_model_points(gn_packer *p, const void *dataset)
{
    pack_cloud(p, dataset, false);
}

bool gn_write_transforms(gn_dataset *dataset, gn_error *err)
{
    g_autoptr(json_t) transforms = transforms_of(dataset);
    g_autofree char *text = json_dumps(transforms, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    if (!text)
        return gn_fail(err, GN_ERROR_MEMORY, "transforms.json: out of memory");
    return gn_dataset_put(dataset, "sparse/0/points3D.ply", pack_model_points, dataset, err) &&
           gn_dataset_put(dataset, "points.ply", pack_points, dataset, err) &&
           gn_dataset_put(dataset, "transforms.json", pack_line, text, err);
}
