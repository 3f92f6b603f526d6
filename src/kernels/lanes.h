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
    int32_t words[LANES];
    memcpy(words, &v, sizeof v);
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        memcpy(to + 3 * i, &words[i], i + 1 < LANES ? 4 : 3);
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

// Four 16-bit words from each index on, as two pairs. Single loads win with AVX2 here too.
static inline void gather_quads(const uint16_t *base, const int32_t *indices, lanes pairs[2])
{
#if GN_VECTOR_BYTES == 32
    int64_t q[LANES];
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++)
        memcpy(&q[i], base + (uint32_t)indices[i], sizeof *q);
    const __m256 a = (__m256)_mm256_setr_epi64x(q[0], q[1], q[4], q[5]);
    const __m256 b = (__m256)_mm256_setr_epi64x(q[2], q[3], q[6], q[7]);
    pairs[0] = (lanes)_mm256_shuffle_ps(a, b, 0x88);
    pairs[1] = (lanes)_mm256_shuffle_ps(a, b, 0xdd);
#else
    const lanes offsets = load_lanes(indices) * (int)sizeof *base;
    pairs[0] = gather(base, offsets);
    pairs[1] = gather(base + 2, offsets);
#endif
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
