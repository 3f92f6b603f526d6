// Which inputs a run extracts from.
#include "base/file.h"
#include "capture/media/footage/pairs.h"
#include "capture/outputs/drawn.h"
#include "capture/outputs/drops.h"
#include "capture/stages/extract/checkpoint.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/naming.h"

// Adds an input to the run's, which then own it. A video is left to examine_videos().
static bool gather(gn_run *run, gn_input *input, gn_error *err)
{
    g_ptr_array_add(run->inputs, input);
    gn_roster_gather(run->roster, input);
    return gn_proceed(run->monitor, err) && (!input->stills || gn_stills_examine(run, input, err));
}

typedef struct examination {
    gn_run *run;
    unsigned first;
} examination;

static bool examine_video(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const examination *e = context;
    gn_input *input = e->run->inputs->pdata[e->first + index];
    return input->stills || (gn_input_examine(e->run, input, err) &&
                             (!e->run->stages[GN_STAGE_CUBEMAP] ||
                              gn_require_panorama(input->path, input->width, input->height, err)));
}

// Those from `first` on, side by side: each takes a key frame, which one core decodes.
static bool examine_videos(gn_run *run, unsigned first, gn_error *err)
{
    enum { LIKELY_PIXELS = 7680 * 3840 };
    if (!gn_run_each_panorama(run, NULL, NULL, run->inputs->len - first, LIKELY_PIXELS,
                              examine_video, &(examination){run, first}, err))
        return false;
    for (unsigned i = first; i < run->inputs->len; i++) {
        const gn_input *input = run->inputs->pdata[i];
        if (!input->stills)
            gn_findings_tell(run, input->name, &input->findings);
    }
    return true;
}

static bool is_forgotten(const gn_run *run, const char *name)
{
    return g_hash_table_contains(gn_roster_forgotten(run->roster), name);
}

static bool gather_one(gn_run *run, const gn_pair *files, bool stills, bool has_namesake,
                       gn_error *err)
{
    if (gn_roster_has_gathered_path(run->roster, files->first))
        return true;
    const char *recorded = gn_roster_recorded_name(run->roster, files->first, stills);
    if (recorded && gn_was_forgotten(run, recorded)) // An interrupted run has replaced it already.
        g_hash_table_remove(gn_roster_forgotten(run->roster), recorded);
    if (recorded && is_forgotten(run, recorded))
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: named by both --%s and --forget", files->first,
                       stills ? "images" : "video");
    g_autofree char *name =
        recorded ? g_strdup(recorded)
                 : gn_roster_new_name(run->roster, files->first, stills, has_namesake);
    gn_input *input = gn_input_create(run, name, files->first, stills, run->given, err);
    if (input && files->second &&
        gn_options_choice(input->options, "projection") != GN_PROJECTION_EQUIRECT) {
        g_free(input->second_path);
        input->second_path = g_strdup(files->second);
    }
    return input && gather(run, input, err);
}

// A proxy would join the rig as a blurry twin of its video.
static void leave_out_proxies(gn_run *run, char **paths)
{
    bool any_original = false;
    for (char **path = paths; *path; path++)
        any_original |= !gn_is_proxy(*path);
    char **kept = paths;
    for (char **next = paths; *next; next++) {
        g_autofree char *path = g_steal_pointer(next);
        if (gn_is_proxy(path))
            gn_run_note(run,
                        any_original ? "Left out %s: it is the camera's small proxy."
                                     : "%s is the camera's small proxy; its video is sharper.",
                        path);
        if (!any_original || !gn_is_proxy(path))
            *kept++ = g_steal_pointer(&path);
    }
}

