// Vector comparisons of 64 values as bit masks, and the places of those bits.
#pragma once

#include <glib.h>

#include "kernels/wide.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// From 64 bytes that are each 0 or 1. The product gathers eight of them into its top byte.
GN_FN uint64_t gn_mask_of_flags(const uint8_t flags[64])
{
    uint64_t mask = 0;
    for (size_t i = 0; i < 8; i++)
        mask |= GUINT64_FROM_LE(gn_load(GN_F64, flags, i)) * 0x0102040810204080 >> 56 << 8 * i;
    return mask;
}

// Which 16-bit words are `value`.
GN_FN uint64_t gn_mask_equal(const void *words, uint16_t value)
{
    uint64_t mask = 0;
#if defined(__AVX512BW__)
    const __m512i *at = words, wanted = _mm512_set1_epi16((short)value);
    for (int i = 0; i < 2; i++)
        mask |= (uint64_t)_mm512_cmpeq_epi16_mask(_mm512_loadu_si512(at + i), wanted) << 32 * i;
#elif defined(__AVX2__)
    const __m256i *at = words, wanted = _mm256_set1_epi16((short)value);
    for (int i = 0; i < 4; i += 2) {
        const __m256i first = _mm256_cmpeq_epi16(_mm256_loadu_si256(at + i), wanted);
        const __m256i second = _mm256_cmpeq_epi16(_mm256_loadu_si256(at + i + 1), wanted);
        const __m256i both = _mm256_permute4x64_epi64(_mm256_packs_epi16(first, second), 0xd8);
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(both) << 16 * i;
    }
#else
    uint8_t flags[64];
    for (size_t i = 0; i < 64; i++)
        flags[i] = gn_load(GN_U16, words, i) == value;
    mask = gn_mask_of_flags(flags);
#endif
    return mask;
}

// Narrows 64 values to bytes, signed or not; those above 255 become 255. Compilers take three times
// the instructions.
GN_FN void gn_narrow_64(const int32_t *restrict values, uint8_t *restrict bytes, bool is_signed)
{
#if defined(__AVX512BW__)
    const __m512i *at = (const __m512i *)values;
    const __m512i low = _mm512_packs_epi32(_mm512_loadu_si512(at), _mm512_loadu_si512(at + 1));
    const __m512i high = _mm512_packs_epi32(_mm512_loadu_si512(at + 2), _mm512_loadu_si512(at + 3));
    const __m512i all = is_signed ? _mm512_packs_epi16(low, high) : _mm512_packus_epi16(low, high);
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    _mm512_storeu_si512(bytes, _mm512_permutexvar_epi32(order, all));
#elif defined(__AVX2__)
    for (size_t i = 0; i < 2; i++) {
        const __m256i *at = (const __m256i *)values + 4 * i;
        const __m256i low = _mm256_packs_epi32(_mm256_loadu_si256(at), _mm256_loadu_si256(at + 1));
        const __m256i high =
            _mm256_packs_epi32(_mm256_loadu_si256(at + 2), _mm256_loadu_si256(at + 3));
        const __m256i all =
            is_signed ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
        _mm256_storeu_si256(
            (__m256i *)bytes + i,
            _mm256_permutevar8x32_epi32(all, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
#else
    (void)is_signed;
    for (size_t i = 0; i < 64; i++)
        bytes[i] = (uint8_t)MIN(values[i], 255);
#endif
}

// Which of 64 values, each 0 or -1, are -1.
GN_FN uint64_t gn_mask_of(const int32_t values[64])
{
    uint8_t flags[64];
    gn_narrow_64(values, flags, true);
#if defined(__AVX2__)
    const __m256i *at = (const __m256i *)flags;
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256(at)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256(at + 1)) << 32;
#else
    for (size_t i = 0; i < 64; i++)
        flags[i] &= 1;
    return gn_mask_of_flags(flags);
#endif
}

// Appends `base` plus the place of each set bit, and returns the list's new length. Two entries are
// written whether or not they exist, since a loop over so few bits would mostly be mispredicted.
GN_FN size_t gn_list_bits(uint64_t mask, size_t base, uint16_t *list, size_t length)
{
    for (int k = 0; k < 2 || mask; k++) {
        list[length] = (uint16_t)(base + __builtin_ctzll(mask | GN_SIGN64));
        length += mask != 0;
        mask &= mask - 1;
    }
    return length;
}
