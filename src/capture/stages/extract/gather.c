// Which inputs a run extracts from.
#include "base/file.h"
#include "capture/stages/drops/drops.h"
#include "capture/stages/extract/extract.h"

static bool is_forgotten(const gn_context *ctx, const char *name)
{
    return g_hash_table_contains(((gn_extraction *)ctx->state)->forgotten, name);
}

// An input may be named by its name or its path.
static bool find_forgotten(const gn_context *ctx, gn_extraction *e, gn_error *err)
{
    const gn_project *project = ctx->project;
    g_autoptr(GPtrArray) names = gn_input_names(project);
    g_autoptr(GHashTable) by_word = g_hash_table_new(g_str_hash, g_str_equal);
    GN_EACH (char, name, *ctx->params->forget ? names : NULL) {
        g_hash_table_insert(by_word, name, name);
        g_hash_table_insert(by_word, (char *)gn_input_find(project, name).path, name);
    }
    for (const char *const *word = ctx->params->forget; *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, NULL);
        const char *name =
            g_hash_table_lookup(by_word, g_hash_table_contains(by_word, *word) ? *word : path);
        if (name) {
            gn_set_add(e->forgotten, name);
        } else if (!gn_was_forgotten(project, *word) && !gn_was_forgotten(project, path)) {
            g_ptr_array_add(names, NULL);
            g_autofree char *list = g_strjoinv(" ", (char **)names->pdata);
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           GN_OPT("forget") " %s: no such input; the project has %s", *word,
                           *list ? list : "none");
        }
    }
    return true;
}

// Takes the input. Videos are examined later, side by side.
static bool add(gn_context *ctx, gn_namer *namer, gn_input *input, gn_error *err)
{
    GPtrArray *inputs = ((gn_extraction *)ctx->state)->inputs;
    input->head_start = !inputs->len;
    g_ptr_array_add(inputs, input);
    gn_namer_add(namer, input);
    gn_debug(ctx, "extract: %s is the %s input %s", input->record.path,
             input->before.path ? "recorded" : "new", input->name);
    return gn_proceed(ctx->monitor, err) &&
           (!input->record.stills || gn_stills_examine(ctx, input, namer, err));
}

static bool add_files(gn_context *ctx, gn_namer *namer, const gn_pair *files, bool stills,
                      bool has_namesake, gn_error *err)
{
    if (gn_namer_has_added(namer, files->first))
        return true;
    const char *name = gn_namer_find(namer, files->first, stills);
    if (name && gn_was_forgotten(ctx->project, name)) // An interrupted run has replaced it already.
        g_hash_table_remove(((gn_extraction *)ctx->state)->forgotten, name);
    if (name && is_forgotten(ctx, name))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s: named by both " GN_OPT("%s") " and " GN_OPT("forget"), files->first,
                       stills ? "images" : "video");
    gn_input *input = gn_input_create(
        ctx, name ? name : gn_namer_new_name(namer, files->first, stills, has_namesake),
        gn_text(ctx->project, "%s", files->first), stills, ctx->given, err);
    if (input && !name) // It may have the name of one that is being forgotten.
        input->before = (gn_input_record){0};
    if (input && files->second && gn_may_be_half(input->params.footage.projection))
        input->record.second_path = gn_text(ctx->project, "%s", files->second);
    return input && add(ctx, namer, input, err);
}

