// The plan and the 64-bit totals of a measurement that takes one or more passes over its samples.
//
// Exact limits are found without sorting. Two probes each follow one rank: a pass counts the next
// digit of the keys that begin as the probe's does, and the running total settles that digit. The
// range and the bins are found in the first two of those passes; if one digit is the whole key,
// everything follows from the first.
#pragma once

#include "kernels/count.h"
#include "stats/moments.h"

typedef struct gn_rank_probe {
    uint64_t prefix;        // The digits that are settled, and then zeros.
    uint64_t population;    // How many keys have this prefix.
    uint64_t rank;          // Among the keys with that prefix.
    gn_word_totals *digits; // The count of digit 0 is ignored: it follows from the population.
} gn_rank_probe;

typedef struct gn_tally {
    gn_sample_type type;
    gn_scale scale;
    gn_interval fractions;
    const gn_scan_kernels *scan;
    bool wants_bins, wants_limits;
    bool wants_sums; // They are found with the bins.

    // What this pass is to find. Nothing, when all is known.
    int pass;
    bool finds_extent, finds_bins;
    int probe_count, shift, digit_bits;

    // What it adds to. Only the first pass needs `nonfinite`, which is part of `seen`.
    uint64_t seen, nonfinite;
    gn_extent extent;
    uint64_t bins[GN_BINS];
    gn_sums sums;
    gn_rank_probe probes[2];

    uint64_t total; // What the first pass saw.
} gn_tally;

typedef struct gn_tally_params {
    gn_sample_type type;
    gn_stats_options options;
    const gn_extent *range; // NULL: to be found.
    bool bins, limits;
    bool bins_are_cheap; // Two passes beat counting each value, however many samples there are.
    uint64_t samples;    // A guess, for choosing the method.
    int digit_bits;      // From 8 to 16.
    gn_isa isa;
    gn_word_totals *digits; // Two, which are empty.
} gn_tally_params;

void gn_tally_start(gn_tally *tally, const gn_tally_params *params);

// All that can be known without bins, as keys.
typedef struct gn_survey {
    uint64_t total, nonfinite;
    gn_extent extent, limits;
} gn_survey;

// For a tally that was started without limits: takes them, and what its first pass was to find.
void gn_tally_adopt(gn_tally *tally, const gn_survey *survey);

// Plans the next pass. Fails if this one cannot have seen the same samples as the first.
bool gn_tally_end_pass(gn_tally *tally, gn_error *err);

static inline bool gn_tally_done(const gn_tally *tally)
{
    return !tally->finds_extent && !tally->finds_bins && !tally->probe_count;
}

gn_extent gn_tally_range(const gn_tally *tally); // Zero's key twice, without finite samples.
gn_extent gn_tally_limits(const gn_tally *tally);
gn_any_map gn_tally_map(const gn_tally *tally);

void gn_word_totals_clear(gn_word_totals *totals);
