// Format 1 kept one text, "origin", for each file, with a meaning that depended on the folder. A
// frame's number and a face's camera were only in their names. Frames had no time.
#include <math.h>
#include <string.h>

#include "capture/store/recipes.h"
#include "capture/store/record.h"

static json_t *source_of(const json_t *inputs, const char *input, const char *stem)
{
    const gn_hash look = gn_json_hash(json_object_get(inputs, input), "look"); // A video has one.
    const char *bar = strrchr(stem, '_');
    const int64_t number = look && bar ? g_ascii_strtoll(bar + 1, NULL, 10) : 0;
    const gn_frame_source source = {input, number, NAN, look ? gn_view_recipe(look, number) : 0};
    return gn_fields_pack(json_object(), gn_source_fields, &source);
}

static void migrate_file(const json_t *inputs, const char *path, json_t *entry)
{
    char *origin = (char *)json_string_value(json_object_get(entry, "origin"));
    if (!origin)
        return;
    const char *bar = strrchr(path, '_');
    g_autofree char *camera = bar ? g_strndup(bar + 1, strcspn(bar + 1, ".")) : NULL;
    gn_output facts = {0};
    if (g_str_has_prefix(path, GN_FRAMES_FOLDER "/")) {
        json_object_update_new(entry, source_of(inputs, origin, gn_json_text(entry, "frame")));
    } else if (g_str_has_prefix(path, GN_FACES_FOLDER "/")) {
        facts = (gn_output){.camera = camera, .geometry = origin};
    } else if (g_str_has_prefix(path, GN_FACE_MASKS_FOLDER "/")) {
        facts.share = (int64_t)(g_ascii_strtoull(origin, NULL, 10) * (GN_BILLION / 1000000));
    } else if (g_str_has_prefix(path, GN_DETECTIONS_FOLDER "/")) {
        facts.picture = g_ascii_strtoull(origin, &origin, 16);
        facts.share = g_ascii_strtoll(origin, &origin, 10);
        facts.slope = g_ascii_strtoll(origin, NULL, 10);
    } else {
        facts.damage = origin;
    }
    json_object_del(gn_fields_pack(entry, gn_output_fields, &facts), "origin");
}

void gn_migrate(json_t *root)
{
    if (json_integer_value(json_object_get(root, "format")) == GN_RECORD_FORMAT)
        return;
    json_t *inputs = json_object_get(root, "inputs"), *dropped = json_object_get(root, "dropped");
    json_t *masked = json_object_get(root, "masked"), *value;
    const char *key;
    void *next;
    json_object_foreach (json_object_get(root, "files"), key, value)
        migrate_file(inputs, key, value);
    json_object_foreach (json_object_get(root, "shelved"), key, value) {
        json_t *entry = json_object_get(value, "entry");
        migrate_file(inputs, key, entry);
        if (gn_is_of_source(key) && gn_json_hash(entry, "hash"))
            json_object_set_new(json_object_get(root, "kept"), gn_json_text(entry, "hash"),
                                json_true());
    }
    json_object_foreach (dropped, key, value)
        if (json_is_string(value))
            json_object_set_new(dropped, key, source_of(inputs, json_string_value(value), key));
    json_object_foreach_safe (masked, next, key, value)
        if (!json_object_size(value)) // It stood for a deleted mask.
            json_object_del(masked, key);
    json_object_set_new(root, "format", json_integer(GN_RECORD_FORMAT));
}
