#include "capture/stages/extract/input.h"

#include <math.h>

#include "capture/stages/extract/content.h"
#include "capture/stages/extract/opening.h"

void gn_input_free(gn_input *input)
{
    if (!input)
        return;
    gn_video_free(input->video);
    g_array_unref(input->hooks);
    gn_settings_clear(&input->settings);
    gn_options_free(input->options);
    json_decref(input->entry);
    json_decref(input->stems);
    json_decref(input->first_contents);
    json_decref(input->contents);
    g_clear_pointer(&input->replaced, g_hash_table_unref);
    if (input->members)
        g_array_unref(input->members);
    g_free(input->second_path);
    g_free(input->path);
    g_free(input->name);
    g_free(input);
}

// What follows `folder` in `path`, or NULL.
static const char *within(const char *folder, const char *path)
{
    const size_t length = strlen(folder);
    return g_str_has_prefix(path, folder) && path[length] == '/' ? path + length + 1 : NULL;
}

// Escapes stand for bytes that are not UTF-8.
static json_t *escaped_json(const char *path)
{
    g_autofree char *escaped =
        g_uri_escape_string(path, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH " ", true);
    return json_string(escaped);
}

// A path inside the project folder is recorded relative to it, so that the two can move together.
static json_t *path_json(const gn_run *run, const char *path)
{
    g_autofree char *folder = g_canonicalize_filename(run->project->folder, NULL);
    const char *inside = within(folder, path);
    return escaped_json(inside ? inside : path);
}

json_t *gn_beside_json(const gn_run *run, const char *path)
{
    g_autofree char *folder = g_canonicalize_filename(run->project->folder, NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    const char *beside = within(parent, path);
    return beside ? escaped_json(beside) : NULL;
}

char *gn_entry_path(const gn_run *run, const json_t *entry)
{
    return gn_recorded_path(run->project, entry, "path");
}

gn_input *gn_input_create(gn_run *run, const char *name, const char *path, bool stills,
                          const gn_options *given, gn_error *err)
{
    g_autoptr(gn_input) input = g_new0(gn_input, 1);
    input->name = g_strdup(name);
    input->head_start = !run->inputs->len;
    input->hooks = g_array_new(false, false, sizeof(gn_frame_hook));
    input->entry = gn_record_get(run->project->record, "inputs", name);
    input->path = path ? g_strdup(path) : gn_entry_path(run, input->entry);
    input->stills = path ? stills : g_str_equal(gn_json_text(input->entry, "kind"), "stills");

    g_autoptr(json_t) inherited = json_object();
    gn_options_note(inherited, run->options, &gn_extract_options);
    const bool reset = given && gn_options_flag(run->options, "reset-options");
    const json_t *recorded =
        input->entry && !reset ? json_object_get(input->entry, "options") : inherited;
    input->options = gn_options_merge(given, recorded, err);
    if (!input->options)
        return NULL;
    g_autofree char *second = gn_recorded_path(run->project, input->entry, "second_path");
    if (g_file_test(second, G_FILE_TEST_IS_REGULAR) &&
        gn_options_choice(input->options, "projection") != GN_PROJECTION_EQUIRECT)
        input->second_path = g_steal_pointer(&second);
    return g_steal_pointer(&input);
}

// Reads a frame's number, or a time: "12.5", "12s", "1:30" or "1:02:03.5".
static bool read_moment(const gn_input *input, const char *option, int64_t *frame, gn_error *err)
{
    const char *text = gn_options_text(input->options, option);
    if (!text || !*text || g_ascii_strcasecmp(text, "off") == 0)
        return true;
    if (g_regex_match_simple("^[0-9]{1,15}f?$", text, G_REGEX_RAW, 0)) {
        *frame = g_ascii_strtoll(text, NULL, 10);
        return true;
    }
    if (!g_regex_match_simple("^([0-9]+:){0,2}[0-9]*\\.?[0-9]+s?$", text, G_REGEX_RAW, 0))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "--%s takes a frame's number or a time such as 12.5s or 1:30, not '%s'",
                       option, text);
    double seconds = 0;
    for (char *end = NULL; !end || *end == ':'; text = end + 1)
        seconds = seconds * 60 + g_ascii_strtod(text, &end);
    return gn_video_frame_at(input->video, seconds, frame, err);
}

void gn_findings_tell(gn_run *run, const char *subject, const gn_findings *findings)
{
    if (*findings->reading)
        gn_run_say(run, "%s: %s.", subject, findings->reading);
    if (*findings->doubt)
        gn_run_note(run, "%s: %s.", subject, findings->doubt);
}

