#include "kernels/count.h"

#include "kernels/bitmask.h"

enum {
    PROBE = 64,  // How many samples are looked at to choose a method for their block.
    STREAMS = 8, // A block of words is read at this many places at once, where they differ more.
    RUN = 32,    // Slots that are skipped together when all are empty.
};

// Whether neighbours are alike. Their pairs then fall in few enough slots to stay in the
// first-level cache.
static bool is_smooth(const uint8_t *bytes, size_t n)
{
    if (n <= PROBE)
        return false;
    int change = 0;
    for (size_t i = 0; i < PROBE; i++)
        change += abs(bytes[i] - bytes[i + 1]);
    return change < 40 * PROBE;
}

// Whether bytes seldom meet an equal one soon after.
static bool is_noise(const uint8_t *bytes, size_t n)
{
    if (n <= 2 * PROBE || is_smooth(bytes, n))
        return false;
    uint8_t repeats = 0;
    for (size_t lag = 1; lag <= 4; lag++)
        for (size_t i = 0; i < PROBE; i++)
            repeats += bytes[i] == bytes[i + lag];
    return repeats < 6;
}

// The value that a block is most likely to be full of, and how many of the words at its ends have
// it.
typedef struct common_word {
    uint16_t value;
    int alike;
} common_word;

GN_FN common_word find_common(const char *words, size_t n)
{
    if (n < PROBE)
        return (common_word){0};
    const uint16_t first = gn_load(GN_U16, words, 0), last = gn_load(GN_U16, words, n - 1);
    const uint16_t value = first == last ? first : gn_load(GN_U16, words, n / 2);
    return (common_word){value,
                         __builtin_popcountll(gn_mask_equal(words, value)) +
                             __builtin_popcountll(gn_mask_equal(words + 2 * (n - PROBE), value))};
}

// Where nearly all words are one value, only the others are counted one by one.
typedef struct exceptions {
    size_t among, count; // Of the first `among` words, which is 0 if they vary too much.
    uint16_t places[GN_BLOCK + 1];
} exceptions;

GN_FN void list_exceptions(exceptions *restrict list, const char *restrict words, size_t n,
                           common_word common, gn_ahead ahead)
{
    const size_t among = common.alike >= 2 * PROBE * 7 / 8 ? MIN(n - n % 64, GN_BLOCK) : 0;
    size_t count = 0;
    for (size_t i = 0; i < among; i += 64) {
        gn_fetch_lines(&ahead, 4);
        count = gn_list_bits(~gn_mask_equal(words + 2 * i, common.value), i, list->places, count);
    }
    list->among = among;
    list->count = count;
}

static void count_bytes(gn_byte_counts *counts, const uint8_t *bytes, size_t n, gn_ahead ahead)
{
    const common_word common = find_common((const char *)bytes, n / 2);
    exceptions list;
    list_exceptions(&list, (const char *)bytes, n / 2, common, ahead);
    for (size_t half = 0; half < 2; half++) {
        for (size_t i = 0; i < list.count; i++)
            counts->ways[half][bytes[2 * list.places[i] + half]]++;
        counts->ways[half][common.value >> 8 * half & 255] += (uint32_t)(list.among - list.count);
    }
    bytes += 2 * list.among;
    n -= 2 * list.among;
    // One table is a quarter faster than eight, unless increments wait for each other.
    if (is_noise(bytes, n))
        gn_count_bytes(counts, bytes, n, 1, ahead);
    else
        gn_count_bytes(counts, bytes, n, 8, ahead);
}

// Counts 2 * STREAMS * `length` words.
GN_FN void count_streams(gn_word_counts *restrict counts, const char *restrict words, size_t length,
                         int ways, gn_ahead *ahead)
{
    for (const char *at = words; at < words + 4 * length; at += 4) {
        gn_fetch_lines(ahead, 2);
        uint32_t pairs[STREAMS];
#pragma GCC unroll 8
        for (int s = 0; s < STREAMS; s++) {
            pairs[s] = (uint32_t)gn_load(GN_U32, at, s * length);
            __asm__(""
                    : "+r"(pairs[s])); // Loads are the bottleneck, so each one fetches two words.
            counts->ways[s % ways][pairs[s] & 0xffff]++;
        }
#pragma GCC unroll 8
        for (int s = 0; s < STREAMS; s++)
            counts->ways[(s + 1) % ways][pairs[s] >> 16]++;
    }
}

GN_FN void count_in_ways(gn_word_counts *restrict counts, const char *restrict words, size_t n,
                         int ways, gn_ahead ahead)
{
    for (; n >= 1024; n -= 1024, words += 2048)
        count_streams(counts, words, 1024 / 2 / STREAMS, ways, &ahead);
    for (; n >= 64; n -= 64, words += 128)
        count_streams(counts, words, 64 / 2 / STREAMS, ways, &ahead);
    while (n--)
        counts->ways[n % ways][gn_load(GN_U16, words, n)]++;
    counts->ways_used = MAX(counts->ways_used, ways);
}

static void count_words(gn_word_counts *counts, const void *words, size_t n, gn_ahead ahead)
{
    const common_word common = find_common(words, n);
    exceptions list;
    list_exceptions(&list, words, n, common, ahead);
    for (size_t i = 0; i < list.count; i++)
        counts->ways[0][gn_load(GN_U16, words, list.places[i])]++;
    counts->ways[0][common.value] += (uint32_t)(list.among - list.count);
    words = (const char *)words + 2 * list.among;
    n -= list.among;
    // A second table takes more of the cache, so only data that repeats gets it.
    if (common.alike >= 8 && n)
        count_in_ways(counts, words, n, 2, ahead);
    else
        count_in_ways(counts, words, n, 1, ahead);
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

static void move_words(gn_word_counts *restrict from, gn_word_counts *restrict to, uint32_t begin,
                       uint32_t end)
{
    uint32_t sums[RUN];
    for (size_t first = begin; from->ways_used && first < end; first += RUN)
        if (take_run(from, first, sums))
            for (size_t i = 0; i < RUN; i++)
                to->ways[0][first + i] += sums[i];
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

static void drain_words(gn_word_counts *restrict counts, uint32_t bound,
                        gn_word_totals *restrict totals)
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
    .move_words = move_words,
    .drain_bytes = drain_bytes,
    .drain_pairs = drain_pairs,
    .drain_words = drain_words,
};
