// Loops over the per-sample maths, with its choices made constant so that they become vector code.
#include "kernels/bitmask.h"
#include "kernels/stats.h"

// A float that is not finite has key 0. One less than that is the greatest key, so it never wins.
#define DEFINE_EXTENT(name, word)                                                                  \
    GN_FN size_t name(gn_sample_type type, const void *samples, size_t n, gn_extent *extent)       \
    {                                                                                              \
        const word skip = gn_type_is_float(type);                                                  \
        word low = (word)-1, high = 0, nonfinite = 0;                                              \
        for (size_t i = 0; i < (n + 1) / 2; i++) { /* Two halves, to wait half as often. */        \
            const word a = (word)gn_wide_key_of(type, gn_load(type, samples, i));                  \
            const word b = (word)gn_wide_key_of(type, gn_load(type, samples, n / 2 + i));          \
            low = MIN(low, MIN((word)(a - skip), (word)(b - skip)));                               \
            high = MAX(high, MAX(a, b));                                                           \
            nonfinite += skip * ((a == 0) + (b == 0));                                             \
        }                                                                                          \
        if (skip && n % 2) /* The middle one was in both halves. */                                \
            nonfinite -= !gn_wide_key_of(type, gn_load(type, samples, n / 2));                     \
        if (nonfinite < n)                                                                         \
            gn_extent_include(extent, (gn_extent){(word)(low + skip), high});                      \
        return nonfinite;                                                                          \
    }
DEFINE_EXTENT(extent_of_8, uint8_t)
DEFINE_EXTENT(extent_of_16, uint16_t)
DEFINE_EXTENT(extent_of_32, uint32_t)
DEFINE_EXTENT(extent_of_64, uint64_t)

typedef struct bit_extremes {
    uint32_t least, most;
    int32_t most_signed;
} bit_extremes;
#define NO_BITS ((bit_extremes){UINT32_MAX, 0, INT32_MIN})

GN_FN uint32_t top_bits(gn_sample_type type, const void *samples, size_t i)
{
    return (uint32_t)gn_load(type, samples, i) << (32 - gn_type_bits(type));
}

GN_FN bit_extremes with_bits(bit_extremes e, uint32_t bits)
{
    return (bit_extremes){gn_umin(e.least, bits), gn_umax(e.most, bits),
                          gn_imax(e.most_signed, (int32_t)bits)};
}

// Of the first 2 * `half` samples, a multiple of 32. A core gets the most memory bandwidth from
// two distant streams that are fetched a page ahead.
GN_FN bit_extremes extremes_of_halves(gn_sample_type type, const char *samples, size_t half)
{
    enum { STEP = 16 };
    const size_t size = gn_type_size(type);
    uint32_t least[STEP], most[STEP];
    int32_t most_signed[STEP];
    for (size_t i = 0; i < STEP; i++)
        least[i] = UINT32_MAX, most[i] = 0, most_signed[i] = INT32_MIN;
    for (size_t done = 0; done < half; done += STEP)
        for (size_t part = 0; part < 2; part++) {
            const char *at = samples + (part * half + done) * size;
            __builtin_prefetch((const void *)((uintptr_t)at + 4096));
#pragma GCC unroll 1 // Or GCC unrolls it into scalars.
            for (size_t i = 0; i < STEP; i++) {
                const uint32_t bits = top_bits(type, at, i);
                least[i] = gn_umin(least[i], bits);
                most[i] = gn_umax(most[i], bits);
                most_signed[i] = gn_imax(most_signed[i], (int32_t)bits);
            }
        }
    bit_extremes found = NO_BITS;
    for (size_t i = 0; i < STEP; i++)
        found = with_bits(with_bits(with_bits(found, least[i]), most[i]), (uint32_t)most_signed[i]);
    return found;
}

// Whatever the signs, the ends of the range and any value that is not finite are among the extremes
// of the bits as signed and as unsigned integers. Those take far less to find than keys do.
GN_FN size_t extent_of_floats(gn_sample_type type, const void *samples, size_t n, gn_extent *extent)
{
    const uint32_t unused = 32 - gn_type_bits(type);
    const size_t half = n > GN_BLOCK ? n / 32 * 16 : 0;
    bit_extremes found = half ? extremes_of_halves(type, samples, half) : NO_BITS;
    for (size_t i = 2 * half; i < n; i++)
        found = with_bits(found, top_bits(type, samples, i));

    const uint32_t extremes[] = {found.least, found.most, (uint32_t)found.most_signed};
    for (size_t i = 0; n && i < G_N_ELEMENTS(extremes); i++) {
        const uint32_t key = gn_key_of(type, extremes[i] >> unused);
        if (!key)
            return extent_of_32(type, samples, n, extent);
        gn_extent_include(extent, (gn_extent){key, key});
    }
    return 0;
}

