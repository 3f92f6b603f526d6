// The drops stage brings the record up to date with the frames that the user has deleted, put back,
// or named to be dropped or restored.
#include "capture/stages/drops/drops.h"

#include "capture/run/stages.h"
#include "capture/store/inputs.h"

// A frame may be named by its stem or by its file.
static const char *stem_named(const gn_project *project, const char *word)
{
    return gn_frame_extension(word) ? gn_own(project, gn_safe_stem(word)) : word;
}

static GHashTable *named_by(const gn_project *project, const char *const *words)
{
    GHashTable *names = gn_string_set();
    for (; *words; words++) {
        gn_set_add(names, *words);
        gn_set_add(names, stem_named(project, *words));
    }
    return names;
}

// The first of the words that names nothing in a set, or NULL.
static const char *first_unknown(const gn_project *project, const char *const *words,
                                 GHashTable *known)
{
    for (; *words; words++)
        if (**words && !g_hash_table_contains(known, *words) &&
            !g_hash_table_contains(known, stem_named(project, *words)))
            return *words;
    return NULL;
}

// The entry of each recorded frame and, without a path, of each dropped one.
static GArray *list_extracted(const gn_project *project)
{
    GArray *all = GN_LIST_OF(gn_output, NULL);
    gn_output file;
    GN_EACH_NEW (const char, path, gn_project_files(project, GN_FRAMES_FOLDER))
        if (gn_project_find(project, path, &file) && file.frame && file.source.input)
            g_array_append_val(all, file);
    GN_EACH_NEW (const char, stem, gn_record_keys(project->record, "dropped", ""))
        if (gn_is_dropped(project, stem, &file.source) && file.source.input)
            g_array_append_val(all, ((gn_output){.frame = stem, .source = file.source}));
    return all;
}

static bool is_restored(GHashTable *named, const gn_output *frame)
{
    return g_hash_table_contains(named, "") || g_hash_table_contains(named, frame->frame) ||
           g_hash_table_contains(named, frame->source.input);
}

void gn_restored_inputs(const gn_project *project, const char *const *words, GHashTable *inputs)
{
    g_autoptr(GHashTable) named = named_by(project, words);
    GN_EACH_NEW (const gn_output, frame, *words ? list_extracted(project) : NULL)
        if (is_restored(named, frame) && !(frame->path && gn_project_has(project, frame->path)))
            gn_set_add(inputs, frame->source.input);
}

static bool check(gn_context *ctx, gn_error *err)
{
    g_autoptr(GHashTable) known = gn_string_set();
    GN_EACH_NEW (const gn_output, frame, *ctx->params->drop ? list_extracted(ctx->project) : NULL)
        gn_set_add(known, frame->frame);
    const char *unknown = first_unknown(ctx->project, ctx->params->drop, known);
    return !unknown ||
           gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("drop") ": no extracted frame '%s'", unknown);
}

// If the user has put back a dropped frame's file, it is restored and counts as edited.
static bool readmit(gn_project *project, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_project_paths(project, GN_FRAMES_FOLDER, err);
    GN_EACH (const char, path, paths) {
        gn_output file = {path, .frame = stem_named(project, path)};
        if (gn_frame_extension(path) && g_str_has_prefix(strrchr(path, '/') + 1, file.frame) &&
            gn_is_dropped(project, file.frame, &file.source) &&
            !gn_project_find(project, file.path, NULL) &&
            !(gn_record_set(project->record, "dropped", file.frame, NULL, err) &&
              gn_project_adopt(project, &file, err)))
            return false;
    }
    return paths;
}

// The names of the videos, and the stems of the stills, whose files are still there.
static void find_sources(const gn_project *project, GHashTable *videos, GHashTable *stills)
{
    GN_EACH_NEW (const char, name, gn_input_names(project)) {
        const gn_input_record input = gn_input_find(project, name);
        if (g_file_test(input.path, G_FILE_TEST_IS_REGULAR) &&
            (!input.second_path || g_file_test(input.second_path, G_FILE_TEST_IS_REGULAR)))
            gn_set_add(videos, name);
        GN_EACH_NEW (const gn_still_record, still, gn_input_stills(project, input.stems))
            if (g_file_test(gn_text(project, "%s/%s", input.path, still->file),
                            G_FILE_TEST_IS_REGULAR))
                gn_set_add(stills, still->stem);
    }
}

