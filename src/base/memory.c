#include "base/memory.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

enum { ALIGNMENT = 64, MIDDLING = 16 << 10, HUGE_PAGE = 2 << 20 };

// glibc cuts slivers off an aligned block, and caches those that are small. They then keep the
// freed block from ever serving that size again, so that the heap grows with each frame. A wider
// alignment makes the slivers too large for the cache.
static size_t alignment_for(size_t bytes)
{
    return bytes >= HUGE_PAGE ? HUGE_PAGE : bytes >= MIDDLING ? MIDDLING : ALIGNMENT;
}

static void out_of_memory(size_t count, size_t size, gn_error *err)
{
    gn_error_set(err, GN_ERROR_MEMORY, "out of memory for %.0f MB",
                 (double)count * (double)size / 1e6);
}

bool gn_grow(void *items, size_t *capacity, size_t count, size_t size, gn_error *err)
{
    if (count <= *capacity)
        return true;
    const size_t wanted = MAX(count, *capacity + *capacity / 2 + 64);
    void *grown = reallocarray(*(void **)items, wanted, size);
    if (!grown) {
        out_of_memory(wanted, size, err);
        return false;
    }
    *(void **)items = grown;
    *capacity = wanted;
    return true;
}

void *gn_alloc(size_t count, size_t size, gn_error *err)
{
    size_t bytes;
    void *block = NULL;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
        posix_memalign(&block, alignment_for(bytes), bytes + GN_ALLOC_SLACK) != 0) {
        out_of_memory(count, size, err);
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    // Faulting an image in by small pages takes longer than most kernels take to fill it.
    if (bytes >= HUGE_PAGE)
        madvise(block, bytes, MADV_HUGEPAGE);
#endif
    return block;
}

void *gn_zalloc(size_t count, size_t size, gn_error *err)
{
    void *block = gn_alloc(count, size, err);
    return block ? memset(block, 0, count * size) : NULL;
}

void gn_zero_lazily(void *block, size_t bytes)
{
    size_t dropped = 0;
#ifdef __linux__
    const size_t whole = bytes / HUGE_PAGE * HUGE_PAGE; // The block is then aligned to those.
    dropped = whole && madvise(block, whole, MADV_DONTNEED) == 0 ? whole : 0;
#endif
    memset((char *)block + dropped, 0, bytes - dropped);
}

// The machine's memory, or a container's limit if that is lower.
static uint64_t usable_memory(void)
{
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    g_autofree char *text = NULL;
    const uint64_t limit = g_file_get_contents("/sys/fs/cgroup/memory.max", &text, NULL, NULL)
                               ? g_ascii_strtoull(text, NULL, 10)
                               : 0;
    return limit ? MIN(limit, installed) : installed;
}

int gn_workers_within_memory(int workers, size_t bytes)
{
    const uint64_t half = usable_memory() / 2, budget = MIN(half, (uint64_t)8 << 30);
    return (int)CLAMP(budget / MAX(bytes, 1), 1, (uint64_t)workers);
}

void gn_bytes_free(gn_bytes *bytes)
{
    free(bytes->data);
    *bytes = (gn_bytes){0};
}
