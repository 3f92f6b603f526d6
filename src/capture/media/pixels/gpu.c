#include "capture/media/pixels/job.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/lists.h"
#include "device/device.h"

enum { SLAB_BYTES = 16 << 20, ALIGNMENT = 256, MAX_GROUPS = 65535, DRAWN_BY_GROUP = 1024 };

// Allocating on a GPU takes milliseconds, so a job cuts its regions from slabs that it keeps.
typedef struct slab {
    gn_buffer *buffer;
    gn_memory memory;
    size_t used;
} slab;

typedef struct fetch {
    gn_address from;
    gn_image to;
} fetch;

struct gn_job {
    gn_gpu *gpu;
    gn_commands *commands;
    GArray *slabs, *fetches;
    bool ok;
    gn_error failure;
};

struct gn_gpu {
    gn_device *device;
    bool automatic;
    atomic_bool on;
    gn_error failure; // That turned it off.
    gn_mutex lock;
    gn_cond freed;
    gn_job jobs[GN_GPU_JOBS];
    GQueue idle; // The last used first, so that few threads need few jobs' memory.
};

static void clear_slab(void *s)
{
    gn_buffer_destroy(((slab *)s)->buffer);
}

bool gn_gpu_open(const char *name, gn_gpu **gpu, gn_error *err)
{
    const bool automatic = !name || g_ascii_strcasecmp(name, "auto") == 0;
    gn_device *device = NULL;
    *gpu = NULL;
    if (name && g_ascii_strcasecmp(name, "cpu") == 0)
        return true;
    if (!automatic &&
        !(device = gn_device_open(&(gn_device_params){name, .queues = GN_GPU_JOBS}, err)))
        return false;
    gn_gpu *g = *gpu = g_new(gn_gpu, 1);
    *g = (gn_gpu){device, automatic, !automatic, .lock = GN_MUTEX_INIT, .freed = GN_COND_INIT};
    for (gn_job *job = g->jobs; job < g->jobs + GN_GPU_JOBS; job++) {
        *job = (gn_job){g, NULL, GN_LIST_OF(slab, clear_slab), GN_LIST_OF(fetch, NULL)};
        g_queue_push_tail(&g->idle, job);
    }
    return true;
}

void gn_gpu_close(gn_gpu *gpu)
{
    if (!gpu)
        return;
    for (gn_job *job; (job = g_queue_pop_head(&gpu->idle));) {
        gn_commands_destroy(job->commands);
        g_array_unref(job->slabs);
        g_array_unref(job->fetches);
    }
    gn_device_close(gpu->device);
    g_free(gpu);
}

bool gn_gpu_is_on(const gn_gpu *gpu)
{
    return gpu && gpu->on;
}

gn_device *gn_gpu_device(const gn_gpu *gpu)
{
    return gpu ? gpu->device : NULL;
}

void gn_gpu_start(gn_gpu *gpu, double saving)
{
    if (!gpu || gpu->device)
        return;
    gpu->device = gn_device_open(&(gn_device_params){NULL, saving, .queues = GN_GPU_JOBS}, NULL);
    gpu->on = gpu->device && !gn_device_is_cpu(gpu->device);
}

void gn_gpu_stop(gn_gpu *gpu, const gn_error *failure)
{
    if (gpu && gpu->automatic && atomic_exchange(&gpu->on, false) && failure)
        gpu->failure = *failure;
}

char *gn_gpu_caveat(gn_gpu *gpu)
{
    return gpu && gpu->failure.status
               ? g_strdup_printf("The CPU stood in for %s: %s.", gpu->device->info.name,
                                 gpu->failure.message)
               : NULL;
}

static gn_job *take_job(gn_gpu *gpu)
{
    GN_LOCKED(&gpu->lock);
    while (!gpu->idle.length)
        gn_wait(&gpu->freed, &gpu->lock);
    return g_queue_pop_head(&gpu->idle);
}

gn_job *gn_job_begin(gn_gpu *gpu)
{
    gn_job *job = take_job(gpu);
    job->ok = job->commands ? gn_commands_reset(job->commands, &job->failure)
                            : !!(job->commands = gn_commands_create(gpu->device, &job->failure));
    return job;
}