static int64_t entry_number(const gn_input *input, const char *key)
{
    return json_integer_value(json_object_get(input->entry, key));
}

static bool entry_holds(const gn_input *input)
{
    const json_t *recorded = json_object_get(input->entry, "options");
    g_autoptr(json_t) current = json_deep_copy(recorded);
    gn_options_note(current, input->options, &gn_footage_options);
    return gn_json_hash(input->entry, "fingerprint") == input->fingerprint && !input->altered &&
           gn_json_hash(input->entry, "lut") == input->settings.lut_hash &&
           json_equal(recorded, current) && entry_number(input, "height") > 0;
}

bool gn_fingerprint_second(const gn_run *run, const char *second, gn_hash *fingerprint,
                           gn_error *err)
{
    gn_hash other;
    if (second && !gn_project_fingerprint(run->project, second, &other, err))
        return false;
    if (second)
        *fingerprint = gn_hash_pair(*fingerprint, other);
    return true;
}

static bool hash_content(gn_run *run, gn_input *input, gn_error *err)
{
    return gn_hash_large_files(run, input->path, input->second_path, &input->content, err);
}

bool gn_input_record_content(gn_run *run, gn_input *input, gn_error *err)
{
    return input->content ||
           (hash_content(run, input, err) && (!input->content || gn_input_record(run, input, err)));
}

static bool identify(gn_run *run, gn_input *input, gn_error *err)
{
    if (!gn_project_fingerprint(run->project, input->path, &input->first_fingerprint, err))
        return false;
    input->fingerprint = input->first_fingerprint;
    if (!gn_fingerprint_second(run, input->second_path, &input->fingerprint, err))
        return false;
    const gn_hash recorded = gn_json_hash(input->entry, "content");
    if (!recorded || input->fingerprint != gn_json_hash(input->entry, "fingerprint"))
        return true;
    const bool ok = hash_content(run, input, err);
    input->altered = input->content != recorded;
    return ok;
}

// A bare number counts frames. It was likely meant as seconds if the video is that long, or if the
// range is a moment.
static void note_likely_seconds(gn_run *run, const gn_input *input)
{
    enum { LOW_RATE = 24, MOMENT = 60 };
    const char *option = input->end == GN_NO_END ? "start" : "end";
    const char *text = gn_options_text(input->options, option);
    const int64_t number = input->end == GN_NO_END ? input->first : input->end;
    if (number && !text[strspn(text, "0123456789")] &&
        (number <= input->estimated_frames / LOW_RATE || input->end - input->first < MOMENT))
        gn_run_note(run, "%s: --%s %s counts frames; for seconds, write %ss.", input->name, option,
                    text, text);
}

bool gn_input_settings(gn_input *input, gn_error *err)
{
    gn_footage_params params;
    gn_options_fill(input->options, &gn_footage_options, &params);
    return gn_settings_init(&input->settings, &params, err);
}

bool gn_input_examine(gn_run *run, gn_input *input, gn_error *err)
{
    if (!gn_input_settings(input, err) || !identify(run, input, err))
        return false;
    if (entry_holds(input)) {
        input->look = gn_json_hash(input->entry, "look");
        input->width = (int)entry_number(input, "width");
        input->height = (int)entry_number(input, "height");
        input->estimated_frames = entry_number(input, "estimated_frames");
        input->first = entry_number(input, "first");
        input->end = json_object_get(input->entry, "end") ? entry_number(input, "end") : GN_NO_END;
        return true;
    }
    input->end = GN_NO_END;
    if (!gn_input_open(run, input, err) || !read_moment(input, "start", &input->first, err) ||
        !read_moment(input, "end", &input->end, err))
        return false;
    input->look = gn_input_look(input, &input->footage);
    input->width = input->footage.width;
    input->height = input->footage.height;
    input->estimated_frames = input->video->estimated_frames;
    note_likely_seconds(run, input);
    int64_t count = GN_NO_END;
    if (input->first && input->first + 1 >= input->estimated_frames &&
        !gn_video_frame_at(input->video, INFINITY, &count, err))
        return false;
    return input->first < MIN(input->end, count) ||
           gn_fail(err, GN_ERROR_ARGUMENT, "%s: no frame lies between --start and --end",
                   input->path);
}

static json_t *video_facts(const gn_input *input)
{
    return json_pack("{s:o, s:o, s:i, s:i, s:I, s:I, s:o*}", "fingerprint",
                     gn_hash_json(input->fingerprint), "look", gn_hash_json(input->look), "width",
                     input->width, "height", input->height, "estimated_frames",
                     (json_int_t)input->estimated_frames, "first", (json_int_t)input->first, "end",
                     input->end == GN_NO_END ? NULL : json_integer(input->end));
}

