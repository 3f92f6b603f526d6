// A video that is opened through gnomon/media.h has a machine and settings of its own.
#include "base/error.h"
#include "capture/media/machine.h"
#include "capture/media/pass.h"
#include "capture/media/sphere.h"

enum { BATCH = 8 };

typedef struct resources {
    gn_machine machine; // First, since the video points to it.
    gn_settings settings;
    gn_reading reading;
} resources;

static void free_all(gn_video *video, resources *own)
{
    gn_video_free(video);
    gn_settings_clear(&own->settings);
    gn_machine_close(&own->machine);
    g_free(own);
}

gn_video *gn_video_open(const gn_video_params *params, gn_error *err)
{
    resources *own = g_new0(resources, 1);
    const gn_probe_params probe = {params->path, params->second_path, &own->machine,
                                   params->monitor, .head_start = true};
    gn_video *video = NULL;
    if ((params->path || gn_fail(err, GN_ERROR_ARGUMENT, "a video needs a path")) &&
        gn_settings_init(&own->settings, &params->footage, err) &&
        gn_machine_open(&own->machine, &params->machine, params->decoder, params->monitor, err) &&
        (video = gn_video_probe(&probe, err)) &&
        gn_frame_recognise(video->sample, &own->settings, &own->reading, err) &&
        gn_video_poll(video, &own->settings, &own->reading, err)) {
        gn_video_read_as(video, &own->reading.footage);
        return video;
    }
    free_all(video, own);
    return NULL;
}

void gn_video_close(gn_video *video)
{
    if (video)
        free_all(video, (resources *)video->machine);
}

gn_video_info gn_video_get_info(const gn_video *video)
{
    const gn_reading *r = &((const resources *)video->machine)->reading;
    return (gn_video_info){
        .width = r->footage.width,
        .height = r->footage.height,
        .is_sphere = !r->footage.flat && gn_is_panorama(r->footage.width, r->footage.height),
        .estimated_frames = video->estimated_frames,
        .rate = video->rate,
        .reading = r->findings.reading,
        .doubt = r->findings.doubt,
    };
}

bool gn_video_read(gn_video *video, const gn_video_read_params *params, gn_error *err)
{
    g_autoptr(GString) damage = g_string_new(NULL);
    gn_scan scan = {MAX(params->score_width, 0), BATCH, params->first > 0, .damage = damage};
    const gn_pass pass = {
        .video = video,
        .task = video->paths[0],
        .first = MAX(params->first, 0),
        .end = params->end > 0 ? params->end : GN_NO_END,
        .hooks = params->hooks,
        .hook_count = params->hook_count,
        .scan = params->scores ? &scan : NULL,
    };
    if (!gn_pass_run(&pass, err))
        return false;
    if (params->scores) {
        if (scan.scores->len && g_array_index(scan.scores, gn_score, 0).frame < pass.first)
            g_array_remove_index(scan.scores, 0); // It served the next one's motion.
        params->scores->count = scan.scores->len;
        params->scores->scores = (gn_score *)g_array_free(scan.scores, false);
        params->scores->damage = g_strdup(damage->str);
    }
    return true;
}

void gn_video_scores_clear(gn_video_scores *scores)
{
    g_free(scores->scores);
    g_free(scores->damage);
    *scores = (gn_video_scores){0};
}

int64_t gn_frame_number(const gn_frame *frame)
{
    return frame->number;
}

double gn_frame_time(const gn_frame *frame)
{
    return frame->time;
}
