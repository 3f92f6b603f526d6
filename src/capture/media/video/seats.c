#include "capture/media/video/seats.h"

#include <libavutil/imgutils.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"

enum {
    FRAMES_PER_SEAT = 12,    // References, the frames that lead chunks, and one being written.
    THREADS_PER_SEAT = 2,    // Where memory allows fewer seats than there are cores.
    SESSIONS_PER_WORKER = 3, // After the first. A session's thread mostly waits for the card.
};

// Roughly what one core decodes of HEVC in a second, were either all the work.
static const double PIXELS_PER_SECOND = 400e6, BYTES_PER_SECOND = 5e6, H264_COST = 0.75;

// The threads of one decoder do the work of a few cores at most, and more take more stretches.
static const double CORES_OF_ONE_STRETCH = 4, FRAMES_PER_FURTHER_CORE = 100;

// Seats of one kind are made as they are needed.
typedef struct row {
    int count, taken;
    GQueue free;
} row;

struct gn_seats {
    gn_hardware *hardware; // NULL if there is no hope of any.
    bool required;
    size_t frame_bytes;
    int workers, most_sessions;

    gn_mutex lock;
    gn_cond left;
    bool starting; // The hardware, as last seen.
    row software, sessions;
    int waiting;
    gn_error failure; // Why there are no sessions.
};

