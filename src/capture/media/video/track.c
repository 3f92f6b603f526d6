#include "capture/media/video/track.h"

#include <libavutil/opt.h>

#include "base/error.h"
#include "base/parallel.h"
#include "capture/media/video/matroska.h"

enum {
    MAX_REORDER = 16, // No codec shows a frame ahead of more frames that were decoded before it.
    MAX_AHEAD = 256,  // A packet that waits this long for its number has a wild time stamp.
    ZERO_RUN = 32,
    BLAME_LEAD = 2, // A break in a transport stream is blamed on a packet this far before it.
};

struct gn_track {
    const gn_video *video;
    int index;
    gn_container *container;
    AVStream *stream;
    AVCodecParameters *codec;
    AVCodecParserContext *parser; // For H.264 and HEVC.
    AVCodecContext *parser_codec;
    bool is_matroska;
    gn_matroska matroska;
    gn_error failure;

    GQueue ahead;    // Packets read and not taken, in decoding order.
    GQueue waiting;  // Those without a number, by time stamp.
    unsigned window; // How many packets later one may come that is shown sooner.
    int reorder;
    bool ended;
    int64_t keys, latest_pts, last_dts, joint_position;
    int64_t start_pts;  // Of the recording's first frame, until that has been numbered.
    int64_t broken_pts; // A packet that is shown before this is predicted from across a hole.
    char complaint[AV_ERROR_MAX_STRING_SIZE];

    gn_mutex lock;
    GArray *times;      // Of the frames that have been numbered.
    int64_t origin_pts; // The clock was last set at this time stamp,
    double origin_time; // to this time.
};

gn_packet *gn_packet_share(const gn_packet *packet, gn_error *err)
{
    gn_packet *copy = g_new(gn_packet, 1);
    *copy = *packet;
    if (!(copy->data = av_packet_clone(packet->data))) {
        gn_error_set(err, GN_ERROR_MEMORY, "out of memory for a packet");
        g_clear_pointer(&copy, g_free);
    }
    return copy;
}

void gn_packet_free(gn_packet *packet)
{
    if (packet)
        av_packet_free(&packet->data);
    g_free(packet);
}

void gn_track_close(gn_track *track)
{
    if (!track)
        return;
    g_queue_clear(&track->waiting);
    g_queue_clear_full(&track->ahead, (GDestroyNotify)gn_packet_free);
    av_parser_close(track->parser);
    avcodec_free_context(&track->parser_codec);
    avcodec_parameters_free(&track->codec);
    gn_container_close(track->container);
    g_array_unref(track->times);
    g_free(track);
}

static bool read_codec(gn_track *track)
{
    const AVCodecParameters *codec = track->stream->codecpar;
    const AVCodecDescriptor *kind = avcodec_descriptor_get(codec->codec_id);
    track->window = kind && kind->props & AV_CODEC_PROP_REORDER ? MAX_REORDER : 0;
    if (!(track->codec = avcodec_parameters_alloc()) ||
        avcodec_parameters_copy(track->codec, codec) < 0)
        return false;
    if (codec->codec_id != AV_CODEC_ID_H264 && codec->codec_id != AV_CODEC_ID_HEVC)
        return true;
    if (!(track->parser = av_parser_init(codec->codec_id)))
        return false;
    track->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    return (track->parser_codec = avcodec_alloc_context3(NULL)) &&
           avcodec_parameters_to_context(track->parser_codec, codec) >= 0;
}

gn_track *gn_track_open(const gn_video *video, int index, gn_error *err)
{
    const char *path = video->paths[index];
    g_autoptr(gn_track) track = g_new(gn_track, 1);
    *track = (gn_track){video, index, gn_container_open(path, err), .lock = GN_MUTEX_INIT,
                        .times = g_array_new(false, false, sizeof(double))};
    track->latest_pts = track->last_dts = track->broken_pts = track->origin_pts = AV_NOPTS_VALUE;
    track->start_pts = video->first_pts[index];
    if (!track->container)
        return NULL;
    const AVFormatContext *format = track->container->format;
    track->is_matroska = g_str_has_prefix(format->iformat->name, "matroska");
    for (int i = 0; i < (int)format->nb_streams; i++) {
        if (i == video->streams[index])
            track->stream = format->streams[i];
        else
            format->streams[i]->discard = AVDISCARD_ALL;
    }
    const bool ok =
        track->stream && track->container->size == video->sizes[index]
            ? read_codec(track) || gn_fail_libav(err, AVERROR(ENOMEM), path, "cannot read")
            : gn_fail(err, GN_ERROR_IO, "%s: the file changed while it was read", path);
    return ok ? g_steal_pointer(&track) : NULL;
}