static bool check_kind(const char *word, bool stills, gn_error *err)
{
    if (!stills && g_file_test(word, G_FILE_TEST_IS_DIR))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s is a folder; name the videos in it, as in %s/*.mp4, "
                       "or use " GN_OPT("images") " for a folder of stills",
                       word, word);
    return !stills || !g_file_test(word, G_FILE_TEST_IS_REGULAR) ||
           gn_fail(err, GN_ERROR_ARGUMENT,
                   "%s is a file; " GN_OPT("images") " takes a folder of stills, "
                                                     "and " GN_OPT("video") " a video",
                   word);
}

// The gn_pair of each input that the words name.
static GArray *list_given(gn_context *ctx, const char *const *words, bool stills, gn_error *err)
{
    const gn_projection wish = gn_input_params_from(ctx->options).footage.projection;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    bool any_original = false;
    for (const char *const *word = words; *word; word++)
        any_original |= !gn_is_proxy(*word);
    for (; *words; words++) {
        g_autofree char *path = g_canonicalize_filename(*words, NULL);
        // A proxy would join the rig as a blurry twin.
        const bool is_proxy = !stills && gn_is_proxy(path);
        if (!check_kind(*words, stills, err))
            return NULL;
        if (is_proxy)
            gn_note(ctx,
                    any_original ? "Left out %s: it is the camera's small proxy."
                                 : "%s is the camera's small proxy; its video is sharper.",
                    path);
        if (!is_proxy || !any_original)
            g_ptr_array_add(paths, stills ? gn_stills_home(path, wish) : g_steal_pointer(&path));
    }
    g_ptr_array_add(paths, NULL);
    return gn_pair_up((const char *const *)paths->pdata, stills ? GN_PROJECTION_EQUIRECT : wish,
                      gn_video_aspect);
}

static bool add_given(gn_context *ctx, gn_namer *namer, const char *const *words, bool stills,
                      gn_error *err)
{
    g_autoptr(GArray) pairs = list_given(ctx, words, stills, err);
    g_autoptr(GHashTable) namesakes = gn_namesakes(namer, pairs, stills);
    GN_EACH (const gn_pair, pair, pairs)
        if (!add_files(ctx, namer, pair, stills, g_hash_table_contains(namesakes, pair->first),
                       err))
            return false;
    return pairs;
}

// If the run names no inputs, it is for all of them, and so are its options.
static bool add_recorded(gn_context *ctx, gn_namer *namer, const char *name, bool for_all,
                         bool restored, gn_error *err)
{
    const gn_input_record record = gn_input_find(ctx->project, name);
    // "no-gps" holds for the whole project, so a change reaches inputs that the run does not name.
    const bool lags = ctx->toggles_gps && (record.stills || record.track ||
                                           (record.reads_track && !ctx->faces->no_gps));
    if (gn_namer_has_added(namer, name) || is_forgotten(ctx, name) ||
        !(for_all || restored || lags))
        return true;
    g_autoptr(GPtrArray) files = record.stills ? gn_folder_list(record.path, NULL) : NULL;
    if (g_file_test(record.path, G_FILE_TEST_EXISTS) && !(files && !files->len)) {
        gn_input *input = gn_input_create(ctx, name, NULL, false, for_all ? ctx->given : NULL, err);
        return input && add(ctx, namer, input, err);
    }
    gn_note(ctx, "%s is gone, so its frames stay as they are.", record.path);
    return true;
}

static bool examine_video(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    gn_context *ctx = context;
    gn_input *input = ((gn_extraction *)ctx->state)->inputs->pdata[index];
    const gn_input_record *r = &input->record;
    return r->stills || (gn_video_examine(ctx, input, err) &&
                         (!ctx->feeds_faces || r->flat ||
                          gn_require_panorama(r->path, r->width, r->height, err)));
}

bool gn_gather_inputs(gn_context *ctx, gn_error *err)
{
    enum { LIKELY_PIXELS = 7680 * 3840 }; // Each video takes a key frame, which one core decodes.
    gn_extraction *e = ctx->state;
    e->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)gn_input_free);
    e->forgotten = gn_string_set();
    if (!find_forgotten(ctx, e, err))
        return false;
    g_autoptr(gn_namer) namer = gn_namer_create(ctx->project, e->forgotten);
    if (!add_given(ctx, namer, ctx->params->videos, false, err) ||
        !add_given(ctx, namer, ctx->params->images, true, err))
        return false;
    g_autoptr(GPtrArray) names = gn_input_names(ctx->project);
    g_autoptr(GHashTable) restored = gn_string_set();
    gn_restored_inputs(ctx->project, ctx->params->restore, restored);
    const bool for_all = !e->inputs->len;
    GN_EACH (const char, name, names)
        if (!add_recorded(ctx, namer, name, for_all, g_hash_table_contains(restored, name), err))
            return false;
    if (!gn_each_panorama(ctx, NULL, NULL, e->inputs->len, LIKELY_PIXELS, examine_video, ctx, err))
        return false;
    GN_EACH (const gn_input, input, e->inputs)
        gn_findings_tell(ctx, input->name, &input->reading.findings);
    gn_tracks_tell(ctx, e->inputs);
    return !for_all || names->len || *ctx->params->forget ||
           (ctx->feeds_faces && gn_project_has(ctx->project, GN_FRAMES_FOLDER)) ||
           gn_fail(err, GN_ERROR_ARGUMENT,
                   "no input; name videos with %s or a folder of stills with %s", GN_OPT("video"),
                   GN_OPT("images"));
}

// Whether an input's recorded options, which may be NULL, have this one as the run does.
static bool agrees(const gn_context *ctx, const json_t *recorded, const char *name)
{
    g_autoptr(gn_options) options = gn_options_merge(NULL, recorded, NULL);
    const char *before = options ? gn_options_text(options, name) : NULL;
    return g_str_equal(before ? before : "", gn_options_text(ctx->options, name));
}

// Inputs differ, so a run that names some needs only one to agree.
static bool is_in_force(const gn_context *ctx, const char *name)
{
    g_autoptr(GPtrArray) inputs = gn_input_names(ctx->project);
    if (!inputs->len)
        return agrees(ctx, NULL, name);
    unsigned count = 0;
    GN_EACH (const char, input, inputs)
        count += agrees(ctx, gn_input_find(ctx->project, input).options, name);
    return gn_names_inputs(ctx->params) ? count > 0 : count == inputs->len;
}

// In a project that has only the user's own frames, an input may be where those came from.
static bool require_recorded(gn_context *ctx, const char *const *words, bool stills, gn_error *err)
{
    g_autoptr(GHashTable) none = gn_string_set();
    g_autoptr(gn_namer) namer = gn_namer_create(ctx->project, none);
    g_autoptr(GPtrArray) names = gn_input_names(ctx->project);
    g_autoptr(GArray) pairs = list_given(ctx, words, stills, err);
    const bool is_own = !names->len && (gn_project_has(ctx->project, GN_FRAMES_FOLDER) ||
                                        gn_project_has(ctx->project, GN_FACES_FOLDER));
    GN_EACH (const gn_pair, pair, pairs) {
        const char *path = pair->first;
        if (is_own)
            gn_note(ctx,
                    "Did not read %s, since " GN_OPT(
                        "start-stage") " takes the pictures that the project has.",
                    path);
        else if (!gn_namer_find(namer, path, stills))
            return gn_fail(
                err, GN_ERROR_ARGUMENT,
                "%s joins the project when frames are extracted; leave out " GN_OPT("start-stage"),
                path);
    }
    return pairs;
}

bool gn_require_no_extraction(gn_context *ctx, gn_error *err)
{
    for (const gn_option *option = gn_footage_options.options; option->name; option++)
        if (gn_options_given(ctx->given, option->name) && !is_in_force(ctx, option->name))
            return gn_fail(
                err, GN_ERROR_ARGUMENT,
                GN_OPT("%s") " takes effect when frames are extracted; leave out " GN_OPT(
                    "start-stage"),
                option->name);
    return !gn_names_inputs(ctx->params) ||
           (require_recorded(ctx, ctx->params->videos, false, err) &&
            require_recorded(ctx, ctx->params->images, true, err));
}
