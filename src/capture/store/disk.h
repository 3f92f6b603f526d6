// Writing the files that are then renamed into place. Errors give the cause without the path.
#pragma once

#include <gnomon/base.h>

// Sets errno if it fails.
bool gn_write_all(int file, const void *data, size_t size);

enum { GN_DURABLE = -1 };

// Writes and closes a new file. `stamp` becomes the nanoseconds of its time, unless it is
// GN_DURABLE, which waits for the disk.
bool gn_write_new_file(const char *path, const void *data, size_t size, long stamp, gn_error *err);

// Copies a symbolic link or a file over what is at `to`: durably, or else with its stamp.
bool gn_copy_file(const char *from, const char *to, bool durable, gn_error *err);
