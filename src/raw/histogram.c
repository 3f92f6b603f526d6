// Running the demosaic kernel on either device.
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "device/device.h"
#include "raw/raw.h"

enum { SITE_SPAN = 384, PIXELS_PER_GROUP = 64 * 32, FLOAT_VARIANT = 4, PERIOD_2_VARIANT = 8 };

G_STATIC_ASSERT(sizeof(gn_raw_histogram) == GN_RAW_WORDS * sizeof(uint32_t));

bool gn_mosaic_set_sites(gn_mosaic *mosaic, const gn_site *sites, gn_error *err)
{
    const size_t period = mosaic->p.period_x, unit = 16 * period;
    const size_t span = (SITE_SPAN + unit - 1) / unit * unit, count = span * mosaic->p.period_y;
    free(mosaic->sites.black);
    float *all = gn_alloc(4 * count, sizeof *all, err);
    mosaic->sites = (gn_site_rows){span, all};
    if (!all)
        return false;
    gn_site_rows *rows = &mosaic->sites;
    *rows = (gn_site_rows){span, all, all + count, all + 2 * count, (uint32_t *)(all + 3 * count)};
    for (size_t i = 0; i < count; i++) {
        const gn_site site = sites[i / span * period + i % period];
        rows->black[i] = site.black;
        rows->range[i] = site.range;
        rows->gain[i] = site.gain;
        rows->color[i] = site.color;
    }
    return true;
}

typedef struct cpu_worker {
    gn_mosaic_tally tally;
    float scratch[];
} cpu_worker;

typedef struct cpu_count {
    const gn_device *device;
    gn_mosaic mosaic;
    const gn_site *sites;
    gn_raw_histogram *histogram;
    cpu_worker **workers;
} cpu_count;

static bool count_band(void *context, size_t band, int worker, gn_error *err)
{
    const cpu_count *c = context;
    const gn_mosaic_params *p = &c->mosaic.p;
    cpu_worker **w = &c->workers[worker];
    // Unlike gn_zalloc(), calloc() leaves alone the many pages that no count will touch.
    if (!*w && !(*w = calloc(1, sizeof **w + GN_MOSAIC_ROWS * gn_mosaic_pitch(p) * sizeof(float))))
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    const int first = (int)band * GN_BAND_ROWS;
    GN_ISA_PICK(gn_mosaic, c->device->isa)
        ->count(&c->mosaic, first, MIN(first + GN_BAND_ROWS, (int)p->height), (*w)->scratch,
                &(*w)->tally);
    return true;
}

static void add_pairs(const gn_word_counts *counts, uint32_t *high, uint32_t *low)
{
    for (int way = 0; way < counts->ways_used; way++)
        for (size_t h = 0; h < GN_BINS; h++) {
            uint32_t sum = 0;
            for (size_t l = 0; l < GN_BINS; l++) {
                sum += counts->ways[way][h * GN_BINS + l];
                low[l] += counts->ways[way][h * GN_BINS + l];
            }
            high[h] += sum;
        }
}

static bool count_on_cpu(const void *data, gn_error *err)
{
    cpu_count c = *(const cpu_count *)data;
    if (!c.mosaic.p.period_x) {
        static const gn_site plain = {0, 1, 1};
        c.sites = &plain;
        c.mosaic.p.period_x = c.mosaic.p.period_y = 1;
    }
    const int workers = gn_workers(c.device->workers);
    c.workers = g_new0(cpu_worker *, workers);
    const bool ok = gn_mosaic_set_sites(&c.mosaic, c.sites, err) &&
                    gn_parallel_for(workers, gn_band_count(c.mosaic.p.height), count_band, &c, err);
    gn_raw_histogram *h = c.histogram;
    for (int i = 0; i < workers; i++) {
        if (!c.workers[i])
            continue;
        const gn_mosaic_tally *tally = &c.workers[i]->tally;
        add_pairs(&tally->red_blue, h->bins[GN_RAW_RED], h->bins[GN_RAW_BLUE]);
        add_pairs(&tally->green_brightest, h->bins[GN_RAW_GREEN], h->bins[GN_RAW_BRIGHTEST]);
        h->saturated += tally->saturated;
        h->at_black += tally->at_black;
        free(c.workers[i]);
    }
    g_free(c.workers);
    free(c.mosaic.sites.black);
    return ok;
}

static size_t bytes_of_rows(const gn_mosaic_params *p, size_t rows)
{
    return (rows - 1) * p->stride + (size_t)p->width * p->samples * (p->is_float ? 4 : 2);
}

static size_t bytes_of_sites(const gn_mosaic_params *p)
{
    return sizeof(gn_site) * p->period_x * p->period_y;
}

