#include "capture/outputs/detections.h"

#include <math.h>

#include "base/file.h"

#define DEFAULT_DILATION 0.01 // Of a face's side.
#define UNITS            1e9  // Numbers go on record as integers, which no locale alters.

char *gn_detection_path(const gn_run *run, const char *stem, const gn_face_file *face)
{
    return gn_subject_path(run, face ? GN_FACE_DETECTIONS_FOLDER : GN_DETECTIONS_FOLDER, stem, face,
                           "json");
}

bool gn_detection_find(gn_run *run, const char *stem, const gn_face_file *face,
                       gn_detection *detection)
{
    g_autofree char *path = gn_detection_path(run, stem, face);
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", path);
    char *rest = (char *)gn_json_text(entry, "origin");
    detection->recipe = gn_json_hash(entry, "recipe");
    detection->source = g_ascii_strtoull(rest, &rest, 16);
    detection->share = (double)g_ascii_strtoll(rest, &rest, 10) / UNITS;
    detection->slope = (double)g_ascii_strtoll(rest, &rest, 10) / UNITS;
    return entry && gn_project_has(run->project, path);
}

bool gn_detection_read(gn_run *run, const char *stem, const gn_face_file *face, gn_region *region,
                       gn_error *err)
{
    g_autofree char *path = gn_detection_path(run, stem, face);
    g_autofree char *full = gn_project_path(run->project, path);
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(full, &file, err))
        return false;
    g_autoptr(json_t) json = json_loadb((const char *)file.data, file.size, 0, NULL);
    return gn_region_from_json(region, json, err) ||
           gn_fail_in(err, "%s is damaged, and `gnomon masks` will replace it", full);
}

bool gn_detection_write(gn_run *run, const char *stem, const gn_face_file *face,
                        const gn_detection *detection, const gn_region *region, gn_error *err)
{
    g_autofree char *path = gn_detection_path(run, stem, face);
    g_autofree char *origin = g_strdup_printf(GN_HASH_FORMAT " %lld %lld", detection->source,
                                              llround(gn_region_share(region) * UNITS),
                                              llround(detection->slope * UNITS));
    g_autoptr(json_t) json = gn_region_to_json(region);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    if (!text)
        return gn_fail(err, GN_ERROR_MEMORY, "%s: out of memory", path);
    return gn_project_write(run->project, &(gn_output){path, detection->recipe, stem, origin}, text,
                            strlen(text), err);
}

bool gn_has_detections(gn_run *run)
{
    g_autoptr(GPtrArray) paths =
        gn_record_keys(run->project->record, "files", GN_DETECTIONS_FOLDER);
    return paths->len;
}

double gn_face_slope(const gn_run *run, int size)
{
    const gn_pinhole view = gn_cameras_view(&run->cameras, 0, MAX(size, 2));
    return view.size / 2.0 / view.focal;
}

double gn_dilation(const gn_run *run, int size)
{
    const double pixels = gn_options_real(run->options, "mask-dilate");
    return isnan(pixels) ? DEFAULT_DILATION * size : pixels;
}
