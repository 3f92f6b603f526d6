#include "capture/media/video/probe.h"

#include <libavutil/display.h>
#include <libavutil/parseutils.h>
#include <libavutil/spherical.h>
#include <libavutil/stereo3d.h>
#include <math.h>

#include "base/error.h"
#include "base/monitor.h"
#include "capture/media/video/hardware.h"
#include "capture/media/video/segment.h"
#include "capture/media/video/track.h"

enum { MAX_DARK_FRAMES = 90, DARK = 40, FLAT = 8, USUAL_RATE = 25, TIMED_FRAMES = 8 };

void gn_video_free(gn_video *video)
{
    if (!video)
        return;
    for (int i = 0; i < GN_MAX_TRACKS; i++)
        g_free(video->paths[i]);
    gn_frame_free(video->sample);
    gn_reader_close(video->head_start);
    g_free(video);
}

// Matroska counts no frames, but muxers tag each track with its duration.
static bool is_brief(const AVFormatContext *container, const AVStream *stream)
{
    const AVDictionaryEntry *tag =
        av_dict_get(stream->metadata, "DURATION", NULL, AV_DICT_IGNORE_SUFFIX);
    int64_t microseconds;
    return stream->nb_frames == 1 || (tag && av_parse_time(&microseconds, tag->value, true) == 0 &&
                                      microseconds <= MIN(container->duration / 2, AV_TIME_BASE));
}

// Thumbnails and cover art are video streams too. Footage outranks them, and then size decides.
static int64_t rank(const AVFormatContext *container, const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (codec->codec_type != AVMEDIA_TYPE_VIDEO ||
        stream->disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS))
        return 0;
    return 1 + (int64_t)codec->width * codec->height +
           (is_brief(container, stream) ? 0 : INT64_MAX / 2);
}

static const AVStream *best_stream(const AVFormatContext *container, const AVStream *except)
{
    const AVStream *best = NULL;
    for (unsigned i = 0; i < container->nb_streams; i++) {
        const AVStream *stream = container->streams[i];
        if (stream != except && rank(container, stream) > (best ? rank(container, best) : 0))
            best = stream;
    }
    return best;
}

static const void *side_data(const AVStream *stream, enum AVPacketSideDataType type)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVCodecParameters *codec = stream->codecpar;
    const AVPacketSideData *found =
        av_packet_side_data_get(codec->coded_side_data, codec->nb_coded_side_data, type);
    return found ? found->data : NULL;
#else
    return av_stream_get_side_data(stream, type, NULL);
#endif
}

// The matrix takes a stored (p, q) to the displayed (m[0] p + m[3] q, m[1] p + m[4] q).
static gn_orientation orientation_of(const int32_t *m)
{
    const bool transposed = labs(m[1]) > labs(m[0]);
    return (gn_orientation){transposed, m[transposed ? 1 : 0] < 0, m[transposed ? 3 : 4] < 0};
}

static void read_stereo(gn_video *video, const AVStereo3D *stereo)
{
    video->stereo = stereo->type == AV_STEREO3D_SIDEBYSIDE  ? GN_SIDE_BY_SIDE
                    : stereo->type == AV_STEREO3D_TOPBOTTOM ? GN_TOP_BOTTOM
                                                            : GN_MONO;
    video->right_eye_first = stereo->flags & AV_STEREO3D_FLAG_INVERT;
}

static void find_dji_metadata(gn_video *video, const AVFormatContext *container)
{
    for (unsigned i = 0; i < container->nb_streams && !video->dji_size; i++) {
        AVStream *stream = container->streams[i];
        const AVIndexEntry *first = avformat_index_get_entry(stream, 0);
        if (first && stream->codecpar->codec_tag == MKTAG('d', 'j', 'm', 'd')) {
            video->dji_offset = first->pos;
            video->dji_size = first->size;
        }
    }
}

// Angles are in 16.16 fixed point, and bounds in 0.32.
static gn_sphere_tags sphere_tags_of(const AVSphericalMapping *s)
{
    const bool tile = s->projection == AV_SPHERICAL_EQUIRECTANGULAR_TILE;
    const double left = ldexp(s->bound_left, -32), top = ldexp(s->bound_top, -32);
    gn_sphere_tags tags = {
        .yaw = s->yaw / 65536.0, .pitch = s->pitch / 65536.0, .roll = s->roll / 65536.0};
    g_strlcpy(tags.projection,
              tile ? GN_EQUIRECTANGULAR : av_spherical_projection_name(s->projection),
              sizeof tags.projection);
    if (tile)
        tags.window = (gn_window){left, top, 1 - left - ldexp(s->bound_right, -32),
                                  1 - top - ldexp(s->bound_bottom, -32)};
    return tags;
}

