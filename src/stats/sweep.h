// A tally's passes on the CPU.
#pragma once

#include "stats/tally.h"

// Counters for each thread, and the totals of a tally's two probes.
typedef struct gn_sweeper gn_sweeper;

gn_sweeper *gn_sweeper_take(gn_stats *stats, gn_error *err);
void gn_sweeper_return(gn_sweeper *sweeper);
void gn_sweeper_destroy(gn_sweeper *sweeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_sweeper, gn_sweeper_return)

gn_word_totals *gn_sweeper_digits(gn_sweeper *sweeper);

typedef struct gn_host_rows {
    const void *data;
    size_t rows, columns; // Fewer than 2^32 samples.
    size_t stride;
} gn_host_rows;

enum {
    GN_TASK_SAMPLES = 1 << 16, // Samples to a task.
    GN_PER_WORKER = 1 << 17,   // Fewer samples than this do not repay waking a thread.
};

// As one row, if there are no gaps between them.
static inline gn_host_rows gn_host_rows_joined(gn_host_rows samples, size_t sample_size)
{
    return samples.stride == samples.columns * sample_size
               ? (gn_host_rows){samples.data, 1, samples.rows * samples.columns}
               : samples;
}

static inline int gn_workers_for(size_t samples, int workers)
{
    return (int)CLAMP(samples / GN_PER_WORKER, 1, (size_t)workers);
}

static inline size_t gn_tile_count(const gn_host_rows *samples)
{
    return (samples->rows * samples->columns + GN_TASK_SAMPLES - 1) / GN_TASK_SAMPLES;
}

static inline gn_walk gn_walk_tile(const gn_host_rows *samples, size_t tile)
{
    return gn_walk_start(samples->columns, tile * GN_TASK_SAMPLES,
                         MIN((tile + 1) * GN_TASK_SAMPLES, samples->rows * samples->columns));
}

static inline const void *gn_walk_place(const gn_walk *walk, const gn_host_rows *samples,
                                        size_t sample_size)
{
    return (const char *)samples->data + walk->row * samples->stride + walk->column * sample_size;
}

// Starts a tally of samples in memory, choosing its digits and its instruction set.
void gn_sweeper_start(gn_sweeper *sweeper, gn_tally *tally, gn_tally_params params);

// Makes all the passes that a tally still needs.
bool gn_sweep_to_end(gn_sweeper *sweeper, gn_tally *tally, gn_host_rows samples, int workers,
                     gn_error *err);

// Counts samples for the tally's current pass. The counts reach it only with gn_sweeper_collect().
bool gn_sweep(gn_sweeper *sweeper, gn_tally *tally, gn_host_rows samples, int workers,
              gn_error *err);
void gn_sweeper_collect(gn_sweeper *sweeper, gn_tally *tally);

// Records checked requests for the CPU device.
bool gn_cpu_encode(gn_stats *stats, gn_commands *commands, const gn_stats_request *requests,
                   size_t count, gn_error *err);