static double seconds_in_software(const gn_video *video, const AVCodecParameters *codec,
                                  int64_t frames, int workers)
{
    struct stat file;
    const double share =
        video->estimated_frames ? (double)frames / (double)video->estimated_frames : 1;
    const double bytes = stat(video->paths[0], &file) == 0 ? (double)file.st_size * share : 0;
    const double pixels = (double)frames * codec->width * codec->height * video->tracks;
    const double cores = CORES_OF_ONE_STRETCH + (double)frames / FRAMES_PER_FURTHER_CORE;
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

gn_seats *gn_seats_create(const gn_video *video, const AVCodecParameters *codec,
                          enum AVPixelFormat format, int64_t frames, int workers)
{
    gn_seats *seats = g_new(gn_seats, 1);
    *seats = (gn_seats){
        .required = video->hardware && gn_hardware_is_required(video->hardware),
        .frame_bytes = bytes_of_frame(codec, format) * video->tracks,
        .lock = GN_MUTEX_INIT,
        .left = GN_COND_INIT,
    };
    const int sessions = MIN(1 + SESSIONS_PER_WORKER * (workers - 1), GN_MAX_SESSIONS);
    const size_t seat_bytes = FRAMES_PER_SEAT * seats->frame_bytes;
    seats->most_sessions = gn_workers_within_memory(sessions, seat_bytes);
    seats->software.count = gn_workers_within_memory(workers, seat_bytes);
    seats->workers = MIN(workers, THREADS_PER_SEAT * seats->software.count);
    if (!gn_hardware_is_exact(codec->codec_id, format))
        gn_error_set(&seats->failure, GN_ERROR_UNSUPPORTED,
                     "%s: hardware decodes only H.264 and HEVC in 4:2:0 of 8 or 10 bits; use "
                     "--decoder auto",
                     video->paths[0]);
    else if (video->hardware && !video->must_count &&
             gn_hardware_summon(video->hardware,
                                seconds_in_software(video, codec, frames, seats->workers)))
        seats->hardware = video->hardware;
    seats->starting = seats->hardware;
    return seats;
}

static void free_seat(void *data)
{
    gn_seat *seat = data;
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        gn_decoder_close(seat->decoders[i]);
    g_free(seat);
}

void gn_seats_free(gn_seats *seats)
{
    if (!seats)
        return;
    g_queue_clear_full(&seats->software.free, free_seat);
    g_queue_clear_full(&seats->sessions.free, free_seat);
    g_free(seats);
}

bool gn_seats_expect_hardware(const gn_seats *seats)
{
    return seats->hardware || seats->required;
}

// Those that have no seat write the frames that a session has just decoded, or wait for the next.
int gn_seats_visitors(const gn_seats *seats)
{
    return seats->software.count + (seats->hardware ? seats->most_sessions : 0);
}

static void look_at_hardware(gn_seats *seats)
{
    if (!seats->starting || gn_hardware_is_starting(seats->hardware))
        return;
    seats->starting = false;
    if (gn_hardware_await(seats->hardware, &seats->failure))
        seats->sessions.count =
            MIN(gn_hardware_sessions(seats->hardware, seats->frame_bytes), seats->most_sessions);
}

// Scoring and writing what an engine decodes takes a core, and a session whose thread has to share
// one leaves its engine waiting. Software gets the cores beyond that.
static int software_beside_hardware(const gn_seats *seats)
{
    if (seats->required)
        return 0;
    if (seats->starting)
        return (seats->software.count + 1) / 2;
    const int engines = seats->sessions.count
                            ? MIN(gn_hardware_engines(seats->hardware), seats->sessions.count)
                            : 0;
    return CLAMP(seats->workers - engines * 5 / 2, 0, seats->software.count);
}

int gn_seats_in_software(gn_seats *seats, int *threads)
{
    GN_LOCKED(&seats->lock);
    look_at_hardware(seats);
    const int count = MAX(software_beside_hardware(seats), 1);
    if (threads)
        *threads = count < seats->software.count ? count : seats->workers;
    return count;
}

static gn_seat *take_from(row *r, int limit, bool in_hardware)
{
    if (r->taken >= limit)
        return NULL;
    r->taken++;
    gn_seat *seat = r->free.length ? g_queue_pop_head(&r->free) : g_new0(gn_seat, 1);
    seat->in_hardware = in_hardware;
    return seat;
}

static gn_seat *take_any(gn_seats *seats, bool suits_hardware)
{
    look_at_hardware(seats);
    if (!suits_hardware)
        return take_from(&seats->software, seats->software.count, false);
    gn_seat *seat = take_from(&seats->sessions, seats->sessions.count, true);
    return seat ? seat : take_from(&seats->software, software_beside_hardware(seats), false);
}

static void wait_for_change(gn_seats *seats)
{
    if (!seats->starting) {
        gn_wait(&seats->left, &seats->lock);
        return;
    }
    gn_unlock(&seats->lock);
    gn_hardware_await(seats->hardware, NULL);
    gn_lock(&seats->lock);
}

gn_seat *gn_seats_take(gn_seats *seats, bool suits_hardware, gn_error *err)
{
    GN_LOCKED(&seats->lock);
    gn_seat *seat;
    seats->waiting += suits_hardware;
    while (!(seat = take_any(seats, suits_hardware)) &&
           !(suits_hardware && seats->required && !seats->starting && !seats->sessions.count))
        wait_for_change(seats);
    seats->waiting -= suits_hardware;
    if (!seat && err)
        *err = seats->failure;
    return seat;
}

gn_seat *gn_seats_take_spare(gn_seats *seats)
{
    GN_LOCKED(&seats->lock);
    look_at_hardware(seats);
    return seats->waiting ? NULL : take_from(&seats->sessions, seats->sessions.count, true);
}

bool gn_seats_are_crowded(gn_seats *seats)
{
    GN_LOCKED(&seats->lock);
    look_at_hardware(seats);
    return seats->sessions.count && seats->software.taken > software_beside_hardware(seats);
}

void gn_seats_leave(gn_seats *seats, gn_seat *seat, const gn_error *failure)
{
    row *r = seat->in_hardware ? &seats->sessions : &seats->software;
    if (failure) {
        free_seat(seat);
        gn_hardware_blame(seats->hardware, failure);
    }
    GN_LOCKED(&seats->lock);
    r->taken--;
    if (failure) {
        r->count--;
        seats->failure = *failure;
    } else {
        g_queue_push_head(&r->free, seat);
    }
    gn_wake_all(&seats->left);
}

static gn_seat *take_needless(gn_seats *seats, int open)
{
    GN_LOCKED(&seats->lock);
    if (seats->software.free.length)
        return g_queue_pop_head(&seats->software.free);
    row *sessions = &seats->sessions;
    return sessions->taken + (int)sessions->free.length > open ? g_queue_pop_head(&sessions->free)
                                                               : NULL;
}

void gn_seats_clear_away(gn_seats *seats, int open)
{
    for (gn_seat *seat; (seat = take_needless(seats, open));)
        free_seat(seat);
}
