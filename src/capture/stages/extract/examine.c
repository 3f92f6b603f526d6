// Finding out what a video is, from the record where that is still true, and opening it.
#include <math.h>

#include "capture/media/pass.h"
#include "capture/media/sphere.h"
#include "capture/stages/extract/input.h"

// The input's `look`, were it read as `footage`.
static gn_hash look_of(const gn_input *input, const gn_footage *footage)
{
    return gn_hash_pair(input->record.fingerprint, gn_footage_hash(footage));
}

static bool is_on_record(const gn_input *input, const gn_reading *reading)
{
    return look_of(input, &reading->footage) == input->before.look;
}

// A project goes on with the reading that its frames were made by, even where a later release would
// guess better. Returns whether `reading` is now that one.
static bool recall_reading(gn_input *input, gn_reading *reading)
{
    if (gn_input_params_recorded(input->before.options).footage.projection !=
        input->params.footage.projection)
        return false;
    if (is_on_record(input, reading))
        return true;
    gn_settings *settings = &input->settings;
    const gn_projection asked = settings->projection;
    bool recalled = false;
    settings->trusting = true;
    for (int plain = 0; input->before.path && !recalled && plain <= (asked == GN_PROJECTION_AUTO);
         plain++) {
        gn_reading earlier;
        settings->projection = plain ? GN_PROJECTION_EQUIRECT : asked;
        recalled = gn_frame_recognise(input->video->sample, settings, &earlier, NULL) &&
                   is_on_record(input, &earlier);
        if (recalled)
            *reading = earlier;
    }
    settings->trusting = false;
    settings->projection = asked;
    return recalled;
}

// The video notices a change from its opening on. This closes the time since its fingerprint.
static bool check_unchanged(gn_context *ctx, const gn_input *input, gn_error *err)
{
    gn_hash now;
    return gn_project_fingerprint(ctx->project, input->record.path, input->record.second_path, &now,
                                  err) &&
           (now == input->record.fingerprint ||
            gn_fail(err, GN_ERROR_IO, "%s: the file changed while it was read",
                    input->record.path));
}

bool gn_input_open(gn_context *ctx, gn_input *input, gn_error *err)
{
    const gn_probe_params params = {input->record.path, input->record.second_path, &ctx->machine,
                                    ctx->monitor, input->head_start};
    gn_reading *reading = &input->reading;
    if (input->video)
        return true;
    if (!(input->video = gn_video_probe(&params, err)) || !check_unchanged(ctx, input, err) ||
        !gn_frame_recognise(input->video->sample, &input->settings, reading, err) ||
        !(recall_reading(input, reading) ||
          gn_video_poll(input->video, &input->settings, reading, err))) {
        g_clear_pointer(&input->video, gn_video_free);
        return false;
    }
    gn_video_read_as(input->video, &reading->footage);
    return true;
}

bool gn_fetch_frames(gn_context *ctx, gn_input *input, const char *stage, const gn_frame_hook *hook,
                     bool picked, gn_error *err)
{
    g_autofree char *task = g_strconcat(stage, " ", input->name, NULL);
    input->head_start = true;
    return gn_input_open(ctx, input, err) &&
           gn_pass_run(&(gn_pass){input->video, task, input->record.first, input->record.end, hook,
                                  1, .found_clean = picked},
                       err);
}

// Reads a frame's number, or a time.
static bool read_moment(const gn_video *video, const char *option, const char *text, int64_t *frame,
                        gn_error *err)
{
    if (!text || !*text || g_ascii_strcasecmp(text, "off") == 0)
        return true;
    if (g_regex_match_simple("^[0-9]{1,15}f?$", text, G_REGEX_RAW, 0)) {
        *frame = g_ascii_strtoll(text, NULL, 10);
        return true;
    }
    const double seconds = gn_parse_seconds(text);
    if (isnan(seconds))
        return gn_fail(
            err, GN_ERROR_ARGUMENT,
            GN_OPT("%s") " takes a frame's number or a time such as 12.5s or 1:30, not '%s'",
            option, text);
    return gn_video_frame_at(video, seconds, frame, err);
}

