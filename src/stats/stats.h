// The statistics object, and the working memory that its calls borrow.
#pragma once

#include <glib.h>
#include <gnomon/stats.h>

#include "device/device.h"
#include "kernels/stats.h"

_Static_assert(GN_SCALE_LOG == GN_MAP_LOG && GN_SCALE_ASINH == GN_MAP_ASINH &&
                   GN_SCALE_SQRT == GN_MAP_SQRT,
               "the kernels take a scale as it is");

// Working memory is kept for the next call. A pooled item's first member links it to the next.
typedef struct gn_pooled {
    struct gn_pooled *next;
} gn_pooled;

struct gn_stats {
    gn_device *device;
    gn_buffer *palettes; // Each colormap's 256 colours.
    gn_mutex lock;
    gn_pooled *workspaces, *sweepers;
};

void *gn_pool_take(gn_stats *stats, gn_pooled **list); // NULL if there is none.
void gn_pool_return(gn_stats *stats, gn_pooled **list, gn_pooled *item);

// What a blocking call works with: an empty command list, and host memory for outputs.
typedef struct gn_workspace {
    gn_pooled item;
    gn_stats *stats;
    gn_commands *commands;
    gn_buffer *outputs;
} gn_workspace;

gn_workspace *gn_workspace_take(gn_stats *stats, size_t output_size, gn_error *err);
void gn_workspace_return(gn_workspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_workspace, gn_workspace_return)

bool gn_stats_check_commands(const gn_stats *stats, const gn_commands *commands, gn_error *err);
bool gn_stats_check_options(const gn_stats_options *options, gn_error *err);
bool gn_stats_check_type(gn_sample_type type, gn_error *err);

// The rank of a percentile among `count` samples, of which there is at least one.
static inline uint64_t gn_rank(uint64_t count, double fraction)
{
    const uint64_t rank = (uint64_t)((double)(count - 1) * fraction);
    return MIN(rank, count - 1);
}

// Derives a summary's counts and window from its bins, and the total of its samples.
void gn_summary_complete(gn_summary *summary, uint64_t samples, const gn_interval *fractions);

static inline gn_interval gn_extent_values(gn_sample_type type, gn_extent keys)
{
    return (gn_interval){gn_key_value(type, keys.low), gn_key_value(type, keys.high)};
}

// The key of the value of a type that is nearest to a finite `value`; 0 if a float overflows.
uint64_t gn_nearest_key(gn_sample_type type, double value);
