// Colouring, and the display histogram.
#include "base/error.h"
#include "stats/samples.h"

enum {
    GROUP_PIXELS = 1 << 13,
    THREAD_PIXELS = 1 << 16,
    BAND_PIXELS = 1 << 24, // Blocking calls take an image to a GPU in bands of this size.
};

_Static_assert(sizeof(gn_display_histogram) == GN_DISPLAY_WORDS * 4 &&
                   offsetof(gn_display_histogram, luma) == GN_DISPLAY_LUMA * 4 &&
                   offsetof(gn_display_histogram, black) == GN_DISPLAY_BLACK * 4,
               "the kernels write it as words");

static uint32_t groups_for(const gn_device *device, gn_cell_grid piece)
{
    return gn_device_groups(device, piece.rows * piece.columns,
                            gn_device_is_cpu(device) ? THREAD_PIXELS : GROUP_PIXELS);
}

static bool set_limits(gn_colors_params *params, gn_sample_type type, gn_interval limits,
                       gn_error *err)
{
    const bool constant = limits.low == limits.high && isfinite(limits.low);
    if (!constant && !gn_limits_fit(type, &limits, err))
        return false;
    const uint64_t low = gn_nearest_key(type, limits.low), high = gn_nearest_key(type, limits.high);
    params->low = (uint32_t)low;
    params->high = (uint32_t)high;
    params->low_upper = (uint32_t)(low >> 32);
    params->high_upper = (uint32_t)(high >> 32);
    return true;
}

// Checks a colouring, and turns it into the kernel's parameters and its last two bindings.
static bool set_coloring(gn_launch *launch, gn_colors_params *params, const gn_stats *stats,
                         gn_sample_type type, const gn_coloring *coloring, gn_error *err)
{
    const gn_palette *palette = gn_colormap_palette(coloring->colormap);
    if (!palette)
        return gn_fail(err, GN_ERROR_ARGUMENT, "unknown colormap %d", coloring->colormap);
    if (!gn_stats_check_options(&(gn_stats_options){coloring->scale}, err))
        return false;
    launch->variant = type | coloring->scale * GN_VARIANT_SCALE;
    params->reversal = coloring->reversed ? 255 : 0;
    if (coloring->nodata && !gn_type_is_float(type)) {
        const uint32_t key = (uint32_t)gn_nearest_key(type, *coloring->nodata);
        params->has_nodata = gn_key_value(type, key) == *coloring->nodata;
        params->nodata = gn_bits_of_key(type, key);
    }
    launch->bindings[2] = launch->bindings[3] = (gn_range){
        {stats->palettes, coloring->colormap * sizeof palette->colors}, sizeof palette->colors};
    memcpy(&params->nonfinite, coloring->nonfinite ? coloring->nonfinite : &palette->nonfinite,
           sizeof params->nonfinite);
    if (!coloring->limits_at.buffer)
        return set_limits(params, type, coloring->limits, err);
    const size_t size = gn_type_size(type);
    params->limits_bound = true;
    launch->bindings[3] = (gn_range){coloring->limits_at, 2 * size};
    return gn_range_check(stats->device, launch->bindings[3], size, "the limits", err);
}

bool gn_stats_encode_colors(gn_stats *stats, gn_commands *commands, const gn_samples *samples,
                            const gn_coloring *coloring, gn_address pixels, size_t stride,
                            gn_error *err)
{
    const gn_device *device = stats->device;
    gn_launch launch = {GN_ISA_PICK(gn_colors_kernel, device->isa), .independent = true};
    gn_colors_params params = {0};
    gn_cell_grid to = {pixels, samples->rows, samples->columns, sizeof(gn_rgba), stride};
    if (!gn_stats_check_commands(stats, commands, err) || !gn_samples_check(device, samples, err) ||
        !gn_cell_grid_check(device, &to, "the pixels", err) ||
        !set_coloring(&launch, &params, stats, samples->type, coloring, err))
        return false;
    gn_cell_grid from = gn_samples_grid(samples);
    gn_access accesses[] = {
        {gn_cell_grid_range(from)}, {launch.bindings[3]}, {gn_cell_grid_range(to), true}};
    if (!gn_accesses_check(accesses, G_N_ELEMENTS(accesses), err))
        return false;

    for (gn_cutter cutter = gn_cutter_start(device, from, to);
         gn_cutter_next(&cutter, &from, &to);) {
        params.rows = from.rows;
        params.columns = from.columns;
        params.stride = from.stride;
        params.pixel_stride = to.stride;
        launch.groups = groups_for(device, from);
        launch.bindings[0] = gn_cell_grid_range(from);
        launch.bindings[1] = gn_cell_grid_range(to);
        gn_commands_launch(commands, &launch, &params, sizeof params);
    }
    return gn_commands_flush(commands, err);
}

