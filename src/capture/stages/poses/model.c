#include "capture/stages/poses/model.h"

#include <math.h>

#include "base/error.h"
#include "capture/store/packing.h"

const char *const gn_model_files[] = {"cameras.bin", "images.bin", "points3D.bin"};

enum { SIMPLE_PINHOLE, PINHOLE, SIMPLE_RADIAL };
enum { CAMERA_BYTES = 48, IMAGE_BYTES = 73, KEYPOINT_BYTES = 24, POINT_BYTES = 51 }; // At least.

typedef struct camera {
    double focal[2], centre[2];
    double radial, half_diagonal;
} camera;

// By how much to stretch a place at this radius, in focal lengths, to undo the distortion.
static double undistortion(const camera *c, double radius)
{
    double stretch = 1;
    for (int i = 0; c->radial && i < 8; i++) {
        const double term = c->radial * pow(stretch * radius, 2);
        stretch -= (stretch * (1 + term) - 1) / fmax(1 + 3 * term, 0.3);
    }
    return stretch;
}

// The lens that agrees with the camera halfway out, and near the corners.
static gn_flat_lens lens_of(const camera *c)
{
    const double focal = c->focal[0] / c->half_diagonal, near = 0.5, far = 0.9;
    const double a = (1 / undistortion(c, near / focal) - 1) / (near * near);
    const double b = (1 / undistortion(c, far / focal) - 1) / (far * far);
    const double k2 = (b - a) / (far * far - near * near);
    return (gn_flat_lens){focal, a - k2 * near * near, k2};
}

typedef struct image {
    const gn_model_face *face;
    camera camera;
    gn_mapped keypoints;
} image;

typedef struct model {
    GHashTable *faces, *cameras, *images; // The last two by id.
    gn_pose *poses;
} model;

static void *read_id(gn_unpacker *u)
{
    return GUINT_TO_POINTER(gn_unpack_uint(u, 4));
}

static void read_camera(gn_unpacker *u, model *m)
{
    camera *c = g_new0(camera, 1);
    g_hash_table_insert(m->cameras, read_id(u), c);
    const uint64_t kind = gn_unpack_uint(u, 4);
    const double width = (double)gn_unpack_uint(u, 8), height = (double)gn_unpack_uint(u, 8);
    c->half_diagonal = fmax(hypot(width, height) / 2, 1);
    gn_unpack_doubles(u, c->focal, kind == PINHOLE ? 2 : 1);
    c->focal[1] = c->focal[kind == PINHOLE];
    gn_unpack_doubles(u, c->centre, 2);
    gn_unpack_doubles(u, &c->radial, kind == SIMPLE_RADIAL);
    u->failed |= kind > SIMPLE_RADIAL || !(c->focal[0] > 0 && c->focal[1] > 0);
}

static gn_pose pose_of(gn_rotation to_face, const double translation[3], gn_rotation turn)
{
    gn_pose pose = {GN_POSED};
    gn_rotation_matrix(gn_rotation_times(turn, to_face), pose.rotation);
    gn_rotation_apply(gn_rotation_inverse(to_face),
                      (double[]){-translation[0], -translation[1], -translation[2]}, pose.position);
    return pose;
}

static void read_image(gn_unpacker *u, model *m)
{
    void *id = read_id(u);
    double q[7];
    gn_unpack_doubles(u, q, 7);
    const camera *c = g_hash_table_lookup(m->cameras, read_id(u));
    const gn_model_face *face = g_hash_table_lookup(m->faces, gn_unpack_text(u));
    const size_t size = gn_unpack_count(u, 8, KEYPOINT_BYTES) * KEYPOINT_BYTES;
    const uint8_t *keypoints = gn_unpack_bytes(u, size);
    u->failed |= !c || fabs(hypot(hypot(q[0], q[1]), hypot(q[2], q[3])) - 1) > 1e-3;
    if (u->failed || !face)
        return;
    image *found = g_new(image, 1);
    *found = (image){face, *c, {keypoints, size}};
    g_hash_table_insert(m->images, id, found);
    if (face->lens)
        *face->lens = lens_of(c);
    m->poses[face->frame] = pose_of((gn_rotation){q[0], q[1], q[2], q[3]}, q + 4, face->turn);
}