static size_t find_extent(gn_sample_type type, const void *samples, size_t n, gn_extent *extent)
{
    switch (type) {
#define CASE(T)                                                                                    \
    case T:                                                                                        \
        return gn_type_is_float(T)     ? extent_of_floats(T, samples, n, extent)                   \
               : gn_type_bits(T) == 8  ? extent_of_8(T, samples, n, extent)                        \
               : gn_type_bits(T) == 16 ? extent_of_16(T, samples, n, extent)                       \
                                       : extent_of_32(T, samples, n, extent);
        EACH_NARROW_TYPE(CASE)
#undef CASE
    default: return extent_of_64(GN_F64, samples, n, extent);
    }
}

GN_FN void narrow_digits(gn_sample_type type, const void *restrict samples, size_t n, gn_digit at,
                         uint16_t *restrict digits)
{
    for (size_t i = 0; i < n; i++) {
        const uint32_t key = gn_key_of(type, (uint32_t)gn_load(type, samples, i));
        const uint32_t digit = (key ^ (uint32_t)at.prefix) >> at.shift;
        digits[i] = (uint16_t)(digit >> at.bits ? 0 : digit);
    }
}

// The first digit needs no test, and the whole of a 16-bit key not even a shift.
GN_FN void leading_digits(gn_sample_type type, const void *restrict samples, size_t n, int shift,
                          uint16_t *restrict digits)
{
    for (size_t i = 0; i < n; i++) {
        const uint32_t key = gn_key_of(type, (uint32_t)gn_load(type, samples, i));
        digits[i] = (uint16_t)(gn_type_bits(type) <= 16 ? key : key >> shift);
    }
}

static void find_digits(gn_sample_type type, const void *restrict samples, size_t n, gn_digit at,
                        uint16_t *restrict digits)
{
    switch (type) {
#define CASE(T)                                                                                    \
    case T:                                                                                        \
        if (gn_type_bits(T) <= 16 || at.shift + at.bits == 32)                                     \
            return leading_digits(T, samples, n, at.shift, digits);                                \
        return narrow_digits(T, samples, n, at, digits);
        EACH_NARROW_TYPE(CASE)
#undef CASE
    default:
        for (size_t i = 0; i < n; i++) {
            const uint64_t key = gn_wide_key_of(GN_F64, gn_load(GN_F64, samples, i));
            const uint64_t digit = (key ^ at.prefix) >> at.shift;
            digits[i] = (uint16_t)(digit >> at.bits ? 0 : digit);
        }
    }
}

// The sieve looks at a sample's top 32 bits as they are, but for a float's sign.
static size_t sift(gn_sample_type type, const void *restrict samples, size_t n,
                   const gn_extent wanted[2], void *restrict kept)
{
    const size_t words = type == GN_F64 ? 2 : 1, size = 4 * words;
    const uint32_t keep = gn_type_is_float(type) ? INT32_MAX : UINT32_MAX;
    uint32_t offset[2];
    int32_t last[2]; // With the offset, a word is wanted if it is from INT32_MIN to this.
    for (int i = 0; i < 2; i++) {
        const uint64_t low = MAX(wanted[i].low, (uint64_t)gn_type_is_float(type));
        const uint32_t a = gn_wide_bits_of_key(type, low) >> (8 * size - 32) & keep;
        const uint32_t b = gn_wide_bits_of_key(type, wanted[i].high) >> (8 * size - 32) & keep;
        offset[i] = (uint32_t)INT32_MIN - MIN(a, b);
        last[i] = (int32_t)(MAX(a, b) + offset[i]);
    }
    const uint64_t top_words = words == 1                     ? UINT64_MAX
                               : G_BYTE_ORDER == G_BIG_ENDIAN ? 0x5555555555555555
                                                              : 0xaaaaaaaaaaaaaaaa;

    uint16_t places[GN_BLOCK + 1];
    size_t found = 0, done = 0;
    for (; done + 64 <= n * words; done += 64) {
        int32_t unwanted[64];
#pragma GCC unroll 8
        for (size_t i = 0; i < 64; i++) {
            const uint32_t word = gn_load(GN_U32, samples, done + i) & keep;
            unwanted[i] = -(((int32_t)(word + offset[0]) > last[0]) &
                            ((int32_t)(word + offset[1]) > last[1]));
        }
        found = gn_list_bits(~gn_mask_of(unwanted) & top_words, done, places, found);
    }
    for (size_t i = 0; i < found; i++) {
        if (words == 1)
            ((uint32_t *)kept)[i] = (uint32_t)gn_load(GN_U32, samples, places[i]);
        else
            ((uint64_t *)kept)[i] = gn_load(GN_F64, samples, places[i] / 2);
    }
    memcpy((char *)kept + found * size, (const char *)samples + 4 * done, n * size - 4 * done);
    return found + n - done / words;
}

