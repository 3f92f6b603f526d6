#include "kernels/stats_sums.h"

#include "kernels/bitmask.h"

enum { WORDS = GN_VECTOR_BYTES / 4 };

// Each lane holds two words.
typedef uint64_t pairs __attribute__((vector_size(GN_VECTOR_BYTES)));

GN_FN pairs multiply_low_words(pairs a, pairs b)
{
#if GN_VECTOR_BYTES == 64
    return (pairs)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif GN_VECTOR_BYTES == 32
    return (pairs)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

// The sum that wraps around and that of the upper halves together give the exact one.
typedef struct wide_sum {
    pairs wrapped, upper;
} wide_sum;

GN_FN void add_lanes(wide_sum *sum, pairs terms)
{
    sum->wrapped += terms;
    sum->upper += terms >> 32;
}

// With a `shift` of 32 the terms are whole lanes, and with 0 the words in them.
GN_FN gn_u128 total_of(wide_sum sum, int shift)
{
    uint64_t wrapped = 0, upper = 0;
    for (size_t i = 0; i < WORDS / 2; i++) {
        wrapped += sum.wrapped[i];
        upper += sum.upper[i];
    }
    return ((gn_u128)upper << shift) + (wrapped - (upper << 32));
}

// Adds the words of one array, and their products with those of another. Both are padded with 0.
static void add_words(const uint32_t *words, const uint32_t *others, size_t n, gn_u128 *sum,
                      gn_u128 *products)
{
    wide_sum plain = {0}, multiplied = {0};
    for (size_t i = 0; i < n; i += WORDS) {
        pairs a, b;
        memcpy(&a, words + i, sizeof a);
        memcpy(&b, others + i, sizeof b);
        add_lanes(&plain, a);
        add_lanes(&multiplied, multiply_low_words(a, b));
        add_lanes(&multiplied, multiply_low_words(a >> 32, b >> 32));
    }
    *sum += total_of(plain, 0);
    *products += total_of(multiplied, 32);
}

// Returns how many samples are at the top of the range.
GN_FN uint32_t to_fixed(gn_map_kind kind, gn_fixed_map map, const void *restrict samples, size_t n,
                        uint32_t *restrict wholes, uint32_t *restrict fractions)
{
    const float factor = (float)map.factor;
    uint32_t at_high = 0;
    for (size_t i = 0; i < n; i++) {
        const uint64_t bits = gn_load(kind.type, samples, i), key = gn_wide_key_of(kind.type, bits);
        const bool wide = kind.type == GN_F64;
        const uint32_t keep =
            -(uint32_t)(wide ? key != 0 : gn_is_finite(kind.type, (uint32_t)bits));
        const gn_fixed number =
            wide ? gn_wide_fixed_of(&map, gn_double_of(bits & -(uint64_t)(key != 0)))
                 : gn_fixed_of(kind, factor, (uint32_t)bits & keep);
        wholes[i] = number.whole & keep;
        if (gn_type_is_float(kind.type))
            fractions[i] = number.fraction & keep;
        at_high += wide ? key == map.high : (uint32_t)key == (uint32_t)map.high;
    }
    return at_high;
}

static uint32_t any_to_fixed(const gn_fixed_map *map, const void *samples, size_t n,
                             uint32_t *wholes, uint32_t *fractions)
{
    if (map->kind.tiny)
        return to_fixed((gn_map_kind){.type = GN_F32, .tiny = true}, *map, samples, n, wholes,
                        fractions);
    switch (map->kind.type) {
#define CASE(T)                                                                                    \
    case T: return to_fixed((gn_map_kind){.type = (T)}, *map, samples, n, wholes, fractions);
        EACH_NARROW_TYPE(CASE)
#undef CASE
    default: return to_fixed((gn_map_kind){.type = GN_F64}, *map, samples, n, wholes, fractions);
    }
}

static void add(const gn_fixed_map *map, const void *samples, size_t n, gn_sums *sums)
{
    _Alignas(64) uint32_t wholes[GN_BLOCK + WORDS], fractions[GN_BLOCK + WORDS];
    gn_u128 *of = sums->of;
    of[GN_SUM_AT_HIGH] += any_to_fixed(map, samples, n, wholes, fractions);
    memset(wholes + n, 0, sizeof(pairs));
    memset(fractions + n, 0, sizeof(pairs));
    add_words(wholes, wholes, n, &of[GN_SUM_WHOLE], &of[GN_SUM_SQUARE]);
    if (gn_type_is_float(map->kind.type))
        add_words(fractions, wholes, n, &of[GN_SUM_FRACTION], &of[GN_SUM_PRODUCT]);
}

const gn_sum_kernels GN_ISA_NAME(gn_sum) = {.add = add};
