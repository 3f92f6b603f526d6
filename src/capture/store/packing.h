// Binary files of little-endian numbers, as COLMAP's and our own are.
#pragma once

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "image/bytes.h"

// Without data it only counts.
typedef gn_bytes gn_packer;

// Calls `pack` twice, to measure the file and to fill it.
static inline bool gn_pack(void (*pack)(gn_packer *, const void *), const void *context,
                           gn_bytes *file, gn_error *err)
{
    gn_packer measure = {0};
    pack(&measure, context);
    *file = (gn_bytes){gn_alloc(measure.size + 1, 1, err)};
    if (file->data)
        pack(file, context);
    return file->data;
}

static inline void gn_pack_bytes(gn_packer *p, const void *bytes, size_t size)
{
    if (p->data)
        memcpy(p->data + p->size, bytes, size);
    p->size += size;
}

static inline void gn_pack_text(gn_packer *p, const char *text)
{
    gn_pack_bytes(p, text, strlen(text) + 1);
}

static inline void gn_pack_uint(gn_packer *p, int size, uint64_t value)
{
    if (p->data)
        gn_put_uint(p->data + p->size, size, false, value);
    p->size += size;
}

typedef union gn_number {
    double f64;
    uint64_t u64;
    float f32;
    uint32_t u32;
} gn_number;

static inline void gn_pack_doubles(gn_packer *p, const double *values, int count)
{
    for (int i = 0; i < count; i++)
        gn_pack_uint(p, 8, (gn_number){.f64 = values[i]}.u64);
}

static inline void gn_pack_floats(gn_packer *p, const float *values, int count)
{
    for (int i = 0; i < count; i++)
        gn_pack_uint(p, 4, (gn_number){.f32 = values[i]}.u32);
}

// Reading past the end, or a number that is not finite, sets `failed`. All then reads as zero.
typedef struct gn_unpacker {
    gn_mapped rest;
    bool failed;
} gn_unpacker;

static inline const uint8_t *gn_unpack_bytes(gn_unpacker *u, size_t size)
{
    if ((u->failed |= size > u->rest.size))
        return NULL;
    const uint8_t *bytes = u->rest.data;
    u->rest = (gn_mapped){size ? bytes + size : bytes, u->rest.size - size};
    return bytes;
}

static inline const char *gn_unpack_text(gn_unpacker *u)
{
    const size_t length = u->rest.size ? strnlen((const char *)u->rest.data, u->rest.size) : 0;
    const uint8_t *text = gn_unpack_bytes(u, length + 1);
    return text ? (const char *)text : "";
}

static inline uint64_t gn_unpack_uint(gn_unpacker *u, int size)
{
    const uint8_t *bytes = gn_unpack_bytes(u, size);
    return bytes ? gn_get_uint(bytes, size, false) : 0;
}

// A count of items that each take at least `item_size` of the bytes that are left.
static inline size_t gn_unpack_count(gn_unpacker *u, int size, size_t item_size)
{
    const uint64_t count = gn_unpack_uint(u, size);
    return (u->failed |= count > u->rest.size / item_size || count > INT32_MAX) ? 0 : count;
}

static inline void gn_unpack_doubles(gn_unpacker *u, double *values, int count)
{
    for (int i = 0; i < count; i++) {
        values[i] = (gn_number){.u64 = gn_unpack_uint(u, 8)}.f64;
        u->failed |= !__builtin_isfinite(values[i]);
    }
}

static inline void gn_unpack_floats(gn_unpacker *u, float *values, int count)
{
    for (int i = 0; i < count; i++) {
        values[i] = (gn_number){.u32 = (uint32_t)gn_unpack_uint(u, 4)}.f32;
        u->failed |= !__builtin_isfinite(values[i]);
    }
}

static inline bool gn_unpacked_all(const gn_unpacker *u)
{
    return !u->failed && !u->rest.size;
}
