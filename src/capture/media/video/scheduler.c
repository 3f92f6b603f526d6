#include "capture/media/video/scheduler.h"

#include <libavutil/imgutils.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"

enum {
    FRAMES_PER_DECODER = 12, // References, likely picks, and one being written.
    THREADS_PER_DECODER = 2, // Where memory allows fewer decoders than there are cores.
    SESSIONS_PER_WORKER = 3, // After the first. A session's thread mostly waits for the card.
};

// Roughly what one core decodes of HEVC in a second, were either all the work.
static const double PIXELS_PER_SECOND = 400e6, BYTES_PER_SECOND = 5e6, H264_COST = 0.75;

// The threads of one decoder do the work of a few cores at most, and more take more segments.
static const double CORES_OF_ONE_SEGMENT = 4, FRAMES_PER_FURTHER_CORE = 100;

// The seconds of one core, for each pixel, that are saved by scoring a hardware decoder's frames on
// the card. Measured on an H100.
static const double GPU_SAVING = 0.26e-9;

// Decoders of one kind are made as they are needed.
typedef struct supply {
    int count, taken;
    GQueue free;
} supply;

struct gn_scheduler {
    gn_hardware *hardware; // NULL if there is no hope of any.
    bool required;
    size_t frame_bytes;
    int workers, most_sessions;

    gn_mutex lock;
    gn_cond released;
    bool starting; // The hardware, as last seen.
    supply software, sessions;
    int engines, waiting;
    gn_error failure; // Why there are no sessions.
};

static double seconds_in_software(const gn_video *video, const AVCodecParameters *codec,
                                  int64_t frames, int workers)
{
    const double share =
        video->estimated_frames ? (double)frames / (double)video->estimated_frames : 1;
    const double bytes = (double)video->sizes[0] * share;
    const double pixels = (double)frames * codec->width * codec->height * video->tracks;
    const double cores = CORES_OF_ONE_SEGMENT + (double)frames / FRAMES_PER_FURTHER_CORE;
    return (pixels / PIXELS_PER_SECOND + bytes / BYTES_PER_SECOND) *
           (codec->codec_id == AV_CODEC_ID_H264 ? H264_COST : 1) /
           (frames ? MIN(cores, workers) : workers);
}

static size_t bytes_of_frame(const AVCodecParameters *codec, enum AVPixelFormat format)
{
    const int bytes = av_image_get_buffer_size(
        format == AV_PIX_FMT_NONE ? AV_PIX_FMT_YUV422P10 : format, codec->width, codec->height, 1);
    return bytes > 0 ? bytes : INT_MAX;
}

gn_scheduler *gn_scheduler_create(const gn_video *video, gn_track *track, gn_hardware *hardware,
                                  int64_t frames, int workers)
{
    const AVCodecParameters *codec = gn_track_codec(track);
    const enum AVPixelFormat format = gn_track_format(track);
    gn_scheduler *s = g_new(gn_scheduler, 1);
    *s = (gn_scheduler){
        .required = hardware && gn_hardware_is_required(hardware),
        .frame_bytes = bytes_of_frame(codec, format) * video->tracks,
        .lock = GN_MUTEX_INIT,
        .released = GN_COND_INIT,
    };
    const int sessions = MIN(1 + SESSIONS_PER_WORKER * (workers - 1), GN_MAX_SESSIONS);
    s->most_sessions = gn_workers_within_memory(sessions, FRAMES_PER_DECODER * s->frame_bytes);
    s->software.count = gn_workers_within_memory(workers, FRAMES_PER_DECODER * s->frame_bytes);
    s->workers = MIN(workers, THREADS_PER_DECODER * s->software.count);
    const double seconds = seconds_in_software(video, codec, frames, s->workers);
    const double pixels = (double)frames * codec->width * codec->height * video->tracks;
    if (!gn_hardware_is_exact(codec->codec_id, format))
        gn_error_set(&s->failure, GN_ERROR_UNSUPPORTED,
                     "%s: hardware decodes only H.264 and HEVC in 4:2:0 of 8 or 10 bits; "
                     "use " GN_OPT_IS("decoder", "auto"),
                     video->paths[0]);
    else if (hardware &&
             gn_hardware_start(hardware, seconds, pixels * GPU_SAVING / video->machine->workers))
        s->hardware = hardware;
    s->starting = s->hardware;
    gn_log(video->monitor, GN_LOG_DEBUG,
           "%s: software would take about %.1f s, with decoders: %d, threads: %d; hardware is %s",
           video->paths[0], seconds, s->software.count, s->workers,
           s->hardware ? "started" : "not used");
    return s;
}

static void close_decoders(void *data)
{
    gn_decoders *decoders = data;
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        gn_decoder_close(decoders->tracks[i]);
    g_free(decoders);
}