// A mosaic that is too large to bind is counted in bands, each with the rows that its borders need.
static bool launch_bands(gn_commands *commands, gn_mosaic_params p, gn_address data,
                         gn_address sites, gn_address histogram, gn_error *err)
{
    static const gn_kernel kernel = {.shader = &gn_demosaic_shader};
    const gn_device *device = commands->device;
    const size_t reach = p.method == GN_DEMOSAIC_NONE ? 0 : MAX(p.period_y, 2),
                 most = device->max_binding / p.stride;
    if (most <= 2 * reach)
        return gn_fail(err, GN_ERROR_LIMIT, "rows of %u bytes are too long for this device",
                       p.stride);
    for (; p.end_row < p.height; p.first_row = p.end_row) {
        p.end_row = MIN(p.first_row + most - 2 * reach, p.height);
        p.base_row = p.first_row - MIN(p.first_row, reach);
        const gn_range counts = {histogram, sizeof(gn_raw_histogram)};
        const gn_range rows = {gn_address_plus(data, (size_t)p.base_row * p.stride),
                               bytes_of_rows(&p, MIN(p.end_row + reach, p.height) - p.base_row)};
        const gn_launch launch = {
            &kernel,
            p.method | (p.is_float ? FLOAT_VARIANT : 0) |
                (p.period_x == 2 && p.period_y == 2 ? PERIOD_2_VARIANT : 0),
            gn_device_groups(device, (size_t)p.width * (p.end_row - p.first_row), PIXELS_PER_GROUP),
            {rows, counts, p.period_x ? (gn_range){sites, bytes_of_sites(&p)} : rows},
            .independent = p.first_row > 0,
        };
        gn_commands_launch(commands, &launch, &p, sizeof p);
    }
    return gn_commands_flush(commands, err);
}

bool gn_mosaic_encode(gn_commands *commands, const gn_mosaic_params *params, gn_address data,
                      gn_address sites, gn_address histogram, gn_error *err)
{
    const gn_device *device = commands->device;
    gn_access accesses[] = {{{data, bytes_of_rows(params, params->height)}},
                            {{histogram, sizeof(gn_raw_histogram)}, true}};
    if (!gn_range_check(device, accesses[0].range, params->is_float ? 4 : 2, "the pixels", err) ||
        !gn_range_check(device, accesses[1].range, 4, "the histogram", err) ||
        !gn_accesses_check(accesses, 2, err) ||
        !gn_commands_zero(commands, histogram, sizeof(gn_raw_histogram), err))
        return false;
    if (!gn_device_is_cpu(device))
        return launch_bands(commands, *params, data, sites, histogram, err);
    const cpu_count call = {device,
                            {*params, gn_address_data(data)},
                            params->period_x ? gn_address_data(sites) : NULL,
                            gn_address_data(histogram)};
    return gn_commands_call(commands, count_on_cpu, &call, sizeof call, err);
}

bool gn_mosaic_count(gn_device *device, const gn_mosaic_params *params, const void *data,
                     const gn_site *sites, gn_raw_histogram *histogram, gn_error *err)
{
    gn_buffer *input = NULL, *pattern = NULL, *output = NULL;
    gn_commands *commands = NULL;
    const bool ok =
        (input = gn_buffer_import(device, data, bytes_of_rows(params, params->height), err)) &&
        (!sites || (pattern = gn_buffer_import(device, sites, bytes_of_sites(params), err))) &&
        (output = gn_buffer_create(device, sizeof *histogram, GN_MEMORY_DEVICE, err)) &&
        (commands = gn_commands_create(device, err)) &&
        gn_mosaic_encode(commands, params, (gn_address){input}, (gn_address){pattern},
                         (gn_address){output}, err) &&
        gn_commands_run(commands, err) &&
        gn_buffer_read(histogram, (gn_address){output}, sizeof *histogram, err);
    gn_commands_destroy(commands);
    gn_buffer_destroy(input);
    gn_buffer_destroy(pattern);
    gn_buffer_destroy(output);
    return ok;
}

static bool describe_rgb(const gn_samples *pixels, int channels, gn_mosaic_params *params,
                         gn_error *err)
{
    if (pixels->type != GN_F32 || (channels != 3 && channels != 4) || pixels->columns % channels)
        return gn_fail(err, GN_ERROR_ARGUMENT, "scene-linear pixels are 3 or 4 samples of f32");
    const size_t width = pixels->columns / channels;
    if (!width || !pixels->rows || width > GN_MAX_PIXELS / pixels->rows ||
        MAX(pixels->columns, pixels->stride / 4) > INT32_MAX / 4)
        return gn_fail(err, GN_ERROR_LIMIT, "%zux%zu pixels are none, or too many", width,
                       pixels->rows);
    const size_t stride = pixels->stride ? pixels->stride : pixels->columns * sizeof(float);
    *params = (gn_mosaic_params){width, pixels->rows,     stride, channels,
                                 true,  GN_DEMOSAIC_NONE, 3,      .unit = 1};
    return (stride % sizeof(float) == 0 && stride >= pixels->columns * sizeof(float)) ||
           gn_fail(err, GN_ERROR_ARGUMENT, "a stride of %zu bytes does not fit the rows", stride);
}

bool gn_raw_encode_rgb(gn_commands *commands, const gn_samples *pixels, int channels,
                       gn_address histogram, gn_error *err)
{
    gn_mosaic_params params;
    return describe_rgb(pixels, channels, &params, err) &&
           gn_mosaic_encode(commands, &params, pixels->at, (gn_address){0}, histogram, err);
}

bool gn_raw_count_rgb(gn_device *device, const gn_image *image, gn_raw_histogram *histogram,
                      gn_error *err)
{
    const gn_samples pixels = {
        {0}, image->type, image->height, (size_t)image->width * image->channels, image->stride};
    gn_mosaic_params params;
    return describe_rgb(&pixels, image->channels, &params, err) &&
           gn_mosaic_count(device, &params, image->data, NULL, histogram, err);
}
