#include "capture/media/video/decoder.h"

#include <libavutil/imgutils.h>
#include <stdatomic.h>

#include "base/error.h"

enum {
    MAX_ERRORS_IN_A_ROW = 1000,
    ROW_ALIGNMENT = 64,
    MARK_ROWS = 16,
    MAX_HELD_BACK = 16,
};

// What is remembered of each packet sent.
typedef struct slot {
    int64_t number, pts;
    bool key, sliced, wanted, damaged, shown, clean;
} slot;

struct gn_decoder {
    gn_decoder_params params;
    AVCodecContext *codec;
    GArray *slots;
    int64_t next_number;
    int64_t first_tag;   // Packets are told apart by their time stamps, which count from this.
    bool marks;          // Its buffers.
    atomic_bool starved; // An allocation has failed, which libav may take for a bad slice.
    bool suspect;        // errno says so, which proves nothing: see gn_container.

    // Judging follows the packets in decoding order.
    unsigned judged, latest_shown;
    bool tainted, leading_tainted;
    int64_t key_number;

    gn_session session;
    int nudges;
    bool drained, ended; // libav has been told the end; or all that is wanted is out without that.
    gn_trouble trouble;
    gn_error failure;
};

// A damaged slice of H.264 or HEVC usually just stops, with no error that reaches the caller. So
// each row of blocks is marked before decoding, and a mark that survives shows a gap. Read as
// 16-bit samples the mark stays within 9 bits.
static const uint8_t mark[16] = {211, 1, 37, 0, 158, 0, 249, 1, 73, 1, 190, 0, 14, 1, 227, 0};

static uint8_t *mark_at(const AVFrame *frame, int width, int y)
{
    const int bytes = av_image_get_linesize(frame->format, width, 0) - (int)sizeof mark;
    return frame->data[0] + (ptrdiff_t)y * frame->linesize[0] + MAX(bytes, 0);
}

static bool has_gap(const AVFrame *frame)
{
    for (int y = frame->height - 1; y >= 0; y -= MARK_ROWS)
        if (memcmp(mark_at(frame, frame->width, y), mark, sizeof mark) == 0)
            return true;
    return false;
}

static int get_marked_buffer(AVCodecContext *codec, AVFrame *frame, G_GNUC_UNUSED int flags)
{
    gn_decoder *decoder = codec->opaque;
    int width = frame->width, height = frame->height, unused[AV_NUM_DATA_POINTERS];
    avcodec_align_dimensions2(codec, &width, &height, unused);
    const int size = av_image_get_buffer_size(frame->format, width, height, ROW_ALIGNMENT);
    if (size < 0)
        return size;
    const int before = errno;
    if (!(frame->buf[0] = gn_picture_pool_take(decoder->params.pool, size))) {
        decoder->starved = true;
        return AVERROR(ENOMEM);
    }
    errno = before;
    av_image_fill_arrays(frame->data, frame->linesize, frame->buf[0]->data, frame->format, width,
                         height, ROW_ALIGNMENT);
    for (int y = MIN(codec->height, height) - 1; y >= 0; y -= MARK_ROWS)
        memcpy(mark_at(frame, MIN(codec->width, width), y), mark, sizeof mark);
    return 0;
}

static void watch_for_damage(gn_decoder *decoder)
{
    AVCodecContext *codec = decoder->codec;
    if (codec->codec_id != AV_CODEC_ID_H264 && codec->codec_id != AV_CODEC_ID_HEVC) {
        codec->err_recognition |= AV_EF_EXPLODE; // With those two, cameras' odd SEI would trip it.
        // Frame threads would report an error late, and make the MPEG-4 decoder abort on one.
        if (decoder->params.counting)
            codec->thread_type = FF_THREAD_SLICE;
        return;
    }
    decoder->marks = true;
    codec->opaque = decoder;
    codec->get_buffer2 = get_marked_buffer;
    // Concealment paints over the marks and flags the frame instead, but frame threads may lose the
    // flag. Without it, H.264's decoder flags every frame that has a second slice.
    if (decoder->params.threads > 1)
        codec->error_concealment = 0;
#if LIBAVCODEC_VERSION_MAJOR < 60
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    codec->thread_safe_callbacks = 1;
    G_GNUC_END_IGNORE_DEPRECATIONS
#endif
}

