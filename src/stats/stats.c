#include "stats/stats.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "stats/sweep.h"

static bool upload_palettes(gn_stats *stats, gn_error *err)
{
    const size_t size = sizeof gn_colormap_palette(0)->colors;
    stats->palettes =
        gn_buffer_create(stats->device, GN_COLORMAP_COUNT * size, GN_MEMORY_HOST, err);
    for (gn_colormap map = 0; stats->palettes && map < GN_COLORMAP_COUNT; map++)
        memcpy(gn_address_data((gn_address){stats->palettes, map * size}),
               gn_colormap_palette(map)->colors, size);
    return stats->palettes;
}

gn_stats *gn_stats_create(gn_device *device, gn_error *err)
{
    gn_stats *stats = gn_alloc(1, sizeof *stats, err);
    if (!stats)
        return NULL;
    *stats = (gn_stats){.device = device, .lock = GN_MUTEX_INIT};
    if (!upload_palettes(stats, err))
        g_clear_pointer(&stats, gn_stats_destroy);
    return stats;
}

static void destroy_desk(gn_desk *desk)
{
    gn_commands_destroy(desk->commands);
    gn_buffer_destroy(desk->outputs);
    free(desk);
}

void gn_stats_destroy(gn_stats *stats)
{
    if (!stats)
        return;
    while (stats->desks)
        destroy_desk(gn_spare_take(stats, &stats->desks));
    while (stats->sweepers)
        gn_sweeper_destroy(gn_spare_take(stats, &stats->sweepers));
    gn_buffer_destroy(stats->palettes);
    free(stats);
}

void *gn_spare_take(gn_stats *stats, gn_spare **list)
{
    GN_LOCKED(&stats->lock);
    gn_spare *spare = *list;
    if (spare)
        *list = spare->next;
    return spare;
}

void gn_spare_return(gn_stats *stats, gn_spare **list, gn_spare *spare)
{
    GN_LOCKED(&stats->lock);
    spare->next = *list;
    *list = spare;
}

static bool prepare_desk(gn_desk *desk, size_t output_size, gn_error *err)
{
    gn_device *device = desk->stats->device;
    if (!desk->commands && !(desk->commands = gn_commands_create(device, err)))
        return false;
    if (!gn_commands_reset(desk->commands, err))
        return false;
    if (!desk->outputs || gn_buffer_size(desk->outputs) < output_size) {
        gn_buffer_destroy(desk->outputs);
        desk->outputs = gn_buffer_create(device, output_size, GN_MEMORY_HOST, err);
    }
    return desk->outputs;
}

gn_desk *gn_desk_take(gn_stats *stats, size_t output_size, gn_error *err)
{
    gn_desk *desk = gn_spare_take(stats, &stats->desks);
    if (!desk && !(desk = gn_zalloc(1, sizeof *desk, err)))
        return NULL;
    desk->stats = stats;
    if (!prepare_desk(desk, output_size, err))
        g_clear_pointer(&desk, destroy_desk);
    return desk;
}

void gn_desk_return(gn_desk *desk)
{
    gn_spare_return(desk->stats, &desk->stats->desks, &desk->spare);
}

bool gn_stats_check_commands(const gn_stats *stats, const gn_commands *commands, gn_error *err)
{
    return commands->device == stats->device ||
           gn_fail(err, GN_ERROR_ARGUMENT, "the command list is another device's");
}

bool gn_stats_check_options(const gn_stats_options *options, gn_error *err)
{
    if (options->scale != GN_SCALE_LINEAR && options->scale != GN_SCALE_LOG)
        return gn_fail(err, GN_ERROR_ARGUMENT, "unknown scale %d", options->scale);
    if (options->fractions && (isnan(options->fractions->low) || isnan(options->fractions->high)))
        return gn_fail(err, GN_ERROR_ARGUMENT, "a percentile is not a number");
    return true;
}

bool gn_stats_check_type(gn_sample_type type, gn_error *err)
{
    return (unsigned)type <= GN_F64 ||
           gn_fail(err, GN_ERROR_ARGUMENT, "unknown sample type %d", type);
}
