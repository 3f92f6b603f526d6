// Threads. These are POSIX's and not GLib's, whose locks ThreadSanitizer cannot see.
#pragma once

#include <pthread.h>

#include "base/export.h"

typedef pthread_mutex_t gn_mutex;
typedef pthread_cond_t gn_cond;
#define GN_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define GN_COND_INIT  PTHREAD_COND_INITIALIZER

static inline gn_mutex *gn_lock(gn_mutex *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void gn_unlock(gn_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

static inline void gn_wait(gn_cond *cond, gn_mutex *mutex)
{
    pthread_cond_wait(cond, mutex);
}

static inline void gn_wake_all(gn_cond *cond)
{
    pthread_cond_broadcast(cond);
}

static inline void gn_unlock_at_exit(gn_mutex **mutex)
{
    gn_unlock(*mutex);
}

// Holds a mutex to the end of the scope.
#define GN_LOCKED(mutex)                                                                           \
    gn_mutex *held_mutex __attribute__((cleanup(gn_unlock_at_exit), unused)) = gn_lock(mutex)

// Defines a function that runs in the child of each fork(). The other threads are gone there, so it
// must renew the global locks that they may have held.
#define GN_AFTER_FORK(name)                                                                        \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        pthread_atfork(NULL, NULL, name);                                                          \
    }                                                                                              \
    static void name(void)

// `worker` is below the loop's worker count, and no two running tasks of a loop share one.
typedef bool gn_task(void *context, size_t index, int worker, gn_error *err);

// Runs task 0 to count - 1, started in that order, on up to `workers` threads (0: every core),
// the caller's among them. After a failure no task starts, and the error is that of the lowest
// index that failed. Loops may nest and run side by side: they share one pool, so an inner loop
// gets the threads that the outer one has no work for.
GN_SHARED bool gn_parallel_for(int workers, size_t count, gn_task *task, void *context,
                               gn_error *err);

// Limits the loops that this thread starts with 0 workers (0: no limit). Returns the limit before.
int gn_limit_loops(int workers);

// The most workers that gn_parallel_for() uses for `workers`.
static inline int gn_workers(int workers)
{
    return workers > 0 ? workers : gn_core_count();
}
