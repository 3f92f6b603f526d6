// From libav's frames to gn_picture.
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "base/error.h"
#include "capture/media/video/decoder.h"

void gn_frame_free(gn_frame *frame)
{
    for (int i = 0; frame && i < GN_MAX_TRACKS; i++) {
        AVFrame *owner = frame->owners[i];
        av_frame_free(&owner);
    }
    g_free(frame);
}

gn_frame *gn_frame_share(const gn_frame *frame)
{
    gn_frame *copy = g_new(gn_frame, 1);
    *copy = *frame;
    bool ok = true;
    for (int i = 0; i < frame->tracks; i++)
        ok &= (copy->owners[i] = av_frame_clone(frame->owners[i])) != NULL;
    if (!ok)
        g_clear_pointer(&copy, gn_frame_free);
    return copy;
}

bool gn_frame_complete(gn_frame *frame, gn_error *err)
{
    for (int i = 0; frame->skimmed && i < frame->tracks; i++) {
        AVFrame *owner = frame->owners[i];
        const bool ok = gn_unpark(&owner, frame->pictures[i].depth, err) &&
                        gn_describe_frame(&owner, &frame->pictures[i], err);
        frame->owners[i] = owner;
        if (!ok)
            return false;
    }
    frame->skimmed = false;
    return true;
}

bool gn_frame_is_fleeting(const gn_frame *frame)
{
    return frame->skimmed && !frame->pictures[0].buffer;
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

// The other planes only have to be safe to crop.
void gn_describe_skimmed(const AVFrame *frame, gn_picture *picture)
{
    picture->planes[1] = picture->planes[2] = picture->planes[0];
    picture->matrix = matrix_of(frame);
    picture->full_range = frame->color_range == AVCOL_RANGE_JPEG;
}

bool gn_describe_frame(AVFrame **frame, gn_picture *picture, gn_error *err)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get((*frame)->format);
    if ((!is_plain_planar(format) || (*frame)->linesize[0] < 0) && !make_planar(frame, format, err))
        return false;
    const AVFrame *f = *frame;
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