void gn_decoder_close(gn_decoder *decoder)
{
    if (!decoder)
        return;
    avcodec_free_context(&decoder->codec);
    gn_cuda_session_clear(&decoder->session.cuda);
    g_array_unref(decoder->slots);
    g_free(decoder);
}

static void fail_session(gn_decoder *decoder)
{
    decoder->trouble = GN_FAILED;
    gn_error_prefix(&decoder->failure, "%s", decoder->params.path);
}

static bool open_codec(gn_decoder *decoder, gn_error *err)
{
    const gn_decoder_params *params = &decoder->params;
    const AVCodec *implementation = avcodec_find_decoder(params->codec->codec_id);
    if (!implementation)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s: this FFmpeg has no decoder for %s",
                       params->path, avcodec_get_name(params->codec->codec_id));
    AVCodecContext *codec = decoder->codec = avcodec_alloc_context3(implementation);
    int code = codec ? avcodec_parameters_to_context(codec, params->codec) : AVERROR(ENOMEM);
    if (code >= 0) {
        codec->thread_count = params->threads;
        codec->has_b_frames = MAX(codec->has_b_frames, params->reorder);
        codec->max_pixels = GN_MAX_VIDEO_PIXELS;
        if (!params->hardware)
            watch_for_damage(decoder);
        else if (!gn_session_start(&decoder->session, params->hardware, codec, &decoder->failure))
            fail_session(decoder);
        code = decoder->trouble ? 0 : avcodec_open2(codec, implementation, NULL);
    }
    return code >= 0 || gn_fail_libav(err, code, params->path, "cannot start the decoder");
}

gn_decoder *gn_decoder_open(const gn_decoder_params *params, gn_decoder *used, gn_error *err)
{
    gn_decoder *decoder = used;
    if (used && used->params.threads == params->threads &&
        used->params.reorder == params->reorder && (used->session.device || !used->trouble)) {
        // A flush makes libav's H.264 decoder open a new hardware session, which takes as long as
        // decoding twenty frames. A segment that begins with an IDR picture needs none.
        if (!params->idr || used->drained || used->trouble)
            avcodec_flush_buffers(used->codec);
        *decoder = (gn_decoder){*params,
                                used->codec,
                                used->slots,
                                .session = used->session,
                                .marks = used->marks,
                                .first_tag = used->first_tag + used->slots->len};
        g_array_set_size(decoder->slots, 0);
    } else {
        gn_decoder_close(used);
        decoder = g_new(gn_decoder, 1);
        *decoder = (gn_decoder){*params, .slots = g_array_new(false, false, sizeof(slot))};
        if (!open_codec(decoder, err)) {
            gn_decoder_close(decoder);
            return NULL;
        }
    }
    decoder->next_number = params->first;
    decoder->tainted = true;
    // Started on a key frame that is no IDR picture, the H.264 decoder would withhold the frames
    // that it still has when the packets end. Those that are truly incomplete come out flagged.
    decoder->codec->flags &= ~AV_CODEC_FLAG_OUTPUT_CORRUPT;
    if (params->first && params->codec->codec_id == AV_CODEC_ID_H264)
        decoder->codec->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    return decoder;
}

// Follows each call of libav's decoder, before which errno is cleared. A numbered packet that fails
// shows as a missing frame, which is exact even where threads delay the error. When counting, the
// last packet sent has to take the blame.
static bool survive(gn_decoder *decoder, int code, gn_error *err)
{
    const bool hinted = !decoder->session.device && errno == ENOMEM;
    const bool starved = decoder->starved || (hinted && (code < 0 || gn_memory_is_short()));
    decoder->suspect |= hinted;
    const bool refused = decoder->session.refused;
    if (refused || (decoder->session.device && code == AVERROR_EXTERNAL)) {
        gn_error_set(&decoder->failure, GN_ERROR_DEVICE, "the hardware decoder %s",
                     refused ? "refuses this size or profile, or another session" : "failed");
        fail_session(decoder);
    } else if (decoder->params.tentative && (code < 0 || starved)) {
        decoder->trouble = GN_IN_DOUBT;
    } else if (code == AVERROR(ENOMEM) || starved) {
        return gn_fail_libav(err, AVERROR(ENOMEM), decoder->params.path, "cannot decode");
    }
    const int sent = (int)decoder->slots->len;
    const int in_flight = decoder->marks ? decoder->params.threads : 1;
    if (code < 0 && decoder->params.counting)
        for (int i = MAX(sent - in_flight, 0); i < sent; i++)
            g_array_index(decoder->slots, slot, i).damaged = true;
    return true;
}

