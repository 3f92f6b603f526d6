// Each 16-bit lane holds the whole product with one descriptor, so nothing is summed across lanes.
#include "poses/products.h"

#include <glib.h>

#include "kernels/lanes.h"

enum {
    WORDS = GN_VECTOR_BYTES / 2,
    PAIRS = GN_DESCRIPTOR_SIZE / 2,
    ROWS = GN_VECTOR_BYTES == 64 ? 8 : 4, // Of `a`, that share each load of `b`.
};

typedef uint16_t words __attribute__((vector_size(GN_VECTOR_BYTES)));

// Multiplies the bytes, and adds each lane's two products.
static words pair_products(words a, words b)
{
#if GN_VECTOR_BYTES == 64
    return (words)_mm512_maddubs_epi16((__m512i)a, (__m512i)b);
#elif GN_VECTOR_BYTES == 32
    return (words)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
#else
    return (a & 255) * (b & 255) + (a >> 8) * (b >> 8);
#endif
}

static words larger(words a, words b)
{
#if GN_VECTOR_BYTES == 64
    return (words)_mm512_max_epu16((__m512i)a, (__m512i)b);
#elif GN_VECTOR_BYTES == 32
    return (words)_mm256_max_epu16((__m256i)a, (__m256i)b);
#else
    return b ^ ((a ^ b) & (words)(a > b));
#endif
}

static uint16_t pair_of(const gn_descriptor *descriptor, int pair)
{
    uint16_t word;
    memcpy(&word, descriptor->bins + 2 * pair, sizeof word);
    return word;
}

// WORDS descriptors, transposed.
typedef struct block {
    words pairs[PAIRS];
    words best;
} block;

typedef struct ranking {
    words best, second, block;
} ranking;

static gn_nearest winner_of(const ranking *r)
{
    int lane = 0;
    for (int i = 1; i < WORDS; i++)
        lane = r->best[i] > r->best[lane] ? i : lane;
    gn_nearest n = {r->best[lane], r->second[lane], r->block[lane] * WORDS + lane};
    for (int i = 0; i < WORDS; i++)
        n.second = i == lane ? n.second : MAX(n.second, r->best[i]);
    return n;
}

static void rank_rows(const gn_descriptor *a, int rows, block *blocks, int count, gn_nearest *out)
{
    uint32_t doubled[PAIRS][ROWS] = {0}; // A broadcast of 32 bits is a mere load.
    for (int i = 0; i < rows * PAIRS; i++)
        doubled[i % PAIRS][i / PAIRS] = pair_of(&a[i / PAIRS], i % PAIRS) * 0x10001u;
    ranking rankings[ROWS] = {0};
    for (int k = 0; k < count; k++) {
        words sums[ROWS] = {0};
#pragma GCC unroll 2
        for (int pair = 0; pair < PAIRS; pair++)
#pragma GCC unroll 8
            for (int row = 0; row < ROWS; row++)
                sums[row] += pair_products((words)((lanes){0} + (int32_t)doubled[pair][row]),
                                           blocks[k].pairs[pair]);
#pragma GCC unroll 8
        for (int row = 0; row < ROWS; row++) {
            ranking *r = &rankings[row];
            const words best = larger(r->best, sums[row]);
            r->second = larger(r->second, r->best ^ sums[row] ^ best);
            r->block = larger(r->block, (words)(best != r->best) & (uint16_t)k);
            r->best = best;
            blocks[k].best = larger(blocks[k].best, sums[row]);
        }
    }
    for (int row = 0; row < rows; row++)
        out[row] = winner_of(&rankings[row]);
}

static void nearest(const gn_descriptor *a, int a_count, const gn_descriptor *b, int b_count,
                    gn_nearest *out, uint16_t *b_best)
{
    const int count = (b_count + WORDS - 1) / WORDS;
    g_autofree char *memory = g_malloc0((count + 1) * sizeof(block));
    block *blocks = (block *)(memory + -(uintptr_t)memory % sizeof(words));
    for (int i = 0; i < b_count; i++)
        for (int pair = 0; pair < PAIRS; pair++)
            blocks[i / WORDS].pairs[pair][i % WORDS] = pair_of(&b[i], pair);
    for (int i = 0; i < a_count; i += ROWS)
        rank_rows(a + i, MIN(a_count - i, ROWS), blocks, count, out + i);
    for (int i = 0; b_best && i < b_count; i++)
        b_best[i] = blocks[i / WORDS].best[i % WORDS];
}

static int squared_distance(const gn_descriptor *a, const gn_descriptor *b)
{
    int sum = 0;
    for (int i = 0; i < GN_DESCRIPTOR_SIZE; i++) {
        const int16_t difference = (int16_t)(a->bins[i] - b->bins[i]);
        sum += difference * difference;
    }
    return sum;
}

static void squared_distances(const gn_descriptor *a, const gn_descriptor *b, int b_count,
                              int *distances)
{
    const gn_descriptor own = *a;
    for (int i = 0; i < b_count; i++)
        distances[i] = squared_distance(&own, &b[i]);
}

static int dot_bytes(const int8_t *a, const int8_t *b, size_t count)
{
    int sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

const gn_product_kernels GN_ISA_NAME(gn_products) = {
    .nearest = nearest,
    .squared_distance = squared_distance,
    .squared_distances = squared_distances,
    .dot = dot_bytes,
};