void gn_scheduler_free(gn_scheduler *s)
{
    if (!s)
        return;
    g_queue_clear_full(&s->software.free, close_decoders);
    g_queue_clear_full(&s->sessions.free, close_decoders);
    g_free(s);
}

// Those without decoders write the frames that a session has just decoded, or wait for the next.
int gn_scheduler_threads(const gn_scheduler *s)
{
    return s->software.count + (s->hardware ? s->most_sessions : 0);
}

static void look_at_hardware(gn_scheduler *s)
{
    if (!s->starting || !gn_hardware_has_settled(s->hardware, false))
        return;
    s->starting = false;
    const int fitting = gn_hardware_sessions(s->hardware, s->frame_bytes, &s->engines, &s->failure);
    s->sessions.count = MIN(fitting, s->most_sessions);
}

// Scoring and writing what an engine decodes takes a core, and a session whose thread has to share
// one leaves its engine waiting. Software gets the cores beyond that.
static int software_beside_hardware(const gn_scheduler *s)
{
    if (s->required)
        return 0;
    if (s->starting)
        return (s->software.count + 1) / 2;
    const int engines = MIN(s->engines, s->sessions.count);
    return CLAMP(s->workers - engines * 5 / 2, 0, s->software.count);
}

int gn_scheduler_in_software(gn_scheduler *s, int *threads)
{
    GN_LOCKED(&s->lock);
    look_at_hardware(s);
    const int count = MAX(software_beside_hardware(s), 1);
    if (threads)
        *threads = count < s->software.count ? count : s->workers;
    return count;
}

static gn_decoders *take_from(supply *from, int limit, bool in_hardware)
{
    if (from->taken >= limit)
        return NULL;
    from->taken++;
    gn_decoders *decoders =
        from->free.length ? g_queue_pop_head(&from->free) : g_new0(gn_decoders, 1);
    decoders->in_hardware = in_hardware;
    return decoders;
}

static gn_decoders *take_any(gn_scheduler *s, bool suits_hardware)
{
    look_at_hardware(s);
    if (!suits_hardware)
        return take_from(&s->software, s->software.count, false);
    gn_decoders *decoders = take_from(&s->sessions, s->sessions.count, true);
    return decoders ? decoders : take_from(&s->software, software_beside_hardware(s), false);
}

static void wait_for_change(gn_scheduler *s)
{
    if (!s->starting) {
        gn_wait(&s->released, &s->lock);
        return;
    }
    gn_unlock(&s->lock);
    gn_hardware_has_settled(s->hardware, true);
    gn_lock(&s->lock);
}

gn_decoders *gn_scheduler_acquire(gn_scheduler *s, bool suits_hardware, gn_error *err)
{
    GN_LOCKED(&s->lock);
    gn_decoders *decoders;
    s->waiting += suits_hardware;
    while (!(decoders = take_any(s, suits_hardware)) &&
           !(suits_hardware && s->required && !s->starting && !s->sessions.count))
        wait_for_change(s);
    s->waiting -= suits_hardware;
    if (!decoders && err)
        *err = s->failure;
    return decoders;
}

gn_decoders *gn_scheduler_acquire_spare(gn_scheduler *s)
{
    GN_LOCKED(&s->lock);
    look_at_hardware(s);
    return s->waiting ? NULL : take_from(&s->sessions, s->sessions.count, true);
}

bool gn_scheduler_is_crowded(gn_scheduler *s)
{
    GN_LOCKED(&s->lock);
    look_at_hardware(s);
    return s->sessions.count && s->software.taken > software_beside_hardware(s);
}

void gn_scheduler_release(gn_scheduler *s, gn_decoders *decoders, const gn_error *failure)
{
    supply *from = decoders->in_hardware ? &s->sessions : &s->software;
    if (failure) {
        close_decoders(decoders);
        gn_hardware_blame(s->hardware, failure);
    }
    GN_LOCKED(&s->lock);
    from->taken--;
    if (failure) {
        from->count--;
        s->failure = *failure;
    } else {
        g_queue_push_head(&from->free, decoders);
    }
    gn_wake_all(&s->released);
}

static gn_decoders *take_needless(gn_scheduler *s, int open)
{
    GN_LOCKED(&s->lock);
    if (s->software.free.length)
        return g_queue_pop_head(&s->software.free);
    supply *sessions = &s->sessions;
    return sessions->taken + (int)sessions->free.length > open ? g_queue_pop_head(&sessions->free)
                                                               : NULL;
}

void gn_scheduler_trim(gn_scheduler *s, int open)
{
    for (gn_decoders *decoders; (decoders = take_needless(s, open));)
        close_decoders(decoders);
}
