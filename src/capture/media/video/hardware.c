#include <glib.h>
#include <libavutil/hwcontext.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "capture/media/video/cuda.h"
#include "capture/media/video/pool.h"
#include "capture/media/video/session.h"

enum {
    ROW_ALIGNMENT = 64,
    FRAMES_PER_SESSION = 40, // On the card: two surfaces for each reference, and parked frames.
    BLIND_SESSIONS = 2,      // Where nothing tells how many engines there are.
};

// The shortest job on the hardware: its start, a session, one segment, and closing down.
static const double START_SECONDS = 1.7;

struct gn_hardware {
    enum AVHWDeviceType type; // NONE for software only.
    bool required;
    gn_gpu *gpu;
    const gn_monitor *monitor;
    double gpu_saving;
    _Atomic int64_t in_hardware, in_software;

    gn_mutex lock;
    gn_cond started;
    enum { IDLE, STARTING, READY, ABSENT } state;
    pthread_t starter;
    bool has_starter;
    gn_error failure; // Of the start, or else the first of a session.

    gn_cuda *cuda;
    AVBufferRef *device;   // Of any other type,
    gn_picture_pool *pool; // whose frames are parked on the host.
};

struct gn_session {
    gn_hardware *hardware;
    gn_cuda_session *cuda;
    enum AVPixelFormat format;
    bool refused;
};

// The format in which a type hands out a codec's frames, or NONE if it does not decode them.
static enum AVPixelFormat format_of(enum AVHWDeviceType type, const AVCodec *codec)
{
    const AVCodecHWConfig *config;
    for (int i = 0; codec && (config = avcodec_get_hw_config(codec, i)); i++)
        if (config->device_type == type &&
            config->methods & AV_CODEC_HW_CONFIG_METHOD_HW_DEVICE_CTX)
            return config->pix_fmt;
    return AV_PIX_FMT_NONE;
}

static bool can_decode(enum AVHWDeviceType type)
{
    return format_of(type, avcodec_find_decoder(AV_CODEC_ID_H264)) != AV_PIX_FMT_NONE ||
           format_of(type, avcodec_find_decoder(AV_CODEC_ID_HEVC)) != AV_PIX_FMT_NONE;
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
    *hardware = (gn_hardware){type,
                              required,
                              gpu,
                              monitor,
                              .lock = GN_MUTEX_INIT,
                              .started = GN_COND_INIT,
                              .state = usable ? IDLE : ABSENT,
                              .pool = gn_picture_pool_create(NULL, NULL)};
    return hardware;
}

void gn_hardware_free(gn_hardware *hardware)
{
    if (!hardware)
        return;
    if (hardware->has_starter)
        pthread_join(hardware->starter, NULL);
    gn_cuda_close(hardware->cuda);
    av_buffer_unref(&hardware->device);
    gn_picture_pool_free(hardware->pool);
    g_free(hardware);
}

static const char *name_of(const gn_hardware *hardware)
{
    return av_hwdevice_get_type_name(hardware->type);
}