const AVCodecParameters *gn_track_codec(const gn_track *track)
{
    return track->codec;
}

static const AVCodecParserContext *parse(gn_track *track, const AVPacket *data)
{
    uint8_t *unused;
    int unused_size;
    av_parser_parse2(track->parser, track->parser_codec, &unused, &unused_size, data->data,
                     data->size, data->pts, data->dts, data->pos);
    return track->parser;
}

// Containers also flag the predicted frames at which a gradual refresh begins.
static bool is_key(gn_track *track, const AVPacket *data)
{
    if (!(data->flags & AV_PKT_FLAG_KEY))
        return false;
    return !track->keys++ || !track->parser || parse(track, data)->pict_type == AV_PICTURE_TYPE_I;
}

// Looks at the first two slices of H.264. Units follow their lengths, as in MP4, or else start
// codes.
static void read_slices(const AVCodecParameters *codec, gn_packet *packet)
{
    enum { FIRST_SLICE_TYPE = 1, IDR_TYPE = 5 };
    const int prefix =
        codec->extradata_size > 4 && codec->extradata[0] == 1 ? (codec->extradata[4] & 3) + 1 : 0;
    const uint8_t *const bytes = packet->data->data;
    const int64_t size = packet->data->size;
    for (int64_t at = 0, slices = 0; slices < 2 && at + 4 < size;) {
        const uint8_t *start = prefix ? bytes + at : memmem(bytes + at, size - at - 1, "\0\0\1", 3);
        if (!start)
            break;
        const int type = start[prefix ? prefix : 3] & 31;
        if (type >= FIRST_SLICE_TYPE && type <= IDR_TYPE) {
            packet->idr = packet->key && type == IDR_TYPE;
            packet->sliced = slices++;
        }
        int64_t length = 0;
        for (int i = 0; i < prefix; i++)
            length = length << 8 | start[i];
        at = start - bytes + (prefix ? prefix + length : 3);
    }
}

// A bad sector or an unfinished copy leaves zeros, which an arithmetic decoder takes without
// complaint. Inside a unit of H.264 or HEVC they are escaped; only padding may hold a run of them.
static bool has_hole(const AVPacket *data)
{
    static const uint8_t zeros[ZERO_RUN];
    const uint8_t *const end = data->data + data->size;
    if (memcmp(data->data, zeros, MIN(data->size, 8)) == 0) // No length and no start code is so.
        return true;
    for (const uint8_t *p = data->data; end - p >= ZERO_RUN; p += ZERO_RUN) {
        if (memcmp(p, zeros, ZERO_RUN) != 0)
            continue;
        while (p < end && !*p)
            p++;
        if (p == end || *p != 1) // Otherwise a start code follows.
            return p != end;
    }
    return false;
}

static double seconds_between(const gn_track *track, int64_t from, int64_t to)
{
    return ((double)to - (double)from) * av_q2d(track->stream->time_base);
}

double gn_track_time(gn_track *track, int64_t number)
{
    GN_LOCKED(&track->lock);
    const int64_t known = MIN(number, (int64_t)track->times->len - 1);
    return known < 0 ? (double)number / track->video->rate
                     : g_array_index(track->times, double, known) +
                           (double)(number - known) / track->video->rate;
}

// Times always rise: where a stamp is missing or goes back, the frame rate takes over.
static void give_number(gn_track *track, gn_packet *packet)
{
    const int64_t pts = packet->data->pts, number = packet->number = track->times->len;
    double time = track->origin_time + seconds_between(track, track->origin_pts, pts);
    if (pts == AV_NOPTS_VALUE) {
        time = gn_track_time(track, number);
    } else if (track->origin_pts == AV_NOPTS_VALUE || time <= gn_track_time(track, number - 1)) {
        time = track->origin_time = gn_track_time(track, number);
        track->origin_pts = pts;
    }
    track->start_pts = AV_NOPTS_VALUE;
    GN_LOCKED(&track->lock);
    g_array_append_val(track->times, time);
}

static void number_earliest(gn_track *track, unsigned leave)
{
    while (track->waiting.length > leave)
        give_number(track, g_queue_pop_head(&track->waiting));
}

static int compare_order(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return ((const gn_packet *)a)->order <= ((const gn_packet *)b)->order ? -1 : 1;
}