// Lists the samples outside `body`, of a multiple of 64. Keys are compared as signed integers,
// without the test that makes them 0 where a float is not finite: it then lies beyond all that are.
#define DEFINE_LIST_TAILS(name, word, least)                                                       \
    GN_FN size_t name(gn_sample_type type, const char *samples, size_t n, gn_extent body,          \
                      gn_tail_counts *counts, uint16_t *restrict places)                           \
    {                                                                                              \
        enum { WORDS = GN_VECTOR_BYTES / sizeof(word) };                                           \
        typedef word words __attribute__((vector_size(GN_VECTOR_BYTES)));                          \
        typedef int32_t flags __attribute__((vector_size(4 * WORDS), may_alias));                  \
        const word low = (word)body.low ^ (least), high = (word)body.high ^ (least);               \
        gn_ahead ahead = {(uintptr_t)samples + 4096, UINTPTR_MAX};                                 \
        words at_low = {0}, at_high = {0};                                                         \
        size_t found = 0;                                                                          \
        for (size_t done = 0; done < n; done += 64) {                                              \
            _Alignas(64) int32_t outside[64];                                                      \
            gn_fetch_lines(&ahead, sizeof(word));                                                  \
            for (size_t i = 0; i < 64; i += WORDS) {                                               \
                words bits;                                                                        \
                memcpy(&bits, samples + (done + i) * sizeof(word), sizeof bits);                   \
                const words sign = bits < 0;                                                       \
                const words key = gn_type_is_float(type) ? ((bits & ~(least)) ^ sign) - sign       \
                                  : type == GN_U32       ? bits ^ (least)                          \
                                                         : bits;                                         \
                *(flags *)(outside + i) =                                                          \
                    __builtin_convertvector((key < low) | (key > high), flags);                    \
                at_low -= key == low;                                                              \
                at_high -= key == high;                                                            \
            }                                                                                      \
            found = gn_list_bits(gn_mask_of(outside), done, places, found);                        \
        }                                                                                          \
        for (size_t i = 0; i < WORDS; i++) {                                                       \
            counts->at_low += at_low[i];                                                           \
            counts->at_high += at_high[i];                                                         \
        }                                                                                          \
        return found;                                                                              \
    }
DEFINE_LIST_TAILS(list_tails_of_32, int32_t, INT32_MIN)
DEFINE_LIST_TAILS(list_tails_of_64, int64_t, INT64_MIN)

GN_FN size_t tails_of(gn_sample_type type, const char *restrict samples, size_t n, gn_extent body,
                      gn_tail_counts *restrict counts, char *restrict kept)
{
    const size_t size = gn_type_size(type), whole = n - n % 64;
    uint16_t places[GN_BLOCK + 1];
    size_t found = type == GN_F64 ? list_tails_of_64(type, samples, whole, body, counts, places)
                                  : list_tails_of_32(type, samples, whole, body, counts, places);
    for (size_t i = whole; i < n; i++) {
        const uint64_t key = gn_wide_key_of(type, gn_load(type, samples, i));
        counts->at_low += key == body.low;
        counts->at_high += key == body.high;
        places[found] = (uint16_t)i;
        found += key < body.low || key > body.high;
    }
    for (size_t i = 0; i < found; i++)
        memcpy(kept + i * size, samples + places[i] * size, size);
    uint32_t nonfinite = 0, below = 0;
    for (size_t i = 0; i < found; i++) {
        const uint64_t key = gn_wide_key_of(type, gn_load(type, kept, i));
        nonfinite += gn_type_is_float(type) && !key;
        below += key < body.low;
    }
    counts->nonfinite += nonfinite;
    counts->below += below - nonfinite;
    return found;
}

static size_t find_tails(gn_sample_type type, const void *samples, size_t n, gn_extent body,
                         gn_tail_counts *counts, void *kept)
{
    switch (type) {
    case GN_U32: return tails_of(GN_U32, samples, n, body, counts, kept);
    case GN_I32: return tails_of(GN_I32, samples, n, body, counts, kept);
    case GN_F32: return tails_of(GN_F32, samples, n, body, counts, kept);
    default: return tails_of(GN_F64, samples, n, body, counts, kept);
    }
}

