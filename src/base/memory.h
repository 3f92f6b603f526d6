// Allocations whose size comes from input: they fail with an error where GLib's would abort.
#pragma once

#include <stdlib.h>

#include "base/export.h"

// Vector code may read this many bytes past the end of a gn_alloc() block.
#define GN_ALLOC_SLACK 64

// `count` items of `size` bytes, aligned to 64. Release with free().
GN_SHARED void *gn_alloc(size_t count, size_t size, gn_error *err);
GN_SHARED void *gn_zalloc(size_t count, size_t size, gn_error *err); // Zeroed.

// Zeroes a whole block from gn_alloc(). A large one then takes no memory until it is written.
GN_SHARED void gn_zero_lazily(void *block, size_t bytes);

// Makes room for `count` items in the array that `*items` points to, which starts as NULL and is
// released with free(). A failure leaves it as it was.
GN_SHARED bool gn_grow(void *items, size_t *capacity, size_t count, size_t size, gn_error *err);

// As many of `workers` as can each hold `bytes` within 8 GiB, and within half of the memory that
// the process may use. At least one.
GN_SHARED int gn_workers_within_memory(int workers, size_t bytes);