static bool gather_given(gn_run *run, const char *option, bool stills, gn_error *err)
{
    const gn_projection wish = gn_options_choice(run->options, "projection");
    g_auto(GStrv) paths = g_strdupv((char **)gn_options_list(run->options, option));
    for (char **path = paths; *path; path++) {
        g_autofree char *word = *path, *full = g_canonicalize_filename(word, NULL);
        *path = stills ? gn_stills_home(full, wish) : g_steal_pointer(&full);
        if (!stills && g_file_test(word, G_FILE_TEST_IS_DIR))
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s is a folder; name the videos in it, as in --video DIR/*.mp4, or "
                           "pass --images for a folder of stills",
                           word);
        if (stills && g_file_test(word, G_FILE_TEST_IS_REGULAR))
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s is a file; --images takes a folder of stills, and --video a video",
                           word);
    }
    if (!stills)
        leave_out_proxies(run, paths);
    g_autoptr(GArray) pairs = gn_pair_up((const char *const *)paths,
                                         stills ? GN_PROJECTION_EQUIRECT : wish, gn_video_aspect);
    g_autofree const char **firsts = g_new0(const char *, pairs->len + 1);
    for (unsigned i = 0; i < pairs->len; i++)
        firsts[i] = g_array_index(pairs, gn_pair, i).first;
    g_autoptr(GHashTable) namesakes = gn_namesakes(firsts, stills);
    for (unsigned i = 0; i < pairs->len; i++)
        if (!gather_one(run, &g_array_index(pairs, gn_pair, i), stills,
                        g_hash_table_contains(namesakes, firsts[i]), err))
            return false;
    return true;
}

static bool gather_recorded(gn_run *run, const char *name, const gn_options *given, gn_error *err)
{
    g_autoptr(gn_input) input = gn_input_create(run, name, NULL, false, given, err);
    if (!input)
        return false;
    if (!input->entry || gn_roster_has_gathered_name(run->roster, name) || is_forgotten(run, name))
        return true;
    g_autoptr(GPtrArray) files = input->stills ? gn_folder_list(input->path, NULL) : NULL;
    if (!g_file_test(input->path, G_FILE_TEST_EXISTS) || (files && !files->len)) {
        gn_run_note(run, "%s is gone, so its frames stay as they are.", input->path);
        return true;
    }
    return gather(run, g_steal_pointer(&input), err);
}

static bool holds_positions(gn_run *run, const char *name)
{
    g_autoptr(GPtrArray) paths = gn_input_files(run, name);
    for (unsigned i = 0; i < paths->len; i++) {
        g_autofree char *full = gn_project_path(run->project, paths->pdata[i]);
        gn_file_state state;
        gn_metadata metadata;
        if (gn_project_inspect(run->project, paths->pdata[i], &state, NULL) &&
            state.owner == GN_OURS && gn_metadata_read(full, &metadata, NULL) &&
            metadata.position.known)
            return true;
    }
    return false;
}

// Whether these are stills that --no-gps has yet to reach, since it holds for the whole project. A
// run of another stage, or one that was killed, may have put the option on record already.
static bool lags_behind_no_gps(gn_run *run, const char *name)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", name);
    if (!json_object_get(entry, "stems") || run->shard.count || is_forgotten(run, name) ||
        gn_roster_has_gathered_name(run->roster, name))
        return false;
    g_autoptr(json_t) recorded = gn_record_get(run->project->record, "options", "capture");
    g_autoptr(gn_options) old = gn_options_merge(NULL, recorded, NULL);
    const bool strips = gn_options_flag(run->options, "no-gps");
    return (old && gn_options_flag(old, "no-gps") != strips) ||
           (strips && holds_positions(run, name));
}

static bool gather_for_no_gps(gn_run *run, const char *name, bool was_tried, gn_error *err)
{
    if (!lags_behind_no_gps(run, name))
        return true;
    if (!was_tried && !gather_recorded(run, name, NULL, err))
        return false;
    if (gn_options_flag(run->options, "no-gps") && !gn_roster_has_gathered_name(run->roster, name))
        gn_run_note(run,
                    "--no-gps: without their folder, the frames of %s cannot be made again, and "
                    "keep any positions in " GN_FRAMES_FOLDER ".",
                    name);
    return true;
}

// A frame that is not on record has no source, so it cannot follow a new treatment of its input.
// Options without named inputs are meant for every frame.
static bool check_own_frames(gn_run *run, bool take_all, gn_error *err)
{
    g_autoptr(GHashTable) videos = gn_string_set(), stills = gn_string_set();
    g_autoptr(gn_input) none = gn_input_create(run, "", "", false, run->given, err);
    if (!none || !gn_input_settings(none, err))
        return false;
    bool any = !run->inputs->len && gn_input_has_new_treatment(none);
    for (unsigned i = 0; i < run->inputs->len; i++) {
        const gn_input *input = run->inputs->pdata[i];
        if (!gn_input_has_new_treatment(input))
            continue;
        any = true;
        if (!input->stills)
            g_hash_table_add(videos, g_strdup(input->name));
        const char *file;
        json_t *stem;
        json_object_foreach(input->stems, file, stem)
        {
            g_hash_table_add(stills, g_strdup(json_string_value(stem)));
        }
    }
    g_autoptr(GArray) frames = any && !run->shard.count ? gn_name_frames(run, NULL) : NULL;
    for (unsigned i = 0; frames && i < frames->len; i++) {
        const gn_frame_file *frame = &g_array_index(frames, gn_frame_file, i);
        g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", frame->path);
        g_autofree char *video = gn_video_of_stem(frame->stem);
        if (!entry && !gn_is_dropped(run, frame->stem) &&
            (take_all || g_hash_table_contains(stills, frame->stem) ||
             (video && g_hash_table_contains(videos, video))))
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s/%s is not on record, so it cannot be turned or graded. Move such "
                           "frames out of the project, and add their folder with --images",
                           run->project->folder, frame->path);
    }
    return true;
}

bool gn_inputs_gather(gn_run *run, gn_error *err)
{
    if (!(run->roster = gn_roster_create(run, err)) || !gather_given(run, "video", false, err) ||
        !gather_given(run, "images", true, err))
        return false;
    g_autoptr(GPtrArray) names = gn_input_names(run);
    const bool take_all = !run->inputs->len;
    for (unsigned i = 0; i < names->len; i++)
        if ((take_all && !gather_recorded(run, names->pdata[i], run->given, err)) ||
            !gather_for_no_gps(run, names->pdata[i], take_all, err))
            return false;
    if (!examine_videos(run, 0, err) || !check_own_frames(run, take_all, err))
        return false;
    const bool has_work =
        run->inputs->len || names->len || gn_options_given(run->options, "forget") ||
        (run->stages[GN_STAGE_CUBEMAP] && gn_project_has(run->project, GN_FRAMES_FOLDER));
    return has_work ||
           gn_fail(err, GN_ERROR_ARGUMENT, "no input; pass --video FILE or --images DIR");
}

// Removes the input's CSV, and any scores that have not reached one.
static bool discard_scores(gn_run *run, const char *name, gn_error *err)
{
    g_autofree char *scores = gn_scores_path(name);
    gn_checkpoint_remove(run, name);
    return gn_project_discard(run->project, scores, err);
}

static bool forget(gn_run *run, const char *name, gn_error *err)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "inputs", name);
    g_autofree char *path = gn_entry_path(run, entry);
    g_autoptr(GHashTable) dropped = gn_string_set();
    gn_dropped_stems(run, name, dropped);
    gn_run_say(run, "Forgot %s.", name);
    return gn_mark_forgotten(run, name, err) && gn_mark_forgotten(run, path, err) &&
           gn_clear_drops(run, dropped, err) && gn_input_retire(run, name, err) &&
           discard_scores(run, name, err) &&
           gn_record_set(run->project->record, "inputs", name, NULL, err);
}

static bool forget_inputs(gn_run *run, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_input_names(run);
    bool ok = true;
    for (unsigned i = 0; ok && i < names->len; i++)
        ok = !is_forgotten(run, names->pdata[i]) || forget(run, names->pdata[i], err);
    return ok;
}

static bool fail_in_shard(const gn_input *input, gn_error *err)
{
    return gn_fail(err, GN_ERROR_ARGUMENT,
                   "%s has changed; run `gnomon extract --forget %s` before the shards",
                   input->path, input->name);
}

static bool is_another_video(const gn_input *input)
{
    return !input->stills && input->entry &&
           (input->altered || input->fingerprint != gn_json_hash(input->entry, "fingerprint"));
}

// Adds the stems that the input has or had frames under, picked or not.
static void find_stems(gn_run *run, const gn_input *input, GHashTable *masked, GHashTable *stems)
{
    gn_input_stems(run, input->name, stems);
    gn_dropped_stems(run, input->name, stems);
    json_t *recorded = json_object_get(input->entry, "stems"), *value;
    const char *file;
    json_object_foreach(recorded, file, value)
    {
        g_hash_table_add(stems, g_strdup(gn_json_text(recorded, file)));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, masked);
    for (void *stem; !input->stills && g_hash_table_iter_next(&each, &stem, NULL);) {
        g_autofree char *video = gn_video_of_stem(stem);
        if (g_strcmp0(video, input->name) == 0)
            g_hash_table_add(stems, g_strdup(stem));
    }
}

// The frames of a source that has been replaced may be the last copies, so they move to kept/.
static bool retire_replaced(gn_run *run, GHashTable *stems, gn_error *err)
{
    return gn_clear_drops(run, stems, err) && gn_drawn_masks_retire(run, stems, err) &&
           gn_keep_frames(run, stems, err);
}

static bool settle(gn_run *run, const gn_input *input, GHashTable **masked, gn_error *err)
{
    const bool turned = gn_input_is_turned(input), replaced = is_another_video(input);
    const bool some_replaced = input->replaced && g_hash_table_size(input->replaced);
    const bool looks_otherwise =
        !input->stills && input->entry && input->look != gn_json_hash(input->entry, "look");
    if (run->shard.count && (looks_otherwise || replaced || some_replaced ||
                             (turned && gn_project_has(run->project, GN_MASKS_FOLDER))))
        return fail_in_shard(input, err);
    g_autoptr(GHashTable) stems = gn_string_set();
    if ((turned || replaced) && !run->shard.count) {
        if (!*masked && !gn_masked_stems(run, *masked = gn_string_set(), err))
            return false;
        find_stems(run, input, *masked, stems);
    }
    return (!some_replaced || retire_replaced(run, input->replaced, err)) &&
           (!replaced || retire_replaced(run, stems, err)) &&
           (!turned ||
            (gn_shelve_masks(run, input->name, stems, err) &&
             gn_drawn_masks_retire(run, stems, err) && gn_retire_frames(run, stems, err))) &&
           (!looks_otherwise || gn_input_retire(run, input->name, err)) &&
           (!input->altered || discard_scores(run, input->name, err)) &&
           gn_input_record(run, input, err);
}

static bool update_drops(gn_run *run, gn_error *err)
{
    g_autoptr(GHashTable) restored = gn_string_set();
    if (!gn_update_drops(run, restored, err))
        return false;
    const unsigned examined = run->inputs->len;
    GHashTableIter each;
    g_hash_table_iter_init(&each, restored);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (!gather_recorded(run, name, NULL, err))
            return false;
    return examine_videos(run, examined, err);
}

bool gn_inputs_settle(gn_run *run, gn_error *err)
{
    g_autoptr(GHashTable) masked = NULL;
    bool ok = forget_inputs(run, err) && update_drops(run, err);
    for (unsigned i = 0; ok && i < run->inputs->len; i++)
        ok = settle(run, run->inputs->pdata[i], &masked, err);
    return ok && gn_unshelve(run, err);
}