static bool is_hit(const gn_decoder *decoder, unsigned index)
{
    if (index >= decoder->slots->len)
        return false;
    const slot *s = &g_array_index(decoder->slots, slot, index);
    return s->damaged || (s->wanted && !s->shown && !decoder->params.counting);
}

static bool lacks_frames(const gn_decoder *decoder)
{
    for (unsigned i = 0; i < decoder->slots->len; i++)
        if (is_hit(decoder, i))
            return true;
    return false;
}

// In place of draining, which only a flush undoes: each repeat of the IDR picture pushes out one of
// the frames that are held back for reordering.
static bool nudge(gn_decoder *decoder, gn_error *err)
{
    if ((decoder->ended = !lacks_frames(decoder) || decoder->nudges++ > MAX_HELD_BACK))
        return true;
    gn_packet *packet = gn_packet_share(decoder->params.idr, err);
    if (!packet)
        return false;
    packet->data->pts = -1;
    packet->data->dts = AV_NOPTS_VALUE;
    errno = 0;
    const int code = avcodec_send_packet(decoder->codec, packet->data);
    gn_packet_free(packet);
    return survive(decoder, code, err);
}

bool gn_decoder_send(gn_decoder *decoder, gn_packet *packet, bool wanted, gn_error *err)
{
    if (!packet && decoder->params.idr)
        return nudge(decoder, err);
    decoder->drained = !packet;
    if (packet) {
        const slot s = {packet->number, packet->data->pts, packet->key, packet->sliced,
                        wanted,         packet->damaged};
        packet->data->pts = decoder->first_tag + decoder->slots->len; // Comes back with the frame.
        packet->data->dts = AV_NOPTS_VALUE;
        g_array_append_val(decoder->slots, s);
    }
    errno = 0;
    const int code = avcodec_send_packet(decoder->codec, packet ? packet->data : NULL);
    gn_packet_free(packet);
    return survive(decoder, code, err);
}

// Enters a frame in its packet's slot. Returns whether it is to be given out.
static bool account_for(gn_decoder *decoder, gn_decoded *decoded)
{
    AVFrame *frame = decoded->frame;
    if (frame->pts < decoder->first_tag || frame->pts - decoder->first_tag >= decoder->slots->len)
        return false;
    decoded->packet = (unsigned)(frame->pts - decoder->first_tag);
    slot *s = &g_array_index(decoder->slots, slot, decoded->packet);
    frame->pts = s->pts;
    if (decoder->params.counting)
        s->number = decoder->next_number;
    if (!s->wanted && !s->key)
        return false;
    s->damaged |=
        frame->flags & AV_FRAME_FLAG_CORRUPT ||
        (frame->decode_error_flags && (decoder->codec->error_concealment || !s->sliced)) ||
        (decoder->marks && has_gap(frame));
    if (decoder->params.tentative &&
        (s->damaged || (s->wanted && s->number != decoder->next_number) ||
         (decoder->session.device && !gn_session_vouches(&decoder->session, frame))))
        decoder->trouble = GN_IN_DOUBT;
    if (decoder->trouble || !s->wanted || s->number < decoder->next_number)
        return false;
    s->shown = true;
    decoded->number = s->number;
    decoder->next_number = s->number + 1;
    decoder->latest_shown = MAX(decoder->latest_shown, decoded->packet);
    return true;
}

// Some decoders overwrite the container's colour tags with a stream's lack of them.
static void inherit_tags(AVFrame *frame, const AVCodecParameters *container)
{
    if (frame->colorspace == AVCOL_SPC_UNSPECIFIED)
        frame->colorspace = container->color_space;
    if (frame->color_primaries == AVCOL_PRI_UNSPECIFIED)
        frame->color_primaries = container->color_primaries;
    if (frame->color_trc == AVCOL_TRC_UNSPECIFIED)
        frame->color_trc = container->color_trc;
}

