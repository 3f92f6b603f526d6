#include "kernels/count.h"

#include <glib.h>

#include "kernels/wide.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    PROBE = 64,  // How many samples are looked at to choose a method for their block.
    STREAMS = 8, // A block of words is read at this many places at once, where they differ more.
    RUN = 32,    // Slots that are skipped together when all are empty.
};

GN_FN void fetch_lines(gn_ahead *ahead, int lines)
{
    if (ahead->next >= ahead->end)
        return;
    for (int i = 0; i < lines; i++, ahead->next += 64)
        __builtin_prefetch((const void *)ahead->next);
}

static void count_bytes(gn_byte_counts *restrict counts, const uint8_t *restrict bytes, size_t n,
                        gn_ahead ahead)
{
    for (; n >= 16; n -= 16, bytes += 16) {
        fetch_lines(&ahead, 1);
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++)
            counts->ways[i % 8][bytes[i]]++;
    }
    while (n--)
        counts->ways[n % 8][bytes[n]]++;
}

GN_FN void count_in_ways(gn_word_counts *restrict counts, const void *restrict words, size_t n,
                         int ways, gn_ahead ahead)
{
    const size_t length = n / 2 / STREAMS; // In pairs, since one load for two is faster.
    for (size_t i = 0; i < length; i++) {
        fetch_lines(&ahead, 2);
        uint32_t pairs[STREAMS];
#pragma GCC unroll 8
        for (int s = 0; s < STREAMS; s++) {
            pairs[s] = (uint32_t)gn_load(GN_U32, words, s * length + i);
            counts->ways[s % ways][pairs[s] & 0xffff]++;
        }
#pragma GCC unroll 8
        for (int s = 0; s < STREAMS; s++)
            counts->ways[(s + 1) % ways][pairs[s] >> 16]++;
    }
    for (size_t i = 2 * length * STREAMS; i < n; i++)
        counts->ways[0][gn_load(GN_U16, words, i)]++;
    counts->ways_used = MAX(counts->ways_used, ways);
}

// Bit i is set if word i is `value`, for 64 words.
GN_FN uint64_t matches(const void *words, uint16_t value)
{
    uint64_t mask = 0;
#if defined(__AVX512BW__)
    for (int i = 0; i < 2; i++)
        mask |= (uint64_t)_mm512_cmpeq_epi16_mask(_mm512_loadu_si512((const __m512i *)words + i),
                                                  _mm512_set1_epi16((short)value))
                << 32 * i;
#elif defined(__AVX2__)
    const __m256i *at = words, wanted = _mm256_set1_epi16((short)value);
    for (int i = 0; i < 4; i += 2) {
        const __m256i both = _mm256_packs_epi16(_mm256_cmpeq_epi16(_mm256_loadu_si256(at + i), wanted),
                                                _mm256_cmpeq_epi16(_mm256_loadu_si256(at + i + 1), wanted));
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(both, 0xd8)) << 16 * i;
    }
#else
    uint8_t flags[64];
    for (size_t i = 0; i < 64; i++)
        flags[i] = gn_load(GN_U16, words, i) == value;
    // The product gathers the low bits of eight bytes into its top byte.
    for (size_t i = 0; i < 8; i++)
        mask |= GUINT64_FROM_LE(gn_load(GN_F64, flags, i)) * 0x0102040810204080 >> 56 << 8 * i;
#endif
    return mask;
}

// Where nearly all words are one value, only the others are counted one by one. They are listed
// first, two for each 64 whether they exist or not, since a loop over each mask would mispredict.
static size_t count_exceptions(gn_word_counts *restrict counts, const char *restrict words,
                               size_t n, uint16_t common, gn_ahead ahead)
{
    enum { MOST = 2048 };
    uint16_t places[MOST + 2];
    size_t found = 0;
    n = MIN(n - n % 64, MOST);
    for (size_t i = 0; i < n; i += 64) {
        fetch_lines(&ahead, 4);
        uint64_t others = ~matches(words + 2 * i, common);
        for (int k = 0; k < 2 || others; k++) {
            places[found] = (uint16_t)(i + __builtin_ctzll(others | GN_SIGN64));
            found += others != 0;
            others &= others - 1;
        }
    }
    for (size_t i = 0; i < found; i++)
        counts->ways[0][gn_load(GN_U16, words, places[i])]++;
    counts->ways[0][common] += (uint32_t)(n - found);
    return n;
}

static void count_words(gn_word_counts *counts, const void *words, size_t n, gn_ahead ahead)
{
    int alike = 0;
    if (n >= PROBE) {
        const uint16_t first = gn_load(GN_U16, words, 0), last = gn_load(GN_U16, words, n - 1);
        const uint16_t common = first == last ? first : gn_load(GN_U16, words, n / 2);
        const char *tail = (const char *)words + 2 * (n - PROBE);
        alike = __builtin_popcountll(matches(words, common)) +
                __builtin_popcountll(matches(tail, common));
        const size_t done = alike >= 2 * PROBE * 7 / 8 ? count_exceptions(counts, words, n, common, ahead) : 0;
        words = (const char *)words + 2 * done;
        n -= done;
    }
    // A second table takes more of the cache, so only data that repeats gets it.
    if (alike >= 8 && n)
        count_in_ways(counts, words, n, 2, ahead);
    else
        count_in_ways(counts, words, n, 1, ahead);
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
                                 const uint8_t *bytes, size_t n, gn_ahead ahead)
{
    const size_t paired = is_smooth(bytes, n) ? n - n % 2 : 0;
    if (paired)
        count_words(pairs, bytes, paired / 2, ahead);
    count_bytes(counts, bytes + paired, n - paired, ahead);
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

static void drain_words(gn_word_counts *restrict counts, uint32_t bound, gn_word_totals *restrict totals)
{
    uint32_t sums[RUN];
    for (uint32_t first = 0; counts->ways_used && first < bound; first += RUN) {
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
    .drain_bytes = drain_bytes,
    .drain_pairs = drain_pairs,
    .drain_words = drain_words,
};
