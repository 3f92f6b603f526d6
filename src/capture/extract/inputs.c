// Which inputs a run extracts from.
#include "base/file.h"
#include "capture/extract/extract.h"
#include "capture/extract/naming.h"
#include "capture/footage/pairs.h"

static bool examine(gn_run *run, gn_input *input, gn_error *err)
{
    if (!gn_proceed(run->monitor, err))
        return false;
    if (input->stills)
        return gn_stills_examine(run, input, err);
    if (!gn_input_examine(input, err))
        return false;
    gn_findings_tell(run, input->name, &input->findings);
    return !run->stages[GN_STAGE_CUBEMAP] ||
           gn_require_panorama(input->path, input->width, input->height, err);
}

static bool is_gathered(const gn_run *run, const char *path)
{
    for (unsigned i = 0; i < run->inputs->len; i++)
        if (g_strcmp0(((const gn_input *)run->inputs->pdata[i])->second_path, path) == 0)
            return true;
    return gn_find_gathered(run, NULL, path);
}

// `all` are the first paths of the inputs that are given with this one.
static bool gather_one(gn_run *run, const gn_pair *files, const char *const *all, bool stills,
                       gn_error *err)
{
    if (is_gathered(run, files->first))
        return true;
    g_autofree char *name = gn_recorded_name(run, files->first, stills);
    if (name && gn_is_forgotten(run, name))
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: named by both --%s and --forget", files->first,
                       stills ? "images" : "video");
    if (!name)
        name = gn_new_name(run, files->first, all, stills);
    gn_input *input = gn_input_create(run, name, files->first, stills, run->given, err);
    if (!input)
        return false;
    g_ptr_array_add(run->inputs, input);
    if (files->second &&
        gn_options_choice(input->options, "projection") != GN_PROJECTION_EQUIRECT) {
        g_free(input->second_path);
        input->second_path = g_strdup(files->second);
    }
    return examine(run, input, err);
}

static bool gather_given(gn_run *run, const char *option, bool stills, gn_error *err)
{
    const gn_projection wish = gn_options_choice(run->options, "projection");
    g_auto(GStrv) paths = g_strdupv((char **)gn_options_list(run->options, option));
    for (char **path = paths; *path; path++) {
        g_autofree char *word = *path, *full = g_canonicalize_filename(word, NULL);
        *path = stills ? gn_stills_home(full, wish) : g_steal_pointer(&full);
    }
    g_autoptr(GArray) pairs = gn_pair_up((const char *const *)paths,
                                         stills ? GN_PROJECTION_EQUIRECT : wish, gn_video_aspect);
    g_autofree const char **firsts = g_new0(const char *, pairs->len + 1);
    for (unsigned i = 0; i < pairs->len; i++)
        firsts[i] = g_array_index(pairs, gn_pair, i).first;
    for (unsigned i = 0; i < pairs->len; i++)
        if (!gather_one(run, &g_array_index(pairs, gn_pair, i), firsts, stills, err))
            return false;
    return true;
}

static bool gather_recorded(gn_run *run, const char *name, const gn_options *given, gn_error *err)
{
    g_autoptr(gn_input) input = gn_input_create(run, name, NULL, false, given, err);
    if (!input)
        return false;
    if (!input->entry || gn_find_gathered(run, name, NULL) || gn_is_forgotten(run, name))
        return true;
    g_autoptr(GPtrArray) files = input->stills ? gn_folder_list(input->path, NULL) : NULL;
    if (!g_file_test(input->path, G_FILE_TEST_EXISTS) || (files && !files->len)) {
        gn_run_note(run, "%s is gone, so its frames stay as they are.", input->path);
        return true;
    }
    g_ptr_array_add(run->inputs, input);
    return examine(run, g_steal_pointer(&input), err);
}

bool gn_inputs_gather(gn_run *run, gn_error *err)
{
    if (!gather_given(run, "video", false, err) || !gather_given(run, "images", true, err))
        return false;
    g_autoptr(GPtrArray) names = gn_input_names(run);
    const bool take_all = !run->inputs->len;
    for (unsigned i = 0; take_all && i < names->len; i++)
        if (!gather_recorded(run, names->pdata[i], run->given, err))
            return false;
    const bool has_work =
        run->inputs->len || names->len || gn_options_given(run->options, "forget") ||
        (run->stages[GN_STAGE_CUBEMAP] && gn_project_has(run->project, GN_FRAMES_FOLDER));
    return has_work ||
           gn_fail(err, GN_ERROR_ARGUMENT, "no input; pass --video FILE or --images DIR");
}

static bool forget(gn_run *run, const char *name, gn_error *err)
{
    g_autofree char *scores = gn_scores_path(name);
    gn_run_say(run, "Forgot %s.", name);
    return gn_input_retire(run, name, err) && gn_project_discard(run->project, scores, err) &&
           gn_clear_drops(run, name, err) &&
           gn_record_set(run->project->record, "inputs", name, NULL, err);
}

static bool forget_inputs(gn_run *run, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_input_names(run);
    g_autoptr(GString) known = g_string_new(NULL);
    unsigned count = 0;
    for (unsigned i = 0; i < names->len; i++) {
        g_string_append_printf(known, " %s", (const char *)names->pdata[i]);
        count += gn_is_forgotten(run, names->pdata[i]);
    }
    const char *const *asked = gn_options_list(run->options, "forget");
    if (count < g_strv_length((char **)asked)) {
        g_autofree char *words = g_strjoinv(" ", (char **)asked);
        return gn_fail(err, GN_ERROR_ARGUMENT, "--forget %s: no such input; the project has%s",
                       words, names->len ? known->str : " none");
    }
    for (unsigned i = 0; i < names->len; i++)
        if (gn_is_forgotten(run, names->pdata[i]) && !forget(run, names->pdata[i], err))
            return false;
    return true;
}

static bool settle(gn_run *run, const gn_input *input, gn_error *err)
{
    if (!input->stills && input->entry && input->look != gn_json_hash(input->entry, "look")) {
        if (run->shard.count)
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s has changed; run `gnomon extract --forget %s` before the shards",
                           input->path, input->name);
        const bool same_video = input->fingerprint == gn_json_hash(input->entry, "fingerprint");
        if (!gn_input_retire(run, input->name, err) ||
            (!same_video && !gn_clear_drops(run, input->name, err)))
            return false;
    }
    return gn_input_record(run, input, err);
}

bool gn_inputs_settle(gn_run *run, gn_error *err)
{
    g_autoptr(GHashTable) restored = gn_string_set();
    if (!forget_inputs(run, err) || !gn_update_drops(run, restored, err))
        return false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, restored);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (!gather_recorded(run, name, NULL, err))
            return false;
    for (unsigned i = 0; i < run->inputs->len; i++)
        if (!settle(run, run->inputs->pdata[i], err))
            return false;
    return true;
}
