// Keeps the display limits of a batch of live images up to date, with one submission a frame.
//
// usage: example-frame-limits [auto|cpu|vulkan[:N]]
#include <gnomon/stats.h>
#include <math.h>
#include <stdio.h>

enum { IMAGES = 4, SIDE = 256, FRAMES = 3 };

typedef struct image {
    uint16_t samples[SIDE][SIDE];
} image;

typedef struct results {
    uint32_t bins[GN_BINS];
    uint16_t range[2], limits[2];
} results;

typedef struct viewer {
    gn_device *device;
    gn_stats *stats;
    gn_commands *commands;
    gn_buffer *images, *results;
} viewer;

// Recorded once, since only the samples change from frame to frame.
static bool record(const viewer *v, gn_error *err)
{
    gn_stats_request requests[IMAGES];
    for (size_t i = 0; i < IMAGES; i++)
        requests[i] = (gn_stats_request){
            .samples = {{v->images, i * sizeof(image)}, GN_U16, SIDE, SIDE},
            .bins = {v->results, i * sizeof(results) + offsetof(results, bins)},
            .range = {v->results, i * sizeof(results) + offsetof(results, range)},
            .limits = {v->results, i * sizeof(results) + offsetof(results, limits)},
        };
    return gn_stats_encode(v->stats, v->commands, requests, IMAGES, err);
}

static bool start(viewer *v, const char *device, gn_error *err)
{
    const gn_device_params params = {.name = device, .gpu_saving = INFINITY};
    return (v->device = gn_device_open(&params, err)) &&
           (v->stats = gn_stats_create(v->device, err)) &&
           (v->commands = gn_commands_create(v->device, err)) &&
           (v->images = gn_buffer_create(v->device, sizeof(image[IMAGES]), GN_MEMORY_HOST, err)) &&
           (v->results =
                gn_buffer_create(v->device, sizeof(results[IMAGES]), GN_MEMORY_HOST, err)) &&
           record(v, err);
}

static void stop(viewer *v)
{
    gn_commands_destroy(v->commands);
    gn_buffer_destroy(v->images);
    gn_buffer_destroy(v->results);
    gn_stats_destroy(v->stats);
    gn_device_close(v->device);
}

// Stands in for a camera: a ramp that brightens with time, and one hot pixel.
static void acquire(image *to, int camera, int frame)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            to->samples[y][x] = (uint16_t)(1000 * camera + (frame + 1) * x);
    to->samples[7][99] = UINT16_MAX;
}

static bool show_frame(const viewer *v, int frame, gn_error *err)
{
    image *images = gn_buffer_data(v->images);
    for (int i = 0; i < IMAGES; i++)
        acquire(&images[i], i, frame);
    if (!gn_commands_run(v->commands, err))
        return false;

    const results *found = gn_buffer_data(v->results);
    for (int i = 0; i < IMAGES; i++)
        printf("frame %d, image %d: range %d to %d, limits %d to %d\n", frame, i, found[i].range[0],
               found[i].range[1], found[i].limits[0], found[i].limits[1]);
    return true;
}

int main(int argc, char **argv)
{
    viewer v = {0};
    gn_error err;
    bool ok = start(&v, argc > 1 ? argv[1] : "auto", &err);
    for (int frame = 0; ok && frame < FRAMES; frame++)
        ok = show_frame(&v, frame, &err);
    if (!ok)
        fprintf(stderr, "error: %s\n", err.message);
    stop(&v);
    return !ok;
}
