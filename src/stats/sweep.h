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

// Counts samples for the tally's current pass. The counts reach it only with gn_sweeper_collect().
bool gn_sweep(gn_sweeper *sweeper, gn_tally *tally, gn_host_rows samples, int workers,
              gn_error *err);
void gn_sweeper_collect(gn_sweeper *sweeper, gn_tally *tally);

// Records checked requests for the CPU device.
bool gn_cpu_encode(gn_stats *stats, gn_commands *commands, const gn_stats_request *requests,
                   size_t count, gn_error *err);
