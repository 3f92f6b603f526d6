// Hashes that name a file's content, or everything that a file is made from.
#pragma once

#include <inttypes.h>

#include "base/export.h"

typedef uint64_t gn_hash;

#define GN_HASH_FORMAT "%016" PRIx64

gn_hash gn_hash_bytes(const void *data, size_t size);

// The hash of a formatted text. Leave out decimal points, which follow the locale.
gn_hash gn_hash_of(const char *format, ...) GN_PRINTF(1, 2);

// Like every way in which a recipe is hashed, this is part of the project's format.
static inline gn_hash gn_hash_pair(gn_hash first, gn_hash second)
{
    return gn_hash_of(GN_HASH_FORMAT GN_HASH_FORMAT, first, second);
}

bool gn_hash_file(const char *path, gn_hash *hash, gn_error *err);

enum { GN_SAMPLED_ABOVE = 64 << 20 };

// Like gn_hash_file(), but of a file above that size it hashes the size and 16 MiB in 512 pieces.
bool gn_fingerprint_file(const char *path, gn_hash *hash, gn_error *err);
