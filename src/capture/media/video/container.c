#include "capture/media/video/container.h"

#include <fcntl.h>
#include <gnomon/image.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum { BUFFER_BYTES = 32 << 10, AMPLE_BYTES = 256 << 20 };

bool gn_fail_libav(gn_error *err, int code, const char *path, const char *doing)
{
    const gn_status status = code == AVERROR(ENOMEM) ? GN_ERROR_MEMORY : GN_ERROR_FORMAT;
    return gn_fail(err, status, "%s: %s: %s", path, doing, av_err2str(code));
}

bool gn_memory_is_short(void)
{
    void *room =
        mmap(NULL, AMPLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room == MAP_FAILED || munmap(room, AMPLE_BYTES) != 0;
}

bool gn_check_frame_size(const char *path, int width, int height, gn_error *err)
{
    return (int64_t)width * height <= GN_MAX_VIDEO_PIXELS ||
           gn_fail(err, GN_ERROR_LIMIT, "%s: %dx%d is over the limit of %d pixels", path, width,
                   height, GN_MAX_VIDEO_PIXELS);
}

// Reads all that the file had there when it was opened.
static int read_at(gn_container *c, int64_t at, uint8_t *bytes, int count)
{
    count = (int)CLAMP(c->size - at, 0, count);
    for (ssize_t done = 0, more; done < count && !c->failure.status; done += MAX(more, 0)) {
        more = pread(c->file, bytes + done, count - done, at + done);
        if (more == 0)
            gn_error_set(&c->failure, GN_ERROR_IO, "%s: the file changed while it was read",
                         c->path);
        else if (more < 0 && errno != EINTR)
            gn_error_set_errno(&c->failure, "%s: cannot read", c->path);
    }
    return c->failure.status ? AVERROR(EIO) : count ? count : AVERROR_EOF;
}

void gn_container_peek(gn_container *container, int64_t at, uint8_t *bytes, int count)
{
    read_at(container, at, memset(bytes, 0, count), count);
}

static int read_on(void *container, uint8_t *bytes, int count)
{
    gn_container *c = container;
    count = read_at(c, c->at, bytes, count);
    c->at += MAX(count, 0);
    return count;
}

// libav asks only for the size and for absolute places.
static int64_t seek(void *container, int64_t at, int whence)
{
    gn_container *c = container;
    return whence & AVSEEK_SIZE ? c->size : whence == SEEK_SET && at >= 0 ? (c->at = at) : -1;
}

static bool open_file(gn_container *c, gn_error *err)
{
    struct stat info;
    if (stat(c->path, &info) != 0)
        return gn_fail_errno(err, "%s", c->path);
    if (!S_ISREG(info.st_mode))
        return gn_fail(err, GN_ERROR_IO, "%s: not a regular file", c->path);
    if (!(c->size = info.st_size))
        return gn_fail(err, GN_ERROR_FORMAT, "%s: the file is empty", c->path);
    return (c->file = open(c->path, O_RDONLY | O_CLOEXEC)) >= 0 ||
           gn_fail_errno(err, "%s", c->path);
}

static bool header_suffices(const AVFormatContext *format)
{
    for (unsigned i = 0; i < format->nb_streams; i++) {
        const AVCodecParameters *codec = format->streams[i]->codecpar;
        if (codec->codec_type == AVMEDIA_TYPE_VIDEO && !codec->width)
            return false;
    }
    return !(format->ctx_flags & AVFMTCTX_NOHEADER);
}

static int read_header(gn_container *c)
{
    // Playlists and image patterns are left out: they would open other files. Joined transport
    // streams may carry the video under different numbers, which the last option follows.
    static const char settings[] = "protocol_whitelist=none:format_whitelist=mov,matroska,mpegts,"
                                   "mpeg,avi,mxf,flv,asf,ogg,nut,ivf,obu,h264,hevc,yuv4mpegpipe:"
                                   "merge_pmt_versions=1";
    uint8_t *buffer = av_malloc(BUFFER_BYTES);
    if (!buffer || !(c->io = avio_alloc_context(buffer, BUFFER_BYTES, 0, c, read_on, NULL, seek)))
        av_free(buffer);
    AVDictionary *options = NULL;
    int code = AVERROR(ENOMEM);
    if (c->io && av_dict_parse_string(&options, settings, "=", ":", 0) == 0 &&
        (c->format = avformat_alloc_context())) {
        c->format->pb = c->io;
        code = avformat_open_input(&c->format, c->path, NULL, &options);
    }
    av_dict_free(&options);
    // The search for stream parameters decodes frames, which takes as long as a short job.
    return code < 0 || header_suffices(c->format) ? code
                                                  : avformat_find_stream_info(c->format, NULL);
}

// Says why libav refused a file, in better words than its code has.
static bool explain_refusal(gn_container *c, int code, gn_error *err)
{
    char start[64] = "", *rest = start;
    gn_container_peek(c, 0, (uint8_t *)start, sizeof start - 1);
    if (g_str_has_prefix(start, "\xff\xd8\xff") || gn_image_format_of(c->path))
        return gn_fail(err, GN_ERROR_FORMAT,
                       "%s: a picture, not a video; give its folder as " GN_OPT("images"), c->path);
    const int64_t width =
        g_str_has_prefix(start, "YUV4MPEG2 W") ? g_ascii_strtoll(start + 11, &rest, 10) : 0;
    const int64_t height = g_str_has_prefix(rest, " H") ? g_ascii_strtoll(rest + 2, NULL, 10) : 0;
    if (!gn_check_frame_size(c->path, CLAMP(width, 0, INT_MAX), CLAMP(height, 0, INT_MAX), err))
        return false;
    return code == AVERROR_INVALIDDATA || code == AVERROR_EOF || code == AVERROR(EINVAL) || width
               ? gn_fail(err, GN_ERROR_FORMAT, "%s: not a video file, or cut off before its index",
                         c->path)
               : gn_fail_libav(err, code, c->path, "cannot open the video");
}

static bool check_machine(gn_container *c, int code, gn_error *err)
{
    c->suspect |= errno == ENOMEM;
    const bool starved = code == AVERROR(ENOMEM) || (errno == ENOMEM && gn_memory_is_short());
    if (c->failure.status && err)
        *err = c->failure;
    return !c->failure.status &&
           (!starved || gn_fail_libav(err, AVERROR(ENOMEM), c->path, "cannot read"));
}

gn_container *gn_container_open(const char *path, gn_error *err)
{
    for (bool is_retry = false;; is_retry = true) {
        g_autoptr(gn_container) c = g_new(gn_container, 1);
        *c = (gn_container){.path = path, .file = -1};
        if (!open_file(c, err))
            return NULL;
        errno = 0;
        const int code = read_header(c);
        if (!check_machine(c, code, err))
            return NULL;
        if (is_retry || !c->suspect)
            return code >= 0 || explain_refusal(c, code, err) ? g_steal_pointer(&c) : NULL;
    }
}

void gn_container_close(gn_container *container)
{
    if (!container)
        return;
    gn_container_close(container->second);
    avformat_close_input(&container->format);
    if (container->io)
        av_free(container->io->buffer);
    avio_context_free(&container->io);
    if (container->file >= 0)
        close(container->file);
    g_free(container);
}

static gn_hash digest_of(const AVPacket *p)
{
    const int64_t facts[] = {p->stream_index, p->pts, p->dts, p->pos, p->flags, p->side_data_elems};
    return gn_hash_bytes(facts, sizeof facts) ^ gn_hash_bytes(p->data, p->size);
}

static bool read_packet(gn_container *c, AVPacket *packet, int *code, gn_error *err)
{
    errno = 0;
    *code = packet ? av_read_frame(c->format, packet) : AVERROR(ENOMEM);
    if (!check_machine(c, *code, err))
        return false;
    const gn_hash chain[] = {c->digest, *code < 0 ? (gn_hash)*code : digest_of(packet)};
    c->digest = gn_hash_bytes(chain, sizeof chain);
    c->reads++;
    return true;
}

bool gn_container_confirm(gn_container *c, gn_error *err)
{
    if (!c->second && !(c->second = gn_container_open(c->path, err)))
        return false;
    const AVFormatContext *format = c->second->format;
    for (unsigned i = 0; !c->second->reads && i < MIN(format->nb_streams, c->format->nb_streams);
         i++)
        format->streams[i]->discard = c->format->streams[i]->discard;
    while (c->second->reads < c->reads) {
        AVPacket *packet = av_packet_alloc();
        const bool ok = read_packet(c->second, packet, &(int){0}, err);
        av_packet_free(&packet);
        if (!ok)
            return false;
    }
    if (c->digest == c->second->digest)
        return true;
    return c->suspect ? gn_fail_libav(err, AVERROR(ENOMEM), c->path, "cannot read")
                      : gn_fail(err, GN_ERROR_IO, "%s: two readings of the file differ; try again",
                                c->path);
}

bool gn_container_read(gn_container *container, AVPacket *packet, int *code, gn_error *err)
{
    return read_packet(container, packet, code, err) &&
           (!container->suspect || gn_container_confirm(container, err));
}

// Nothing is learnt from libav's log, and the library never prints.
__attribute__((constructor)) static void silence_libav(void)
{
    av_log_set_level(AV_LOG_QUIET);
}
