#include "capture/store/recipes.h"

#include <math.h>

#define HASH GN_HASH_FORMAT

gn_hash gn_view_recipe(gn_hash look, int64_t number)
{
    return gn_hash_of(HASH " %" PRId64, look, number);
}

gn_hash gn_frame_recipe(gn_hash look, gn_hash track, int64_t number, const gn_input_params *params)
{
    return gn_hash_of(HASH " %" PRId64 " %d", track ? gn_hash_pair(look, track) : look, number,
                      params->format == GN_AS_JPG ? params->quality : 0);
}

gn_hash gn_treatment_recipe(const gn_options *options, gn_hash lut, bool no_gps, int quality)
{
    g_autoptr(json_t) facts = json_object();
    gn_options_note(facts, options, &gn_footage_options);
    json_object_del(facts, "gps"); // These two are for videos.
    json_object_del(facts, "gps-offset");
    if (no_gps)
        json_object_set_new(facts, "no-gps", json_true());
    if (lut)
        json_object_set_new(facts, "lut", gn_hash_json(lut));
    g_autofree char *text = json_dumps(facts, JSON_SORT_KEYS);
    return gn_hash_of("%s %d", text, quality);
}

gn_hash gn_still_recipe(gn_hash content, gn_hash treatment, const char *extension)
{
    return gn_hash_of(HASH HASH "%s", content, treatment, extension ? extension : "");
}

gn_hash gn_video_scores_recipe(gn_hash fingerprint, int scale, int64_t first, int64_t end)
{
    return gn_hash_of(HASH " %d %" PRId64 " %" PRId64, fingerprint, scale, first, end);
}

gn_hash gn_still_scores_recipe(gn_hash fingerprint, int scale)
{
    return gn_hash_of(HASH " %d", fingerprint, scale);
}

gn_hash gn_face_recipe(gn_hash identity, const char *geometry, const gn_face_params *params,
                       bool jpeg)
{
    return gn_hash_of(HASH " %s %d %d%s", identity, geometry, params->size,
                      jpeg ? params->quality : 0, params->no_gps ? " no-gps" : "");
}

gn_hash gn_model_recipe(gn_hash file, gn_hash classes, int width, int height, float confidence,
                        float overlap)
{
    return gn_hash_of(HASH HASH " %dx%d %ld %ld", file, classes, width, height,
                      lround(confidence * 1e7), lround(overlap * 1e7));
}

gn_hash gn_search_recipe(gn_hash model, int projection, int views)
{
    return gn_hash_of(HASH " %d %d", model, projection, views);
}

gn_hash gn_checked_search_recipe(gn_hash search)
{
    return gn_hash_of(HASH " checked", search);
}

gn_hash gn_sources_recipe(gn_hash before, const char *name, gn_hash content)
{
    return gn_hash_of(HASH " %s " HASH, before, name, content);
}

gn_hash gn_grown_recipe(gn_hash detection, double reach, const char *geometry, unsigned faces)
{
    return gn_hash_of(HASH " %ld %s %u", detection, lround(reach * 1e7), faces ? geometry : "",
                      faces);
}

gn_hash gn_panorama_mask_recipe(gn_hash grown, gn_hash sources, const gn_image *size, bool blanks)
{
    return gn_hash_of(HASH HASH " %dx%d %d", grown, sources, size->width, size->height, blanks);
}

gn_hash gn_face_mask_recipe(gn_hash layers, gn_hash detection, double dilation,
                            const char *geometry, const gn_image *size, bool blanks)
{
    return gn_hash_of(HASH HASH " %s %dx%d %ld %d", layers, detection, geometry, size->width,
                      size->height, detection ? lround(dilation * 1000) : 0, blanks);
}

gn_hash gn_link_recipe(gn_hash content, gn_link_kind link)
{
    return gn_hash_of(HASH " %d", content, link);
}

gn_hash gn_blank_mask_recipe(int size)
{
    return gn_hash_of("blank %d", size);
}

gn_hash gn_copy_recipe(gn_hash content)
{
    return gn_hash_of("copy " GN_HASH_FORMAT, content);
}

gn_hash gn_undistorted_recipe(gn_hash content, gn_hash lens)
{
    return gn_hash_of("undistorted " GN_HASH_FORMAT GN_HASH_FORMAT, content, lens);
}

gn_hash gn_whole_mask_recipe(gn_hash layers, const gn_image *size)
{
    return gn_hash_of(GN_HASH_FORMAT " %d %d", layers, size->width, size->height);
}
