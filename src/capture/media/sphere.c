#include "capture/media/sphere.h"

#include "base/error.h"
#include "capture/media/pass.h"
#include "capture/media/pixels/pinhole.h"

enum { LATER_FRAMES = 8, FURTHEST = 9000 }; // Five minutes at 30 frames a second.

typedef struct poll {
    gn_settings *settings;
    int64_t numbers[1 + LATER_FRAMES];
    gn_reading readings[1 + LATER_FRAMES];
    bool valid[1 + LATER_FRAMES];
} poll;

bool gn_frame_recognise(const gn_frame *frame, gn_settings *settings, gn_reading *reading,
                        gn_error *err)
{
    const gn_video *video = frame->video;
    const gn_sample sample = {video->paths[0], video, NULL, frame->pictures, frame->tracks};
    return gn_footage_recognise(video->machine, &sample, settings, reading, err);
}

static bool take_vote(void *context, const gn_frame *frame, G_GNUC_UNUSED gn_error *err)
{
    poll *p = context;
    int i = 1;
    while (p->numbers[i] != frame->number)
        i++;
    p->valid[i] = gn_frame_recognise(frame, p->settings, &p->readings[i], NULL);
    return true;
}

// If the lenses were recognised in the first frame, only refit them.
static const gn_reading *count_votes(const poll *p)
{
    const gn_reading *best[2] = {0}; // Of those that see lenses, and of those that see a panorama.
    int lenses_lead = 0;
    for (const gn_reading *r = p->readings; r <= p->readings + LATER_FRAMES; r++) {
        const bool stitched = gn_footage_is_stitched(&r->footage);
        if (!p->valid[r - p->readings] || (stitched && r->findings.unsure))
            continue;
        lenses_lead += stitched ? -1 : 1;
        if (!best[stitched] || (best[stitched]->findings.unsure && !r->findings.unsure))
            best[stitched] = r;
    }
    const gn_reading *winner =
        best[gn_footage_is_stitched(&p->readings->footage) && lenses_lead <= 0];
    return winner ? winner : p->readings;
}

bool gn_video_poll(gn_video *video, gn_settings *settings, gn_reading *reading, gn_error *err)
{
    poll p = {settings, .readings = {*reading}, .valid = {true}};
    gn_frame_hook hook = {take_vote, &p, p.numbers + 1};
    const int64_t last =
        MIN(video->estimated_frames ? video->estimated_frames : FURTHEST, FURTHEST) - 1;
    // Where only the lenses' fit is in doubt, each frame costs a fit.
    const int count = gn_footage_is_stitched(&reading->footage) ? LATER_FRAMES : 2;
    for (int i = 1; reading->findings.unsure && i <= count; i++)
        if (last * i / count > p.numbers[hook.count])
            p.numbers[++hook.count] = last * i / count;
    g_autofree char *name = g_path_get_basename(video->paths[0]);
    g_autofree char *task = g_strconcat("examine ", name, NULL);
    if (hook.count && !gn_pass_run(&(gn_pass){video, task, 0, GN_NO_END, &hook, 1}, err))
        return false;
    *reading = *count_votes(&p);
    return true;
}

void gn_video_read_as(gn_video *video, const gn_footage *footage)
{
    video->footage = footage;
    g_clear_pointer(&video->sample, gn_frame_free);
    if (footage->pictures < video->tracks)
        g_clear_pointer(&video->head_start, gn_reader_close); // It reads the other track too.
    video->tracks = footage->pictures;
}

bool gn_frame_develop(const gn_frame *frame, gn_space space, gn_planes *planes, gn_error *err)
{
    const gn_video *video = frame->video;
    return frame->parked ? gn_fail(err, GN_ERROR_ARGUMENT, "the hook asked for luma only")
                         : gn_footage_develop(video->machine, video->footage, frame->pictures,
                                              space, planes, err);
}

bool gn_frame_rgb(const gn_frame *frame, gn_image *rgb, gn_error *err)
{
    g_auto(gn_planes) planes = {0};
    return gn_frame_develop(frame, GN_SPACE_RGB, &planes, err) &&
           gn_planes_interleave(frame->video->machine, &planes, rgb, err);
}

// The stored pictures are shrunk first, and then developed as grey ones. That is too little work
// for a GPU or for more threads.
bool gn_frame_luma(const gn_frame *frame, int width, gn_image *luma, gn_error *err)
{
    const gn_footage *footage = frame->video->footage;
    const gn_machine *machine = frame->video->machine, cpu = {machine->isa, 1, machine->tables};
    const double factor = CLAMP((double)width / footage->width, 0, 1);
    gn_footage small = *footage;
    small.stereo = GN_MONO;
    small.width = gn_scaled(footage->width, factor);
    small.height = gn_scaled(footage->height, factor);
    gn_planes greys[GN_MAX_TRACKS] = {0};
    gn_picture pictures[GN_MAX_TRACKS];
    bool ok = true;
    for (int i = 0; ok && i < footage->pictures; i++) {
        const gn_picture stored = gn_footage_crop(footage, &frame->pictures[i]);
        ok = gn_shrink_luma(&cpu, &stored, factor, greys[i].planes, err);
        pictures[i] = gn_planes_picture(&greys[i]);
    }
    g_auto(gn_planes) planes = {0};
    ok = ok && gn_footage_develop(&cpu, &small, pictures,
                                  footage->grade ? GN_SPACE_YCBCR : GN_SPACE_GREY, &planes, err);
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        gn_planes_clear(&greys[i]);
    if (ok) {
        *luma = planes.planes[0];
        planes.planes[0] = (gn_image){0};
    }
    return ok;
}

bool gn_frame_views(const gn_frame *frame, const gn_pinhole *views, size_t count, gn_image *images,
                    gn_error *err)
{
    const gn_video *video = frame->video;
    g_auto(gn_planes) panorama = {0};
    memset(images, 0, count * sizeof *images);
    bool ok =
        gn_require_panorama(video->paths[0], video->footage->width, video->footage->height, err) &&
        gn_frame_develop(frame, GN_SPACE_RGB, &panorama, err);
    for (const gn_pinhole *v = views; ok && v < views + count; v++) {
        g_auto(gn_planes) view = {0};
        ok = gn_pinhole_check(v, err) &&
             gn_pinhole_view(video->machine, &panorama, v, &view, err) &&
             gn_planes_interleave(video->machine, &view, &images[v - views], err);
    }
    for (size_t i = 0; !ok && i < count; i++)
        gn_image_free(&images[i]);
    return ok;
}