// Shelves the frame's edited files, and the frame itself if it is the last copy.
static bool drop(gn_project *project, const gn_output *frame, bool last_copy, bool faces_fit,
                 gn_error *err)
{
    if (!gn_record_set(project->record, "dropped", frame->frame,
                       gn_fields_pack(json_object(), gn_source_fields, &frame->source), err))
        return false;
    GN_EACH_NEW (const char, path, gn_record_find(project->record, "frame", frame->frame)) {
        gn_file_state state;
        if (!gn_project_inspect(project, path, &state, err))
            return false;
        const bool precious = state.owner == GN_EDITED ||
                              (last_copy && state.owner == GN_OURS && gn_is_of_source(path));
        if (precious && (faces_fit || !gn_is_of_face(path)) &&
            !gn_shelve(project, path, frame->source.input, err))
            return false;
    }
    return gn_retire_frame(project, frame->frame, last_copy, err);
}

static bool record_drops(gn_context *ctx, const char *const *words, gn_error *err)
{
    gn_project *project = ctx->project;
    if (!gn_project_has(project, GN_FRAMES_FOLDER)) // Nothing was chosen to go: all is made again.
        return gn_project_discard_folder(project, GN_FRAMES_FOLDER, err);
    g_autoptr(GHashTable) named = named_by(project, words), videos = gn_string_set(),
                          stills = gn_string_set();
    g_autoptr(GArray) frames = GN_LIST_OF(gn_output, NULL);
    GN_EACH_NEW (const gn_output, frame, list_extracted(project))
        if (frame->path &&
            (g_hash_table_contains(named, frame->frame) || !gn_project_has(project, frame->path)))
            g_array_append_val(frames, *frame);
    if (!frames->len)
        return true;
    find_sources(project, videos, stills);
    const bool faces_fit = !gn_faces_are_outdated(project);
    GN_EACH (const gn_output, frame, frames) {
        const bool has_source = g_hash_table_contains(stills, frame->frame) ||
                                g_hash_table_contains(videos, frame->source.input);
        if (!drop(project, frame, !has_source, faces_fit, err))
            return false;
    }
    gn_say(ctx, "Dropped %u frame%s; " GN_OPT("restore") " brings dropped frames back.",
           frames->len, gn_plural(frames->len));
    return true;
}

static bool restore(gn_context *ctx, const char *const *words, gn_error *err)
{
    g_autoptr(GHashTable) named = named_by(ctx->project, words), known = gn_string_set();
    GN_EACH_NEW (const gn_output, frame, list_extracted(ctx->project)) {
        if (frame->path || !is_restored(named, frame))
            continue;
        gn_set_add(known, frame->frame);
        gn_set_add(known, frame->source.input);
        if (!gn_record_set(ctx->project->record, "dropped", frame->frame, NULL, err))
            return false;
    }
    const char *unknown = first_unknown(ctx->project, words, known);
    if (unknown) // No error, so that the command can be run again after a cancel.
        gn_note(ctx, GN_OPT("restore") ": nothing is dropped under the name '%s'", unknown);
    return true;
}

static bool begin(gn_context *ctx, gn_error *err)
{
    return readmit(ctx->project, err) && record_drops(ctx, ctx->params->drop, err) &&
           (!*ctx->params->restore || restore(ctx, ctx->params->restore, err));
}

// A deleted frame is never extracted again, whether or not the run has a `begin`.
static bool run(gn_context *ctx, gn_error *err)
{
    return record_drops(ctx, (const char *[]){NULL}, err);
}

const gn_stage_type gn_drops_stage = {
    .name = "drops",
    .stage = GN_STAGE_EXTRACT,
    .implied = true,
    .sharding = GN_IN_EACH,
    .check = check,
    .begin = begin,
    .run = run,
    .finish = gn_unshelve, // The inputs' new options are on record by then.
};
