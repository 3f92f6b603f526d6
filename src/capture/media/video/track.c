#include "capture/media/video/track.h"

#include <libavutil/opt.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/parallel.h"

enum {
    MAX_REORDER = 16, // No codec shows a frame ahead of more frames that were decoded before it.
    MAX_AHEAD = 256,  // A packet that waits this long for its number has a wild time stamp.
    ZERO_RUN = 32,
    BLAME_LEAD = 2, // A break in a transport stream is blamed on a packet this far before it.
};

struct gn_track {
    const char *path;
    AVFormatContext *container;
    AVStream *stream;
    AVCodecParserContext *parser; // For H.264 and HEVC.
    AVCodecContext *parser_codec;

    GQueue ahead;    // Packets read and not taken, in decoding order.
    GQueue waiting;  // Those without a number, by time stamp.
    unsigned window; // How many packets later one may come that is shown sooner.
    int reorder;
    bool numbering, ended, damage_follows;
    int64_t count, keys, first_pts, latest_pts;
    char *complaint;
};

static _Thread_local gn_track *reading;

// libav has one log for the whole process. It is silenced, but for what a demuxer says of a file:
// that is the only sign of a Matroska file with a hole or without its end.
static void on_libav_log(void *source, int level, const char *format, va_list args)
{
    if (!reading || source != reading->container || level > AV_LOG_ERROR)
        return;
    reading->damage_follows = true;
    if (!reading->complaint)
        reading->complaint = g_strchomp(g_strdup_vprintf(format, args));
}

static void take_over_libav_log(void)
{
    av_log_set_callback(on_libav_log);
}

void gn_libav_silence(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, take_over_libav_log);
}

bool gn_fail_libav(gn_error *err, int code, const char *path, const char *doing)
{
    const gn_status status = code == AVERROR(ENOMEM) ? GN_ERROR_MEMORY : GN_ERROR_FORMAT;
    return gn_fail(err, status, "%s: %s: %s", path, doing, av_err2str(code));
}

static bool check_file(const char *path, gn_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return gn_fail_errno(err, "%s", path);
    if (!S_ISREG(info.st_mode))
        return gn_fail(err, GN_ERROR_IO, "%s: not a regular file", path);
    return info.st_size > 0 || gn_fail(err, GN_ERROR_FORMAT, "%s: the file is empty", path);
}

static bool header_suffices(const AVFormatContext *container)
{
    for (unsigned i = 0; i < container->nb_streams; i++) {
        const AVCodecParameters *codec = container->streams[i]->codecpar;
        if (codec->codec_type == AVMEDIA_TYPE_VIDEO && !codec->width)
            return false;
    }
    return !(container->ctx_flags & AVFMTCTX_NOHEADER);
}

AVFormatContext *gn_container_open(const char *path, gn_error *err)
{
    gn_libav_silence();
    if (!check_file(path, err))
        return NULL;

    // Playlists and image patterns are left out: they would open other files.
    AVDictionary *options = NULL;
    av_dict_set(&options, "protocol_whitelist", "file", 0);
    av_dict_set(&options, "format_whitelist",
                "mov,matroska,mpegts,mpeg,avi,mxf,flv,asf,ogg,nut,ivf,obu,h264,hevc,yuv4mpegpipe",
                0);
    g_autofree char *url = g_strconcat("file:", path, NULL);
    AVFormatContext *container = NULL;
    int code = avformat_open_input(&container, url, NULL, &options);
    av_dict_free(&options);
    // The search for stream parameters decodes frames, which takes as long as a short job.
    if (code >= 0 && !header_suffices(container))
        code = avformat_find_stream_info(container, NULL);
    if (code >= 0)
        return container;
    avformat_close_input(&container);
    if (code == AVERROR_INVALIDDATA || code == AVERROR_EOF || code == AVERROR(EINVAL))
        gn_error_set(err, GN_ERROR_FORMAT, "%s: not a video file, or cut off before its index",
                     path);
    else
        gn_fail_libav(err, code, path, "cannot open the video");
    return NULL;
}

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
    avformat_close_input(&track->container);
    g_free(track->complaint);
    g_free(track);
}

