// A video's frames in order: a pass that the caller steps, and a queue of what it has given.
#include "capture/media/pass.h"

typedef struct scored_frame {
    gn_score score;
    gn_frame *frame; // NULL until the hook has had it, which is after its score.
} scored_frame;

struct gn_frames {
    gn_frame_hook hook;
    gn_scan scan;
    gn_stepper *stepper;
    bool ended;
    GArray *queue;
    int64_t first, previous; // The latter was scored last.
    gn_miniature miniature;  // Its.
};

static void clear_scored_frame(void *entry)
{
    gn_frame_free(((scored_frame *)entry)->frame);
}

static void take_score(void *user, gn_score score, const gn_miniature *miniature)
{
    gn_frames *frames = user;
    const bool follows = score.frame > 0 && score.frame == frames->previous + 1;
    score.motion = follows ? gn_motion(&frames->miniature, miniature) : 0;
    frames->previous = score.frame;
    frames->miniature = *miniature;
    if (score.frame >= frames->first)
        g_array_append_vals(frames->queue, &(scored_frame){score}, 1);
}

static bool take_frame(void *user, const gn_frame *frame, gn_error *err)
{
    gn_frames *frames = user;
    scored_frame *entry = (scored_frame *)frames->queue->data;
    while (entry->score.frame != frame->number)
        entry++;
    return (entry->frame = gn_frame_share(frame, err));
}

gn_frames *gn_frames_open(gn_video *video, const gn_frames_params *params, gn_error *err)
{
    gn_frames *frames = g_new(gn_frames, 1);
    *frames = (gn_frames){
        .hook = {take_frame, frames},
        .scan = {MAX(params->score_width, 0), .batch = 1, .with_previous = params->first > 0,
                 .scored = take_score, .user = frames, .damage = g_string_new(NULL)},
        .queue = g_array_new(false, false, sizeof(scored_frame)),
        .first = MAX(params->first, 0),
        .previous = -1,
    };
    g_array_set_clear_func(frames->queue, clear_scored_frame);
    const gn_pass pass = {
        .video = video,
        .task = video->paths[0],
        .first = frames->first,
        .end = params->end > 0 ? params->end : GN_NO_END,
        .hooks = &frames->hook,
        .hook_count = 1,
        .scan = &frames->scan,
    };
    if (!(frames->stepper = gn_stepper_open(&pass, err)))
        g_clear_pointer(&frames, gn_frames_close);
    return frames;
}

void gn_frames_close(gn_frames *frames)
{
    if (!frames)
        return;
    gn_stepper_close(frames->stepper);
    g_array_unref(frames->queue);
    g_clear_pointer(&frames->scan.scores, g_array_unref);
    g_string_free(frames->scan.damage, true);
    g_free(frames);
}

bool gn_frames_next(gn_frames *frames, gn_frame **frame, gn_score *score, gn_error *err)
{
    GArray *queue = frames->queue;
    *frame = NULL;
    while (!frames->ended && !(queue->len && g_array_index(queue, scored_frame, 0).frame))
        if (!gn_stepper_step(frames->stepper, &frames->ended, err))
            return false;
    if (queue->len) {
        *frame = g_steal_pointer(&g_array_index(queue, scored_frame, 0).frame);
        *score = g_array_index(queue, scored_frame, 0).score;
        g_array_remove_index(queue, 0);
    }
    return true;
}

const char *gn_frames_damage(const gn_frames *frames)
{
    return frames->scan.damage->str;
}