// False for a keypoint of an image that is left out.
static bool read_observation(gn_unpacker *u, const model *m, gn_observation *observation)
{
    const image *seen = g_hash_table_lookup(m->images, read_id(u));
    const uint64_t index = gn_unpack_uint(u, 4);
    if (!seen)
        return false;
    gn_unpacker keypoint = {seen->keypoints};
    double ray[3] = {0, 0, 1};
    gn_unpack_bytes(&keypoint, index * KEYPOINT_BYTES);
    gn_unpack_doubles(&keypoint, ray, 2);
    for (int i = 0; i < 2; i++)
        ray[i] = (ray[i] - seen->camera.centre[i]) / seen->camera.focal[i];
    const double stretch = undistortion(&seen->camera, hypot(ray[0], ray[1]));
    for (int i = 0; i < 2; i++)
        ray[i] *= stretch;
    const double length = hypot(hypot(ray[0], ray[1]), 1);
    gn_rotation_apply(seen->face->turn, ray, ray);
    *observation = (gn_observation){
        seen->face->frame,
        {(float)(ray[0] / length), (float)(ray[1] / length), (float)(ray[2] / length)},
        1};
    return !(u->failed |= keypoint.failed || !(length < 1e6));
}

static int by_frame(const void *a, const void *b)
{
    return ((const gn_observation *)a)->frame - ((const gn_observation *)b)->frame;
}

// Faces that overlap may both show a point.
static uint32_t keep_one_of_each_frame(gn_observation *track, size_t count)
{
    uint32_t kept = 0;
    qsort(track, count, sizeof *track, by_frame);
    for (size_t i = 0; i < count; i++)
        if (!kept || track[i].frame != track[kept - 1].frame)
            track[kept++] = track[i];
    return kept;
}

static void read_point(gn_unpacker *u, const model *m, gn_scene *scene)
{
    gn_point point = {.first = (uint32_t)scene->observation_count};
    gn_observation *track = scene->observations + point.first;
    gn_unpack_bytes(u, 8); // Its id.
    gn_unpack_doubles(u, point.position, 3);
    for (int i = 0; i < 3; i++)
        point.colour[i] = (uint8_t)gn_unpack_uint(u, 1);
    gn_unpack_bytes(u, 8); // Its error.
    for (size_t left = gn_unpack_count(u, 8, 8); left; left--)
        point.count += read_observation(u, m, &track[point.count]);
    if ((point.count = keep_one_of_each_frame(track, point.count)) < 2)
        return;
    scene->points[scene->point_count++] = point;
    scene->observation_count += point.count;
}

static bool parse(const gn_mapped files[], model *m, gn_scene *scene, gn_error *err)
{
    gn_unpacker u[] = {{files[0]}, {files[1]}, {files[2]}};
    const size_t points = scene->point_count = gn_unpack_count(&u[GN_POINTS_FILE], 8, POINT_BYTES);
    scene->observation_count = u[GN_POINTS_FILE].rest.size / 8;
    if (!gn_scene_alloc(scene, err))
        return false;
    m->poses = scene->poses;
    for (size_t i = 0; i < scene->frame_count; i++)
        m->poses[i].loss = GN_LOST_UNMATCHED;
    for (size_t left = gn_unpack_count(&u[GN_CAMERAS_FILE], 8, CAMERA_BYTES); left; left--)
        read_camera(&u[GN_CAMERAS_FILE], m);
    for (size_t left = gn_unpack_count(&u[GN_IMAGES_FILE], 8, IMAGE_BYTES); left; left--)
        read_image(&u[GN_IMAGES_FILE], m);
    scene->point_count = scene->observation_count = 0;
    for (size_t left = points; left; left--)
        read_point(&u[GN_POINTS_FILE], m, scene);
    for (int i = 0; i < GN_MODEL_FILES; i++)
        if (!gn_unpacked_all(&u[i]))
            return gn_fail(err, GN_ERROR_FORMAT,
                           "%s is not as COLMAP writes it for pinhole cameras", gn_model_files[i]);
    return true;
}

bool gn_model_parse(const gn_mapped files[GN_MODEL_FILES], GHashTable *faces, size_t frame_count,
                    gn_scene *scene, gn_error *err)
{
    g_autoptr(GHashTable) cameras = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) images = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    *scene = (gn_scene){frame_count};
    return parse(files, &(model){faces, cameras, images}, scene, err);
}

bool gn_model_read(const char *folder, GHashTable *faces, size_t frame_count, gn_scene *scene,
                   gn_error *err)
{
    gn_mapped files[GN_MODEL_FILES] = {{0}};
    bool ok = true;
    for (int i = 0; ok && i < GN_MODEL_FILES; i++) {
        g_autofree char *path = g_build_filename(folder, gn_model_files[i], NULL);
        ok = gn_file_map(path, &files[i], err);
    }
    ok = ok &&
         (gn_model_parse(files, faces, frame_count, scene, err) || gn_fail_in(err, "%s", folder));
    for (int i = 0; i < GN_MODEL_FILES; i++)
        gn_file_unmap(&files[i]);
    return ok;
}