bool gn_decoder_receive(gn_decoder *decoder, gn_decoded *decoded, gn_error *err)
{
    *decoded = (gn_decoded){av_frame_alloc()};
    int code = AVERROR(ENOMEM);
    bool ok = decoded->frame || gn_fail_libav(err, code, decoder->params.path, "cannot decode");
    for (int errors = 0; ok && !decoder->trouble; errors += code < 0) {
        errno = 0;
        code = decoder->ended ? AVERROR_EOF : avcodec_receive_frame(decoder->codec, decoded->frame);
        const bool empty = code == AVERROR(EAGAIN) || code == AVERROR_EOF;
        ok = survive(decoder, empty ? 0 : code, err) &&
             (errors < MAX_ERRORS_IN_A_ROW ||
              gn_fail_libav(err, code, decoder->params.path, "cannot decode"));
        if (ok && code >= 0 && !decoder->trouble && account_for(decoder, decoded)) {
            inherit_tags(decoded->frame, decoder->params.codec);
            return true;
        }
        if (empty)
            break;
    }
    av_frame_free(&decoded->frame);
    if (decoder->params.tentative && code == AVERROR_EOF && !decoder->trouble &&
        lacks_frames(decoder))
        decoder->trouble = GN_IN_DOUBT;
    // Frames that a failed allocation may have cost are not the file's damage.
    if (ok && !decoder->params.tentative && decoder->suspect && code == AVERROR_EOF &&
        lacks_frames(decoder))
        ok = gn_fail_libav(err, AVERROR(ENOMEM), decoder->params.path, "cannot decode");
    decoded->hungry = code == AVERROR(EAGAIN) && !decoder->trouble;
    return ok;
}

void gn_decoder_park(gn_decoder *decoder, gn_frame *frame, int track)
{
    if (!gn_session_park(&decoder->session, &frame->owners[track], &frame->pictures[track],
                         &decoder->failure))
        fail_session(decoder);
}

gn_trouble gn_decoder_trouble(const gn_decoder *decoder, gn_error *why)
{
    if (decoder->trouble == GN_FAILED)
        *why = decoder->failure;
    return decoder->trouble;
}

// Whether a packet's frame has come out, or is overdue.
static bool is_past(const gn_decoder *decoder, unsigned index)
{
    if (index >= decoder->slots->len)
        return false;
    const slot *s = &g_array_index(decoder->slots, slot, index);
    return decoder->params.counting ? s->shown || index + MAX_HELD_BACK < decoder->latest_shown
                                    : s->number < decoder->next_number;
}

// Damage spreads in decoding order up to the next key frame, and on to the leading frames, which
// follow that one in the stream but are shown before it. The packet ahead of a damaged one is
// distrusted too: a hole that shows at the head of one packet began, unseen, in the tail of the
// last.
static void judge_next(gn_decoder *decoder)
{
    const unsigned i = decoder->judged++;
    slot *s = &g_array_index(decoder->slots, slot, i);
    if (s->key) {
        decoder->leading_tainted = decoder->tainted && i > 0;
        decoder->tainted = false;
        decoder->key_number = s->number;
    }
    const bool leading = s->number >= 0 && s->number < decoder->key_number;
    if (is_hit(decoder, i) || is_hit(decoder, i + 1))
        *(leading ? &decoder->leading_tainted : &decoder->tainted) = true;
    s->clean = s->shown && !decoder->tainted && !(leading && decoder->leading_tainted);
}

gn_health gn_decoder_judge(gn_decoder *decoder, unsigned packet, bool ended, bool thorough)
{
    if (packet >= decoder->slots->len)
        return ended ? GN_DAMAGED : GN_UNSURE;
    const slot *s = &g_array_index(decoder->slots, slot, packet);
    while (decoder->judged <= packet &&
           (ended || (is_past(decoder, decoder->judged) && is_past(decoder, decoder->judged + 1))))
        judge_next(decoder);
    if (decoder->judged > packet)
        return s->clean ? GN_CLEAN : GN_DAMAGED;
    // A tentative decoder has stopped at any damage in the packets that are past.
    return !thorough && decoder->params.tentative && decoder->judged == packet && s->shown
               ? GN_CLEAN
               : GN_UNSURE;
}
