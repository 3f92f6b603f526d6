// The bytes of a file, seen through a window, so that memory does not grow with the file.
#pragma once

#include "base/export.h"

// Of a file that is unpacked into memory. gzip's trailer can say no more.
#define GN_MAX_UNPACKED_BYTES UINT32_MAX

typedef struct gn_source {
    int fd; // -1 once the bytes are in memory.
    uint64_t size;
    uint8_t *window;
    uint64_t window_offset, window_size;
} gn_source;

// A file that is compressed with gzip is unpacked into memory. Close it after a failure too.
bool gn_source_open(gn_source *source, const char *path, gn_error *err);
void gn_source_close(gn_source *source);

// Replaces the file by memory from gn_alloc(), which the source then owns.
void gn_source_adopt(gn_source *source, void *data, size_t size);

// Valid until the next call. Bytes past the end are an error.
const uint8_t *gn_source_view(gn_source *source, uint64_t offset, uint64_t size, gn_error *err);

// Fails, saying that the file is truncated, unless it has `size` bytes from `offset` on.
bool gn_source_holds(const gn_source *source, uint64_t offset, double size, gn_error *err);