static void read_metadata(gn_video *video, const AVStream *stream)
{
    const int32_t *matrix = side_data(stream, AV_PKT_DATA_DISPLAYMATRIX);
    const AVStereo3D *stereo = side_data(stream, AV_PKT_DATA_STEREO3D);
    const AVSphericalMapping *sphere = side_data(stream, AV_PKT_DATA_SPHERICAL);
    if (matrix)
        video->orientation = orientation_of(matrix);
    if (stereo)
        read_stereo(video, stereo);
    if (sphere)
        video->sphere = sphere_tags_of(sphere);
    const AVRational pixel = av_guess_sample_aspect_ratio(NULL, (AVStream *)stream, NULL);
    video->pixel_aspect = pixel.num > 0 ? av_q2d(pixel) : 0;
}

// 0 if the header does not say.
static double rate_of(const AVStream *stream)
{
    const AVRational rate =
        stream->avg_frame_rate.num ? stream->avg_frame_rate : stream->r_frame_rate;
    return rate.num > 0 && rate.den > 0 ? av_q2d(rate) : 0;
}

static int64_t estimate_frames(const AVFormatContext *container, const AVStream *stream)
{
    const int indexed = avformat_index_get_entries_count(stream);
    if (stream->nb_frames > 0)
        return MAX(stream->nb_frames, indexed);
    const double seconds = stream->duration > 0
                               ? (double)stream->duration * av_q2d(stream->time_base)
                               : (double)container->duration / AV_TIME_BASE;
    const double frames = seconds * rate_of(stream);
    return frames >= 1 && frames < 1e9 ? MAX(llround(frames), indexed) : indexed;
}

static bool add_track(gn_video *video, const gn_container *container, const AVStream *stream,
                      gn_error *err)
{
    const int i = video->tracks;
    if (i < GN_MAX_TRACKS) {
        video->paths[i] = g_strdup(container->path);
        video->streams[i] = stream->index;
        video->sizes[i] = container->size;
        video->first_pts[i] = AV_NOPTS_VALUE;
        video->tracks++;
    }
    return gn_check_frame_size(container->path, stream->codecpar->width, stream->codecpar->height,
                               err);
}

// The other lens's track, or NULL.
static const AVStream *twin_of(const AVFormatContext *format, const AVStream *stream)
{
    const AVStream *next = best_stream(format, stream);
    return next && rank(format, next) == rank(format, stream) ? next : NULL;
}

static bool add_tracks_of(gn_video *video, const char *path, gn_error *err)
{
    g_autoptr(gn_container) container = gn_container_open(path, err);
    if (!container)
        return false;
    const AVFormatContext *format = container->format;
    const AVStream *stream = best_stream(format, NULL);
    if (!stream)
        return gn_fail(err, GN_ERROR_FORMAT, "%s: the file has no video stream", path);
    if (!video->tracks) {
        read_metadata(video, stream);
        find_dji_metadata(video, format);
        video->estimated_frames = estimate_frames(format, stream);
        video->rate = rate_of(stream);
        video->codec = avcodec_get_name(stream->codecpar->codec_id);
    }
    const AVStream *twin = twin_of(format, stream);
    return add_track(video, container, stream, err) &&
           (!twin || add_track(video, container, twin, err));
}

double gn_video_aspect(const char *path)
{
    g_autoptr(gn_container) container = gn_container_open(path, NULL);
    const AVStream *stream = container ? best_stream(container->format, NULL) : NULL;
    return stream && stream->codecpar->height && !twin_of(container->format, stream)
               ? (double)stream->codecpar->width / stream->codecpar->height
               : 0;
}

// As a fade from black or from white begins.
static bool is_blank(const gn_picture *picture)
{
    int bright = 0, least = 255, most = 0;
    for (int y = 0; y < 16; y++) {
        for (int x = 0; x < 16; x++) {
            const int level = gn_picture_level(picture, 0, (x + 0.5) / 16, (y + 0.5) / 16);
            bright += level > DARK;
            least = MIN(least, level);
            most = MAX(most, level);
        }
    }
    return bright < 32 || most - least < FLAT;
}

static bool learn_from_first_frame(gn_video *video, const gn_frame *frame, gn_error *err)
{
    const AVFrame *first = frame->owners[0];
    video->width = first->width;
    video->height = first->height;
    if (!video->pixel_aspect && first->sample_aspect_ratio.num > 0)
        video->pixel_aspect = av_q2d(first->sample_aspect_ratio);
    video->colour = gn_colour_tags_of(first->color_primaries, first->color_trc);
    const AVFrameSideData *stereo = av_frame_get_side_data(first, AV_FRAME_DATA_STEREO3D);
    if (stereo && !video->stereo)
        read_stereo(video, (const AVStereo3D *)stereo->data);
    for (int i = 0; i < frame->tracks; i++) {
        const AVFrame *other = frame->owners[i];
        video->first_pts[i] = other->pts;
        if (other->width != first->width || other->height != first->height)
            return gn_fail(err, GN_ERROR_FORMAT, "%s: the lenses' pictures differ in size",
                           video->paths[i]);
    }
    return true;
}

