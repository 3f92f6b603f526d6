#include "base/parallel.h"

#include <glib.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

typedef struct loop {
    gn_task *task;
    void *context;
    size_t count;
    atomic_size_t next_index;
    const struct loop *parent; // The loop whose task started this one.

    // Under the pool's lock.
    int max_workers, joined, running;
    size_t failed_index;
    gn_error error;
    struct loop *older;
} loop;

static struct pool {
    gn_mutex lock;
    gn_cond changed;
    loop *newest;
    int threads;
} pool = {GN_MUTEX_INIT, GN_COND_INIT};

GN_AFTER_FORK(renew_pool)
{
    pool = (struct pool){GN_MUTEX_INIT, GN_COND_INIT};
}

static _Thread_local const loop *current_loop;
static _Thread_local int loop_limit;

// A container's CPU quota, in cores rounded up, or 0 without one.
static int quota_in_cores(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &text, NULL, NULL))
        return 0;
    char *rest;
    const int64_t quota = g_ascii_strtoll(text, &rest, 10),
                  period = g_ascii_strtoll(rest, NULL, 10);
    return quota > 0 && period > 0 ? (int)((quota + period - 1) / period) : 0;
}

int gn_core_count(void)
{
    static atomic_int cached;
    if (!cached) {
        cpu_set_t allowed;
        const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                              ? CPU_COUNT(&allowed)
                              : (int)g_get_num_processors();
        const int quota = quota_in_cores();
        cached = quota ? MIN(cores, quota) : cores;
    }
    return cached;
}

static bool is_inside(const loop *inner, const loop *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner == outer;
}

// The oldest loop that has tasks left and takes another worker, among those inside `outer` (NULL:
// all).
static loop *find_work(const loop *outer)
{
    loop *found = NULL;
    for (loop *l = pool.newest; l; l = l->older)
        if (l->joined < l->max_workers && l->next_index < l->count && is_inside(l, outer))
            found = l;
    return found;
}

// Joins the loop and runs tasks until none are left. Called, and returns, with the lock held.
static void work_on(loop *l)
{
    const int worker = l->joined++;
    l->running++;
    gn_unlock(&pool.lock);

    const loop *outer = current_loop;
    current_loop = l;
    gn_error error;
    error.status = GN_OK;
    error.message[0] = '\0';
    size_t index;
    do
        index = l->next_index++;
    while (index < l->count && l->task(l->context, index, worker, &error));
    current_loop = outer;
    l->next_index = l->count;

    gn_lock(&pool.lock);
    if (index < l->failed_index) {
        l->failed_index = index;
        l->error = error;
    }
    if (--l->running == 0 && worker > 0)
        gn_wake_all(&pool.changed);
}

// Works on a loop inside `outer`, or else waits for a change.
static void work_or_wait(const loop *outer)
{
    loop *l = find_work(outer);
    if (l)
        work_on(l);
    else
        gn_wait(&pool.changed, &pool.lock);
}

static void *pool_thread(G_GNUC_UNUSED void *unused)
{
    gn_lock(&pool.lock);
    for (;;)
        work_or_wait(NULL);
    return NULL;
}

// If a thread cannot be created, the existing ones do the work.
static void grow_pool(int threads)
{
    pthread_t thread;
    for (; pool.threads < threads && pthread_create(&thread, NULL, pool_thread, NULL) == 0;
         pool.threads++)
        pthread_detach(thread);
}

int gn_limit_loops(int workers)
{
    const int before = loop_limit;
    loop_limit = workers;
    return before;
}

bool gn_parallel_for(int workers, size_t count, gn_task *task, void *context, gn_error *err)
{
    if (workers <= 0)
        workers = MIN(loop_limit, gn_core_count());
    const int max_workers = (int)MIN((size_t)gn_workers(workers), count);
    loop l = {task,
              context,
              count,
              .parent = current_loop,
              .max_workers = max_workers,
              .failed_index = count};

    GN_LOCKED(&pool.lock);
    l.older = pool.newest;
    pool.newest = &l;
    if (max_workers > 1) {
        grow_pool(max_workers - 1);
        gn_wake_all(&pool.changed);
    }
    work_on(&l);
    while (l.running)
        work_or_wait(&l);

    loop **link = &pool.newest;
    while (*link != &l)
        link = &(*link)->older;
    *link = l.older;
    if (l.failed_index < count && err)
        *err = l.error;
    return l.failed_index == count;
}
