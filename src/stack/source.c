#include "stack/source.h"

#include <fcntl.h>
#include <glib.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "image/bytes.h"
#include "image/codec.h"

enum {
    WINDOW = 32 << 20,
    WHOLE = 320 << 20, // A file of up to this size stays mapped from pass to pass.
};

static void drop_window(gn_source *source)
{
    if (source->fd < 0)
        free(source->window);
    else if (source->window)
        munmap(source->window, source->window_size);
    source->window = NULL;
    source->window_size = 0;
}

void gn_source_close(gn_source *source)
{
    drop_window(source);
    if (source->fd >= 0)
        close(source->fd);
    source->fd = -1;
}

void gn_source_adopt(gn_source *source, void *data, size_t size)
{
    gn_source_close(source);
    *source = (gn_source){-1, size, data, 0, size};
}

bool gn_source_holds(const gn_source *source, uint64_t offset, double size, gn_error *err)
{
    return (offset <= source->size && size <= (double)(source->size - offset)) ||
           gn_fail(err, GN_ERROR_FORMAT, "the file is truncated: it has %llu bytes and needs %.0f",
                   (unsigned long long)source->size, (double)offset + size);
}

static bool map(gn_source *source, uint64_t offset, uint64_t end)
{
    offset -= offset % sysconf(_SC_PAGESIZE);
    void *window = mmap(NULL, end - offset, PROT_READ, MAP_PRIVATE, source->fd, (off_t)offset);
    if (window != MAP_FAILED)
        *source = (gn_source){source->fd, source->size, window, offset, end - offset};
    return window != MAP_FAILED;
}

const uint8_t *gn_source_view(gn_source *source, uint64_t offset, uint64_t size, gn_error *err)
{
    if (!gn_source_holds(source, offset, (double)size, err))
        return NULL;
    if (offset < source->window_offset ||
        offset + size > source->window_offset + source->window_size) {
        drop_window(source);
        if (!(source->size <= WHOLE && map(source, 0, source->size)) &&
            !map(source, offset, MIN(offset + MAX(size, WINDOW), source->size))) {
            gn_error_set_errno(err, "cannot map the file");
            return NULL;
        }
    }
    return source->window + (offset - source->window_offset);
}

static bool unpack(gn_source *source, gn_error *err)
{
    const uint8_t *packed = gn_source_view(source, 0, source->size, err);
    if (!packed)
        return false;
    const size_t size = gn_get_uint(packed + source->size - 4, 4, false);
    const bool plausible = size && size / GN_MAX_DEFLATE_RATIO <= source->size;
    uint8_t *data = plausible ? gn_alloc(1, size, err) : NULL;
    if (plausible && !data)
        return false;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool ok = data && inflater &&
                    libdeflate_gzip_decompress(inflater, packed, source->size, data, size, NULL) ==
                        LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    gn_source_adopt(source, data, size);
    return ok || gn_fail(err, GN_ERROR_FORMAT,
                         "the gzip data is truncated, damaged or over 4 GiB; try gunzip");
}

bool gn_source_open(gn_source *source, const char *path, gn_error *err)
{
    *source = (gn_source){open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat info;
    if (source->fd < 0 || fstat(source->fd, &info) != 0)
        return gn_fail_errno(err, "%s", path);
    if (!S_ISREG(info.st_mode))
        return gn_fail(err, GN_ERROR_IO,
                       S_ISDIR(info.st_mode) ? "a folder without images" : "not a regular file");
    source->size = info.st_size;
    if (!source->size)
        return gn_fail(err, GN_ERROR_FORMAT, "the file is empty");
    const uint8_t *start = gn_source_view(source, 0, 18, err);
    return start && (memcmp(start, "\x1F\x8B\x08", 3) != 0 || unpack(source, err));
}
