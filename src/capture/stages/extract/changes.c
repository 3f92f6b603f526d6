// What happens to an input's files when the input is forgotten, replaced, turned or graded anew.
#include "capture/stages/drops/drops.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/output.h"

static bool is_another_video(const gn_input *input)
{
    return input->before.look &&
           (input->altered || input->record.fingerprint != input->before.fingerprint);
}

static bool looks_different(const gn_input *input)
{
    return input->before.look && (input->altered || input->record.look != input->before.look);
}

static bool is_replaced(const gn_input *input, const char *stem)
{
    return is_another_video(input) || g_hash_table_contains(input->replaced, stem);
}

// A new projection counts as a turn, unless a video's frames stay the same.
static bool is_turned(const gn_input *input)
{
    const gn_input_params before = gn_input_params_recorded(input->before.options);
    return input->before.path && (gn_turn_between(&before, &input->params, &(gn_rotation){0}) ||
                                  (before.footage.projection != input->params.footage.projection &&
                                   (input->record.stills || looks_different(input))));
}

static bool is_turned_or_replaced(const gn_input *input)
{
    return is_another_video(input) || g_hash_table_size(input->replaced) || is_turned(input);
}

// Whether the options ask for other pictures than the recorded ones did, or the defaults.
static bool has_new_treatment(const gn_input_params *params, const gn_input_record *record,
                              bool has_new_lut)
{
    const gn_input_params before = gn_input_params_recorded(record->options);
    return has_new_lut || gn_turn_between(&before, params, &(gn_rotation){0}) ||
           before.footage.tone_map != params->footage.tone_map ||
           (params->footage.projection > GN_PROJECTION_EQUIRECT &&
            params->footage.projection != before.footage.projection);
}

static bool is_treated_anew(const gn_input *input)
{
    return has_new_treatment(&input->params, &input->before,
                             input->settings.lut_hash != input->before.lut);
}

static void add_stills(GHashTable *table, const gn_project *project, gn_input *input,
                       const json_t *stems)
{
    GN_EACH_NEW (const gn_still_record, still, gn_input_stills(project, stems))
        g_hash_table_insert(table, (char *)still->stem, input);
}

// The inputs that pass a test: a folder by each of its stills' stems, and a video by "NAME/".
static GHashTable *index_inputs(const gn_context *ctx, bool (*test)(const gn_input *))
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    GN_EACH (gn_input, input, ((gn_extraction *)ctx->state)->inputs) {
        if (!test(input))
            continue;
        add_stills(table, ctx->project, input, input->before.stems);
        add_stills(table, ctx->project, input, input->stems);
        if (!input->record.stills)
            g_hash_table_insert(table, (char *)gn_text(ctx->project, "%s/", input->name), input);
    }
    return table;
}

// The one of those that a file of the user's is for, by the stem of its frame, or NULL.
static const gn_input *input_for(const gn_project *project, GHashTable *table, const char *stem)
{
    const gn_input *folder = g_hash_table_lookup(table, stem);
    const char *video = gn_video_of_stem(project, stem);
    return folder || !video ? folder : g_hash_table_lookup(table, gn_text(project, "%s/", video));
}

// A frame that is not on record has no source, so it cannot follow a new treatment of its input.
// If the run names no inputs, its options are meant for every frame.
bool gn_check_own_frames(gn_context *ctx, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    const gn_input_params given = gn_input_params_from(ctx->options);
    g_autoptr(GHashTable) treated = index_inputs(ctx, is_treated_anew);
    const bool any = e->inputs->len ? g_hash_table_size(treated)
                                    : has_new_treatment(&given, &(gn_input_record){0},
                                                        given.footage.lut && *given.footage.lut);
    GN_EACH_NEW (const gn_frame_record, frame, any ? gn_list_frames(ctx->project, NULL) : NULL) {
        if (frame->path && !frame->source.input &&
            !gn_is_dropped(ctx->project, frame->stem, NULL) &&
            (!gn_names_inputs(ctx->params) || input_for(ctx->project, treated, frame->stem)))
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s/%s is not on record, so it cannot be turned or graded. Move such "
                           "frames out of the project, and add their folder with " GN_OPT("images"),
                           ctx->project->folder, frame->path);
    }
    return true;
}

bool gn_has_changed(const gn_project *project, const gn_input *input)
{
    return looks_different(input) || g_hash_table_size(input->replaced) ||
           (is_turned(input) && gn_project_has(project, GN_MASKS_FOLDER));
}

static bool discard_scores(gn_project *project, const char *name, gn_error *err)
{
    gn_cache_remove(project->record, gn_scores_topic(project, name));
    return gn_project_discard(project, gn_scores_path(project, name), err);
}

