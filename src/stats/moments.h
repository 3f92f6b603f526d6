// The mean, the standard deviation and the count at the maximum.
#pragma once

#include "kernels/stats_sums.h"
#include "stats/stats.h"

_Static_assert(GN_MOMENTS_SIZE == GN_SUMS * GN_SUM_WORDS * 4, "a request's output holds the sums");

// To and from their words in a buffer. Loading adds to `sums`.
void gn_sums_load(gn_sums *sums, const uint32_t *words);
void gn_sums_store(const gn_sums *sums, uint32_t *words);

// For types of up to 16 bits, from the count of each key. `keys` is the range.
void gn_sums_add_values(gn_sums *sums, gn_sample_type type, const uint64_t *counts, gn_extent keys);

// The summary has its axis and its count. Without sums the figures are marked as unknown.
void gn_summary_set_moments(gn_summary *summary, const gn_sums *sums);