static bool open_parser(gn_track *track, gn_error *err)
{
    const AVCodecParameters *codec = track->stream->codecpar;
    if (codec->codec_id != AV_CODEC_ID_H264 && codec->codec_id != AV_CODEC_ID_HEVC)
        return true;
    track->parser = av_parser_init(codec->codec_id);
    track->parser_codec = avcodec_alloc_context3(NULL);
    if (!track->parser || !track->parser_codec ||
        avcodec_parameters_to_context(track->parser_codec, codec) < 0)
        return gn_fail_libav(err, AVERROR(ENOMEM), track->path, "cannot parse the video");
    track->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    track->window = MAX_REORDER;
    return true;
}

gn_track *gn_track_open(const gn_video *video, int index, gn_error *err)
{
    g_autoptr(gn_track) track = g_new0(gn_track, 1);
    track->path = video->paths[index];
    track->numbering = !video->must_count;
    track->first_pts = video->first_pts[index];
    track->latest_pts = INT64_MIN;
    if (!(track->container = gn_container_open(track->path, err)))
        return NULL;
    for (int i = 0; i < (int)track->container->nb_streams; i++) {
        if (i == video->streams[index])
            track->stream = track->container->streams[i];
        else
            track->container->streams[i]->discard = AVDISCARD_ALL;
    }
    if (!track->stream) {
        gn_error_set(err, GN_ERROR_IO, "%s: the file changed while it was read", track->path);
        return NULL;
    }
    return open_parser(track, err) ? g_steal_pointer(&track) : NULL;
}

