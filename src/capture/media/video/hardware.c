#include "capture/media/video/hardware.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"

enum {
    FRAMES_PER_SESSION = 40, // On the card: two surfaces for each reference, and parked frames.
    BLIND_SESSIONS = 2,      // Where nothing tells how many engines there are.
};

// The shortest job on the hardware: its start, a session, one segment, and closing down.
static const double START_SECONDS = 1.7;

struct gn_hardware {
    gn_hw_device device; // Its type is NONE for software only.
    bool required;
    gn_gpu *gpu;
    const gn_monitor *monitor;
    gn_card card; // If it is CUDA's.
    double gpu_saving;
    _Atomic int64_t in_hardware, in_software;

    gn_mutex lock;
    gn_cond started;
    enum { IDLE, STARTING, READY, ABSENT } state;
    pthread_t starter;
    bool has_starter;
    gn_error failure; // Of the start, or else the first of a session.
};

static bool can_decode(enum AVHWDeviceType type)
{
    return gn_hw_format(type, avcodec_find_decoder(AV_CODEC_ID_H264)) != AV_PIX_FMT_NONE ||
           gn_hw_format(type, avcodec_find_decoder(AV_CODEC_ID_HEVC)) != AV_PIX_FMT_NONE;
}

static bool refuse_name(const char *name, gn_error *err)
{
    g_autoptr(GString) known = g_string_new("auto, software");
    for (enum AVHWDeviceType type = 0; (type = av_hwdevice_iterate_types(type));)
        if (can_decode(type))
            g_string_append_printf(known, ", %s", av_hwdevice_get_type_name(type));
    return gn_fail(err, GN_ERROR_ARGUMENT, "unknown decoder '%s'; with this FFmpeg there are %s",
                   name, known->str);
}

gn_hardware *gn_hardware_create(const char *name, gn_gpu *gpu, const gn_monitor *monitor,
                                gn_error *err)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const bool automatic = g_str_equal(lower, "auto");
    const bool required = !automatic && !g_str_equal(lower, "software");
    // Of all the types, only this one is known to report damage.
    const enum AVHWDeviceType type = av_hwdevice_find_type_by_name(automatic ? "cuda" : lower);
    const bool usable = type != AV_HWDEVICE_TYPE_NONE && can_decode(type);
    if (required && !usable) {
        refuse_name(name, err);
        return NULL;
    }
    gn_hardware *hardware = g_new(gn_hardware, 1);
    *hardware = (gn_hardware){{type, .pool = gn_picture_pool_create(NULL, NULL)},
                              required,
                              gpu,
                              monitor,
                              .lock = GN_MUTEX_INIT,
                              .started = GN_COND_INIT,
                              .state = usable ? IDLE : ABSENT};
    return hardware;
}

void gn_hardware_free(gn_hardware *hardware)
{
    if (!hardware)
        return;
    if (hardware->has_starter)
        pthread_join(hardware->starter, NULL);
    gn_cuda_close(hardware->device.cuda);
    av_buffer_unref(&hardware->device.context);
    gn_picture_pool_free(hardware->device.pool);
    g_free(hardware);
}

static const char *name_of(const gn_hardware *hardware)
{
    return av_hwdevice_get_type_name(hardware->device.type);
}

static bool open_device(gn_hardware *hardware, gn_error *err)
{
    if (hardware->device.type == AV_HWDEVICE_TYPE_CUDA) {
        // A GPU that "auto" takes wins only on frames that never leave the card.
        gn_gpu_start(hardware->gpu, hardware->gpu_saving);
        hardware->device.cuda = gn_cuda_open(hardware->gpu, &hardware->card, err);
        if (!hardware->device.cuda || !gn_cuda_shares_memory(hardware->device.cuda))
            gn_gpu_stop(hardware->gpu, NULL);
        return hardware->device.cuda;
    }
    return av_hwdevice_ctx_create(&hardware->device.context, hardware->device.type, NULL, NULL,
                                  0) >= 0 ||
           gn_fail(err, GN_ERROR_DEVICE, "no device answers; is its driver installed?");
}