static bool open_device(gn_hardware *hardware, gn_error *err)
{
    if (hardware->type == AV_HWDEVICE_TYPE_CUDA) {
        // A GPU that "auto" takes wins only on frames that never leave the card.
        gn_gpu_start(hardware->gpu, hardware->gpu_saving);
        hardware->cuda = gn_cuda_open(hardware->gpu, err);
        if (!hardware->cuda || !gn_cuda_shares_memory(hardware->cuda))
            gn_gpu_stop(hardware->gpu, NULL);
        return hardware->cuda;
    }
    return av_hwdevice_ctx_create(&hardware->device, hardware->type, NULL, NULL, 0) >= 0 ||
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

bool gn_hardware_is_starting(gn_hardware *hardware)
{
    GN_LOCKED(&hardware->lock);
    return hardware->state == STARTING;
}

bool gn_hardware_await(gn_hardware *hardware, gn_error *err)
{
    GN_LOCKED(&hardware->lock);
    while (hardware->state == STARTING)
        gn_wait(&hardware->started, &hardware->lock);
    if (hardware->state != READY && err)
        *err = hardware->failure;
    return hardware->state == READY;
}

bool gn_hardware_check(gn_hardware *hardware, gn_error *err)
{
    return !hardware->required ||
           (gn_hardware_start(hardware, 0, 0) && gn_hardware_await(hardware, err));
}

int gn_hardware_engines(const gn_hardware *hardware)
{
    return hardware->cuda ? gn_cuda_engines(hardware->cuda) : 1;
}

// A session leaves its engine idle while its frame is scored, so there are more sessions.
int gn_hardware_sessions(const gn_hardware *hardware, size_t frame_bytes)
{
    if (!hardware->cuda)
        return BLIND_SESSIONS;
    const size_t fitting =
        gn_cuda_free_memory(hardware->cuda) / 2 / FRAMES_PER_SESSION / frame_bytes;
    const size_t engines = gn_hardware_engines(hardware);
    return (int)CLAMP(MIN(engines + (engines + 1) / 2, fitting), 1, GN_MAX_SESSIONS);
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
    if (in_hardware && hardware->cuda)
        g_string_append_printf(text, " (%s)", gn_cuda_name(hardware->cuda));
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
    if (!hardware->in_hardware || (hardware->cuda && gn_cuda_reports_damage()))
        return NULL;
    return g_strdup_printf(
        "%s%s may conceal damage that " GN_OPT_IS("decoder", "software") " finds.",
        name_of(hardware), hardware->cuda ? " with this FFmpeg" : "");
}

bool gn_hardware_is_exact(enum AVCodecID codec, enum AVPixelFormat format)
{
    return (codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC) &&
           (format == AV_PIX_FMT_YUV420P || format == AV_PIX_FMT_YUVJ420P ||
            format == AV_PIX_FMT_YUV420P10);
}

// libav asks again, without the hardware's format, if that fails to start. Its own way out is to
// decode in software, which would be blind to damage here.
static enum AVPixelFormat insist_on_hardware(AVCodecContext *codec, const enum AVPixelFormat *offer)
{
    gn_session *session = codec->opaque;
    while (*offer != AV_PIX_FMT_NONE && *offer != session->format)
        offer++;
    const bool exact = gn_hardware_is_exact(codec->codec_id, codec->sw_pix_fmt);
    session->refused |= *offer == AV_PIX_FMT_NONE || !exact;
    return session->refused ? AV_PIX_FMT_NONE : *offer;
}

gn_session *gn_session_open(gn_hardware *hardware, AVCodecContext *codec, gn_error *err)
{
    gn_session *session = g_new(gn_session, 1);
    *session = (gn_session){hardware, .format = format_of(hardware->type, codec->codec)};
    codec->opaque = session;
    codec->get_format = insist_on_hardware;
    const bool ok = hardware->cuda
                        ? !!(session->cuda = gn_cuda_session_open(hardware->cuda, codec, err))
                        : (codec->hw_device_ctx = av_buffer_ref(hardware->device)) ||
                              gn_fail(err, GN_ERROR_MEMORY, "out of memory for a session");
    if (!ok)
        g_clear_pointer(&session, g_free);
    return session;
}

void gn_session_close(gn_session *session)
{
    if (session)
        gn_cuda_session_close(session->cuda);
    g_free(session);
}

bool gn_session_has_refused(const gn_session *session)
{
    return session->refused;
}

// libav crops a hardware frame only at the right and the bottom.
bool gn_session_vouches(const gn_session *session, const AVFrame *frame)
{
    return frame->format == session->format && !frame->crop_left && !frame->crop_top &&
           (!session->cuda || gn_cuda_vouches(session->cuda, frame));
}

// A frame with the size and the tags of another, and no pictures yet.
static AVFrame *frame_like(const AVFrame *model, enum AVPixelFormat format)
{
    AVFrame *frame = av_frame_alloc();
    if (!frame || av_frame_copy_props(frame, model) < 0) {
        av_frame_free(&frame);
        return NULL;
    }
    frame->width = model->width;
    frame->height = model->height;
    frame->format = format;
    return frame;
}

static bool give_host_memory(AVFrame *frame, gn_picture_pool *pool, gn_error *err)
{
    const int size =
        frame ? av_image_get_buffer_size(frame->format, frame->width, frame->height, ROW_ALIGNMENT)
              : -1;
    if (size < 0 ||
        !(frame->buf[0] = pool ? gn_picture_pool_take(pool, size) : gn_alloc_picture(NULL, size)))
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory for a frame");
    av_image_fill_arrays(frame->data, frame->linesize, frame->buf[0]->data, frame->format,
                         frame->width, frame->height, ROW_ALIGNMENT);
    return true;
}

static bool park_on_host(const gn_session *session, const AVFrame *frame, AVFrame *parked,
                         gn_picture *luma, gn_error *err)
{
    if (!give_host_memory(parked, session->hardware->pool, err))
        return false;
    luma->planes[0].data = parked->data[0];
    luma->planes[0].stride = parked->linesize[0];
    return av_hwframe_transfer_data(parked, frame, 0) >= 0 ||
           gn_fail(err, GN_ERROR_DEVICE, "a frame cannot be downloaded");
}

static bool replace(AVFrame **frame, AVFrame *by, bool ok)
{
    av_frame_free(ok ? frame : &by);
    if (ok)
        *frame = by;
    return ok;
}

bool gn_session_park(gn_session *session, AVFrame **frame, gn_picture *luma, gn_error *err)
{
    const AVFrame *f = *frame;
    const enum AVPixelFormat layout =
        ((const AVHWFramesContext *)f->hw_frames_ctx->data)->sw_format;
    const bool deep = layout == AV_PIX_FMT_P010;
    if (!deep && layout != AV_PIX_FMT_NV12)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "frames come as %s", av_get_pix_fmt_name(layout));
    *luma = (gn_picture){.planes = {{f->width, f->height, 1, deep ? GN_U16 : GN_U8}},
                         .depth = deep ? 10 : 8,
                         .padding = deep ? 6 : 0,
                         .shift_x = 1,
                         .shift_y = 1};
    AVFrame *parked = frame_like(f, layout);
    return replace(frame, parked,
                   session->cuda && parked
                       ? gn_cuda_park(session->cuda, f, 1 + deep, parked, luma, err)
                       : park_on_host(session, f, parked, luma, err));
}

