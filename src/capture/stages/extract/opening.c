// An early frame mostly settles what a video shows. Where it is too dark or too plain, frames from
// further in have a vote.
#include "capture/stages/extract/opening.h"

#include "capture/stages/extract/passes.h"

enum { LATER_FRAMES = 8, FURTHEST = 9000 }; // Five minutes at 30 frames a second.

typedef struct reading {
    int64_t number;
    bool valid;
    gn_footage footage;
    gn_findings findings;
} reading;

typedef struct poll {
    const gn_machine *machine;
    gn_input *input;
    reading readings[1 + LATER_FRAMES];
} poll;

gn_hash gn_input_look(const gn_input *input, const gn_footage *footage)
{
    return gn_hash_pair(input->fingerprint, gn_footage_hash(footage));
}

static bool read_frame(const poll *p, const gn_frame *frame, reading *r, gn_error *err)
{
    gn_input *input = p->input;
    const gn_sample sample = {input->path, input->video, NULL, frame->pictures, frame->tracks};
    return r->valid = gn_footage_recognise(p->machine, &sample, &input->settings, &r->footage,
                                           &r->findings, err);
}

static bool read_later_frame(void *context, const gn_frame *frame, G_GNUC_UNUSED gn_error *err)
{
    poll *p = context;
    reading *r = p->readings + 1;
    while (r->number != frame->number)
        r++;
    read_frame(p, frame, r, NULL);
    return true;
}

static bool read_later_frames(gn_run *run, poll *p, gn_error *err)
{
    const int64_t estimate = p->input->video->estimated_frames;
    const int64_t last = (estimate ? MIN(estimate, FURTHEST) : FURTHEST) - 1;
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
    // Where only the lenses' fit is in doubt, each frame costs a fit.
    const int count = gn_footage_is_stitched(&p->readings->footage) ? LATER_FRAMES : 2;
    for (int i = 1; i <= count; i++) {
        p->readings[i].number = last * i / count;
        if (p->readings[i].number > p->readings[i - 1].number)
            g_array_append_val(numbers, p->readings[i].number);
    }
    return gn_fetch_frames(run, p->input, "examine", numbers, &(gn_frame_sink){read_later_frame, p},
                           err);
}

// Lenses that the first frame showed stand, and only their fit can be bettered.
static const reading *count_votes(const poll *p)
{
    const reading *best[2] = {0}; // Of those that see lenses, and of those that see a panorama.
    int lenses_lead = 0;
    for (const reading *r = p->readings; r <= p->readings + LATER_FRAMES; r++) {
        const bool stitched = gn_footage_is_stitched(&r->footage);
        if (!r->valid || (stitched && r->findings.unsure))
            continue;
        lenses_lead += stitched ? -1 : 1;
        if (!best[stitched] || (best[stitched]->findings.unsure && !r->findings.unsure))
            best[stitched] = r;
    }
    const reading *winner = best[gn_footage_is_stitched(&p->readings->footage) && lenses_lead <= 0];
    return winner ? winner : p->readings;
}

static bool is_on_record(const gn_input *input, const reading *r)
{
    return gn_input_look(input, &r->footage) == gn_json_hash(input->entry, "look");
}

// A project goes on with the reading that its frames were made by, even where a later release would
// guess better. Leaves that as the first.
static bool recall_reading(poll *p, const gn_frame *frame)
{
    gn_input *input = p->input;
    const char *asked = gn_json_text(json_object_get(input->entry, "options"), "projection");
    if (!g_str_equal(*asked ? asked : "auto", gn_options_text(input->options, "projection")))
        return false;
    if (is_on_record(input, p->readings))
        return true;
    if (!input->entry || input->settings.projection != GN_PROJECTION_AUTO)
        return false;
    reading plain = {0};
    input->settings.projection = GN_PROJECTION_EQUIRECT;
    const bool recalled = read_frame(p, frame, &plain, NULL) && is_on_record(input, &plain);
    input->settings.projection = GN_PROJECTION_AUTO;
    if (recalled)
        p->readings[0] = plain;
    return recalled;
}

bool gn_input_open(gn_run *run, gn_input *input, gn_error *err)
{
    if (input->video)
        return true;
    input->video =
        gn_video_open(input->path, input->second_path, input->head_start, run->hardware, err);
    if (!input->video || !gn_hardware_check(run->hardware, err))
        return false;
    g_autoptr(gn_frame) frame = g_steal_pointer(&input->video->sample);
    poll p = {&run->machine, input};
    if (!read_frame(&p, frame, p.readings, err))
        return false;
    if (!recall_reading(&p, frame) && p.readings->findings.unsure &&
        !read_later_frames(run, &p, err))
        return false;
    const reading *chosen = count_votes(&p);
    input->footage = chosen->footage;
    input->findings = chosen->findings;
    if (input->footage.pictures < input->video->tracks)
        gn_video_keep_first_track(input->video);
    return true;
}
