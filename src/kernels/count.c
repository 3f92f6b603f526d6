#include "kernels/count.h"

#include <glib.h>

#include "kernels/wide.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    PROBE = 64, // How many samples are looked at to choose a method for their block.
    RUN = 32,   // Slots that are skipped together when all are empty.
};

static void count_bytes(gn_byte_counts *restrict counts, const uint8_t *restrict bytes, size_t n)
{
    for (; n >= 8; n -= 8, bytes += 8)
#pragma GCC unroll 8
        for (int way = 0; way < 8; way++)
            counts->ways[way][bytes[way]]++;
    while (n--)
        counts->ways[n][bytes[n]]++;
}

GN_FN void count_in_ways(gn_word_counts *restrict counts, const void *restrict words, size_t n,
                         int ways)
{
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++)
            counts->ways[k % ways][gn_load(GN_U16, words, i + k)]++;
    for (; i < n; i++)
        counts->ways[0][gn_load(GN_U16, words, i)]++;
    counts->ways_used = MAX(counts->ways_used, ways);
}

static bool repeats_often(const void *words, size_t n)
{
    if (n <= PROBE)
        return false;
    uint16_t repeats = 0;
    for (size_t i = 0; i < PROBE; i++)
        repeats += gn_load(GN_U16, words, i) == gn_load(GN_U16, words, i + 1);
    return repeats >= PROBE / 16;
}

// More tables take more of the cache, so only data that repeats gets them.
static void count_words(gn_word_counts *counts, const void *words, size_t n)
{
    if (repeats_often(words, n))
        count_in_ways(counts, words, n, 4);
    else
        count_in_ways(counts, words, n, 1);
}

// Pairs of like bytes fall in few enough slots to stay in the first-level cache.
static bool is_smooth(const uint8_t *bytes, size_t n)
{
    if (n <= PROBE)
        return false;
    int change = 0;
    for (size_t i = 0; i < PROBE; i++)
        change += abs(bytes[i] - bytes[i + 1]);
    return change < 40 * PROBE;
}

static void count_bytes_or_pairs(gn_byte_counts *counts, gn_word_counts *pairs,
                                 const uint8_t *bytes, size_t n)
{
    const size_t paired = is_smooth(bytes, n) ? n - n % 2 : 0;
    if (paired)
        count_words(pairs, bytes, paired / 2);
    count_bytes(counts, bytes + paired, n - paired);
}

// Bit i is set if words[i] is not 0, for 64 words.
static uint64_t nonzero_mask(const uint16_t *words)
{
    uint64_t zeros = 0;
#if defined(__AVX2__)
    for (int i = 0; i < 64; i += 32) {
        const __m256i *at = (const __m256i *)(words + i), zero = _mm256_setzero_si256();
        const __m256i both = _mm256_packs_epi16(_mm256_loadu_si256(at), _mm256_loadu_si256(at + 1));
        const __m256i ordered = _mm256_permute4x64_epi64(both, 0xd8);
        zeros |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(ordered, zero)) << i;
    }
#else
    uint16_t any = 0;
    for (int i = 0; i < 64; i++)
        any |= words[i];
    if (!any)
        return 0;
    for (int i = 0; i < 64; i++)
        zeros |= (uint64_t)(words[i] == 0) << i;
#endif
    return ~zeros;
}

static void count_rare_words(gn_word_counts *counts, const uint16_t *words, size_t n)
{
    for (; n >= 64; n -= 64, words += 64)
        for (uint64_t mask = nonzero_mask(words); mask; mask &= mask - 1)
            counts->ways[0][words[__builtin_ctzll(mask)]]++;
    count_in_ways(counts, words, n, 1);
}

static void drain_bytes(gn_byte_counts *restrict counts, uint64_t totals[restrict 256])
{
    for (int slot = 0; slot < 256; slot++) {
        uint32_t sum = 0;
        for (int way = 0; way < 8; way++)
            sum += counts->ways[way][slot];
        totals[slot] += sum;
    }
    memset(counts, 0, sizeof *counts);
}

// Moves a run of slots from all the tables into `sums`. False if it is empty.
GN_FN bool take_run(gn_word_counts *restrict counts, uint32_t first, uint32_t *restrict sums)
{
    uint32_t any = 0;
    memcpy(sums, counts->ways[0] + first, RUN * sizeof *sums);
    for (int way = 1; way < counts->ways_used; way++)
        for (int i = 0; i < RUN; i++)
            sums[i] += counts->ways[way][first + i];
    for (int i = 0; i < RUN; i++)
        any |= sums[i];
    for (int way = 0; any && way < counts->ways_used; way++)
        memset(counts->ways[way] + first, 0, RUN * sizeof *sums);
    return any;
}

static void drain_pairs(gn_word_counts *restrict pairs, uint64_t totals[restrict 256])
{
    uint32_t sums[RUN];
    for (uint32_t first = 0; pairs->ways_used && first < 65536; first += RUN) {
        if (!take_run(pairs, first, sums))
            continue;
        uint32_t all = 0;
        for (int i = 0; i < RUN; i++) {
            totals[first % 256 + i] += sums[i];
            all += sums[i];
        }
        totals[first / 256] += all;
    }
    pairs->ways_used = 0;
}

static void drain_words(gn_word_counts *restrict counts, gn_word_totals *restrict totals)
{
    uint32_t sums[RUN];
    for (uint32_t first = 0; counts->ways_used && first < 65536; first += RUN) {
        if (!take_run(counts, first, sums))
            continue;
        for (size_t i = 0; i < RUN; i++)
            totals->counts[first + i] += sums[i];
        totals->begin = totals->end ? MIN(totals->begin, first) : first;
        totals->end = MAX(totals->end, first + RUN);
    }
    counts->ways_used = 0;
}

const gn_count_kernels GN_ISA_NAME(gn_count) = {
    .bytes = count_bytes,
    .bytes_or_pairs = count_bytes_or_pairs,
    .words = count_words,
    .rare_words = count_rare_words,
    .drain_bytes = drain_bytes,
    .drain_pairs = drain_pairs,
    .drain_words = drain_words,
};
