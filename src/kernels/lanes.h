// 32-bit integer lanes, with the operations that vector extensions lack.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { LANES = GN_VECTOR_BYTES / 4 };

typedef int32_t lanes __attribute__((vector_size(GN_VECTOR_BYTES)));

static inline lanes load_lanes(const int32_t *from)
{
    lanes v;
    memcpy(&v, from, sizeof v);
    return v;
}

// Stores lanes that hold 0 to 255.
static inline void store_bytes(uint8_t *to, lanes v)
{
#if GN_VECTOR_BYTES == 32
    const __m128i words = _mm_packus_epi32(_mm256_castsi256_si128((__m256i)v),
                                           _mm256_extracti128_si256((__m256i)v, 1));
    _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(words, words));
#else
    typedef uint8_t bytes __attribute__((vector_size(LANES)));
    const bytes narrow = __builtin_convertvector(v, bytes);
    memcpy(to, &narrow, sizeof narrow);
#endif
}

// Stores the low three bytes of each little-endian lane.
static inline void store_triples(uint8_t *to, lanes v)
{
#ifdef __AVX2__
    const __m128i picks = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1);
#endif
#if GN_VECTOR_BYTES == 64
    const lanes order = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    const __m512i packed = _mm512_shuffle_epi8((__m512i)v, _mm512_broadcast_i32x4(picks));
    _mm512_mask_storeu_epi32(to, 0xfff, _mm512_permutexvar_epi32((__m512i)order, packed));
#elif GN_VECTOR_BYTES == 32
    const lanes order = {0, 1, 2, 4, 5, 6};
    const __m256i packed = _mm256_shuffle_epi8((__m256i)v, _mm256_broadcastsi128_si256(picks));
    const __m256i joined = _mm256_permutevar8x32_epi32(packed, (__m256i)order);
    _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128(joined));
    _mm_storel_epi64((__m128i *)(to + 16), _mm256_extracti128_si256(joined, 1));
#else
    for (int i = 0; i < LANES; i++)
        memcpy(to + 3 * i, &(int32_t){v[i]}, 3);
#endif
}

// Four little-endian bytes from each byte offset.
static inline lanes gather(const void *base, lanes offsets)
{
#if GN_VECTOR_BYTES == 64
    return (lanes)_mm512_i32gather_epi32((__m512i)offsets, base, 1);
#elif GN_VECTOR_BYTES == 32
    return (lanes)_mm256_i32gather_epi32(base, (__m256i)offsets, 1);
#else
    int32_t words[LANES];
    for (int i = 0; i < LANES; i++)
        memcpy(&words[i], (const char *)base + offsets[i], sizeof *words);
    return load_lanes(words);
#endif
}

// Two little-endian bytes from each byte offset; the lanes' upper halves are unspecified. With
// AVX2, single loads beat the gather instruction on AMD's cores.
static inline lanes gather_pairs(const void *base, lanes offsets)
{
#if GN_VECTOR_BYTES == 64
    return gather(base, offsets);
#else
    typedef uint16_t pairs __attribute__((vector_size(2 * LANES)));
    pairs found = {0};
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) {
        uint16_t pair;
        memcpy(&pair, (const char *)base + (uint32_t)offsets[i], sizeof pair);
        found[i] = pair;
    }
#if GN_VECTOR_BYTES == 32
    return (lanes)_mm256_cvtepu16_epi32((__m128i)found);
#else
    return __builtin_convertvector(found, lanes);
#endif
#endif
}

// Eight little-endian bytes from each offset, in units of `size`, as two halves. Single loads beat
// the gather instructions here too.
static inline void gather_eights(const void *base, const int32_t *offsets, size_t size,
                                 lanes halves[2])
{
    int64_t q[LANES];
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        memcpy(&q[i], (const char *)base + (uint32_t)offsets[i] * size, sizeof *q);
#if GN_VECTOR_BYTES == 64
    const __m512 a = (__m512)_mm512_setr_epi64(q[0], q[1], q[4], q[5], q[8], q[9], q[12], q[13]);
    const __m512 b = (__m512)_mm512_setr_epi64(q[2], q[3], q[6], q[7], q[10], q[11], q[14], q[15]);
    halves[0] = (lanes)_mm512_shuffle_ps(a, b, 0x88);
    halves[1] = (lanes)_mm512_shuffle_ps(a, b, 0xdd);
#elif GN_VECTOR_BYTES == 32
    const __m256 a = (__m256)_mm256_setr_epi64x(q[0], q[1], q[4], q[5]);
    const __m256 b = (__m256)_mm256_setr_epi64x(q[2], q[3], q[6], q[7]);
    halves[0] = (lanes)_mm256_shuffle_ps(a, b, 0x88);
    halves[1] = (lanes)_mm256_shuffle_ps(a, b, 0xdd);
#else
    for (int i = 0; i < LANES; i++) {
        halves[0][i] = (int32_t)q[i];
        halves[1][i] = (int32_t)(q[i] >> 32);
    }
#endif
}

// Four 16-bit words from each index on, as two pairs.
static inline void gather_quads(const uint16_t *base, const int32_t *indices, lanes pairs[2])
{
    gather_eights(base, indices, sizeof *base, pairs);
}

static inline bool any_negative(lanes v)
{
#if GN_VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)v);
#elif GN_VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)v);
#else
    return (v[0] | v[1] | v[2] | v[3]) < 0;
#endif
}
