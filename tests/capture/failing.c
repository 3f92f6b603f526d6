#include "failing.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT     __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

failure_plan failing;

__attribute__((constructor)) static void read_plan(void)
{
    const char *kind = getenv("FAIL_KIND"), *at = getenv("FAIL_AT");
    if (kind && at)
        failing = (failure_plan){*kind, strtol(at, NULL, 10)};
}

static bool is_due(const char *kinds)
{
    return failing.kind && strchr(kinds, failing.kind) && failing.calls++ == failing.at;
}

static bool lacks_memory(void)
{
    if (failing.kind == 's' && failing.calls++ >= failing.at)
        errno = ENOMEM;
    const bool due = is_due("ae");
    if (due && failing.kind == 'a')
        errno = ENOMEM;
    return due;
}

EXPORT int allocate(void **block, size_t alignment, size_t size) __asm__("posix_memalign");
EXPORT ssize_t read_at(int file, void *bytes, size_t count, off64_t at) __asm__("pread64");

int allocate(void **block, size_t alignment, size_t size)
{
    *block = lacks_memory() ? NULL : aligned_alloc(alignment, (size + alignment - 1) & -alignment);
    return *block ? 0 : ENOMEM;
}

EXPORT void *av_realloc(void *block, size_t size)
{
    return lacks_memory() ? NULL : realloc(block, size + !size);
}

ssize_t read_at(int file, void *bytes, size_t count, off64_t at)
{
    if (is_due("rc")) {
        errno = EIO;
        return failing.kind == 'r' ? -1 : 0;
    }
    const ssize_t got = NEXT(pread64)(file, bytes, count, at);
    const long start = failing.at - at;
    if (failing.kind == 'z' && start >= 0 && start < got)
        memset((char *)bytes + start, 0, got - start < 100 ? got - start : 100);
    return got;
}