// Restores the dropped frames of forgotten inputs and replaced sources, without their edits.
static bool clear_drops(gn_context *ctx, GHashTable *changed, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    g_autoptr(GPtrArray) dropped = gn_record_keys(ctx->project->record, "dropped", "");
    g_autoptr(GHashTable) cleared = gn_string_set();
    GN_EACH (const char, stem, dropped) {
        const gn_input *input = input_for(ctx->project, changed, stem);
        gn_frame_source source;
        gn_is_dropped(ctx->project, stem, &source);
        if ((source.input && g_hash_table_contains(e->forgotten, source.input)) ||
            (input && is_replaced(input, stem)))
            gn_set_add(cleared, stem);
    }
    bool ok = gn_shelf_forget(ctx->project, cleared, err);
    GN_EACH (const char, stem, dropped)
        if (ok && g_hash_table_contains(cleared, stem))
            ok = gn_record_set(ctx->project->record, "dropped", stem, NULL, err);
    return ok;
}

static bool forget_input(gn_context *ctx, const char *name, gn_error *err)
{
    gn_say(ctx, "Forgot %s.", name);
    GN_EACH_NEW (const gn_output, file, gn_input_frames(ctx->project, name))
        if (!gn_retire_frame(ctx->project, file->frame, false, err))
            return false;
    return discard_scores(ctx->project, name, err) && gn_input_save(ctx->project, name, NULL, err);
}

// Discards the masks in a folder whose frames, picked or not, are turned or replaced. The user's
// panorama masks are shelved, so that they come back turned.
static bool retire_masks_in(gn_project *project, const char *folder, GHashTable *changed,
                            gn_error *err)
{
    g_autoptr(GPtrArray) files = gn_project_paths(project, folder, err), paths = g_ptr_array_new();
    GN_EACH (char, path, files) {
        g_autofree char *stem = gn_mask_stem(path);
        if (stem && strrchr(stem, '_') && g_str_equal(folder, GN_FACE_MASKS_FOLDER))
            *strrchr(stem, '_') = '\0';
        const gn_input *input = stem ? input_for(project, changed, stem) : NULL;
        gn_file_state state;
        if (!input || !(is_replaced(input, stem) || is_turned(input)))
            continue;
        g_ptr_array_add(paths, path);
        if (!is_replaced(input, stem) && g_str_has_prefix(folder, GN_MASKS_FOLDER) &&
            g_utf8_validate(path, -1, NULL) &&
            !(gn_project_inspect(project, path, &state, err) &&
              (!gn_is_users(&state) || gn_shelve(project, path, input->name, err))))
            return false;
    }
    return files && gn_project_discard_all(project, paths, err);
}

static bool retire_masks(gn_project *project, GHashTable *changed, gn_error *err)
{
    for (int i = 0; i < project->cameras.count; i++)
        if (!retire_masks_in(
                project, gn_text(project, GN_RIG_FOLDER "/masks/%s", project->cameras.all[i].name),
                changed, err))
            return false;
    return retire_masks_in(project, GN_FACE_MASKS_FOLDER, changed, err) &&
           retire_masks_in(project, GN_SECOND_MASKS_FOLDER, changed, err) &&
           retire_masks_in(project, GN_MASKS_FOLDER, changed, err);
}

// The frame of a source that is replaced or gone may be the last copy, so it moves to kept/.
static bool retire_frames(gn_context *ctx, gn_input *input, gn_error *err)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    add_stills(present, ctx->project, input, input->stems);
    const bool all = looks_different(input) || is_turned(input);
    if (all)
        gn_debug(ctx, "extract: the frames of %s no longer fit its files or options", input->name);
    GN_EACH_NEW (const gn_output, file, gn_input_frames(ctx->project, input->name)) {
        const char *stem = file->frame;
        const bool last_copy = is_replaced(input, stem) ||
                               (input->record.stills && !g_hash_table_contains(present, stem));
        if ((all || last_copy) && !gn_retire_frame(ctx->project, stem, last_copy, err))
            return false;
    }
    return !input->altered || discard_scores(ctx->project, input->name, err);
}

// An input goes on record last, so that a killed run sees the same changes again.
bool gn_apply_changes(gn_context *ctx, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    g_autoptr(GHashTable) changed = index_inputs(ctx, is_turned_or_replaced);
    bool ok = clear_drops(ctx, changed, err);
    GN_EACH_NEW (const char, name, gn_input_names(ctx->project))
        ok = ok && (!g_hash_table_contains(e->forgotten, name) || forget_input(ctx, name, err));
    ok = ok && (!g_hash_table_size(changed) || retire_masks(ctx->project, changed, err));
    GN_EACH (gn_input, input, e->inputs)
        ok = ok && retire_frames(ctx, input, err) && gn_input_commit(ctx->project, input, err);
    return ok;
}
