#include "job_queue.h"

#include <stdatomic.h>

struct job_queue {
    const job_type *type;
    void *user;
    GThreadPool *pool;
    void *running, *waiting;
    atomic_bool overtaken;
};

static void start_next(job_queue *self)
{
    if (self->running || !self->waiting)
        return;
    self->running = g_steal_pointer(&self->waiting);
    self->overtaken = false;
    g_thread_pool_push(self->pool, self->running, NULL);
}

static gboolean finish(void *data)
{
    job_queue *self = data;
    void *job = g_steal_pointer(&self->running);
    const bool wanted = !self->overtaken || self->type->shows_overtaken;
    start_next(self);
    if (wanted)
        self->type->show(self->user, job);
    self->type->free(job);
    return G_SOURCE_REMOVE;
}

static bool is_overtaken(void *self)
{
    return ((job_queue *)self)->overtaken;
}

static void run(void *job, void *data)
{
    job_queue *self = data;
    self->type->work(job, &(gn_monitor){.cancelled = is_overtaken, .user = self});
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, self, NULL);
}

job_queue *job_queue_create(const job_type *type, void *user)
{
    job_queue *self = g_new(job_queue, 1);
    *self = (job_queue){type, user, g_thread_pool_new(run, self, 1, true, NULL)};
    return self;
}

void job_queue_destroy(job_queue *self)
{
    job_queue_submit(self, NULL);
    g_thread_pool_free(self->pool, false, true);
    g_source_remove_by_user_data(self);
    g_clear_pointer(&self->running, self->type->free);
    g_free(self);
}

void job_queue_submit(job_queue *self, void *job)
{
    g_clear_pointer(&self->waiting, self->type->free);
    self->waiting = job;
    self->overtaken = true;
    start_next(self);
}

bool job_queue_is_busy(const job_queue *self)
{
    return self->running;
}