static void *start(void *context)
{
    gn_hardware *hardware = context;
    gn_error failure = {0};
    const bool ok =
        open_device(hardware, &failure) || gn_fail_in(&failure, "decoder %s", name_of(hardware));
    gn_log(hardware->monitor, GN_LOG_DEBUG,
           "%s; a GPU would save about %.1f s of scoring, and is %s",
           ok ? "the hardware decoder is ready" : failure.message, hardware->gpu_saving,
           gn_gpu_is_on(hardware->gpu) ? "used" : "not used");
    GN_LOCKED(&hardware->lock);
    hardware->failure = failure;
    hardware->state = ok ? READY : ABSENT;
    gn_wake_all(&hardware->started);
    return NULL;
}

bool gn_hardware_is_required(const gn_hardware *hardware)
{
    return hardware->required;
}

bool gn_hardware_start(gn_hardware *hardware, double seconds, double gpu_saving)
{
    GN_LOCKED(&hardware->lock);
    if (hardware->state == IDLE &&
        (hardware->required || (seconds > START_SECONDS && gn_cuda_is_installed()))) {
        hardware->gpu_saving = gpu_saving;
        hardware->has_starter = pthread_create(&hardware->starter, NULL, start, hardware) == 0;
        hardware->state = hardware->has_starter ? STARTING : ABSENT;
        if (!hardware->has_starter)
            gn_error_set(&hardware->failure, GN_ERROR_MEMORY, "no thread to start the decoder on");
    }
    return hardware->state == STARTING || hardware->state == READY || hardware->required;
}

bool gn_hardware_has_settled(gn_hardware *hardware, bool wait)
{
    GN_LOCKED(&hardware->lock);
    while (wait && hardware->state == STARTING)
        gn_wait(&hardware->started, &hardware->lock);
    return hardware->state != STARTING;
}

// A session leaves its engine idle while its frame is scored, so there are more sessions.
int gn_hardware_sessions(gn_hardware *hardware, size_t frame_bytes, int *engines, gn_error *err)
{
    GN_LOCKED(&hardware->lock);
    const gn_card *card = hardware->device.cuda ? &hardware->card : NULL;
    *engines = card ? card->engines : 1;
    if (hardware->state != READY)
        return gn_fail(err, hardware->failure.status, "%s", hardware->failure.message);
    if (!card)
        return BLIND_SESSIONS;
    const size_t fitting = card->free_memory / 2 / FRAMES_PER_SESSION / frame_bytes;
    return (int)CLAMP(MIN((size_t)(3 * *engines + 1) / 2, fitting), 1, GN_MAX_SESSIONS);
}

bool gn_hardware_check(gn_hardware *hardware, gn_error *err)
{
    return !hardware->required ||
           (gn_hardware_start(hardware, 0, 0) && gn_hardware_has_settled(hardware, true) &&
            gn_hardware_sessions(hardware, 1, &(int){0}, err));
}

const gn_hw_device *gn_hardware_device(const gn_hardware *hardware)
{
    return &hardware->device;
}

void gn_hardware_count(gn_hardware *hardware, int64_t in_hardware, int64_t in_software)
{
    hardware->in_hardware += in_hardware;
    hardware->in_software += in_software;
}

void gn_hardware_blame(gn_hardware *hardware, const gn_error *why)
{
    GN_LOCKED(&hardware->lock);
    if (hardware->failure.status == GN_OK)
        hardware->failure = *why;
}

bool gn_hardware_report(gn_hardware *hardware, GString *text)
{
    const int64_t in_hardware = hardware->in_hardware, in_software = hardware->in_software;
    if (!in_hardware && !in_software)
        return false;
    g_string_append_printf(text, "Decoder: %s", in_hardware ? name_of(hardware) : "software");
    if (in_hardware && hardware->device.cuda)
        g_string_append_printf(text, " (%s)", hardware->card.name);
    if (in_hardware && in_software)
        g_string_append_printf(text, " for %" PRId64 " frames, software for %" PRId64, in_hardware,
                               in_software);
    return g_string_append(text, ". ");
}

char *gn_hardware_caveat(gn_hardware *hardware)
{
    GN_LOCKED(&hardware->lock);
    if (hardware->state != READY)
        return NULL;
    if (hardware->failure.status != GN_OK && !hardware->required)
        return g_strdup_printf("Software stood in for %s: %s.", name_of(hardware),
                               hardware->failure.message);
    if (!hardware->in_hardware || (hardware->device.cuda && gn_cuda_reports_damage()))
        return NULL;
    return g_strdup_printf(
        "%s%s may conceal damage that " GN_OPT_IS("decoder", "software") " finds.",
        name_of(hardware), hardware->device.cuda ? " with this FFmpeg" : "");
}
