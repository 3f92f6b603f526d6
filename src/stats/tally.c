#include "stats/tally.h"

#include "base/error.h"

// From this many samples, counting each value once beats a pass for the range and one for the bins.
static uint64_t counting_pays_from(int key_bits)
{
    return key_bits == 8 ? 0 : 1 << 19;
}

static int key_bits(const gn_tally *tally)
{
    return 8 * (int)gn_type_size(tally->type);
}

void gn_tally_start(gn_tally *tally, const gn_tally_params *params)
{
    *tally = (gn_tally){
        .type = params->type,
        .scale = params->options.scale,
        .fractions = gn_fractions_clamp(params->options.fractions),
        .digit_bits = MIN(params->digit_bits, 8 * (int)gn_type_size(params->type)),
        .scan = GN_ISA_PICK(gn_scan, params->isa),
        .wants_bins = params->bins,
        .wants_limits = params->limits,
        .wants_sums = params->options.moments,
        .extent = params->range ? *params->range : GN_NO_EXTENT,
        .probes = {{.digits = params->digits}, {.digits = params->digits + 1}},
    };
    const int bits = key_bits(tally);
    const bool counts_values = bits <= params->digit_bits &&
                               (params->limits || (params->bins && !params->bins_are_cheap &&
                                                   params->samples >= counting_pays_from(bits)));
    tally->finds_extent = !counts_values && !params->range;
    tally->finds_bins = !counts_values && params->range && params->bins;
    tally->probe_count = counts_values || params->limits;
    tally->shift = bits - tally->digit_bits;
}

gn_extent gn_tally_range(const gn_tally *tally)
{
    const uint64_t zero = gn_wide_key_of(tally->type, 0);
    return tally->extent.low <= tally->extent.high ? tally->extent : (gn_extent){zero, zero};
}

gn_extent gn_tally_limits(const gn_tally *tally)
{
    const gn_extent limits = {tally->probes[0].prefix, tally->probes[1].prefix};
    return limits.low != limits.high ? limits : gn_tally_range(tally);
}

gn_any_map gn_tally_map(const gn_tally *tally)
{
    return gn_any_map_between(tally->type, tally->scale, GN_BINS, gn_tally_range(tally));
}

void gn_word_totals_clear(gn_word_totals *totals)
{
    memset(totals->counts + totals->begin, 0, (totals->end - totals->begin) * sizeof(uint64_t));
    totals->counts[0] = totals->begin = totals->end = 0;
}

static inline uint64_t sum_of(const uint64_t *counts, size_t n)
{
    uint64_t sum = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < n; i++)
        sum += counts[i];
    return sum;
}

// Works out the count of digit 0. False if the others already exceed the population.
static bool complete_digits(const gn_rank_probe *probe)
{
    gn_word_totals *digits = probe->digits;
    const size_t first = MAX(digits->begin, 1);
    const uint64_t others = sum_of(digits->counts + first, MAX(digits->end, first) - first);
    digits->counts[0] = probe->population - others;
    return others <= probe->population;
}

static void narrow(gn_rank_probe *probe, const gn_word_totals *digits, int shift)
{
    enum { RUN = 128 }; // Counts that are passed over together.
    size_t digit = 0;
    for (uint64_t run; probe->rank >= (run = sum_of(digits->counts + digit, RUN));) {
        probe->rank -= run;
        digit = MAX(digit + RUN, digits->begin / RUN * RUN);
    }
    while (probe->rank >= digits->counts[digit])
        probe->rank -= digits->counts[digit++];
    probe->prefix += (uint64_t)digit << shift;
    probe->population = digits->counts[digit];
}

static void add_value_bins(gn_tally *tally, const uint64_t *counts, size_t first, size_t last)
{
    const gn_any_map map = gn_tally_map(tally);
    uint8_t bytes[GN_BLOCK], bins[GN_BLOCK];
    uint16_t words[GN_BLOCK];
    for (; first <= last; first += GN_BLOCK) {
        const size_t n = MIN(last + 1 - first, GN_BLOCK);
        for (size_t i = 0; i < n; i++)
            bytes[i] = (uint8_t)(words[i] = (uint16_t)gn_bits_of_key(tally->type, first + i));
        tally->scan->bins(&map, key_bits(tally) == 8 ? (void *)bytes : words, n, bins,
                          &(gn_ahead){0});
        // Four sums go side by side, since successive values mostly wait on the same bin.
        const size_t quarter = n / 4;
        for (size_t i = 0; i < quarter; i++)
            for (size_t at = i; at < 4 * quarter; at += quarter)
                tally->bins[bins[at]] += counts[first + at];
        for (size_t at = 4 * quarter; at < n; at++)
            tally->bins[bins[at]] += counts[first + at];
    }
}

