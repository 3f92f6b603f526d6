// Runs cubemap and rig on a panorama whose colour is its direction, and then checks each face's
// pixels against the camera that the config gives it.
#include <math.h>

#include "base/file.h"
#include "capture/media/pixels/rotation.h"
#include "capture/run/stage.h"

enum { HEIGHT = 256, FACE = 8 }; // In so small a face, a tenth of a pixel shows.

#define STEM "self_test_F" // Ends like a face's name.

static bool write_panorama(const char *project, gn_error *err)
{
    g_autofree char *folder = g_build_filename(project, GN_FRAMES_FOLDER, NULL);
    g_autofree char *path = g_build_filename(folder, STEM ".png", NULL);
    g_auto(gn_image) image = {2 * HEIGHT, HEIGHT, 3, GN_U8};
    if (!gn_folder_make(folder, err) || !gn_image_alloc(&image, err))
        return false;
    uint8_t *out = image.data;
    for (int y = 0; y < image.height; y++) {
        for (int x = 0; x < image.width; x++) {
            const double longitude = ((x + 0.5) / HEIGHT - 1) * M_PI,
                         latitude = ((y + 0.5) / HEIGHT - 0.5) * M_PI;
            const double d[] = {cos(latitude) * sin(longitude), sin(latitude),
                                cos(latitude) * cos(longitude)};
            for (int i = 0; i < 3; i++)
                *out++ = (uint8_t)lround(127.5 * (1 + d[i]));
        }
    }
    return gn_image_write(path, &image, NULL, err);
}

typedef struct trial {
    const char *layout, *intrinsics, *reference;
    int cameras;
    double reference_yaw;
} trial;

static bool build_rig(const char *project, const trial *t, gn_error *err)
{
    const char *const settings[][2] = {
        {"project-dir", project},
        {"layout", t->layout},
        {"rig-intrinsics", t->intrinsics},
        {"rig-ref-face", t->reference},
        {"cubemap-skip-faces", "none"},
        {"cubemap-face-size", "8"},
        {"device", "cpu"},
    };
    g_autoptr(gn_options) options = gn_options_create(gn_capture_options);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (!gn_options_set(options, settings[i][0], settings[i][1], err))
            return false;
    return gn_capture_run(&(gn_capture_params){options, 1 << GN_STAGE_CUBEMAP | 1 << GN_STAGE_RIG},
                          NULL, err);
}

// The largest difference, in levels, between a face and the directions of its camera's rays.
static double face_error(const gn_image *face, gn_rotation world_from_camera, const double k[4])
{
    double m[3][3], worst = 0;
    gn_rotation_matrix(world_from_camera, m);
    for (int y = 0; y < FACE; y++) {
        for (int x = 0; x < FACE; x++) {
            const double a = (x + 0.5 - k[2]) / k[0], b = (y + 0.5 - k[3]) / k[1];
            for (int i = 0; i < 3; i++) {
                const double d = (m[i][0] * a + m[i][1] * b + m[i][2]) / sqrt(a * a + b * b + 1);
                worst = fmax(worst, fabs(((const uint8_t *)gn_image_row(face, y))[3 * x + i] -
                                         127.5 * (1 + d)));
            }
        }
    }
    return worst;
}

static bool check_camera(const char *project, const trial *t, json_t *camera, bool first,
                         gn_error *err)
{
    const char *prefix = "", *model = "";
    double k[4], shift[3] = {0};
    gn_rotation q = {1};
    int is_reference = false;
    if (json_unpack(camera, "{s:s, s:s, s:[FFFF!], s?b, s?[FFFF!], s?[FFF!]}", "image_prefix",
                    &prefix, "camera_model_name", &model, "camera_params", k, k + 1, k + 2, k + 3,
                    "ref_sensor", &is_reference, "cam_from_rig_rotation", &q.w, &q.x, &q.y, &q.z,
                    "cam_from_rig_translation", shift, shift + 1, shift + 2) != 0 ||
        !g_str_equal(model, "PINHOLE") || is_reference != first ||
        json_object_size(camera) != (first ? 4 : 5) ||
        fabs(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z - 1) > 1e-12 || shift[0] || shift[1] ||
        shift[2])
        return gn_fail(err, GN_ERROR_FORMAT, "camera %s is not as COLMAP needs it", prefix);
    g_autofree char *path =
        g_strconcat(project, "/" GN_RIG_FOLDER "/images/", prefix, STEM ".png", NULL);
    g_auto(gn_image) face = {0};
    if (!gn_image_read(path, &(gn_image_read_params){3, true}, &face, err))
        return false;
    const gn_rotation pose =
        gn_rotation_times(gn_rotation_of(t->reference_yaw, 0, 0), gn_rotation_inverse(q));
    return (face.width == FACE && face.height == FACE && face_error(&face, pose, k) < 1.5) ||
           gn_fail(err, GN_ERROR_FORMAT, "camera %s disagrees with the sampler", prefix);
}

static bool check_rig(const char *project, const trial *t, gn_error *err)
{
    g_autofree char *path = g_build_filename(project, GN_RIG_CONFIG, NULL);
    g_autoptr(json_t) config = json_load_file(path, 0, NULL);
    json_t *cameras = json_object_get(json_array_get(config, 0), "cameras");
    g_autofree char *images = g_build_filename(project, GN_RIG_FOLDER, "images", NULL);
    g_autoptr(GPtrArray) folders = gn_folder_list(images, err);
    if (!folders || (int)json_array_size(cameras) != t->cameras || (int)folders->len != t->cameras)
        return gn_fail(err, GN_ERROR_FORMAT, "the rig does not have %d cameras", t->cameras);
    for (int i = 0; i < t->cameras; i++)
        if (!check_camera(project, t, json_array_get(cameras, i), i == 0, err))
            return false;
    return true;
}

bool gn_rig_self_test(const gn_monitor *monitor, gn_error *err)
{
    static const trial trials[] = {
        {"cube", "linspace", "F", 6, 0},
        {"cube", "half", "R", 6, 90},
        {"overlap12", "linspace", "B", 12, 180},
    };
    g_autofree char *project = g_dir_make_tmp("gnomon-XXXXXX", NULL);
    if (!project)
        return gn_fail(err, GN_ERROR_IO, "%s: cannot make a temporary folder", g_get_tmp_dir());
    bool ok = write_panorama(project, err);
    for (const trial *t = trials; ok && t < trials + G_N_ELEMENTS(trials); t++) {
        ok = build_rig(project, t, err) && check_rig(project, t, err);
        if (ok)
            gn_log(monitor, GN_LOG_INFO,
                   "ok: names, tree, config, rotations and intrinsics of %s, %s, reference %s",
                   t->layout, t->intrinsics, t->reference);
    }
    gn_folder_remove(project);
    return ok || gn_fail_in(err, "self-test");
}
