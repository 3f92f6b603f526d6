// Unsigned integers of 1 to 8 bytes, as files store them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