// Returns `CALL(scale, ...)`, with the scale as a constant.
#define WITH_SCALE(scale, CALL, ...)                                                               \
    switch (scale) {                                                                               \
    case GN_MAP_LOG: return CALL(GN_MAP_LOG, __VA_ARGS__);                                         \
    case GN_MAP_ASINH: return CALL(GN_MAP_ASINH, __VA_ARGS__);                                     \
    case GN_MAP_SQRT: return CALL(GN_MAP_SQRT, __VA_ARGS__);                                       \
    default: return CALL(GN_MAP_LINEAR, __VA_ARGS__);                                              \
    }

// Returns `loop(kind, ...)`, called with the map's kind as a constant.
#define CALL_KIND(scale, T, tiny, loop, steps, ...)                                                \
    loop((gn_map_kind){T, steps, scale, tiny}, __VA_ARGS__)
#define KIND_CASE(T, ...)                                                                          \
    case T:                                                                                        \
        if (T == GN_F32 && map->kind.tiny)                                                         \
            WITH_SCALE(map->kind.scale, CALL_KIND, T, true, __VA_ARGS__)                           \
        WITH_SCALE(map->kind.scale, CALL_KIND, T, false, __VA_ARGS__)

GN_FN size_t narrow_bins(gn_map_kind kind, gn_map map, const void *restrict samples, size_t n,
                         uint8_t *restrict bins)
{
    uint32_t finite = 0;
    for (size_t i = 0; i < n; i++) {
        const uint32_t bits = (uint32_t)gn_load(kind.type, samples, i);
        const uint32_t keep = -(uint32_t)gn_is_finite(kind.type, bits);
        bins[i] = (uint8_t)(gn_step(kind, map, bits) & keep);
        finite -= keep;
    }
    return n - finite;
}

GN_FN size_t wide_bins(uint32_t scale, gn_wide_map map, const void *restrict samples, size_t n,
                       uint8_t *restrict bins)
{
    uint32_t finite = 0;
    for (size_t i = 0; i < n; i++) {
        const double value = gn_double_of(gn_load(GN_F64, samples, i));
        const uint32_t keep = -(uint32_t)(fabs(value) < INFINITY);
        bins[i] = (uint8_t)(gn_wide_step(map, scale, 256, value) & keep);
        finite -= keep;
    }
    return n - finite;
}

// The commonest case: gn_float_step() for samples that are all finite and in the range.
static size_t plain_bins(gn_map map, const void *restrict samples, size_t n, uint8_t *restrict bins,
                         gn_ahead *restrict ahead)
{
    const gn_map_kind kind = {GN_F32, 256};
    size_t done = 0;
    for (; done + 64 <= n; done += 64) {
        int32_t steps[64];
        gn_fetch_lines(ahead, 1);
#pragma GCC unroll 8
        for (size_t i = 0; i < 64; i++) {
            const float height = gn_height(kind, map, (uint32_t)gn_load(GN_F32, samples, done + i));
            steps[i] = (int32_t)(height * map.factor + map.bias);
        }
        gn_narrow_64(steps, bins + done, false);
    }
    return narrow_bins(kind, map, (const char *)samples + 4 * done, n - done, bins + done);
}

GN_FN uint16_t high_product(uint16_t a, uint16_t b)
{
    return (uint16_t)((uint32_t)a * b >> 16);
}

// A linear map of 16-bit integers, whose span is raised above 256 by a gain.
typedef struct short_map {
    uint16_t zero, low, high, gain, span, inverse;
} short_map;

static bool is_short(const gn_any_map *map)
{
    return map->kind.scale == GN_MAP_LINEAR && map->ends.low < map->ends.high &&
           (map->kind.type == GN_U16 || map->kind.type == GN_I16);
}

GN_FN short_map short_map_of(const gn_any_map *map)
{
    const uint16_t low = (uint16_t)map->ends.low, high = (uint16_t)map->ends.high;
    const uint16_t gain = (uint16_t)(256 / (high - low) + 1);
    uint16_t span = (uint16_t)((high - low) * gain), inverse = (uint16_t)(0xffffff / span);
    __asm__("" : "+r"(span), "+r"(inverse)); // Or GCC forgets that they have 16 bits.
    return (short_map){(uint16_t)gn_zero_key(map->kind.type), low, high, gain, span, inverse};
}