// Slabs that were too small for a range go, so a job keeps little more than its largest run used.
static slab *slab_for(gn_job *job, gn_memory memory, size_t size)
{
    GN_EACH (slab, s, job->slabs)
        if (s->memory == memory && s->used + size <= gn_buffer_size(s->buffer))
            return s;
    for (unsigned i = job->slabs->len; i-- > 0;) {
        const slab *s = &g_array_index(job->slabs, slab, i);
        if (s->memory == memory && !s->used)
            g_array_remove_index(job->slabs, i);
    }
    const slab added = {
        gn_buffer_create(job->gpu->device, MAX(size, SLAB_BYTES), memory, &job->failure), memory};
    if (!(job->ok = added.buffer))
        return NULL;
    g_array_append_val(job->slabs, added);
    return &g_array_index(job->slabs, slab, job->slabs->len - 1);
}

static gn_range reserve(gn_job *job, gn_memory memory, size_t size)
{
    const size_t padded = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    slab *s = job->ok ? slab_for(job, memory, padded) : NULL;
    if (!s)
        return (gn_range){0};
    s->used += padded;
    return (gn_range){{s->buffer, s->used - padded}, size};
}

gn_range gn_job_room(gn_job *job, const gn_image *image)
{
    return reserve(job, GN_MEMORY_DEVICE, (size_t)gn_job_stride(image) * image->height);
}

gn_range gn_job_zeros(gn_job *job, size_t size)
{
    const gn_range room = reserve(job, GN_MEMORY_DEVICE, size);
    job->ok = job->ok && gn_commands_zero(job->commands, room.at, size, &job->failure);
    return room;
}

static gn_image staged_like(const gn_image *image, gn_address at)
{
    gn_image staged = *image;
    staged.stride = gn_job_stride(image);
    staged.data = gn_address_data(at);
    return staged;
}

static void copy_rows(const gn_image *to, const gn_image *from)
{
    const size_t bytes = from->width * gn_sample_size(from->type);
    for (int y = 0; y < from->height; y++)
        memcpy(gn_image_row(to, y), gn_image_row(from, y), bytes);
}

gn_range gn_job_send(gn_job *job, const gn_image *image)
{
    const gn_range room = gn_job_room(job, image);
    const gn_range staging = reserve(job, GN_MEMORY_HOST, room.size);
    if (job->ok) {
        const gn_image staged = staged_like(image, staging.at);
        copy_rows(&staged, image);
        job->ok = gn_commands_copy(job->commands, room.at, staging.at, room.size, &job->failure);
    }
    return room;
}

gn_range gn_job_send_words(gn_job *job, const void *words, size_t count)
{
    return gn_job_send(job, &(gn_image){(int)count, 1, 1, GN_U32, .data = (void *)words});
}

void gn_job_fetch(gn_job *job, gn_range from, const gn_image *image)
{
    const fetch f = {reserve(job, GN_MEMORY_HOST, from.size).at, *image};
    job->ok = job->ok && gn_commands_copy(job->commands, f.from, from.at, from.size, &job->failure);
    g_array_append_val(job->fetches, f);
}

// Groups do one turn of their loop where they can: lavapipe cuts long loops short.
void gn_job_launch(gn_job *job, gn_launch launch, size_t work, size_t per_group, const void *params,
                   size_t size)
{
    const gn_device *device = job->gpu->device;
    for (int i = 0; job->ok && i < GN_MAX_BINDINGS; i++)
        if (launch.bindings[i].size > device->max_binding)
            job->ok = gn_fail(&job->failure, GN_ERROR_LIMIT,
                              "%s takes no plane of over %zu MB; use " GN_OPT_IS("device", "cpu"),
                              device->info.name, device->max_binding / 1000000);
    launch.groups = (uint32_t)MIN((work + per_group - 1) / per_group, MAX_GROUPS);
    if (job->ok)
        gn_commands_launch(job->commands, &launch, params, size);
}

void gn_job_draw(gn_job *job, gn_launch launch, const gn_image *image, const void *params,
                 size_t size)
{
    gn_job_launch(job, launch, (size_t)gn_job_stride(image) * image->height, DRAWN_BY_GROUP, params,
                  size);
}

bool gn_job_finish(gn_job *job, gn_error *err)
{
    const bool ok = job->ok && gn_commands_run(job->commands, &job->failure);
    GN_EACH (const fetch, f, ok ? job->fetches : NULL) {
        const gn_image staged = staged_like(&f->to, f->from);
        copy_rows(&f->to, &staged);
    }
    if (!ok && err)
        *err = job->failure;
    g_array_set_size(job->fetches, 0);
    GN_EACH (slab, s, job->slabs)
        s->used = 0;

    gn_gpu *gpu = job->gpu;
    if (!ok)
        gn_gpu_stop(gpu, &job->failure);
    GN_LOCKED(&gpu->lock);
    g_queue_push_head(&gpu->idle, job);
    gn_wake_all(&gpu->freed);
    return ok;
}
