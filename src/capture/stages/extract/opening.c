#include "capture/stages/extract/opening.h"

#include "capture/media/pass.h"
#include "capture/media/sphere.h"
#include "capture/stages/extract/content.h"

gn_hash gn_input_look(const gn_input *input, const gn_footage *footage)
{
    return gn_hash_pair(input->record.fingerprint, gn_footage_hash(footage));
}

static bool is_on_record(const gn_input *input, const gn_reading *reading)
{
    return gn_input_look(input, &reading->footage) == input->before.look;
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
    return gn_fingerprint_files(ctx->project, input->record.path, input->record.second_path, &now,
                                err) &&
           (now == input->record.fingerprint ||
            gn_fail(err, GN_ERROR_IO, "%s: the file changed while it was read",
                    input->record.path));
}

bool gn_input_open(gn_context *ctx, gn_input *input, gn_error *err)
{
    const gn_probe_params params = {input->record.path, input->record.second_path, &ctx->machine,
                                    ctx->monitor, input->head_start};
    gn_reading reading;
    if (input->video)
        return true;
    if (!(input->video = gn_video_probe(&params, err)) || !check_unchanged(ctx, input, err) ||
        !gn_frame_recognise(input->video->sample, &input->settings, &reading, err) ||
        !(recall_reading(input, &reading) ||
          gn_video_poll(input->video, &input->settings, &reading, err))) {
        g_clear_pointer(&input->video, gn_video_free);
        return false;
    }
    input->footage = reading.footage;
    input->findings = reading.findings;
    gn_video_read_as(input->video, &input->footage);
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