bool gn_stats_encode_display(gn_stats *stats, gn_commands *commands, const gn_samples *pixels,
                             int channels, gn_address histogram, gn_error *err)
{
    const gn_device *device = stats->device;
    const gn_range output = {histogram, sizeof(gn_display_histogram)};
    if (pixels->type != GN_U8 || (channels != 3 && channels != 4) || pixels->columns % channels)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "a display histogram needs whole 8-bit pixels of 3 or 4 channels");
    if (!gn_stats_check_commands(stats, commands, err) || !gn_samples_check(device, pixels, err) ||
        !gn_range_check(device, output, sizeof(uint32_t), "the histogram", err))
        return false;
    gn_cell_grid grid = gn_samples_grid(pixels);
    grid.columns /= channels;
    grid.cell = channels;
    if (!gn_accesses_check((gn_access[]){{gn_cell_grid_range(grid)}, {output, true}}, 2, err) ||
        !gn_commands_zero(commands, histogram, output.size, err))
        return false;

    gn_cutter cutter = gn_cutter_start(device, grid, grid);
    for (gn_cell_grid piece; gn_cutter_next(&cutter, &piece, NULL);) {
        const gn_display_params params = {piece.rows, piece.columns, piece.stride};
        const gn_launch launch = {GN_ISA_PICK(gn_display_kernel, device->isa),
                                  channels,
                                  groups_for(device, piece),
                                  {gn_cell_grid_range(piece), output},
                                  .independent = true};
        gn_commands_launch(commands, &launch, &params, sizeof params);
    }
    return gn_commands_flush(commands, err);
}

static int band_rows(const gn_image *image)
{
    return MAX(BAND_PIXELS / MAX(image->width, 1), 1);
}

// Makes a band of an image's rows, from row `top`, the samples of a new buffer.
static gn_buffer *import_band(gn_device *device, const gn_image *image, int top,
                              gn_samples *samples, gn_error *err)
{
    *samples = (gn_samples){.type = image->type,
                            .rows = MIN(band_rows(image), image->height - top),
                            .columns = (size_t)image->width * image->channels,
                            .stride = image->stride};
    const size_t size = gn_cell_grid_range(gn_samples_grid(samples)).size;
    return samples->at.buffer = gn_buffer_import(device, gn_image_row(image, top), size, err);
}

static bool colorize_band(gn_stats *stats, const gn_image *image, const gn_coloring *coloring,
                          const gn_image *colored, int top, gn_error *err)
{
    gn_device *device = stats->device;
    gn_samples samples;
    g_autoptr(gn_buffer) input = import_band(device, image, top, &samples, err);
    if (!input)
        return false;
    void *rows = gn_image_row(colored, top);
    const size_t size = samples.rows * colored->stride;
    const bool in_place = gn_device_is_cpu(device);
    g_autoptr(gn_buffer) output = in_place ? gn_buffer_wrap(device, rows, size, err)
                                           : gn_buffer_create(device, size, GN_MEMORY_DEVICE, err);
    g_autoptr(gn_workspace) workspace = output ? gn_workspace_take(stats, 0, err) : NULL;
    return workspace &&
           gn_stats_encode_colors(stats, workspace->commands, &samples, coloring,
                                  (gn_address){output}, colored->stride, err) &&
           gn_commands_run(workspace->commands, err) &&
           (in_place || gn_buffer_read(rows, (gn_address){output}, size, err));
}

static bool colorize(gn_stats *stats, const gn_image *image, const gn_coloring *coloring,
                     gn_image *colored, gn_error *err)
{
    bool ok = gn_image_alloc(colored, err);
    for (int top = 0; ok && top < image->height; top += band_rows(image))
        ok = colorize_band(stats, image, coloring, colored, top, err);
    if (!ok)
        gn_image_free(colored);
    return ok;
}

bool gn_stats_colorize(gn_stats *stats, const gn_image *image, const gn_coloring *coloring,
                       gn_image *colored, gn_error *err)
{
    *colored = (gn_image){image->width, image->height, 4, GN_U8};
    if (image->channels != 1)
        return gn_fail(err, GN_ERROR_ARGUMENT, "a colormap needs an image of one channel, not %d",
                       image->channels);
    if (image->type != GN_F64 || gn_device_is_cpu(stats->device))
        return gn_stats_check_type(image->type, err) &&
               colorize(stats, image, coloring, colored, err);

    gn_device *cpu =
        gn_device_open(&(gn_device_params){"cpu", .workers = stats->device->workers}, err);
    gn_stats *on_cpu = cpu ? gn_stats_create(cpu, err) : NULL;
    const bool ok = on_cpu && colorize(on_cpu, image, coloring, colored, err);
    gn_stats_destroy(on_cpu);
    gn_device_close(cpu);
    return ok;
}

static bool add_display_band(gn_stats *stats, const gn_image *image, int top,
                             uint32_t totals[GN_DISPLAY_WORDS], gn_error *err)
{
    gn_samples pixels;
    g_autoptr(gn_buffer) input = import_band(stats->device, image, top, &pixels, err);
    g_autoptr(gn_workspace) workspace =
        input ? gn_workspace_take(stats, sizeof(gn_display_histogram), err) : NULL;
    if (!workspace)
        return false;
    const gn_address counts = gn_commands_scratch(workspace->commands, 0),
                     host = {workspace->outputs};
    if (!gn_stats_encode_display(stats, workspace->commands, &pixels, image->channels, counts,
                                 err) ||
        !gn_commands_copy(workspace->commands, host, counts, sizeof(gn_display_histogram), err) ||
        !gn_commands_run(workspace->commands, err))
        return false;
    const uint32_t *words = gn_address_data(host);
    for (size_t i = 0; i < GN_DISPLAY_WORDS; i++)
        totals[i] += words[i];
    return true;
}

bool gn_stats_display(gn_stats *stats, const gn_image *image, gn_display_histogram *histogram,
                      gn_error *err)
{
    uint32_t totals[GN_DISPLAY_WORDS] = {0};
    bool ok = gn_stats_check_type(image->type, err);
    for (int top = 0; ok && top < image->height; top += band_rows(image))
        ok = add_display_band(stats, image, top, totals, err);
    memcpy(histogram, totals, sizeof *histogram);
    return ok;
}