// A bare number counts frames. It was likely meant as seconds if the video is that long, or if the
// range is very short.
static void note_likely_seconds(gn_context *ctx, const gn_input *input)
{
    enum { LOW_RATE = 24, SHORT_RANGE = 60 };
    const gn_input_record *r = &input->record;
    const bool has_end = r->end != GN_NO_END;
    const char *text = has_end ? input->params.end : input->params.start;
    const int64_t number = has_end ? r->end : r->first;
    if (number && !text[strspn(text, "0123456789")] &&
        (number <= r->estimated_frames / LOW_RATE || r->end - r->first < SHORT_RANGE))
        gn_note(ctx, "%s: " GN_OPT("%s") " %s counts frames; for seconds, write %ss.", input->name,
                has_end ? "end" : "start", text, text);
}

static bool read_range(gn_context *ctx, gn_input *input, gn_error *err)
{
    gn_input_record *r = &input->record;
    int64_t count = r->end = GN_NO_END;
    if (!read_moment(input->video, "start", input->params.start, &r->first, err) ||
        !read_moment(input->video, "end", input->params.end, &r->end, err) ||
        (r->first && r->first + 1 >= r->estimated_frames &&
         !gn_video_frame_at(input->video, INFINITY, &count, err)))
        return false;
    note_likely_seconds(ctx, input);
    return r->first < MIN(r->end, count) ||
           gn_fail(err, GN_ERROR_ARGUMENT,
                   "%s: no frame lies between " GN_OPT("start") " and " GN_OPT("end"), r->path);
}

static bool identify(gn_context *ctx, gn_input *input, gn_error *err)
{
    gn_input_record *r = &input->record;
    if (!gn_project_fingerprint(ctx->project, r->path, r->second_path, &r->fingerprint, err) ||
        (r->second_path &&
         !gn_project_fingerprint(ctx->project, r->path, NULL, &r->first_fingerprint, err)))
        return false;
    if (!input->before.content || r->fingerprint != input->before.fingerprint)
        return true;
    const bool ok = gn_hash_large_files(ctx, r->path, r->second_path, &r->content, err);
    input->altered = r->content != input->before.content;
    return ok;
}

static bool record_holds(const gn_input *input)
{
    const gn_input_record *before = &input->before;
    g_autoptr(json_t) options = json_deep_copy(before->options);
    gn_options_note(options, input->options, &gn_footage_options);
    return before->fingerprint == input->record.fingerprint && !input->altered &&
           before->lut == input->settings.lut_hash && json_equal(before->options, options) &&
           before->height > 0 && (before->flat || gn_is_panorama(before->width, before->height)) &&
           (!input->every || before->rate > 0);
}

static bool examine(gn_context *ctx, gn_input *input, gn_error *err)
{
    gn_input_record *r = &input->record;
    if (!gn_settings_init(&input->settings, &input->params.footage, err) ||
        !identify(ctx, input, err))
        return false;
    if (record_holds(input)) {
        gn_debug(ctx, "%s is as on record, and stays closed unless frames are due", input->name);
        const gn_input_record found = *r;
        *r = input->before;
        r->path = found.path;
        r->second_path = found.second_path;
        return gn_input_read_track(ctx, input, err);
    }
    if (!gn_input_open(ctx, input, err))
        return false;
    const gn_footage *footage = &input->reading.footage;
    r->look = look_of(input, footage);
    r->flat = footage->flat &&
              (!input->reading.findings.unsure || !input->before.look || input->before.flat);
    r->width = footage->width;
    r->height = footage->height;
    r->estimated_frames = input->video->estimated_frames;
    r->rate = input->video->rate;
    return read_range(ctx, input, err) && gn_input_read_track(ctx, input, err);
}

bool gn_video_examine(gn_context *ctx, gn_input *input, gn_error *err)
{
    if (!examine(ctx, input, err))
        return false;
    if (input->every && input->record.rate > 0)
        input->params.selection.chunk_size =
            llround(CLAMP(input->every * input->record.rate, 1, 1e9));
    return true;
}

gn_input *gn_video_again(gn_context *ctx, const char *name)
{
    g_autoptr(gn_input) input = gn_input_create(ctx, name, NULL, false, NULL, NULL);
    const bool same = input && gn_video_examine(ctx, input, NULL) && !input->altered &&
                      input->record.look == input->before.look;
    return same ? g_steal_pointer(&input) : NULL;
}