static void await_number(gn_track *track, gn_packet *packet)
{
    if (packet->data->flags & AV_PKT_FLAG_DISCARD ||
        (!packet->joint && packet->order < track->start_pts)) {
        packet->number = GN_NOT_SHOWN;
        return;
    }
    // A key frame is shown after all that came before, even where joined files restart the clock.
    if (packet->key)
        number_earliest(track, 0);
    if (packet->joint)
        track->start_pts = packet->order;
    track->latest_pts = packet->key ? packet->order : MAX(track->latest_pts, packet->order);
    g_queue_insert_sorted(&track->waiting, packet, compare_order, NULL);
    number_earliest(track, track->ahead.length < MAX_AHEAD ? track->window : 0);
}

static void measure_reorder(gn_track *track, const gn_packet *packet)
{
    int later = 0, looked = 0;
    for (const GList *link = track->ahead.tail; link && !packet->key && looked++ < MAX_REORDER;
         link = link->prev) {
        const gn_packet *earlier = link->data;
        later += packet->data->pts != AV_NOPTS_VALUE && earlier->data->pts > packet->data->pts;
        if (earlier->key)
            break;
    }
    track->reorder = MAX(track->reorder, later);
}

// Whether a packet of a transport stream has the counter with which muxers begin.
static bool restarts_counter(const gn_track *track, const AVPacket *data)
{
    enum { UNIT = 188, COUNTER_AT = 3 };
    int64_t unit; // With what some formats add to each.
    uint8_t counter = 1;
    if (av_opt_get_int(track->container->format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &unit) >=
            0 &&
        data->pos >= 0)
        gn_container_peek(track->container, data->pos + unit - UNIT + COUNTER_AT, &counter, 1);
    return counter % 16 == 0;
}

// Returns whether a transport stream breaks before this packet. Where files were joined, the
// demuxer takes the jump in its counter for a loss, but what comes before a joint is as sound as
// the end of any file. Parts whose clock runs on are one recording.
static bool follows_break(gn_track *track, gn_packet *packet)
{
    const int64_t dts = packet->data->dts;
    const double step = dts == AV_NOPTS_VALUE || track->last_dts == AV_NOPTS_VALUE
                            ? 0
                            : seconds_between(track, track->last_dts, dts);
    track->last_dts = dts;
    gn_packet *blamed = g_queue_peek_nth(&track->ahead, track->ahead.length - BLAME_LEAD);
    const bool breaks = blamed && blamed->data->flags & AV_PKT_FLAG_CORRUPT;
    const bool excused =
        breaks && packet->key && (step < 0 || restarts_counter(track, packet->data));
    if (excused)
        blamed->damaged = track->parser && has_hole(blamed->data);
    packet->joint = packet->key && track->container->format->iformat->flags & AVFMT_TS_DISCONT &&
                    (step < 0 || (excused && step > 2 / track->video->rate));
    if (packet->joint)
        track->joint_position = packet->data->pos;
    return breaks && !excused;
}

static void add_packet(gn_track *track, AVPacket *data, bool follows_hole)
{
    gn_packet *packet = g_new(gn_packet, 1);
    *packet = (gn_packet){
        .data = data,
        .number = GN_UNNUMBERED,
        .order = data->pts == AV_NOPTS_VALUE ? track->latest_pts : data->pts,
        .key = is_key(track, data),
        .damaged = data->flags & AV_PKT_FLAG_CORRUPT || (track->parser && has_hole(data)),
    };
    if (track->codec->codec_id == AV_CODEC_ID_H264)
        read_slices(track->codec, packet);
    follows_hole |= follows_break(track, packet);
    if (packet->key)
        track->broken_pts = follows_hole ? packet->order : AV_NOPTS_VALUE;
    else
        packet->damaged |= follows_hole || packet->order < track->broken_pts;
    measure_reorder(track, packet);
    g_queue_push_tail(&track->ahead, packet);
    await_number(track, packet);
}

static bool is_cut_short(const gn_track *track)
{
    const int entries = avformat_index_get_entries_count(track->stream);
    const AVIndexEntry *last = avformat_index_get_entry(track->stream, entries - 1);
    return MAX(track->matroska.end, last ? last->pos + last->size : 0) > track->container->size;
}

static void complain(gn_track *track, const char *complaint)
{
    if (!*track->complaint)
        g_strlcpy(track->complaint, complaint, sizeof track->complaint);
    if (!track->ended || !is_cut_short(track))
        gn_container_confirm(track->container, &track->failure);
}

