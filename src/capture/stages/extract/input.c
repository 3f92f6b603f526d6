#include "capture/stages/extract/input.h"

#include <math.h>

double gn_parse_seconds(const char *text)
{
    if (!g_regex_match_simple("^([0-9]+:){0,2}[0-9]*\\.?[0-9]+s?$", text, G_REGEX_RAW, 0))
        return NAN;
    double seconds = 0;
    for (char *end = NULL; !end || *end == ':'; text = end + 1)
        seconds = seconds * 60 + g_ascii_strtod(text, &end);
    return seconds;
}

static bool read_every(gn_input *input, gn_error *err)
{
    const char *text = input->params.every;
    return !text || !*text || g_ascii_strcasecmp(text, "off") == 0 ||
           (input->every = gn_parse_seconds(text)) > 0 ||
           gn_fail(err, GN_ERROR_ARGUMENT,
                   GN_OPT("extract-every") " takes a time such as 0.5s, not '%s'", text);
}

gn_input *gn_input_create(gn_context *ctx, const char *name, const char *path, bool stills,
                          const gn_options *given, gn_error *err)
{
    g_autoptr(gn_input) input = g_new(gn_input, 1);
    const gn_input_record before = gn_input_find(ctx->project, name);
    *input = (gn_input){
        .name = name,
        .record = {path ? path : before.path, .stills = path ? stills : before.stills, .rate = NAN},
        .before = before,
        .named = path,
        .picked = g_hash_table_new(g_str_hash, g_str_equal),
        .replaced = gn_string_set(),
    };
    const bool keeps_own = before.path && !(given && ctx->params->reset);
    g_autoptr(json_t) inherited = json_object();
    gn_options_note(inherited, ctx->options, &gn_extract_options);
    if (!(input->options = gn_options_merge(given, keeps_own ? before.options : inherited, err)))
        return NULL;
    input->params = gn_input_params_from(input->options);
    if (!read_every(input, err))
        return NULL;
    if (before.second_path && g_file_test(before.second_path, G_FILE_TEST_IS_REGULAR) &&
        gn_may_be_half(input->params.footage.projection))
        input->record.second_path = before.second_path;
    return g_steal_pointer(&input);
}

void gn_input_free(gn_input *input)
{
    if (!input)
        return;
    gn_video_free(input->video);
    gn_telemetry_clear(&input->telemetry);
    gn_settings_clear(&input->settings);
    gn_options_free(input->options);
    g_hash_table_unref(input->picked);
    g_hash_table_unref(input->replaced);
    g_clear_pointer(&input->members, g_array_unref);
    json_decref(input->stems);
    json_decref(input->contents);
    json_decref(input->first_contents);
    g_free(input);
}

bool gn_input_commit(gn_project *project, const gn_input *input, gn_error *err)
{
    g_autoptr(json_t) options = json_object();
    gn_options_note(options, input->options, &gn_footage_options);
    gn_options_note(options, input->options, &gn_extract_options);
    gn_input_record record = input->record;
    record.options = options;
    record.lut = input->settings.lut_hash;
    record.stems = input->stems;
    record.contents = input->contents;
    record.first_contents = json_object_size(input->first_contents) ? input->first_contents : NULL;
    return gn_input_save(project, input->name, &record, err);
}

gn_frame_record gn_input_frame(const gn_project *project, const gn_input *input, int64_t number,
                               double time)
{
    const char *stem = gn_text(project, "%s_%06" PRId64, input->name, number);
    const char *extension = input->params.format == GN_AS_JPG ? "jpg" : "png";
    return (gn_frame_record){
        .stem = stem,
        .path = gn_text(project, GN_FRAMES_FOLDER "/%s.%s", stem, extension),
        .extension = extension,
        .source = {input->name, number, time, gn_view_recipe(input->record.look, number),
                   .lens = input->record.flat ? gn_hash_of("lens %s", input->name) : 0},
        .position = gn_telemetry_at(&input->telemetry, time),
        .identity =
            gn_frame_recipe(input->record.look, input->record.track, number, &input->params),
    };
}

void gn_findings_tell(gn_context *ctx, const char *subject, const gn_findings *findings)
{
    if (*findings->reading)
        gn_say(ctx, "%s: %s.", subject, findings->reading);
    if (*findings->doubt)
        gn_note(ctx, "%s: %s.", subject, findings->doubt);
}
