// "demosaic" is the raw histogram's kernel, on a 14-bit Bayer mosaic that is on the device. "copy"
// only copies that mosaic there.
#include "raw/raw.h"

#include "module.h"

enum { BLACK = 512, RANGE = 16383 - BLACK };

static gn_device *device;
static gn_commands *commands;
static gn_buffer *mosaic, *pattern, *output;

void bench_prepare(const bench_job *wanted)
{
    static const gn_site sites[] = {
        {BLACK, RANGE, 1, 0}, {BLACK, RANGE, 1, 1}, {BLACK, RANGE, 1, 1}, {BLACK, RANGE, 1, 2}};
    job = wanted;
    const gn_image all = job_image();
    const size_t size = all.stride * all.height;
    const gn_mosaic_params params = {all.width, all.height,          all.stride, 1,
                                     false,     GN_DEMOSAIC_MALVAR,  3,          2,
                                     2,         .unit = 1.0f / RANGE};
    check((device = gn_device_open(&(gn_device_params){job->device}, &err)) &&
          (commands = gn_commands_create(device, &err)) &&
          (mosaic = gn_buffer_import(device, all.data, size, &err)) &&
          (pattern = gn_buffer_import(device, sites, sizeof sites, &err)) &&
          (output = gn_buffer_create(device, size, GN_MEMORY_DEVICE, &err)));
    const gn_address from = {mosaic}, to = {output};
    check(job_is("copy")
              ? gn_commands_copy(commands, to, from, size, &err)
              : gn_mosaic_encode(commands, &params, from, (gn_address){pattern}, to, &err));
}

double bench_run(void)
{
    check(gn_commands_run(commands, &err));
    return gn_commands_seconds(commands);
}

void bench_finish(void)
{
    gn_commands_destroy(commands);
    gn_buffer_destroy(mosaic);
    gn_buffer_destroy(pattern);
    gn_buffer_destroy(output);
    gn_device_close(device);
}
