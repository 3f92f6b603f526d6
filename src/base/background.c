#include "base/background.h"

#include <stddef.h>

#include "base/parallel.h"

typedef struct job {
    struct job *next;
    void (*task)(void *data);
    max_align_t data[];
} job;

struct gn_background {
    gn_mutex lock;
    gn_cond changed;
    job *first, **last;
    int unfinished; // Jobs that wait or run.
    bool closed;
    int thread_count, thread_limit;
    pthread_t threads[];
};

gn_background *gn_background_create(int threads)
{
    gn_background *b = g_malloc(sizeof *b + threads * sizeof *b->threads);
    *b = (gn_background){GN_MUTEX_INIT, GN_COND_INIT, .last = &b->first, .thread_limit = threads};
    return b;
}

static job *take_job(gn_background *b)
{
    job *j = b->first;
    if (!(b->first = j->next))
        b->last = &b->first;
    return j;
}

static void *serve(void *background)
{
    gn_background *b = background;
    GN_LOCKED(&b->lock);
    while (!b->closed) {
        if (!b->first) {
            gn_wait(&b->changed, &b->lock);
            continue;
        }
        g_autofree job *j = take_job(b);
        gn_unlock(&b->lock);
        j->task(j->data);
        gn_lock(&b->lock);
        b->unfinished--;
    }
    return NULL;
}

void gn_background_add(gn_background *background, void (*task)(void *data), const void *data,
                       size_t size)
{
    gn_background *b = background;
    job *j = g_malloc(sizeof *j + size);
    *j = (job){.task = task};
    memcpy(j->data, data, size);
    GN_LOCKED(&b->lock);
    *b->last = j;
    b->last = &j->next;
    b->unfinished++;
    if (b->thread_count < MIN(b->unfinished, b->thread_limit))
        b->thread_count += pthread_create(&b->threads[b->thread_count], NULL, serve, b) == 0;
    gn_wake_all(&b->changed);
}

void gn_background_free(gn_background *background)
{
    gn_background *b = background;
    if (!b)
        return;
    gn_lock(&b->lock);
    b->closed = true;
    gn_wake_all(&b->changed);
    gn_unlock(&b->lock);
    for (int i = 0; i < b->thread_count; i++)
        pthread_join(b->threads[i], NULL);
    while (b->first)
        g_free(take_job(b));
    g_free(b);
}
