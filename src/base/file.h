// Files and folders. Every error names the path.
#pragma once

#include <glib.h>

#include "base/export.h"

// A regular file, mapped for reading.
typedef struct gn_mapped {
    const uint8_t *data;
    size_t size;
} gn_mapped;

GN_SHARED bool gn_file_map(const char *path, gn_mapped *file, gn_error *err);
GN_SHARED void gn_file_unmap(gn_mapped *file); // Accepts a zeroed one.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_mapped, gn_file_unmap)

// Reads a text file of at most `max_size` bytes, without its byte-order mark. Release with
// g_free().
GN_SHARED char *gn_file_read_text(const char *path, size_t max_size, gn_error *err);

// Makes a folder and those above it, unless they exist.
GN_SHARED bool gn_folder_make(const char *path, gn_error *err);

// Removes a folder of our own making with all that it holds, as far as it can.
GN_SHARED void gn_folder_remove(const char *path);

// The names in a folder, in natural order, without those that start with a dot.
GN_SHARED GPtrArray *gn_folder_list(const char *path, gn_error *err);
GN_SHARED GPtrArray *gn_folder_files(const char *path, gn_error *err); // Without folders, too.
GN_SHARED void gn_natural_sort(GPtrArray *names);
