// Histograms on the CPU. Vector code turns a block of samples into bytes or 16-bit words, and these
// count them. A thread has counters of its own, which start zeroed; it drains them before 2^32
// adds.
#pragma once

#include "base/isa.h"
#include "kernels/wide.h"

// Samples that the CPU takes at once: they and what is made of them stay in the first-level cache.
enum { GN_BLOCK = 2048 };

// An increment waits for the one before it in the same slot, and neighbouring pixels share slots.
// So neighbours go to separate tables, which are padded not to share cache sets.
typedef struct gn_byte_counts {
    uint32_t ways[8][256 + 16];
} gn_byte_counts;

// Half a megabyte, of which most stays untouched unless the data needs it.
typedef struct gn_word_counts {
    uint32_t ways[2][65536 + 80];
    int ways_used;
} gn_word_counts;

// Counts of 16-bit words. Those outside [begin, end) are 0.
typedef struct gn_word_totals {
    uint32_t begin, end;
    uint64_t counts[65536];
} gn_word_totals;

// Counting leaves the memory bus idle, so it fetches the input of the next block meanwhile.
typedef struct gn_ahead {
    uintptr_t next, end;
} gn_ahead;

static inline void gn_fetch_lines(gn_ahead *ahead, int lines)
{
    if (ahead->next >= ahead->end)
        return;
    for (int i = 0; i < lines; i++, ahead->next += 64)
        __builtin_prefetch((const void *)ahead->next);
}

GN_FN void gn_count_bytes(gn_byte_counts *restrict counts, const uint8_t *restrict bytes, size_t n,
                          int ways, gn_ahead ahead)
{
    for (; n >= 16; n -= 16, bytes += 16) {
        gn_fetch_lines(&ahead, 1);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            uint32_t pair = (uint32_t)gn_load(GN_U16, bytes, i);
            __asm__("" : "+r"(pair)); // Loads are the bottleneck.
            counts->ways[2 * i % ways][pair & 255]++;
            counts->ways[(2 * i + 1) % ways][pair >> 8]++;
        }
    }
    while (n--)
        counts->ways[n % ways][bytes[n]]++;
}

// Inputs may have any alignment.
typedef struct gn_count_kernels {
    void (*bytes)(gn_byte_counts *counts, const uint8_t *bytes, size_t n, gn_ahead ahead);
    // Faster on millions of bytes: where neighbours are alike, they go to `pairs` two at a time.
    void (*bytes_or_pairs)(gn_byte_counts *counts, gn_word_counts *pairs, const uint8_t *bytes,
                           size_t n, gn_ahead ahead);
    void (*words)(gn_word_counts *counts, const void *words, size_t n, gn_ahead ahead);

    // Moves the counts of slots `begin` to `end`, which are multiples of 64, into the first table
    // of other counters. Threads may do separate ranges; the caller then updates `ways_used`.
    void (*move_words)(gn_word_counts *from, gn_word_counts *to, uint32_t begin, uint32_t end);

    // These add to the totals, and leave the counters zeroed. All words were below `bound`.
    void (*drain_bytes)(gn_byte_counts *counts, uint64_t totals[256]);
    void (*drain_pairs)(gn_word_counts *pairs, uint64_t totals[256]);
    void (*drain_words)(gn_word_counts *counts, uint32_t bound, gn_word_totals *totals);
} gn_count_kernels;

GN_ISA_DECLARE(gn_count_kernels, gn_count);

// Drains byte counts into a kernel's output, which other threads are adding to as well.
static inline void gn_merge_bytes(const gn_count_kernels *kernels, gn_byte_counts *counts,
                                  uint32_t output[256])
{
    uint64_t totals[256] = {0};
    kernels->drain_bytes(counts, totals);
    for (int slot = 0; slot < 256; slot++)
        if (totals[slot])
            __atomic_fetch_add(&output[slot], (uint32_t)totals[slot], __ATOMIC_RELAXED);
}
