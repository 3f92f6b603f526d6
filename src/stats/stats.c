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

static void destroy_workspace(gn_workspace *workspace)
{
    gn_commands_destroy(workspace->commands);
    gn_buffer_destroy(workspace->outputs);
    free(workspace);
}

void gn_stats_destroy(gn_stats *stats)
{
    if (!stats)
        return;
    while (stats->workspaces)
        destroy_workspace(gn_pool_take(stats, &stats->workspaces));
    while (stats->sweepers)
        gn_sweeper_destroy(gn_pool_take(stats, &stats->sweepers));
    gn_buffer_destroy(stats->palettes);
    free(stats);
}

void *gn_pool_take(gn_stats *stats, gn_pooled **list)
{
    GN_LOCKED(&stats->lock);
    gn_pooled *item = *list;
    if (item)
        *list = item->next;
    return item;
}

void gn_pool_return(gn_stats *stats, gn_pooled **list, gn_pooled *item)
{
    GN_LOCKED(&stats->lock);
    item->next = *list;
    *list = item;
}

static bool prepare_workspace(gn_workspace *workspace, size_t output_size, gn_error *err)
{
    gn_device *device = workspace->stats->device;
    if (!workspace->commands && !(workspace->commands = gn_commands_create(device, err)))
        return false;
    if (!gn_commands_reset(workspace->commands, err))
        return false;
    if (!workspace->outputs || gn_buffer_size(workspace->outputs) < output_size) {
        gn_buffer_destroy(workspace->outputs);
        workspace->outputs = gn_buffer_create(device, output_size, GN_MEMORY_HOST, err);
    }
    return workspace->outputs;
}

gn_workspace *gn_workspace_take(gn_stats *stats, size_t output_size, gn_error *err)
{
    gn_workspace *workspace = gn_pool_take(stats, &stats->workspaces);
    if (!workspace && !(workspace = gn_zalloc(1, sizeof *workspace, err)))
        return NULL;
    workspace->stats = stats;
    if (!prepare_workspace(workspace, output_size, err))
        g_clear_pointer(&workspace, destroy_workspace);
    return workspace;
}

void gn_workspace_return(gn_workspace *workspace)
{
    gn_pool_return(workspace->stats, &workspace->stats->workspaces, &workspace->item);
}

bool gn_stats_check_commands(const gn_stats *stats, const gn_commands *commands, gn_error *err)
{
    return commands->device == stats->device ||
           gn_fail(err, GN_ERROR_ARGUMENT, "the command list is another device's");
}

const char *gn_scale_name(gn_scale scale)
{
    static const char *const names[] = {"linear", "log", "asinh", "sqrt"};
    return (unsigned)scale < G_N_ELEMENTS(names) ? names[scale] : NULL;
}

bool gn_stats_check_options(const gn_stats_options *options, gn_error *err)
{
    if (!gn_scale_name(options->scale))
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
