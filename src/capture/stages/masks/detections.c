#include "capture/stages/masks/detections.h"

#include <math.h>

#include "base/error.h"
#include "base/file.h"

#define DEFAULT_DILATION 0.01 // Of a face's side.

bool gn_detection_find(const gn_project *project, const gn_frame_record *frame, const gn_face *face,
                       gn_output *detection)
{
    const char *path = gn_text(project, GN_DETECTIONS_FOLDER "/%s%s.json", face ? "faces/" : "",
                               gn_stem_of(frame, face));
    if (gn_project_find(project, path, detection) && gn_project_has(project, path))
        return true;
    *detection = (gn_output){path};
    return false;
}

bool gn_detection_read(const gn_project *project, const gn_output *detection, gn_region *region,
                       gn_region *doubtful, gn_error *err)
{
    const char *full = gn_project_path(project, detection->path);
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(full, &file, err))
        return false;
    g_autoptr(json_t) json = json_loadb((const char *)file.data, file.size, 0, NULL);
    const json_t *more = doubtful ? json_object_get(json, "doubtful") : NULL;
    return (gn_region_from_json(region, json, err) &&
            (!more || gn_region_from_json(doubtful, more, err))) ||
           gn_fail_in(err, "%s is damaged, and `gnomon masks` will replace it", full);
}

bool gn_detection_write(gn_project *project, gn_output detection, const gn_region *region,
                        const gn_region *doubtful, gn_error *err)
{
    g_autoptr(json_t) json = gn_region_to_json(region);
    if (doubtful && gn_region_share(doubtful) > 0)
        json_object_set_new(json, "doubtful", gn_region_to_json(doubtful));
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    detection.share = llround(gn_region_share(region) * GN_BILLION);
    return text ? gn_project_write(project, &detection, text, strlen(text), err)
                : gn_fail(err, GN_ERROR_MEMORY, "%s: out of memory", detection.path);
}

double gn_face_slope(const gn_cameras *cameras, int size)
{
    const gn_pinhole view = gn_cameras_view(cameras, 0, MAX(size, 2));
    return view.size / 2.0 / view.focal;
}

double gn_dilation(const gn_mask_params *params, int size)
{
    return isnan(params->dilation) ? DEFAULT_DILATION * size : params->dilation;
}
