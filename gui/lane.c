#include "lane.h"

#include <stdatomic.h>

struct lane {
    const lane_type *type;
    void *user;
    GThreadPool *pool;
    void *running, *waiting;
    atomic_bool overtaken;
};

static void start_next(lane *self)
{
    if (self->running || !self->waiting)
        return;
    self->running = g_steal_pointer(&self->waiting);
    self->overtaken = false;
    g_thread_pool_push(self->pool, self->running, NULL);
}

static gboolean finish(void *data)
{
    lane *self = data;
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
    return ((lane *)self)->overtaken;
}

static void run(void *job, void *data)
{
    lane *self = data;
    self->type->work(job, &(gn_monitor){.cancelled = is_overtaken, .user = self});
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, self, NULL);
}

lane *lane_create(const lane_type *type, void *user)
{
    lane *self = g_new(lane, 1);
    *self = (lane){type, user, g_thread_pool_new(run, self, 1, true, NULL)};
    return self;
}

void lane_destroy(lane *self)
{
    lane_submit(self, NULL);
    g_thread_pool_free(self->pool, false, true);
    g_source_remove_by_user_data(self);
    g_clear_pointer(&self->running, self->type->free);
    g_free(self);
}

void lane_submit(lane *self, void *job)
{
    g_clear_pointer(&self->waiting, self->type->free);
    self->waiting = job;
    self->overtaken = true;
    start_next(self);
}

bool lane_is_busy(const lane *self)
{
    return self->running;
}
