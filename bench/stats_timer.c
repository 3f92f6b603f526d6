// Times the statistics library for stats_library.py, which loads this as a module.
#include <glib.h>
#include <gnomon/stats.h>
#include <stdio.h>
#include <time.h>

enum { MAX_IMAGES = 64, MAX_RUNS = 200, REPLAYS = 21, OUTPUT_SIZE = 8192 };

typedef struct timings {
    double wall;   // From before recording until the outputs can be read.
    double device; // By the device's clock.
    double replay; // As `wall`, for a GPU's list that is already recorded.
} timings;

typedef struct job {
    const char *operation; // "linear", "log", "limits", "colors", "display" or "copy".
    const void *data;
    int type, images, rows, columns;
} job;

static gn_device *device;
static gn_stats *stats;
static gn_commands *commands;
static gn_error err;

static void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "error: %s\n", err.message);
        exit(1);
    }
}

GN_API const char *timer_open(const char *name);
const char *timer_open(const char *name)
{
    check((device = gn_device_open(&(gn_device_params){name}, &err)) &&
          (stats = gn_stats_create(device, &err)) && (commands = gn_commands_create(device, &err)));
    return gn_device_get_info(device)->name;
}

static bool record(const job *j, gn_buffer *input, gn_buffer *outputs, gn_buffer *pixels)
{
    const gn_samples all = {{input}, j->type, (size_t)j->images * j->rows, j->columns};
    if (g_str_equal(j->operation, "copy"))
        return gn_commands_copy(commands, (gn_address){pixels}, all.at, gn_buffer_size(input),
                                &err);
    if (g_str_equal(j->operation, "display"))
        return gn_stats_encode_display(stats, commands, &all, 3, (gn_address){pixels}, &err);
    if (g_str_equal(j->operation, "colors"))
        return gn_stats_encode_colors(stats, commands, &all,
                                      &(gn_coloring){0, GN_COLORMAP_VIRIDIS, {10, 200}},
                                      (gn_address){pixels}, 0, &err);
    gn_stats_request requests[MAX_IMAGES];
    for (size_t i = 0; i < (size_t)j->images; i++)
        requests[i] = (gn_stats_request){
            .samples = {{input, i * gn_buffer_size(input) / j->images},
                        j->type,
                        j->rows,
                        j->columns},
            .options.scale = g_str_equal(j->operation, "log") ? GN_SCALE_LOG : GN_SCALE_LINEAR,
            .bins = {outputs, i * OUTPUT_SIZE},
            .range = {outputs, i * OUTPUT_SIZE + 1024},
            .limits = {g_str_equal(j->operation, "limits") ? outputs : NULL,
                       i * OUTPUT_SIZE + 1040},
        };
    return gn_stats_encode(stats, commands, requests, j->images, &err);
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

// Medians of as many runs as fit in `budget` seconds, and at least three, after one to warm up.
GN_API timings timer_run(const job *j, double budget);
timings timer_run(const job *j, double budget)
{
    const size_t samples = (size_t)j->images * j->rows * j->columns;
    gn_buffer *input, *outputs = NULL, *pixels = NULL;
    check((input = gn_buffer_import(device, j->data, samples * gn_sample_size(j->type), &err)) &&
          (outputs =
               gn_buffer_create(device, (size_t)MAX_IMAGES * OUTPUT_SIZE, GN_MEMORY_HOST, &err)) &&
          (pixels = gn_buffer_create(device, samples * 4, GN_MEMORY_DEVICE, &err)));
    double walls[MAX_RUNS + 1], clocks[MAX_RUNS + 1], spent = 0;
    int runs = 0;
    for (; runs <= 3 || (runs <= MAX_RUNS && spent < budget); runs++) {
        const double start = now();
        check(gn_commands_reset(commands, &err) && record(j, input, outputs, pixels) &&
              gn_commands_run(commands, &err));
        walls[runs] = now() - start;
        clocks[runs] = gn_commands_seconds(commands);
        spent += runs ? walls[runs] : 0;
    }
    double replays[REPLAYS] = {0};
    for (int i = 0; i < REPLAYS && gn_device_get_info(device)->kind != GN_DEVICE_CPU; i++) {
        const double start = now();
        check(gn_commands_run(commands, &err));
        replays[i] = now() - start;
    }
    gn_buffer_destroy(input);
    gn_buffer_destroy(outputs);
    gn_buffer_destroy(pixels);
    return (timings){median(walls + 1, runs - 1), median(clocks + 1, runs - 1),
                     median(replays, REPLAYS)};
}
