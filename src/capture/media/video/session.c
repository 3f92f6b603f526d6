#include "capture/media/video/session.h"

#include <libavutil/hwcontext.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include "base/error.h"

enum { ROW_ALIGNMENT = 64 };

enum AVPixelFormat gn_hw_format(enum AVHWDeviceType type, const AVCodec *codec)
{
    const AVCodecHWConfig *config;
    for (int i = 0; codec && (config = avcodec_get_hw_config(codec, i)); i++)
        if (config->device_type == type &&
            config->methods & AV_CODEC_HW_CONFIG_METHOD_HW_DEVICE_CTX)
            return config->pix_fmt;
    return AV_PIX_FMT_NONE;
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

bool gn_session_start(gn_session *session, const gn_hw_device *device, AVCodecContext *codec,
                      gn_error *err)
{
    *session = (gn_session){device, {device->cuda}, gn_hw_format(device->type, codec->codec)};
    codec->opaque = session;
    codec->get_format = insist_on_hardware;
    return device->cuda ? gn_cuda_session_start(&session->cuda, codec, err)
                        : (codec->hw_device_ctx = av_buffer_ref(device->context)) ||
                              gn_fail(err, GN_ERROR_MEMORY, "out of memory for a session");
}

// libav crops a hardware frame only at the right and the bottom.
bool gn_session_vouches(const gn_session *session, const AVFrame *frame)
{
    return frame->format == session->format && !frame->crop_left && !frame->crop_top &&
           (!session->device->cuda || gn_cuda_vouches(&session->cuda, frame));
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
    if (!give_host_memory(parked, session->device->pool, err))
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
                   session->device->cuda && parked
                       ? gn_cuda_park(&session->cuda, f, 1 + deep, parked, luma, err)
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
