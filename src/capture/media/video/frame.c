#include "capture/media/video/frame.h"

#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "base/error.h"
#include "capture/media/video/session.h"

void gn_frame_free(gn_frame *frame)
{
    for (int i = 0; frame && i < GN_MAX_TRACKS; i++)
        av_frame_free(&frame->owners[i]);
    g_free(frame);
}

gn_frame *gn_frame_share(const gn_frame *frame, gn_error *err)
{
    g_autoptr(gn_frame) copy = g_memdup2(frame, sizeof *frame);
    bool ok = true;
    for (int i = 0; i < frame->tracks; i++)
        ok &= (copy->owners[i] = av_frame_clone(frame->owners[i])) != NULL;
    return ok || gn_fail(err, GN_ERROR_MEMORY, "out of memory for a frame") ? g_steal_pointer(&copy)
                                                                            : NULL;
}

bool gn_frame_download(gn_frame *frame, bool luma_only, gn_error *err)
{
    const bool parked = frame->parked;
    frame->parked &= luma_only;
    for (int i = 0; parked && i < frame->tracks; i++)
        if (!(luma_only ? gn_unpark_luma(frame->owners[i], &frame->pictures[i], err)
                        : gn_unpark(&frame->owners[i], frame->pictures[i].depth, err)) ||
            !gn_frame_describe(frame, i, err))
            return false;
    return true;
}

static bool is_plain_planar(const AVPixFmtDescriptor *format)
{
    const int depth = format->comp[0].depth;
    const bool big_endian = format->flags & AV_PIX_FMT_FLAG_BE;
    return format->nb_components >= 3 && format->comp[1].plane != format->comp[2].plane &&
           depth >= 8 && depth <= 16 && !format->comp[0].shift && format->log2_chroma_w <= 1 &&
           format->log2_chroma_h <= format->log2_chroma_w &&
           (depth == 8 || big_endian == (G_BYTE_ORDER == G_BIG_ENDIAN));
}

// Only unpacks: YUV stays YUV, with its matrix and range.
static bool make_planar(AVFrame **frame, const AVPixFmtDescriptor *format, gn_error *err)
{
    const bool yuv = format->nb_components >= 3 && !(format->flags & AV_PIX_FMT_FLAG_RGB);
    const bool deep = format->comp[0].depth > 8;
    AVFrame *from = *frame, *to = av_frame_alloc();
    struct SwsContext *scaler = NULL;
    if (to && av_frame_copy_props(to, from) >= 0) {
        to->width = from->width;
        to->height = from->height;
        to->format = !yuv ? AV_PIX_FMT_GBRP : deep ? AV_PIX_FMT_YUV444P16 : AV_PIX_FMT_YUV444P;
        scaler = sws_getContext(from->width, from->height, from->format, to->width, to->height,
                                to->format, SWS_POINT | SWS_BITEXACT | SWS_FULL_CHR_H_INP, NULL,
                                NULL, NULL);
    }
    const bool ok = scaler && av_frame_get_buffer(to, 0) >= 0 &&
                    sws_scale(scaler, (const uint8_t *const *)from->data, from->linesize, 0,
                              from->height, to->data, to->linesize) >= 0;
    sws_freeContext(scaler);
    *frame = ok ? to : from;
    av_frame_free(ok ? &from : &to);
    return ok || gn_fail(err, GN_ERROR_UNSUPPORTED, "cannot convert from %s", format->name);
}

static gn_matrix matrix_of(const AVFrame *frame)
{
    switch (frame->colorspace) {
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_SMPTE240M: return GN_MATRIX_BT709;
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
    case AVCOL_SPC_FCC: return GN_MATRIX_BT601;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL: return GN_MATRIX_BT2020;
    default: return frame->height >= 720 ? GN_MATRIX_BT709 : GN_MATRIX_BT601; // As players guess.
    }
}

bool gn_frame_describe(gn_frame *frame, int track, gn_error *err)
{
    const AVFrame *f = frame->owners[track];
    gn_picture *picture = &frame->pictures[track];
    if (frame->parked) {
        picture->planes[1] = picture->planes[2] = picture->planes[0]; // So that cropping is safe.
        picture->matrix = matrix_of(f);
        picture->full_range = f->color_range == AVCOL_RANGE_JPEG;
        return true;
    }
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(f->format);
    if ((!is_plain_planar(format) || f->linesize[0] < 0) &&
        !make_planar(&frame->owners[track], format, err))
        return false;
    f = frame->owners[track];
    format = av_pix_fmt_desc_get(f->format);
    const bool rgb = format->flags & AV_PIX_FMT_FLAG_RGB;
    *picture = (gn_picture){
        .depth = format->comp[0].depth,
        .shift_x = format->log2_chroma_w,
        .shift_y = format->log2_chroma_h,
        .matrix = rgb ? GN_MATRIX_RGB : matrix_of(f),
        .full_range =
            rgb || f->color_range == AVCOL_RANGE_JPEG || g_str_has_prefix(format->name, "yuvj"),
    };
    for (int i = 0; i < 3; i++) {
        picture->planes[i] = (gn_image){
            .width = AV_CEIL_RSHIFT(f->width, i ? picture->shift_x : 0),
            .height = AV_CEIL_RSHIFT(f->height, i ? picture->shift_y : 0),
            .channels = 1,
            .type = picture->depth > 8 ? GN_U16 : GN_U8,
            .stride = f->linesize[format->comp[i].plane],
            .data = f->data[format->comp[i].plane],
        };
    }
    return true;
}
