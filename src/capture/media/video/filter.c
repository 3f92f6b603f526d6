#include "capture/media/video/filter.h"

#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/imgutils.h>

#include "base/library.h"
#include "base/locale.h"
#include "capture/media/video/container.h"

#define LIBRARY "libavfilter.so." G_STRINGIFY(LIBAVFILTER_VERSION_MAJOR)

#define FUNCTIONS(X)                                                                               \
    X(avfilter_graph_alloc)                                                                        \
    X(avfilter_graph_parse_ptr)                                                                    \
    X(avfilter_graph_config)                                                                       \
    X(avfilter_graph_free)                                                                         \
    X(av_buffersrc_add_frame)                                                                      \
    X(av_buffersink_get_frame)

#define DECLARE(name) __typeof__(name) *name;
static struct {
    FUNCTIONS(DECLARE)
} api;

#define SYMBOL(name) {#name, &api.name},
static const gn_symbol symbols[] = {FUNCTIONS(SYMBOL){0}};
// A package's own comes first, since the process may have loaded the system's under the same name.
static gn_library library = {
    "FFmpeg's filters", {"$ORIGIN/gnomon/" LIBRARY, LIBRARY}, .symbols = symbols};

char *gn_filter_quote(const char *text)
{
    GString *quoted = g_string_new(NULL);
    for (; *text; text++) // The graph's parser and then the option's each take one escape off.
        g_string_append_c(g_string_append(quoted, g_ascii_isalnum(*text) ? "" : "\\\\\\"), *text);
    return g_string_free(quoted, false);
}

static void copy_planes(AVFrame *frame, float *colours, bool into_frame)
{
    const int row = frame->width * (int)sizeof *colours;
    for (int i = 0; i < 3; i++) { // libav's order is green, blue, red.
        uint8_t *ours = (uint8_t *)colours + (size_t)((i + 1) % 3) * row * frame->height;
        if (into_frame)
            av_image_copy_plane(frame->data[i], frame->linesize[i], ours, row, row, frame->height);
        else
            av_image_copy_plane(ours, row, frame->data[i], frame->linesize[i], row, frame->height);
    }
}

static AVFilterContext *find_filter(const AVFilterGraph *graph, const char *kind)
{
    for (unsigned i = 0; i < graph->nb_filters; i++)
        if (g_str_equal(graph->filters[i]->filter->name, kind))
            return graph->filters[i];
    return NULL;
}

static int run_graph(AVFilterGraph *graph, const char *filters, AVFrame *frame, float *colours)
{
    GN_IN_C_LOCALE; // libav reads the filters' numbers with strtod().
    const char *format = av_get_pix_fmt_name(frame->format);
    g_autofree char *text =
        g_strdup_printf("buffer=video_size=%dx%d:pix_fmt=%s:time_base=1/1,%s,format=%s,buffersink",
                        frame->width, frame->height, format, filters, format);
    int code;
    graph->nb_threads = 1;
    if ((code = api.avfilter_graph_parse_ptr(graph, text, NULL, NULL, NULL)) < 0 ||
        (code = api.avfilter_graph_config(graph, NULL)) < 0 ||
        (code = av_frame_get_buffer(frame, 64)) < 0)
        return code;
    copy_planes(frame, colours, true);
    if ((code = api.av_buffersrc_add_frame(find_filter(graph, "buffer"), frame)) < 0 ||
        (code = api.av_buffersink_get_frame(find_filter(graph, "buffersink"), frame)) < 0)
        return code;
    copy_planes(frame, colours, false);
    return 0;
}

bool gn_filter_colours(const char *filters, float *colours, int width, int height, gn_error *err)
{
    if (!gn_library_load(&library, err))
        return false;
    AVFilterGraph *graph = api.avfilter_graph_alloc();
    AVFrame *frame = av_frame_alloc();
    int code = AVERROR(ENOMEM);
    if (graph && frame) {
        frame->width = width;
        frame->height = height;
        frame->format = AV_PIX_FMT_GBRPF32;
        frame->colorspace = AVCOL_SPC_RGB;
        frame->color_range = AVCOL_RANGE_JPEG;
        code = run_graph(graph, filters, frame, colours);
    }
    av_frame_free(&frame);
    api.avfilter_graph_free(&graph);
    return code >= 0 || gn_fail_libav(err, code, LIBRARY, "cannot filter");
}
