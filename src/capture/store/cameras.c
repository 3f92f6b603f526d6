#include "capture/store/cameras.h"

#include <math.h>

#include "base/error.h"

static const gn_camera cube[] = {
    {"F", 0, 0}, {"R", 90, 0}, {"B", 180, 0}, {"L", -90, 0}, {"U", 0, 90}, {"D", 0, -90},
};

// As in COLMAP's own example for panoramas.
static const gn_camera overlap12[GN_MAX_CAMERAS] = {
    {"F", 0, 0},    {"R", 90, 0},    {"B", 180, 0},    {"L", -90, 0},
    {"FD", 0, -35}, {"RD", 90, -35}, {"BD", 180, -35}, {"LD", -90, -35},
    {"FU", 45, 35}, {"RU", 135, 35}, {"BU", -135, 35}, {"LU", -45, 35},
};

static const gn_cameras layouts[] = {{cube, G_N_ELEMENTS(cube)},
                                     {overlap12, G_N_ELEMENTS(overlap12)}};

int gn_cameras_find(const gn_cameras *cameras, const char *name)
{
    for (int i = 0; i < cameras->count; i++)
        if (g_ascii_strcasecmp(cameras->all[i].name, name) == 0)
            return i;
    return -1;
}

static bool fail_unknown(const gn_cameras *cameras, const char *option, const char *name,
                         gn_error *err)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (int i = 0; i < cameras->count; i++)
        g_string_append_printf(known, " %s", cameras->all[i].name);
    return gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("%s") ": no face '%s'; there are%s", option, name,
                   known->str);
}

bool gn_cameras_named(const gn_cameras *cameras, const char *option, const char *list,
                      unsigned *named, gn_error *err)
{
    g_auto(GStrv) names = g_strsplit_set(list, ", ", 0);
    *named = 0;
    for (char **name = names; *name; name++) {
        const int index = gn_cameras_find(cameras, *name);
        if (index >= 0)
            *named |= 1U << index;
        else if (**name && g_ascii_strcasecmp(*name, "none") != 0 &&
                 gn_cameras_find(layouts, *name) < 0)
            return fail_unknown(cameras, option, *name, err);
    }
    return true;
}

bool gn_cameras_from(gn_cameras *cameras, const gn_camera_params *params, gn_error *err)
{
    *cameras = layouts[params->layout];
    cameras->fov = params->fov;
    cameras->spans_centres = params->intrinsics == GN_INTRINSICS_LINSPACE;
    char fov[G_ASCII_DTOSTR_BUF_SIZE];
    g_snprintf(cameras->geometry, sizeof cameras->geometry, "%s %s %s",
               params->layout == GN_LAYOUT_CUBE ? "cube" : "overlap12",
               g_ascii_formatd(fov, sizeof fov, "%.12g", cameras->fov),
               cameras->spans_centres ? "linspace" : "half");
    if ((cameras->reference = gn_cameras_find(cameras, params->reference)) < 0)
        return fail_unknown(cameras, "rig-ref-face", params->reference, err);
    unsigned skipped;
    if (!gn_cameras_named(cameras, "cubemap-skip-faces", params->skipped, &skipped, err))
        return false;
    cameras->wanted = ((1U << cameras->count) - 1) & ~skipped;
    return cameras->wanted ||
           gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("cubemap-skip-faces") " leaves no face");
}

gn_pinhole gn_cameras_view(const gn_cameras *cameras, int index, int size)
{
    const double slope = cameras->fov == 90 ? 1 : tan(cameras->fov * M_PI / 360);
    const gn_camera *camera = &cameras->all[index];
    return (gn_pinhole){camera->yaw, camera->pitch, (size - cameras->spans_centres) / 2.0 / slope,
                        size};
}
