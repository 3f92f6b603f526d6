#include "base/memory.h"

#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

void *gn_alloc(size_t count, size_t size, gn_error *err)
{
    size_t bytes;
    void *block = NULL;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
        posix_memalign(&block, bytes >= HUGE_PAGE ? HUGE_PAGE : ALIGNMENT,
                       bytes + GN_ALLOC_SLACK) != 0) {
        gn_error_set(err, GN_ERROR_MEMORY, "out of memory for %.0f MB",
                     (double)count * (double)size / 1e6);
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

void gn_bytes_free(gn_bytes *bytes)
{
    free(bytes->data);
    *bytes = (gn_bytes){0};
}
