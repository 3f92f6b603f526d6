// Every reader of image files: as a stack, and as a single image.
#include <gnomon/stack.h>
#include <stdlib.h>

#include "fuzz/as_file.h"
#include "fuzz/fuzzer.h"

enum { MAX_PIXELS = 1 << 20, MAX_READS = 8 }; // Larger ones would only be slow.

static void touch(gn_image *image)
{
    const size_t size = image->stride * image->height;
    g_free(g_memdup2(image->data, size));
    gn_image_free(image);
}

static gn_stats *stats_on_cpu(void)
{
    static gn_stats *stats;
    if (!stats)
        stats =
            gn_stats_create(gn_device_open(&(gn_device_params){"cpu", .workers = 1}, NULL), NULL);
    return stats;
}

// Pooled planes take other paths through the pages than one does.
static void measure(gn_stack *stack)
{
    gn_stack_summary *summary =
        gn_stack_measure(stack, stats_on_cpu(), &(gn_stack_measure_params){GN_ALL_PLANES}, NULL);
    uint64_t binned = 0;
    for (int i = 0; summary && i < GN_BINS; i++)
        binned += summary->all.bins[i];
    g_assert_true(!summary || binned == summary->all.count);
    gn_stack_summary_free(summary);
}

static void read_stack(const char *path)
{
    gn_error err = {0};
    gn_stack *stack = gn_stack_open(path, &err);
    if (!stack) {
        g_assert_true(err.status != GN_OK && g_str_has_prefix(err.message, path));
        return;
    }
    const gn_stack_info *info = gn_stack_get_info(stack);
    g_assert_true(info->planes >= 1 && info->channels >= 1);
    double samples = 1;
    for (int i = 0; i < info->axes; i++)
        samples *= (double)info->shape[i];
    gn_image image;
    for (int i = 0; i < MAX_READS && samples <= MAX_PIXELS && !info->uneven; i++)
        if (gn_stack_read(stack, info->planes - 1 - i % info->planes, i % info->channels, &image,
                          &err))
            touch(&image);
    if (samples <= MAX_PIXELS && !info->uneven && info->channels <= MAX_READS)
        measure(stack);
    gn_stack_close(stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_file(data, size);
    gn_image image;
    if (gn_image_read(path, &(gn_image_read_params){.header_only = true}, &image, NULL) &&
        (int64_t)image.width * image.height > MAX_PIXELS)
        return 0;
    if (gn_image_read(path, &(gn_image_read_params){(int)(size % 5), size % 2}, &image, NULL))
        touch(&image);
    gn_ycbcr picture;
    if (gn_jpeg_read_planes(path, &picture, NULL))
        for (int c = 0; c < 3; c++)
            gn_image_free(&picture.planes[c]);
    read_stack(path);
    return 0;
}
