// usage: bench-raw-kernel DEVICE
// The demosaic kernel on a Bayer mosaic that is on the device, beside one copy of that mosaic.
#include <math.h>
#include <stdio.h>

#include "raw/raw.h"

enum { RUNS = 9, BLACK = 512, RANGE = 15871 };

// Ten stops from left to right, with shot noise.
static uint16_t *make_mosaic(size_t width, size_t height, bool flat)
{
    uint16_t *samples = g_new(uint16_t, width * height);
    uint32_t state = 1;
    for (size_t x = 0; x < width; x++)
        samples[x] =
            (uint16_t)(RANGE * 0.9 * exp2(flat ? -2 : 10.0 * (double)x / (double)width - 10));
    for (size_t i = width * height; i--;) {
        const float light = samples[i % width];
        state = state * 1664525 + 1013904223;
        samples[i] = (uint16_t)(BLACK + light +
                                (flat ? 0 : sqrtf(light + 10) * ((float)(state >> 24) - 128) / 74));
    }
    return samples;
}

// The best of some runs, or NaN. Empties the list.
static double milliseconds(gn_commands *commands, gn_error *err)
{
    double best = NAN;
    for (int i = 0; i < RUNS; i++) {
        if (!gn_commands_run(commands, err))
            return NAN;
        best = fmin(best, 1e3 * gn_commands_seconds(commands));
    }
    return gn_commands_reset(commands, err) ? best : NAN;
}

static bool time_mosaic(gn_device *device, uint32_t width, uint32_t height, bool flat,
                        gn_error *err)
{
    static const gn_site sites[] = {
        {BLACK, RANGE, 1, 0}, {BLACK, RANGE, 1, 1}, {BLACK, RANGE, 1, 1}, {BLACK, RANGE, 1, 2}};
    const gn_mosaic_params params = {
        width, height, 2 * width, 1, false, GN_DEMOSAIC_MALVAR, 3, 2, 2, .unit = 1.0f / RANGE};
    const size_t size = (size_t)params.stride * height;
    g_autofree uint16_t *samples = make_mosaic(width, height, flat);
    gn_buffer *mosaic = gn_buffer_import(device, samples, size, err),
              *pattern = gn_buffer_import(device, sites, sizeof sites, err),
              *output = gn_buffer_create(device, size, GN_MEMORY_DEVICE, err),
              *host = gn_buffer_create(device, size, GN_MEMORY_HOST, err);
    gn_commands *commands = gn_commands_create(device, err);
    double kernel = NAN, copy = NAN, upload = NAN;
    const bool ok =
        mosaic && pattern && output && host && commands &&
        gn_mosaic_encode(commands, &params, (gn_address){mosaic}, (gn_address){pattern},
                         (gn_address){output}, err) &&
        !isnan(kernel = milliseconds(commands, err)) &&
        gn_commands_copy(commands, (gn_address){output}, (gn_address){mosaic}, size, err) &&
        !isnan(copy = milliseconds(commands, err)) &&
        gn_buffer_write((gn_address){host}, samples, size, err) &&
        gn_commands_copy(commands, (gn_address){output}, (gn_address){host}, size, err) &&
        !isnan(upload = milliseconds(commands, err));
    printf("| %u × %u, %s | %.3f | %.3f | %.3f |\n", width, height, flat ? "flat" : "noisy", kernel,
           copy, upload);
    gn_commands_destroy(commands);
    gn_buffer_destroy(mosaic);
    gn_buffer_destroy(pattern);
    gn_buffer_destroy(output);
    gn_buffer_destroy(host);
    return ok;
}

int main(int argc, char **argv)
{
    gn_error err = {.message = "the device has no clock"};
    gn_device *device = gn_device_open(&(gn_device_params){argc > 1 ? argv[1] : "cpu"}, &err);
    if (device)
        printf("| %s, ms | Kernel | Copy on the device | Copy from the host |\n|---|---|---|---|\n",
               gn_device_get_info(device)->name);
    const bool ok = device && time_mosaic(device, 6000, 4000, false, &err) &&
                    time_mosaic(device, 6000, 4000, true, &err) &&
                    time_mosaic(device, 11648, 8736, false, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    gn_device_close(device);
    return !ok;
}