// `step` is a constant, so that the loops vectorise.
static inline __attribute__((always_inline)) void
unpack_plane(const AVFrame *to, int plane, const AVFrame *from, int step, bool deep)
{
    const int width = AV_CEIL_RSHIFT(to->width, step - 1), first = plane == 2;
    for (int y = 0; y < AV_CEIL_RSHIFT(to->height, step - 1); y++) {
        const uint8_t *restrict in = from->data[step - 1] + (size_t)y * from->linesize[step - 1];
        uint8_t *restrict out = to->data[plane] + (size_t)y * to->linesize[plane];
        for (int x = 0; deep && x < width; x++)
            ((uint16_t *)out)[x] = ((const uint16_t *)in)[step * x + first] >> 6;
        for (int x = 0; !deep && x < width; x++)
            out[x] = in[step * x + first];
    }
}

bool gn_unpark_luma(AVFrame *frame, gn_picture *luma, gn_error *err)
{
    gn_image *plane = &luma->planes[0];
    if (frame->format != AV_PIX_FMT_CUDA || frame->buf[1])
        return true;
    if (!(frame->buf[1] = gn_alloc_picture(NULL, plane->stride * plane->height)))
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory for a frame");
    luma->buffer = NULL;
    plane->data = frame->buf[1]->data;
    return gn_cuda_download(frame, &(AVFrame){{plane->data}, {(int)plane->stride}}, err);
}

bool gn_unpark(AVFrame **frame, int depth, gn_error *err)
{
    const bool deep = depth > 8;
    if ((*frame)->format == AV_PIX_FMT_CUDA) {
        AVFrame *host = frame_like(*frame, deep ? AV_PIX_FMT_P010 : AV_PIX_FMT_NV12);
        if (!replace(frame, host,
                     give_host_memory(host, NULL, err) && gn_cuda_download(*frame, host, err)))
            return false;
    }
    AVFrame *planar = frame_like(*frame, deep ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P);
    const bool ok = give_host_memory(planar, NULL, err);
    if (ok) {
        unpack_plane(planar, 0, *frame, 1, deep);
        unpack_plane(planar, 1, *frame, 2, deep);
        unpack_plane(planar, 2, *frame, 2, deep);
    }
    return replace(frame, planar, ok);
}
