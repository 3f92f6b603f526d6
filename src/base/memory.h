// Allocations whose size comes from input: they fail with an error where GLib's would abort.
#pragma once

#include <stdlib.h>

#include "base/export.h"

// Vector code may read this many bytes past the end of a gn_alloc() block.
#define GN_ALLOC_SLACK 64

// `count` items of `size` bytes, aligned to 64. Release with free().
GN_SHARED void *gn_alloc(size_t count, size_t size, gn_error *err);
GN_SHARED void *gn_zalloc(size_t count, size_t size, gn_error *err); // Zeroed.
