#pragma once

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

// The path of a file in memory that holds the bytes, until the next call.
static inline const char *as_file(const uint8_t *data, size_t size)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0)
        g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd = memfd_create("input", 0));
    g_assert_true(ftruncate(fd, (off_t)size) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    return path;
}