const AVStream *gn_track_stream(const gn_track *track)
{
    return track->stream;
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

// The first slice's type tells. Units follow their lengths, as in MP4, or else start codes.
static bool is_idr(const AVCodecParameters *codec, const AVPacket *data)
{
    enum { FIRST_SLICE_TYPE = 1, IDR_TYPE = 5 };
    const int prefix =
        codec->extradata_size > 4 && codec->extradata[0] == 1 ? (codec->extradata[4] & 3) + 1 : 0;
    const uint8_t *const bytes = data->data;
    for (int64_t at = 0; codec->codec_id == AV_CODEC_ID_H264 && at + 4 < data->size;) {
        const int type = prefix                                 ? bytes[at + prefix] & 31
                         : memcmp(bytes + at, "\0\0\1", 3) == 0 ? bytes[at + 3] & 31
                                                                : 0;
        if (type >= FIRST_SLICE_TYPE && type <= IDR_TYPE)
            return type == IDR_TYPE;
        int64_t length = 0;
        for (int i = 0; i < prefix; i++)
            length = length << 8 | bytes[at + i];
        at += prefix ? prefix + length : 1;
    }
    return false;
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

static int compare_times(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return ((const gn_packet *)a)->data->pts <= ((const gn_packet *)b)->data->pts ? -1 : 1;
}

static void number_earliest(gn_track *track, unsigned leave)
{
    while (track->waiting.length > leave)
        ((gn_packet *)g_queue_pop_head(&track->waiting))->number = track->count++;
}

static void await_number(gn_track *track, gn_packet *packet)
{
    AVPacket *data = packet->data;
    if (data->pts == AV_NOPTS_VALUE)
        data->pts = track->latest_pts;
    if (data->flags & AV_PKT_FLAG_DISCARD || (!track->count && data->pts < track->first_pts)) {
        packet->number = GN_NOT_SHOWN;
        return;
    }
    // A key frame is shown after all that came before, even where joined files restart the clock.
    if (packet->key) {
        number_earliest(track, 0);
        track->latest_pts = data->pts;
    }
    track->latest_pts = MAX(track->latest_pts, data->pts);
    g_queue_insert_sorted(&track->waiting, packet, compare_times, NULL);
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
    AVIOContext *file = track->container->pb;
    int64_t unit; // With what some formats add to each.
    if (av_opt_get_int(track->container, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &unit) < 0)
        return false;
    const int64_t here = avio_tell(file);
    const bool restarts = avio_seek(file, data->pos + unit - UNIT + COUNTER_AT, SEEK_SET) >= 0 &&
                          avio_r8(file) % 16 == 0;
    avio_seek(file, here, SEEK_SET);
    return restarts;
}

// Where files were joined, the demuxer takes the jump in its counter for a loss. What comes before
// a joint is as sound as the end of any file.
static void excuse_joint(gn_track *track, const AVPacket *key)
{
    const unsigned place = track->ahead.length - BLAME_LEAD;
    gn_packet *blamed = g_queue_peek_nth(&track->ahead, place);
    if (blamed && blamed->data->flags & AV_PKT_FLAG_CORRUPT &&
        (key->dts < blamed->data->dts || restarts_counter(track, key))) {
        blamed->data->flags &= ~AV_PKT_FLAG_CORRUPT;
        blamed->damaged = track->parser && has_hole(blamed->data);
    }
}

static void add_packet(gn_track *track, AVPacket *data)
{
    gn_packet *packet = g_new(gn_packet, 1);
    *packet = (gn_packet){
        .data = data,
        .number = GN_UNNUMBERED,
        .key = is_key(track, data),
        .damaged = data->flags & AV_PKT_FLAG_CORRUPT || (track->parser && has_hole(data)),
    };
    packet->idr = packet->key && is_idr(track->stream->codecpar, data);
    packet->damaged |= track->damage_follows && !packet->key;
    track->damage_follows = false;
    if (packet->key)
        excuse_joint(track, data);
    measure_reorder(track, packet);
    g_queue_push_tail(&track->ahead, packet);
    if (track->numbering)
        await_number(track, packet);
    else
        track->count += !(data->flags & AV_PKT_FLAG_DISCARD);
}

static bool read_packet(gn_track *track, gn_error *err)
{
    AVPacket *data = av_packet_alloc();
    reading = track;
    const int code = data ? av_read_frame(track->container, data) : AVERROR(ENOMEM);
    reading = NULL;
    if (code >= 0 && data->stream_index == track->stream->index && data->size) {
        add_packet(track, data);
        return true;
    }
    av_packet_free(&data);
    if (code >= 0 || code == AVERROR(EAGAIN))
        return true;
    // What a failing disk keeps back may be there next time, so it does not count as lost.
    const int disk_error = track->container->pb->error;
    if (code == AVERROR(ENOMEM) || (disk_error && disk_error != AVERROR_EOF))
        return gn_fail_libav(err, disk_error ? disk_error : code, track->path, "cannot read");
    if (code != AVERROR_EOF && !track->complaint)
        track->complaint = g_strdup(av_err2str(code));
    track->ended = true;
    number_earliest(track, 0);
    return true;
}

// Whether the packets that follow can change nothing about this one.
static bool is_settled(const gn_track *track, const gn_packet *packet, unsigned following)
{
    return (!track->numbering || packet->number != GN_UNNUMBERED) &&
           (!packet->damaged || following >= BLAME_LEAD);
}

bool gn_track_peek(gn_track *track, unsigned ahead, const gn_packet **packet, gn_error *err)
{
    for (;;) {
        *packet = g_queue_peek_nth(&track->ahead, ahead);
        if (track->ended ||
            (*packet && is_settled(track, *packet, track->ahead.length - ahead - 1)))
            return true;
        if (!read_packet(track, err))
            return false;
    }
}

gn_packet *gn_track_take(gn_track *track)
{
    return g_queue_pop_head(&track->ahead);
}

enum AVPixelFormat gn_track_format(gn_track *track)
{
    const gn_packet *first;
    const int known = track->stream->codecpar->format;
    return known == AV_PIX_FMT_NONE && track->parser && gn_track_peek(track, 0, &first, NULL) &&
                   first
               ? parse(track, first->data)->format
               : known;
}

int64_t gn_track_count(const gn_track *track)
{
    return track->count;
}

int gn_track_reorder(gn_track *track)
{
    const gn_packet *unused;
    gn_track_peek(track, track->window, &unused, NULL); // An error comes again when it matters.
    return track->reorder;
}

bool gn_track_starts_plainly(gn_track *track, int64_t *pts)
{
    const gn_packet *first, *other;
    if (!gn_track_peek(track, 0, &first, NULL) || !first || !first->key || first->damaged ||
        first->data->flags & AV_PKT_FLAG_DISCARD)
        return false;
    *pts = first->data->pts;
    for (unsigned i = 1; i <= track->window && gn_track_peek(track, i, &other, NULL) && other; i++)
        if (other->data->pts <= first->data->pts)
            return false;
    return true;
}

// A raw stream that was put into a container often has time stamps in decoding order.
bool gn_track_has_true_times(gn_track *track)
{
    const gn_packet *packet;
    int64_t last_pts = 0;
    int last_order = 0;
    for (unsigned i = 0; i <= track->window && gn_track_peek(track, i, &packet, NULL) && packet;
         i++) {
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

const char *gn_track_complaint(const gn_track *track)
{
    return track->complaint;
}