static void reach_end(gn_track *track, int code)
{
    track->ended = true;
    number_earliest(track, 0);
    const bool whole =
        !track->is_matroska ||
        gn_matroska_advance(&track->matroska, track->container, track->container->size);
    if (is_cut_short(track))
        complain(track, "the file ends early");
    else if (!whole || code != AVERROR_EOF)
        complain(track, whole ? av_err2str(code) : "the file's end is not valid");
}

static void read_packet(gn_track *track)
{
    gn_container *container = track->container;
    AVPacket *data = av_packet_alloc();
    int code;
    const bool ok = gn_container_read(container, data, &code, &track->failure);
    // If a joint changes the video's number, the last packet before it comes at the file's end.
    if (ok && code >= 0 && data->stream_index == track->stream->index && data->size &&
        (data->pos < 0 || data->pos >= track->joint_position)) {
        const bool follows_hole =
            track->is_matroska && !gn_matroska_advance(&track->matroska, container, data->pos);
        add_packet(track, g_steal_pointer(&data), follows_hole);
        if (follows_hole)
            complain(track, "the file has a hole");
    } else if (ok && code < 0 && code != AVERROR(EAGAIN)) {
        reach_end(track, code);
    }
    av_packet_free(&data);
    if (container->failure.status)
        track->failure = container->failure;
}

// Whether the packets that follow can change nothing about this one.
static bool is_settled(const gn_packet *packet, unsigned following)
{
    return packet->number != GN_UNNUMBERED && (!packet->damaged || following >= BLAME_LEAD);
}

bool gn_track_peek(gn_track *track, unsigned ahead, const gn_packet **packet, gn_error *err)
{
    while (!track->failure.status) {
        *packet = g_queue_peek_nth(&track->ahead, ahead);
        if (track->ended || (*packet && is_settled(*packet, track->ahead.length - ahead - 1)))
            return true;
        read_packet(track);
    }
    if (err)
        *err = track->failure;
    return false;
}

gn_packet *gn_track_take(gn_track *track)
{
    return g_queue_pop_head(&track->ahead);
}

int64_t gn_track_count(const gn_track *track)
{
    return track->times->len;
}

// NULL also after a failure, which the next peek reports.
static const gn_packet *look_at(gn_track *track, unsigned ahead)
{
    const gn_packet *packet;
    return gn_track_peek(track, ahead, &packet, NULL) ? packet : NULL;
}

int gn_track_reorder(gn_track *track)
{
    look_at(track, track->window);
    return track->reorder;
}

const char *gn_track_complaint(const gn_track *track)
{
    return *track->complaint ? track->complaint : NULL;
}

enum AVPixelFormat gn_track_format(gn_track *track)
{
    const gn_packet *first = look_at(track, 0);
    const int known = track->codec->format;
    return known == AV_PIX_FMT_NONE && track->parser && first ? parse(track, first->data)->format
                                                              : known;
}

bool gn_track_starts_plainly(gn_track *track, int64_t *pts)
{
    const gn_packet *first = look_at(track, 0), *other;
    if (!first || !first->key || first->damaged || first->data->flags & AV_PKT_FLAG_DISCARD)
        return false;
    for (unsigned i = 1; i <= track->window && (other = look_at(track, i)); i++)
        if (other->data->pts <= first->data->pts)
            return false;
    *pts = first->data->pts;
    return true;
}

// A raw stream that was put into a container often has time stamps in decoding order.
bool gn_track_can_be_numbered(gn_track *track)
{
    const enum AVCodecID id = track->codec->codec_id;
    const AVCodecDescriptor *kind = avcodec_descriptor_get(id);
    if (!track->parser && id != AV_CODEC_ID_AV1 && id != AV_CODEC_ID_VP9 &&
        !(kind && kind->props & AV_CODEC_PROP_INTRA_ONLY))
        return false;
    const gn_packet *packet;
    int64_t last_pts = 0;
    int last_order = 0;
    for (unsigned i = 0; i <= track->window && (packet = look_at(track, i)); i++) {
        const int64_t pts = packet->data->pts;
        if (pts == AV_NOPTS_VALUE)
            return false;
        if (!track->parser)
            break;
        const AVCodecParserContext *picture = parse(track, packet->data);
        const int order = picture->output_picture_number;
        if (picture->picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD ||
            (i && !packet->key && order < last_order && pts >= last_pts))
            return false;
        last_pts = pts;
        last_order = order;
    }
    return true;
}