// Decodes from the start as a player would, which also shows which packet makes frame 0.
static bool search_for_sample(gn_video *video, gn_error *err)
{
    const gn_reader_params params = {.workers = 1, .end = MAX_DARK_FRAMES, .counting = true};
    g_autoptr(gn_reader) reader = gn_reader_open(video, &params, err);
    g_autoptr(gn_segment) segment = NULL;
    if (!reader || !gn_reader_next(reader, &segment, err))
        return false;
    for (int i = 0; i < MAX_DARK_FRAMES && (!i || is_blank(video->sample->pictures)); i++) {
        gn_frame *frame;
        if (!gn_segment_decode(segment, &frame, err))
            return false;
        if (!frame)
            break;
        gn_frame_free(video->sample);
        video->sample = frame;
        if (!i && !learn_from_first_frame(video, frame, err))
            return false;
    }
    return video->sample || gn_fail(err, GN_ERROR_FORMAT,
                                    "%s: no frame of the video can be decoded", video->paths[0]);
}

// Settles `must_count` and the rate. `*plain` stays true if frame 0 is known without decoding.
static bool examine_track(gn_video *video, int index, bool *plain, gn_error *err)
{
    const bool has_rate = video->rate > 0;
    video->rate = has_rate ? video->rate : USUAL_RATE;
    g_autoptr(gn_track) track = gn_track_open(video, index, err);
    if (!track)
        return false;
    video->must_count |= !gn_track_can_be_numbered(track);
    *plain &= gn_track_starts_plainly(track, &video->first_pts[index]);
    const gn_packet *unused;
    if (!gn_track_peek(track, has_rate ? 0 : TIMED_FRAMES, &unused, err))
        return false;
    if (!has_rate)
        video->rate = TIMED_FRAMES / gn_track_time(track, TIMED_FRAMES);
    return true;
}

static bool find_sample(gn_video *video, bool plain, bool head_start, gn_error *err)
{
    if (plain && !video->must_count)
        video->sample = gn_take_head_start(video, head_start ? video->machine->workers : 1);
    const bool found = video->sample && !is_blank(video->sample->pictures);
    if (!found || !head_start)
        g_clear_pointer(&video->head_start, gn_reader_close);
    return found ? learn_from_first_frame(video, video->sample, err)
                 : search_for_sample(video, err);
}

gn_video *gn_video_probe(const gn_probe_params *params, gn_error *err)
{
    g_autoptr(gn_video) video = g_new(gn_video, 1);
    *video = (gn_video){.machine = params->machine, .monitor = params->monitor};
    bool plain = true;
    bool ok = add_tracks_of(video, params->path, err) &&
              (!params->second_path || add_tracks_of(video, params->second_path, err));
    for (int i = 0; ok && i < video->tracks; i++)
        ok = examine_track(video, i, &plain, err);
    if (!ok || !find_sample(video, plain, params->head_start, err) ||
        !gn_hardware_check(video->machine->hardware, err))
        return NULL;
    gn_log(video->monitor, GN_LOG_DEBUG, "%s: %s, %dx%d, tracks: %d; %s", params->path,
           video->codec, video->width, video->height, video->tracks,
           video->must_count ? "frames are counted, by one software decoder"
                             : "frames are numbered by their time stamps");
    return g_steal_pointer(&video);
}

GArray *gn_video_times(const gn_video *video, double seconds, gn_error *err)
{
    g_autoptr(gn_track) track = gn_track_open(video, 0, err);
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    for (const gn_packet *packet; track && gn_track_peek(track, 0, &packet, err);) {
        while (times->len < gn_track_count(track)) {
            const double time = gn_track_time(track, times->len);
            if (time >= seconds - 0.0006) // Matroska rounds its times to a millisecond.
                return g_steal_pointer(&times);
            g_array_append_val(times, time);
        }
        if (!packet)
            return g_steal_pointer(&times);
        gn_packet_free(gn_track_take(track));
    }
    return NULL;
}

bool gn_video_frame_at(const gn_video *video, double seconds, int64_t *number, gn_error *err)
{
    g_autoptr(GArray) times = gn_video_times(video, seconds, err);
    *number = times ? times->len : 0;
    return times;
}
