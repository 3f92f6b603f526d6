#include "image/deflate.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum {
    END_OF_BLOCK = 256,
    SYMBOLS = 286,
    MAX_BITS = 14, // Four codes then fit the bit buffer between flushes.
    MIN_MATCH = 3,
    MAX_MATCH = 258,
    WORD = 8,
    SAMPLED = 256,      // The code is fitted to this many bytes...
    SAMPLE_STEP = 2053, // ...out of every so many: a prime, so as to visit all columns.
};

typedef struct huffman {
    uint32_t codes[SYMBOLS], lengths[SYMBOLS];
} huffman;

typedef struct bit_writer {
    uint8_t *out;
    uint64_t bits, count;
} bit_writer;

static inline void put(bit_writer *w, uint64_t bits, uint64_t count)
{
    w->bits |= bits << w->count;
    w->count += count;
}

static inline void flush(bit_writer *w)
{
    const uint64_t bytes = GUINT64_TO_LE(w->bits);
    memcpy(w->out, &bytes, sizeof bytes);
    w->out += w->count / 8;
    w->bits >>= w->count & 56;
    w->count &= 7;
}

// Huffman codes are packed from their top bit on.
static uint32_t reversed(uint32_t code, uint32_t length)
{
    uint32_t result = 0;
    for (; length--; code >>= 1)
        result = result << 1 | (code & 1);
    return result;
}

static int compare_keys(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

// Huffman's algorithm with two queues. `keys` are count << 16 | symbol, ascending, and no count is
// taken as below `least`. Returns the greatest length.
static uint32_t assign_lengths(const uint64_t *keys, uint64_t least, uint32_t *lengths)
{
    enum { NODES = 2 * SYMBOLS - 1 };
    uint64_t weights[NODES] = {0};
    uint32_t parents[NODES] = {0}, depths[NODES] = {0}, longest = 0;
    for (int i = 0; i < SYMBOLS; i++)
        weights[i] = MAX(keys[i] >> 16, least);
    for (int leaf = 0, inner = SYMBOLS, node = SYMBOLS; node < NODES; node++)
        for (int side = 0; side < 2; side++) {
            const bool take_leaf =
                leaf < SYMBOLS && (inner == node || weights[leaf] <= weights[inner]);
            const int child = take_leaf ? leaf++ : inner++;
            weights[node] += weights[child];
            parents[child] = node;
        }
    for (int node = NODES - 2; node >= 0; node--)
        depths[node] = depths[parents[node]] + 1;
    for (int i = 0; i < SYMBOLS; i++) {
        lengths[keys[i] & 0xFFFF] = depths[i];
        longest = MAX(longest, depths[i]);
    }
    return longest;
}

// Every symbol gets a code, since the counts are only a sample.
static void fit_code(const uint64_t *counts, huffman *code)
{
    uint64_t keys[SYMBOLS];
    for (int i = 0; i < SYMBOLS; i++)
        keys[i] = counts[i] << 16 | i;
    qsort(keys, SYMBOLS, sizeof *keys, compare_keys);
    for (uint64_t least = 1; assign_lengths(keys, least, code->lengths) > MAX_BITS;)
        least *= 2;
    for (uint32_t length = 1, next = 0; length <= MAX_BITS; length++, next <<= 1)
        for (int i = 0; i < SYMBOLS; i++)
            if (code->lengths[i] == length)
                code->codes[i] = reversed(next++, length);
}

static inline bool is_zero_word(const uint8_t *in)
{
    uint64_t word;
    memcpy(&word, in, WORD);
    return word == 0;
}

// The zero bytes at the start of `in`, in whole words.
static inline size_t zero_run(const uint8_t *in, size_t size)
{
    size_t run = 0;
    while (run + WORD <= size && is_zero_word(in + run))
        run += WORD;
    return run;
}

typedef struct match {
    uint32_t symbol, extra, extra_bits;
} match;

static match match_of(size_t length)
{
    if (length == MAX_MATCH)
        return (match){SYMBOLS - 1};
    const uint32_t n = length - MIN_MATCH, bits = n < 8 ? 0 : g_bit_storage(n) - 3;
    return (match){END_OF_BLOCK + 1 + 4 * bits + (n >> bits), n & ((1u << bits) - 1), bits};
}

static void count_symbols(const uint8_t *in, size_t size, uint64_t *counts)
{
    for (size_t at = 0; at + WORD <= size;) {
        const size_t run = zero_run(in + at, size - at);
        if (run == SAMPLED) // Most likely a part of a longer one.
            counts[match_of(MAX_MATCH).symbol]++;
        else if (run)
            counts[0]++, counts[match_of(run - 1).symbol]++;
        for (int i = 0; !run && i < WORD; i++)
            counts[in[at + i]]++;
        at += run ? run : WORD;
    }
}

// The code lengths are themselves coded with four bits each.
static void put_header(bit_writer *w, const huffman *code)
{
    put(w, 2 << 1, 3); // Not final; a dynamic code.
    put(w, SYMBOLS - 257, 5);
    put(w, 1, 5);      // Two distances, of which the first is used.
    put(w, 19 - 4, 4); // The lengths of the repeat codes come first, and those are unused.
    for (int i = 0; i < 19; i++) {
        put(w, i < 3 ? 0 : 4, 3);
        flush(w);
    }
    for (int i = 0; i < SYMBOLS + 2; i++) {
        put(w, reversed(i < SYMBOLS ? code->lengths[i] : 1, 4), 4);
        flush(w);
    }
}

static inline void put_symbol(bit_writer *w, const huffman *code, uint32_t symbol)
{
    put(w, code->codes[symbol], code->lengths[symbol]);
}

// One zero, then copies of the byte before.
static inline void put_zeros(bit_writer *w, const huffman *code, size_t count)
{
    put_symbol(w, code, 0);
    for (count--; count >= MIN_MATCH; count -= MIN(count, MAX_MATCH)) {
        const match m = match_of(MIN(count, MAX_MATCH));
        put_symbol(w, code, m.symbol);
        put(w, m.extra, m.extra_bits + 1); // The distance's code is one 0.
        flush(w);
    }
    while (count--)
        put_symbol(w, code, 0);
    flush(w);
}

// The four codes are joined first, off the writer's chain of dependencies.
static inline void put_four(bit_writer *w, const huffman *code, const uint8_t *in)
{
    bit_writer four = {0};
    for (int i = 0; i < 4; i++)
        put_symbol(&four, code, in[i]);
    put(w, four.bits, four.count);
    flush(w);
}

uint8_t *gn_deflate_piece(uint8_t *out, const uint8_t *in, size_t size, bool final)
{
    uint64_t counts[SYMBOLS] = {0};
    for (size_t at = 0; at < size; at += SAMPLE_STEP)
        count_symbols(in + at, MIN(SAMPLED, size - at), counts);
    huffman code;
    fit_code(counts, &code);

    bit_writer w = {out};
    put_header(&w, &code);
    size_t at = 0;
    while (at + WORD <= size) {
        if (is_zero_word(in + at)) {
            const size_t run = zero_run(in + at, size - at);
            put_zeros(&w, &code, run);
            at += run;
        } else {
            put_four(&w, &code, in + at);
            put_four(&w, &code, in + at + 4);
            at += WORD;
        }
    }
    for (; at < size; at++) {
        put_symbol(&w, &code, in[at]);
        flush(&w);
    }
    put_symbol(&w, &code, END_OF_BLOCK);
    put(&w, final, 3); // An empty stored block ends the piece on a byte.
    put(&w, 0, -w.count & 7);
    put(&w, 0xFFFF0000, 32);
    flush(&w);
    return w.out;
}
