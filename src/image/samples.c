#include "image/samples.h"

#include <string.h>

#include "base/memory.h"

char gn_sample_kind(gn_sample_type type)
{
    return type >= GN_F16 ? 'f' : type == GN_U8 || type == GN_U16 || type == GN_U32 ? 'u' : 'i';
}

bool gn_sample_type_of(gn_stored_type stored, gn_sample_type *type)
{
    for (gn_sample_type t = GN_U8; t <= GN_F64; t++) {
        *type = t;
        if (gn_sample_kind(t) == (stored.kind == 'b' ? 'u' : stored.kind) &&
            gn_sample_size(t) == (size_t)stored.size)
            return true;
    }
    return false;
}

bool gn_scratch_reserve(gn_scratch *scratch, size_t size, gn_error *err)
{
    if (scratch->size < size) {
        free(scratch->data);
        scratch->data = gn_alloc(1, size, err);
        scratch->size = scratch->data ? size : 0;
    }
    return scratch->size >= size;
}

#define INLINE static inline __attribute__((always_inline))

// Inlined with constant arguments, these loops vectorise. A `packed` source has no `stride`.
INLINE void copy(uint8_t *to, size_t to_step, const uint8_t *from, bool packed, ptrdiff_t stride,
                 size_t count, size_t size, bool swap)
{
#define COPY_AS(type, reverse)                                                                     \
    for (size_t i = 0; i < count; i++) {                                                           \
        type sample;                                                                               \
        memcpy(&sample, from + (ptrdiff_t)i * (packed ? (ptrdiff_t)sizeof sample : stride),        \
               sizeof sample);                                                                     \
        sample = swap ? reverse(sample) : sample;                                                  \
        memcpy(to + i * to_step * sizeof sample, &sample, sizeof sample);                          \
    }
    switch (size) {
    case 1: COPY_AS(uint8_t, +) break;
    case 2: COPY_AS(uint16_t, __builtin_bswap16) break;
    case 4: COPY_AS(uint32_t, __builtin_bswap32) break;
    default: COPY_AS(uint64_t, __builtin_bswap64) break;
    }
}

void gn_copy_samples(void *to, size_t to_step, const void *from, size_t from_step, size_t count,
                     size_t size, bool swap)
{
    if (to_step != 1 || from_step != 1)
        copy(to, to_step, from, false, (ptrdiff_t)(from_step * size), count, size, swap);
    else if (swap && size > 1)
        copy(to, 1, from, true, 0, count, size, true);
    else if (to != from)
        memcpy(to, from, count * size);
}

void gn_gather_samples(void *to, const void *from, ptrdiff_t stride, size_t count, size_t size,
                       bool swap)
{
    if (stride == (ptrdiff_t)size)
        gn_copy_samples(to, 1, from, 1, count, size, swap);
    else
        copy(to, 1, from, false, stride, count, size, swap);
}
