// Counting by bit planes. A bit of a vector stands for a sample, so that one AND says which of 512
// samples have a value, given which have its low four bits and which its high four. That is at most
// 1.5 vector operations for a sample, and they run wider than a core can increment memory.
#include "kernels/slices.h"

#ifndef __AVX512BW__

const gn_slice_kernels GN_ISA_NAME(gn_slice) = {0};

#else

#include <immintrin.h>

// The first processors with AVX-512 lack this.
#define WITH_POPCOUNT __attribute__((target("avx512vpopcntdq")))
#define UNROLLED      _Pragma("GCC unroll 16")

enum { GROUPS = GN_BLOCK / 512 };

typedef uint64_t bits __attribute__((vector_size(64), may_alias));

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx512vpopcntdq");
}

static inline bits *lanes_of(gn_slice_counts *counts)
{
    return (bits *)(counts->room + -(uintptr_t)counts->room % sizeof(bits));
}

// Transposes 8 by 8 bits in each byte's place, so that vector k has bit k of all 512 samples.
static inline void to_planes(const uint8_t *bytes, bits planes[8])
{
    static const uint64_t keep[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
    UNROLLED for (size_t k = 0; k < 8; k++) planes[k] = (bits)_mm512_loadu_si512(bytes + 64 * k);
    UNROLLED for (int stage = 0; stage < 3; stage++)
    {
        const int step = 1 << stage;
        UNROLLED for (int k = 0; k < 8; k++)
        {
            if (k & step)
                continue;
            const bits a = planes[k], b = planes[k + step];
            planes[k] = (a & keep[stage]) | (b << step & ~keep[stage]);
            planes[k + step] = (a >> step & keep[stage]) | (b & ~keep[stage]);
        }
    }
}

// Which samples have each value in four planes.
static inline void decode(const bits *planes, bits which[16][GROUPS], size_t group)
{
    const bits low[] = {~planes[0] & ~planes[1], planes[0] & ~planes[1], ~planes[0] & planes[1],
                        planes[0] & planes[1]};
    UNROLLED for (int value = 0; value < 16; value++) which[value][group] =
        low[value % 4] & (value & 4 ? planes[2] : ~planes[2]) &
        (value & 8 ? planes[3] : ~planes[3]);
}

WITH_POPCOUNT static void count(gn_slice_counts *counts, const uint8_t bytes[GN_BLOCK],
                                gn_ahead ahead)
{
    bits lows[16][GROUPS], highs[16][GROUPS], *restrict lanes = lanes_of(counts);
    for (size_t group = 0; group < GROUPS; group++) {
        bits planes[8];
        gn_fetch_lines(&ahead, 12);
        to_planes(bytes + 512 * group, planes);
        decode(planes, lows, group);
        decode(planes + 4, highs, group);
    }
    for (size_t high = 0; high < 16; high++) {
        bits mine[GROUPS], any = {0};
        UNROLLED for (size_t group = 0; group < GROUPS; group++) any |= mine[group] =
            highs[high][group];
        if (!_mm512_test_epi64_mask((__m512i)any, (__m512i)any)) {
            gn_fetch_lines(&ahead, 4);
            continue;
        }
        counts->used |= 1u << high;
        UNROLLED for (size_t low = 0; low < 16; low++)
        {
            gn_fetch_lines(&ahead, low % 4 == 3); // A burst of these would stall the work.
            bits sum = lanes[16 * high + low];
            UNROLLED for (size_t group = 0; group < GROUPS; group++) sum +=
                (bits)_mm512_popcnt_epi64((__m512i)(mine[group] & lows[low][group]));
            lanes[16 * high + low] = sum;
        }
    }
}

static void drain(gn_slice_counts *counts, uint64_t totals[256])
{
    bits *lanes = lanes_of(counts);
    for (size_t value = 0; value < 256; value++) {
        if (!(counts->used >> value / 16 & 1))
            continue;
        totals[value] += _mm512_reduce_add_epi64((__m512i)lanes[value]);
        lanes[value] = (bits){0};
    }
    counts->used = 0;
}

const gn_slice_kernels GN_ISA_NAME(gn_slice) = {
    .is_supported = is_supported, .count = count, .drain = drain};

#endif
