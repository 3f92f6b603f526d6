#include "capture/media/video/decoder.h"

#include <libavutil/imgutils.h>

#include "base/error.h"

enum {
    MAX_VIDEO_PIXELS = 1 << 28,
    MAX_ERRORS_IN_A_ROW = 1000,
    ROW_ALIGNMENT = 64,
    MARK_ROWS = 16,
    MAX_HELD_BACK = 16,
};

// What is remembered of each packet sent.
typedef struct slot {
    int64_t number, pts;
    bool key, wanted, damaged, shown;
} slot;

struct gn_decoder {
    gn_decoder_params params;
    AVCodecContext *codec;
    GArray *slots;
    int64_t next_number;
    int64_t first_tag; // Packets are told apart by their time stamps, which count from this.
    bool marks;        // Its buffers.

    gn_session *session; // NULL in software.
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
    int width = frame->width, height = frame->height, unused[AV_NUM_DATA_POINTERS];
    avcodec_align_dimensions2(codec, &width, &height, unused);
    const int size = av_image_get_buffer_size(frame->format, width, height, ROW_ALIGNMENT);
    if (size < 0)
        return size;
    if (!(frame->buf[0] = gn_picture_pool_take(codec->opaque, size)))
        return AVERROR(ENOMEM);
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
    codec->opaque = decoder->params.pool;
    codec->get_buffer2 = get_marked_buffer;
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
    gn_session_close(decoder->session);
    g_array_unref(decoder->slots);
    g_free(decoder);
}

// Returns true, since trouble is no error.
static bool fail_session(gn_decoder *decoder)
{
    decoder->trouble = GN_FAILED;
    gn_error_prefix(&decoder->failure, "%s", decoder->params.path);
    return true;
}

static bool open_codec(gn_decoder *decoder, gn_error *err)
{
    const gn_decoder_params *params = &decoder->params;
    const AVCodec *implementation = avcodec_find_decoder(params->codec->codec_id);
    if (!implementation)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s: this FFmpeg has no decoder for %s",
                       params->path, avcodec_get_name(params->codec->codec_id));
    if ((int64_t)params->codec->width * params->codec->height > MAX_VIDEO_PIXELS)
        return gn_fail(err, GN_ERROR_LIMIT, "%s: %dx%d is over the limit of %d pixels",
                       params->path, params->codec->width, params->codec->height, MAX_VIDEO_PIXELS);
    AVCodecContext *codec = decoder->codec = avcodec_alloc_context3(implementation);
    int code = codec ? avcodec_parameters_to_context(codec, params->codec) : AVERROR(ENOMEM);
    if (code >= 0) {
        codec->thread_count = params->threads;
        codec->has_b_frames = MAX(codec->has_b_frames, params->reorder);
        codec->max_pixels = MAX_VIDEO_PIXELS;
        if (!params->hardware)
            watch_for_damage(decoder);
        else if (!(decoder->session = gn_session_open(params->hardware, codec, &decoder->failure)))
            return fail_session(decoder);
        code = avcodec_open2(codec, implementation, NULL);
    }
    return code >= 0 || gn_fail_libav(err, code, params->path, "cannot start the decoder");
}

// A flush makes libav's H.264 decoder open a new hardware session, which takes as long as decoding
// twenty frames. Between stretches that begin with an IDR picture, there need be none.
static void start_afresh(gn_decoder *decoder, const gn_decoder_params *params)
{
    if (!params->idr || decoder->drained || decoder->trouble)
        avcodec_flush_buffers(decoder->codec);
    decoder->params = *params;
    decoder->first_tag += decoder->slots->len;
    g_array_set_size(decoder->slots, 0);
    decoder->next_number = params->first;
    decoder->nudges = 0;
    decoder->drained = decoder->ended = false;
    decoder->trouble = GN_NO_TROUBLE;
}

gn_decoder *gn_decoder_open(const gn_decoder_params *params, gn_decoder *used, gn_error *err)
{
    if (used && used->params.threads == params->threads &&
        used->params.reorder == params->reorder) {
        start_afresh(used, params);
        return used;
    }
    gn_decoder_close(used);
    gn_decoder *decoder = g_new(gn_decoder, 1);
    *decoder = (gn_decoder){*params, .slots = g_array_new(false, false, sizeof(slot)),
                            .next_number = params->first};
    if (!open_codec(decoder, err))
        g_clear_pointer(&decoder, gn_decoder_close);
    return decoder;
}

static void diagnose_hardware(gn_decoder *decoder, int code)
{
    const bool refused = gn_session_has_refused(decoder->session);
    if (refused || code == AVERROR_EXTERNAL) {
        gn_error_set(&decoder->failure, GN_ERROR_DEVICE, "the hardware decoder %s",
                     refused ? "refuses this size or profile, or another session" : "failed");
        fail_session(decoder);
    } else if (code < 0) {
        decoder->trouble = GN_IN_DOUBT;
    }
}

