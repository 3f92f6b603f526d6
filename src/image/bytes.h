// Unsigned integers of 1 to 8 bytes, as files store them, and checked access to a file's bytes.
#pragma once

#include <string.h>

#include "base/file.h"

#define GN_HOST_IS_BIG (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t gn_get_uint(const uint8_t *from, int size, bool big_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)from[i] << 8 * (big_endian ? size - 1 - i : i);
    return value;
}

// Returns the byte after it.
static inline uint8_t *gn_put_uint(uint8_t *to, int size, bool big_endian, uint64_t value)
{
    for (int i = 0; i < size; i++)
        to[i] = (uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i));
    return to + size;
}

// Empty unless all of it is there.
static inline gn_mapped gn_slice(gn_mapped all, uint64_t start, uint64_t size)
{
    return start <= all.size && size <= all.size - start && size
               ? (gn_mapped){all.data + start, size}
               : (gn_mapped){0};
}

// What follows the first `count` bytes.
static inline gn_mapped gn_skip(gn_mapped all, uint64_t count)
{
    return gn_slice(all, count, all.size - count);
}

// 0 unless all of it is there.
static inline uint64_t gn_uint_at(gn_mapped all, uint64_t start, int size, bool big_endian)
{
    return gn_slice(all, start, size).size ? gn_get_uint(all.data + start, size, big_endian) : 0;
}

static inline bool gn_starts_with(gn_mapped all, const char *prefix, size_t size)
{
    return all.size >= size && memcmp(all.data, prefix, size) == 0;
}
