#include "capture/stages/drops/drops.h"

#include "capture/outputs/region.h"
#include "capture/store/inputs.h"

typedef struct shelf {
    const char *place, *input;
    gn_hash fit;
    const char *projection; // Of stills. That of a video is part of the fit.
    const json_t *options;  // The input's.
    const json_t *entry;    // The file's, or NULL if it was not on record.
} shelf;

static const gn_field fields[] = {
    GN_FIELD(shelf, place),
    GN_FIELD(shelf, input),
    GN_FIELD(shelf, fit),
    GN_FIELD(shelf, projection),
    GN_FIELD(shelf, options),
    GN_FIELD(shelf, entry),
    {0},
};

// The fit changes when a file that was painted for one of the input's frames no longer lines up.
static shelf describe(const gn_project *project, const char *path, const char *name)
{
    const gn_input_record input = gn_input_find(project, name);
    const char *projection = gn_json_text(input.options, "projection");
    return (shelf){
        .input = name,
        .fit = gn_hash_of("%d %s %s %s", input.path != NULL,
                          input.look ? gn_text(project, GN_HASH_FORMAT, input.look) : "",
                          gn_json_text(input.options, "rotate"),
                          gn_is_of_face(path) ? project->cameras.geometry : ""),
        .projection = !input.stills ? NULL
                      : *projection ? projection
                                    : "auto",
        .options = input.options,
    };
}

bool gn_shelve(gn_project *project, const char *path, const char *input, gn_error *err)
{
    shelf s = describe(project, path, input);
    s.place = gn_project_kept_path(project, path);
    s.entry = gn_record_get(project->record, "files", path);
    return gn_record_set(project->record, "shelved", path,
                         gn_fields_pack(json_object(), fields, &s), err);
}

static shelf read_shelf(const gn_project *project, const char *path)
{
    shelf s;
    gn_fields_unpack(gn_record_get(project->record, "shelved", path), fields, &s);
    return s;
}

bool gn_shelf_forget(gn_project *project, GHashTable *stems, gn_error *err)
{
    GN_EACH_NEW (const char, path, gn_record_keys(project->record, "shelved", ""))
        if (g_hash_table_contains(stems, gn_json_text(read_shelf(project, path).entry, "frame")) &&
            !gn_record_set(project->record, "shelved", path, NULL, err))
            return false;
    return true;
}

static bool bring_back(gn_context *ctx, const char *path, const shelf *then, gn_error *err)
{
    gn_project *project = ctx->project;
    const shelf now = describe(project, path, then->input);
    if (then->fit == now.fit && (!then->projection || !g_strcmp0(then->projection, now.projection)))
        return gn_project_bring_back(project, then->place, path, then->entry, err);

    const gn_input_params before = gn_input_params_recorded(then->options),
                          after = gn_input_params_recorded(now.options);
    gn_rotation turn;
    if (!then->options || !now.options || !g_str_has_prefix(path, GN_MASKS_FOLDER) ||
        before.footage.projection != after.footage.projection ||
        !gn_turn_between(&before, &after, &turn))
        return true;
    g_auto(gn_image) mask = {0}, turned = {0};
    return gn_mask_read(gn_project_path(project, then->place), &mask, err) &&
           gn_mask_turn(&ctx->machine, &mask, turn, &turned, err) &&
           gn_project_write_for_user(project, path,
                                     json_string_value(json_object_get(then->entry, "frame")),
                                     &turned, err);
}

bool gn_unshelve(gn_context *ctx, gn_error *err)
{
    gn_project *project = ctx->project;
    GN_EACH_NEW (const char, path, gn_record_keys(project->record, "shelved", "")) {
        const shelf s = read_shelf(project, path);
        gn_file_state state;
        if (gn_is_dropped(project, gn_json_text(s.entry, "frame"), NULL))
            continue;
        if (!gn_proceed(ctx->monitor, err) || !gn_project_inspect(project, path, &state, err))
            return false;
        const bool returns =
            s.place && s.input && gn_project_has(project, s.place) && !gn_is_users(&state);
        if ((returns && !bring_back(ctx, path, &s, err)) ||
            !gn_record_set(project->record, "shelved", path, NULL, err))
            return false;
    }
    return true;
}