// A numbered packet that fails shows as a missing frame, which is exact even where threads delay
// the error. When counting, the last packet sent has to take the blame.
static bool survive(gn_decoder *decoder, int code, gn_error *err)
{
    if (decoder->session)
        diagnose_hardware(decoder, code);
    else if (code == AVERROR(ENOMEM))
        return gn_fail_libav(err, code, decoder->params.path, "cannot decode");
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
        const slot s = {packet->number, packet->data->pts, packet->key, wanted, packet->damaged};
        packet->data->pts = decoder->first_tag + decoder->slots->len; // Comes back with the frame.
        packet->data->dts = AV_NOPTS_VALUE;
        g_array_append_val(decoder->slots, s);
    }
    const int code = avcodec_send_packet(decoder->codec, packet ? packet->data : NULL);
    gn_packet_free(packet);
    return survive(decoder, code, err);
}

// Enters a frame in its packet's slot. Returns its number, or GN_NOT_SHOWN if it is not wanted.
static int64_t account_for(gn_decoder *decoder, AVFrame *frame)
{
    if (frame->pts < decoder->first_tag || frame->pts - decoder->first_tag >= decoder->slots->len)
        return GN_NOT_SHOWN;
    slot *s = &g_array_index(decoder->slots, slot, frame->pts - decoder->first_tag);
    frame->pts = s->pts;
    if (decoder->params.counting)
        s->number = decoder->next_number;
    if (s->wanted || s->key)
        s->damaged |= frame->flags & AV_FRAME_FLAG_CORRUPT || frame->decode_error_flags ||
                      (decoder->marks && has_gap(frame));
    if (decoder->session && (s->damaged || (s->wanted && s->number != decoder->next_number) ||
                             !gn_session_vouches(decoder->session, frame))) {
        decoder->trouble = GN_IN_DOUBT;
        return GN_NOT_SHOWN;
    }
    if (!s->wanted || s->number < decoder->next_number)
        return GN_NOT_SHOWN;
    s->shown = true;
    decoder->next_number = s->number + 1;
    return s->number;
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
    AVFrame *frame = av_frame_alloc();
    int code = AVERROR(ENOMEM);
    for (int errors = 0; frame && !decoder->trouble && errors < MAX_ERRORS_IN_A_ROW;
         errors += code < 0) {
        code = decoder->ended ? AVERROR_EOF : avcodec_receive_frame(decoder->codec, frame);
        const int64_t number = code >= 0 ? account_for(decoder, frame) : GN_NOT_SHOWN;
        if (number >= 0) {
            inherit_tags(frame, decoder->params.codec);
            *decoded = (gn_decoded){GN_DECODED_FRAME, frame, number};
            return true;
        }
        if (code == AVERROR(EAGAIN) || code == AVERROR_EOF || !survive(decoder, code, NULL))
            break;
    }
    av_frame_free(&frame);
    if (decoder->session && code == AVERROR_EOF && lacks_frames(decoder))
        decoder->trouble = GN_IN_DOUBT;
    code = decoder->trouble ? AVERROR_EOF : code;
    *decoded = (gn_decoded){code == AVERROR_EOF ? GN_DECODED_ALL : GN_DECODED_HUNGRY};
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ||
           gn_fail_libav(err, code, decoder->params.path, "cannot decode");
}

bool gn_decoder_describe(gn_decoder *decoder, AVFrame **frame, bool whole, gn_picture *picture,
                         gn_error *err)
{
    if (decoder->session &&
        (!gn_session_park(decoder->session, frame, picture, &decoder->failure) ||
         (whole && !gn_unpark(frame, picture->depth, &decoder->failure))))
        return fail_session(decoder);
    if (!decoder->session || whole)
        return gn_describe_frame(frame, picture, err);
    gn_describe_skimmed(*frame, picture);
    return true;
}

gn_trouble gn_decoder_trouble(const gn_decoder *decoder, gn_error *why)
{
    if (decoder->trouble == GN_FAILED)
        *why = decoder->failure;
    return decoder->trouble;
}

bool gn_decoder_has_seen_damage(const gn_decoder *decoder)
{
    for (unsigned i = 0; i < decoder->slots->len; i++)
        if (g_array_index(decoder->slots, slot, i).damaged)
            return true;
    return false;
}

// Damage spreads in decoding order up to the next key frame, and on to the frames that follow
// that one in the stream but are shown before it. The packet ahead of a damaged one is distrusted
// too: a hole that shows at the head of one packet began, unseen, in the tail of the last.
void gn_decoder_vouch(const gn_decoder *decoder, int64_t first, int64_t end, uint8_t *votes)
{
    bool tainted = true, leaders_tainted = false;
    int64_t key_number = 0;
    for (unsigned i = 0; i < decoder->slots->len; i++) {
        const slot *s = &g_array_index(decoder->slots, slot, i);
        if (s->key) {
            leaders_tainted = tainted && i > 0;
            tainted = false;
            key_number = s->number;
        }
        const bool leads = s->number >= 0 && s->number < key_number;
        if (is_hit(decoder, i) || is_hit(decoder, i + 1))
            *(leads ? &leaders_tainted : &tainted) = true;
        if (s->shown && !tainted && !(leads && leaders_tainted) && s->number >= first &&
            s->number < end)
            votes[s->number - first]++;
    }
}
