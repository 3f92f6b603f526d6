// The window's own work for a frame, on a 4096² float image: bench-window [WIDTH HEIGHT].
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "inspect/render.h"

enum { SIDE = 4096, FRAMES = 100 };

static bool write_image(const char *path, gn_error *err)
{
    gn_image image = {SIDE, SIDE, 1, GN_F32};
    if (!gn_image_alloc(&image, err))
        return false;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
        ((float *)image.data)[i] = (float)g_rand_double_range(random, 0, 1000);
    const bool ok = gn_image_write(path, &image, NULL, err);
    gn_image_free(&image);
    return ok;
}

static int by_time(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Each frame has other limits, and with `pan` other samples too.
static bool time_frames(const char *name, document *doc, region area, bool pan, gn_error *err)
{
    renderer painter = {0};
    double times[FRAMES];
    bool ok = true;
    for (int i = 0; ok && i < FRAMES; i++) {
        const look how = {GN_COLORMAP_VIRIDIS, {{i, 1000 - i}}};
        gn_image pixels;
        area.left += pan;
        const int64_t start = g_get_monotonic_time();
        ok = render(&painter, doc, area, &how, &pixels, err);
        gn_image_free(&pixels);
        times[i] = (double)(g_get_monotonic_time() - start) / 1e3;
    }
    renderer_clear(&painter);
    if (!ok)
        return false;
    qsort(times, FRAMES, sizeof *times, by_time);
    printf("%-6s %4d×%-4d %-22s median %5.2f ms, 95th percentile %5.2f ms\n",
           doc->request.scale == GN_SCALE_LOG ? "log" : "linear", area.width, area.height, name,
           times[FRAMES / 2], times[FRAMES * 95 / 100]);
    return true;
}

static bool time_scale(const char *path, gn_scale scale, int width, int height, gn_error *err)
{
    engine computer = {0};
    const document_request request = {0, ALL_CHANNELS, scale, {0.01, 0.99}};
    document *doc = document_load(&computer, path, NULL, &request, NULL, err);
    const int side = MIN(width, height);
    const region whole = {0, 0, (double)SIDE / side, side, side}, part = {0, 0, 1, width, height};
    const bool ok = doc && time_frames("drag, whole image", doc, whole, false, err) &&
                    time_frames("drag, at 1:1", doc, part, false, err) &&
                    time_frames("pan, at 1:1", doc, part, true, err);
    document_unref(doc);
    engine_stop(&computer);
    return ok;
}

int main(int argc, char **argv)
{
    const int width = argc == 3 ? CLAMP(atoi(argv[1]), 1, SIDE) : 1920;
    const int height = argc == 3 ? CLAMP(atoi(argv[2]), 1, SIDE) : 1080;
    g_autofree char *path = g_strdup_printf("%s/gnomon-bench-%d.npy", g_get_tmp_dir(), getpid());
    gn_error err;
    const bool ok = write_image(path, &err) &&
                    time_scale(path, GN_SCALE_LINEAR, width, height, &err) &&
                    time_scale(path, GN_SCALE_LOG, width, height, &err);
    remove(path);
    if (!ok)
        fprintf(stderr, "error: %s\n", err.message);
    return !ok;
}