bool gn_input_record(gn_run *run, const gn_input *input, gn_error *err)
{
    json_t *options = json_object();
    gn_options_note(options, input->options, &gn_footage_options);
    gn_options_note(options, input->options, &gn_extract_options);
    json_t *entry = json_pack("{s:s, s:o, s:o}", "kind", input->stills ? "stills" : "video", "path",
                              path_json(run, input->path), "options", options);
    json_object_update_new(entry, input->stills ? json_pack("{s:O, s:O}", "stems", input->stems,
                                                            "contents", input->contents)
                                                : video_facts(input));
    json_object_set_new(entry, "beside", gn_beside_json(run, input->path));
    if (input->second_path) {
        json_object_set_new(entry, "second_path", path_json(run, input->second_path));
        json_object_set_new(entry, "first_fingerprint", gn_hash_json(input->first_fingerprint));
    }
    if (input->content)
        json_object_set_new(entry, "content", gn_hash_json(input->content));
    if (json_object_size(input->first_contents))
        json_object_set(entry, "first_contents", input->first_contents);
    if (input->settings.lut)
        json_object_set_new(entry, "lut", gn_hash_json(input->settings.lut_hash));
    return gn_record_set(run->project->record, "inputs", input->name, entry, err);
}

bool gn_input_is_turned(const gn_input *input)
{
    g_autoptr(gn_options) old =
        input->entry ? gn_options_merge(NULL, json_object_get(input->entry, "options"), NULL)
                     : NULL;
    gn_footage_params before;
    if (!old)
        return false;
    gn_options_fill(old, &gn_footage_options, &before);
    const double *angles = before.rotate;
    if (before.projection != input->settings.projection &&
        (input->stills || input->look != gn_json_hash(input->entry, "look")))
        return true;
    const gn_rotation undone = gn_rotation_inverse(gn_rotation_of(angles[0], angles[1], angles[2]));
    return fabs(gn_rotation_times(undone, input->settings.turn).w) < 1 - 1e-12;
}

bool gn_input_has_new_treatment(const gn_input *input)
{
    g_autoptr(gn_options) old =
        gn_options_merge(NULL, json_object_get(input->entry, "options"), NULL);
    const int projection = gn_options_choice(input->options, "projection");
    return old &&
           ((input->entry ? gn_input_is_turned(input) : fabs(input->settings.turn.w) < 1 - 1e-12) ||
            (projection > GN_PROJECTION_EQUIRECT &&
             projection != gn_options_choice(old, "projection")) ||
            gn_options_choice(old, "tone-map") != gn_options_choice(input->options, "tone-map") ||
            gn_json_hash(input->entry, "lut") != input->settings.lut_hash);
}

GPtrArray *gn_input_files(gn_run *run, const char *name)
{
    GPtrArray *paths = gn_record_find(run->project->record, "origin", name);
    for (unsigned i = paths->len; i-- > 0;)
        if (!g_str_has_prefix(paths->pdata[i], GN_FRAMES_FOLDER))
            g_ptr_array_remove_index_fast(paths, i);
    return paths;
}

void gn_input_stems(gn_run *run, const char *name, GHashTable *stems)
{
    g_autoptr(GPtrArray) paths = gn_input_files(run, name);
    for (unsigned i = 0; i < paths->len; i++)
        g_hash_table_add(stems, gn_safe_stem(paths->pdata[i]));
}

bool gn_input_retire(gn_run *run, const char *name, gn_error *err)
{
    g_autoptr(GHashTable) stems = gn_string_set();
    gn_input_stems(run, name, stems);
    return gn_retire_frames(run, stems, err);
}

gn_frame_file gn_input_frame(const gn_input *input, int64_t number)
{
    gn_frame_file frame = {
        .stem = g_strdup_printf("%s_%06" PRId64, input->name, number),
        .extension = gn_options_text(input->options, "extract-format"),
    };
    const bool lossy = g_str_equal(frame.extension, "jpg");
    frame.path = g_strdup_printf(GN_FRAMES_FOLDER "/%s.%s", frame.stem, frame.extension);
    frame.identity = gn_hash_of(GN_HASH_FORMAT " %" PRId64 " %" PRId64, input->look, number,
                                lossy ? gn_options_int(input->options, "extract-jpeg-quality") : 0);
    return frame;
}

char *gn_scores_path(const char *name)
{
    return g_strconcat(name, ".metadata.csv", NULL);
}
