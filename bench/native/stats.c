// The statistics of samples that are on the device, from recording until the outputs can be read:
// "linear", "log", "limits" or "moments" for each image, and "colors" or "display" for all as one.
#include <gnomon/stats.h>

#include "module.h"

enum { RANGE_AT = 1024, LIMITS_AT = 1040, MOMENTS_AT = 1056, OUTPUT_SIZE = 8192 };

static gn_device *device;
static gn_stats *stats;
static gn_commands *commands;
static gn_buffer *input, *outputs, *pixels;

void bench_prepare(const bench_job *wanted)
{
    job = wanted;
    const gn_image all = job_image();
    const size_t pixel_count = job_is("colors") ? (size_t)all.width * all.height : 1;
    check((device = gn_device_open(&(gn_device_params){job->device}, &err)) &&
          (stats = gn_stats_create(device, &err)) &&
          (commands = gn_commands_create(device, &err)) &&
          (input = gn_buffer_import(device, all.data, all.stride * all.height, &err)) &&
          (outputs =
               gn_buffer_create(device, (size_t)job->count * OUTPUT_SIZE, GN_MEMORY_HOST, &err)) &&
          (pixels = gn_buffer_create(device, 4 * pixel_count, GN_MEMORY_DEVICE, &err)));
}

static bool record_requests(void)
{
    g_autofree gn_stats_request *requests = g_new(gn_stats_request, job->count);
    const size_t image_size = gn_buffer_size(input) / job->count;
    for (size_t i = 0; i < (size_t)job->count; i++)
        requests[i] = (gn_stats_request){
            .samples = {{input, i * image_size}, job->type, job->height, job->width},
            .options.scale = job_is("log") ? GN_SCALE_LOG : GN_SCALE_LINEAR,
            .bins = {outputs, i * OUTPUT_SIZE},
            .range = {outputs, i * OUTPUT_SIZE + RANGE_AT},
            .limits = {job_is("limits") ? outputs : NULL, i * OUTPUT_SIZE + LIMITS_AT},
            .moments = {job_is("moments") ? outputs : NULL, i * OUTPUT_SIZE + MOMENTS_AT},
        };
    return gn_stats_encode(stats, commands, requests, job->count, &err);
}

static bool record(void)
{
    const gn_samples all = {
        {input}, job->type, (size_t)job->count * job->height, (size_t)job->width * job->channels};
    if (job_is("display"))
        return gn_stats_encode_display(stats, commands, &all, job->channels, (gn_address){outputs},
                                       &err);
    if (job_is("colors"))
        return gn_stats_encode_colors(stats, commands, &all,
                                      &(gn_coloring){0, GN_COLORMAP_VIRIDIS, {100, 4000}},
                                      (gn_address){pixels}, 0, &err);
    return record_requests();
}

double bench_run(void)
{
    check(gn_commands_reset(commands, &err) && record() && gn_commands_run(commands, &err));
    return gn_commands_seconds(commands);
}

void bench_finish(void)
{
    gn_commands_destroy(commands);
    gn_buffer_destroy(input);
    gn_buffer_destroy(outputs);
    gn_buffer_destroy(pixels);
    gn_stats_destroy(stats);
    gn_device_close(device);
}
