#include "capture/media/video/data.h"

#include "capture/media/video/container.h"
#include "image/bytes.h"

static void add_packets(gn_data_index *index, AVStream *stream, double start)
{
    const double tick = av_q2d(stream->time_base);
    gn_data_packet packet = {0};
    gn_put_uint((uint8_t *)packet.tag, 4, false, stream->codecpar->codec_tag);
    for (int i = 0, count = avformat_index_get_entries_count(stream); i < count; i++) {
        const AVIndexEntry entry = *avformat_index_get_entry(stream, i);
        const double end = i + 1 < count
                               ? (double)avformat_index_get_entry(stream, i + 1)->timestamp
                               : (double)stream->duration;
        packet.offset = entry.pos;
        packet.size = entry.size;
        packet.time = (double)entry.timestamp * tick - start;
        if (end > (double)entry.timestamp)
            packet.duration = (end - (double)entry.timestamp) * tick;
        g_array_append_val(index->packets, packet);
    }
}

// Apple's date has a time zone, and survives trimming.
static void read_index(gn_data_index *index, AVFormatContext *format)
{
    const AVDictionaryEntry *date =
        av_dict_get(format->metadata, "com.apple.quicktime.creationdate", NULL, 0);
    date = date ? date : av_dict_get(format->metadata, "creation_time", NULL, 0);
    index->created = date ? g_strdup(date->value) : NULL;
    index->duration = (double)MAX(format->duration, 0) / AV_TIME_BASE;
    const int best = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    const AVStream *video = best >= 0 ? format->streams[best] : NULL;
    const double tick = video ? av_q2d(video->time_base) : 0;
    if (video && video->duration > 0)
        index->duration = (double)video->duration * tick;
    for (unsigned i = 0; video && i < format->nb_streams; i++) {
        const enum AVMediaType type = format->streams[i]->codecpar->codec_type;
        if (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO)
            add_packets(index, format->streams[i], (double)MAX(video->start_time, 0) * tick);
    }
}

bool gn_data_index_read(gn_data_index *index, const char *path, gn_error *err)
{
    *index = (gn_data_index){.packets = g_array_new(false, false, sizeof(gn_data_packet))};
    g_autoptr(gn_container) container = gn_container_open(path, err);
    if (container)
        read_index(index, container->format);
    return container;
}

void gn_data_index_clear(gn_data_index *index)
{
    g_clear_pointer(&index->packets, g_array_unref);
    g_clear_pointer(&index->created, g_free);
}