// The first pass counted whole keys.
static void derive_from_values(gn_tally *tally)
{
    const gn_word_totals *values = tally->probes[0].digits;
    const bool is_float = gn_type_is_float(tally->type);
    tally->nonfinite = is_float ? values->counts[0] : 0;
    if (tally->nonfinite == tally->total)
        return;
    size_t first = is_float || !values->counts[0] ? MAX(values->begin, 1) : 0;
    size_t last = MAX(values->end, 1) - 1;
    while (!values->counts[first])
        first++;
    while (!values->counts[last])
        last--;
    if (tally->extent.low > tally->extent.high)
        tally->extent = (gn_extent){first, last};
    if (tally->wants_bins)
        add_value_bins(tally, values->counts, first, last);
    if (tally->wants_sums)
        gn_sums_add_values(&tally->sums, tally->type, values->counts, tally->extent);
}

// Samples that are not finite have the least key, so the ranks start after them.
static void place_probes(gn_tally *tally)
{
    const uint64_t finite = tally->total - tally->nonfinite;
    tally->wants_limits = tally->wants_limits && finite;
    if (!tally->wants_limits)
        return;
    tally->probes[0].rank = tally->nonfinite + gn_rank(finite, tally->fractions.low);
    tally->probes[1].rank = tally->nonfinite + gn_rank(finite, tally->fractions.high);
}

static void advance_probes(gn_tally *tally)
{
    gn_rank_probe *probes = tally->probes;
    if (tally->pass == 0 && tally->shift == 0)
        derive_from_values(tally);
    if (tally->pass == 0)
        place_probes(tally);
    for (int i = 0; tally->wants_limits && i < 2; i++)
        narrow(&probes[i], probes[MIN(i, tally->probe_count - 1)].digits, tally->shift);
    for (int i = 0; i < tally->probe_count; i++)
        gn_word_totals_clear(probes[i].digits);

    const bool goes_on = tally->wants_limits && tally->shift > 0;
    tally->probe_count = !goes_on ? 0 : probes[0].prefix == probes[1].prefix ? 1 : 2;
    tally->digit_bits = MIN(tally->digit_bits, tally->shift);
    tally->shift -= tally->digit_bits;
}

static bool is_consistent(const gn_tally *tally)
{
    uint64_t binned = 0;
    for (int bin = 0; bin < GN_BINS; bin++)
        binned += tally->bins[bin];
    bool ok = tally->seen == tally->total &&
              (!tally->finds_bins || binned == tally->total - tally->nonfinite);
    for (int i = 0; i < tally->probe_count; i++)
        ok = ok && complete_digits(&tally->probes[i]);
    return ok;
}

bool gn_tally_end_pass(gn_tally *tally, gn_error *err)
{
    if (tally->pass == 0)
        tally->total = tally->probes[0].population = tally->seen;
    if (!is_consistent(tally))
        return gn_fail(err, GN_ERROR_FORMAT, "the samples changed while they were being measured");
    if (tally->probe_count)
        advance_probes(tally);
    tally->finds_bins = tally->finds_extent && tally->wants_bins && tally->total > tally->nonfinite;
    tally->finds_extent = false;
    tally->seen = 0;
    tally->pass++;
    return true;
}

void gn_tally_adopt(gn_tally *tally, const gn_survey *survey)
{
    tally->probes[0].prefix = survey->limits.low;
    tally->probes[1].prefix = survey->limits.high;
    if (!tally->finds_extent)
        return;
    tally->seen = survey->total;
    tally->nonfinite = survey->nonfinite;
    tally->extent = survey->extent;
    gn_tally_end_pass(tally, NULL);
}