// gn_exact_step() in 16-bit lanes. The product with the span's rounded-down inverse is the bin or
// the one before. The distance from the high end says which: the next bin starts
// (255 - guess) / 256 of the span below it, rounded down.
GN_FN void short_bins(short_map map, const char *restrict samples, size_t n, uint8_t *restrict bins)
{
    for (size_t i = 0; i < n; i++) {
        const uint16_t key = (uint16_t)gn_load(GN_U16, samples, i) ^ map.zero;
        const uint16_t raised = MAX(key, map.low), clamped = MIN(raised, map.high);
        const uint16_t above = (uint16_t)((clamped - map.low) * map.gain), below = map.span - above;
        const uint16_t guess = high_product(above, map.inverse);
        const uint16_t next = high_product((uint16_t)(0xff00 - guess * 256), map.span);
        const uint16_t bin = guess + (below <= next);
        bins[i] = (uint8_t)MIN(bin, 255);
    }
}

static size_t fetch_short_bins(short_map map, const char *restrict samples, size_t n,
                               uint8_t *restrict bins, gn_ahead *restrict ahead)
{
    enum { STEP = 256 };
    for (size_t done = 0; done < n; done += STEP) {
        gn_fetch_lines(ahead, 3);
        short_bins(map, samples + 2 * done, MIN(STEP, n - done), bins + done);
    }
    return 0;
}

// Increments leave the vector units idle, so those find the next bins meanwhile.
static bool count_bins(const gn_any_map *any, const void *restrict samples, size_t n,
                       gn_byte_counts *restrict counts)
{
    enum { STEP = 32, LEAD = 4 * STEP };
    if (!is_short(any) || n < LEAD)
        return false;
    const short_map map = short_map_of(any);
    _Alignas(64) uint8_t bins[GN_BLOCK];
    size_t done = LEAD;
    short_bins(map, samples, LEAD, bins);
    for (; done + STEP <= n; done += STEP) {
        short_bins(map, (const char *)samples + 2 * done, STEP, bins + done);
        gn_count_bytes(counts, bins + done - LEAD, STEP, 8, (gn_ahead){0});
    }
    short_bins(map, (const char *)samples + 2 * done, n - done, bins + done);
    gn_count_bytes(counts, bins + done - LEAD, n - done + LEAD, 8, (gn_ahead){0});
    return true;
}

static size_t find_bins(const gn_any_map *map, const void *samples, size_t n, uint8_t *bins,
                        gn_ahead *ahead)
{
    const gn_map_kind kind = map->kind;
    const bool linear = kind.scale == GN_MAP_LINEAR;
    if (linear && kind.type == GN_F32 && !kind.tiny && map->holds_all)
        return plain_bins(map->narrow, samples, n, bins, ahead);
    if (is_short(map))
        return fetch_short_bins(short_map_of(map), samples, n, bins, ahead);
    switch (map->kind.type) {
#define CASE(T) KIND_CASE(T, narrow_bins, 256, map->narrow, samples, n, bins)
        EACH_NARROW_TYPE(CASE)
#undef CASE
    default: WITH_SCALE(map->wide.scale, wide_bins, map->wide, samples, n, bins)
    }
}

GN_FN void narrow_indices(gn_map_kind kind, gn_map map, const void *restrict samples, size_t n,
                          uint32_t *restrict indices)
{
    for (size_t i = 0; i < n; i++)
        indices[i] = gn_color_index(kind, map, (uint32_t)gn_load(kind.type, samples, i));
}

GN_FN void wide_indices(uint32_t scale, const gn_any_map *map, const void *restrict samples,
                        size_t n, uint32_t *restrict indices)
{
    const gn_wide_map wide = map->wide;
    const double low = gn_key_value(GN_F64, map->ends.low);
    const double last = gn_key_value(GN_F64, MAX(map->ends.low, map->ends.high - 1));
    for (size_t i = 0; i < n; i++) {
        const double value = gn_double_of(gn_load(GN_F64, samples, i));
        uint32_t index = gn_wide_step(wide, scale, 255, value);
        index = value < low ? 0 : index;
        index = value > last ? 255 : index;
        indices[i] = fabs(value) < INFINITY ? index : 256;
    }
}

static void find_indices(const gn_any_map *map, const void *samples, size_t n, uint32_t *indices)
{
    switch (map->kind.type) {
#define CASE(T) KIND_CASE(T, narrow_indices, 255, map->narrow, samples, n, indices)
        EACH_NARROW_TYPE(CASE)
#undef CASE
    default: WITH_SCALE(map->wide.scale, wide_indices, map, samples, n, indices)
    }
}

const gn_scan_kernels GN_ISA_NAME(gn_scan) = {
    .extent = find_extent,
    .bins = find_bins,
    .count_bins = count_bins,
    .digits = find_digits,
    .sift = sift,
    .tails = find_tails,
    .color_indices = find_indices,
};
