// The CPU device. A command list is a list of calls, which submitting makes in turn.
#include <glib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "device/device.h"

typedef struct cpu_buffer {
    gn_buffer base;
    void *owned;
} cpu_buffer;

typedef struct step {
    struct step *next;
    gn_host_function *function;
    max_align_t data[];
} step;

typedef struct cpu_commands {
    gn_commands base;
    step *first, *last;
} cpu_commands;

static void place(gn_buffer *buffer, void *data)
{
    buffer->data = data;
    buffer->origin = (uintptr_t)data;
}

static bool buffer_init(gn_buffer *buffer, G_GNUC_UNUSED gn_memory memory, gn_error *err)
{
    place(buffer, ((cpu_buffer *)buffer)->owned = gn_alloc(buffer->size, 1, err));
    return buffer->data;
}

static void buffer_clear(gn_buffer *buffer)
{
    free(((cpu_buffer *)buffer)->owned);
}

gn_buffer *gn_buffer_wrap(gn_device *device, void *data, size_t size, gn_error *err)
{
    if (!gn_device_is_cpu(device)) {
        gn_error_set(err, GN_ERROR_ARGUMENT, "only the CPU device can wrap host memory");
        return NULL;
    }
    gn_buffer *buffer = gn_buffer_alloc(device, size, err);
    if (buffer)
        place(buffer, data);
    return buffer;
}

static bool commands_init(G_GNUC_UNUSED gn_commands *commands, G_GNUC_UNUSED gn_error *err)
{
    return true;
}

static void commands_clear(gn_commands *commands)
{
    cpu_commands *list = (cpu_commands *)commands;
    for (step *next; list->first; list->first = next) {
        next = list->first->next;
        free(list->first);
    }
}

static bool reset(gn_commands *commands, G_GNUC_UNUSED gn_error *err)
{
    commands_clear(commands);
    return true;
}

// Adds a call, and returns the room for its data.
static void *append(gn_commands *commands, gn_host_function *function, size_t size, gn_error *err)
{
    cpu_commands *list = (cpu_commands *)commands;
    step *added = gn_alloc(1, sizeof *added + size, err);
    if (!added)
        return NULL;
    *added = (step){.function = function};
    *(list->first ? &list->last->next : &list->first) = added;
    list->last = added;
    return added->data;
}

bool gn_commands_call(gn_commands *commands, gn_host_function *function, const void *data,
                      size_t size, gn_error *err)
{
    g_assert(gn_device_is_cpu(commands->device));
    void *room = gn_commands_flush(commands, err) ? append(commands, function, size, err) : NULL;
    return room && memcpy(room, data, size);
}

typedef struct move {
    void *to;
    const void *from; // NULL: zeros.
    size_t size;
} move;

static bool run_move(const void *data, G_GNUC_UNUSED gn_error *err)
{
    const move *m = data;
    return m->from ? memcpy(m->to, m->from, m->size) : memset(m->to, 0, m->size);
}

static bool copy(gn_commands *commands, gn_address to, gn_address from, size_t size, gn_error *err)
{
    const move m = {gn_address_data(to), gn_address_data(from), size};
    return gn_commands_call(commands, run_move, &m, sizeof m, err);
}

static bool zero(gn_commands *commands, gn_address to, size_t size, gn_error *err)
{
    const move m = {gn_address_data(to), NULL, size};
    return gn_commands_call(commands, run_move, &m, sizeof m, err);
}

typedef struct batch {
    int workers;
    size_t count;
    gn_launch launches[];
} batch;

static bool run_group(void *context, size_t index, G_GNUC_UNUSED int worker,
                      G_GNUC_UNUSED gn_error *err)
{
    const gn_launch *launch = ((const batch *)context)->launches;
    for (; index >= launch->groups; launch++)
        index -= launch->groups;
    gn_group group = {.params = launch->params,
                      .variant = launch->variant,
                      .index = (uint32_t)index,
                      .count = launch->groups};
    for (int i = 0; i < GN_MAX_BINDINGS && launch->bindings[i].at.buffer; i++)
        group.data[i] = gn_address_data(launch->bindings[i].at);
    launch->kernel->cpu(&group);
    return true;
}

static bool run_batch(const void *data, gn_error *err)
{
    const batch *b = data;
    size_t groups = 0;
    for (size_t i = 0; i < b->count; i++)
        groups += b->launches[i].groups;
    return gn_parallel_for(b->workers, groups, run_group, (void *)b, err);
}

static bool launch(gn_commands *commands, const gn_launch *launches, size_t count, gn_error *err)
{
    batch *b = append(commands, run_batch, sizeof *b + count * sizeof *launches, err);
    if (!b)
        return false;
    *b = (batch){commands->device->workers, count};
    memcpy(b->launches, launches, count * sizeof *launches);
    return true;
}

static bool submit(gn_commands *commands, gn_error *err)
{
    commands->closed = true;
    const int64_t start = g_get_monotonic_time();
    for (const step *s = ((cpu_commands *)commands)->first; s; s = s->next)
        if (!s->function(s->data, err))
            return false;
    commands->seconds = (double)(g_get_monotonic_time() - start) * 1e-6;
    return true;
}

static const gn_backend backend = {
    .buffer_size = sizeof(cpu_buffer),
    .commands_size = sizeof(cpu_commands),
    .buffer_init = buffer_init,
    .buffer_clear = buffer_clear,
    .commands_init = commands_init,
    .commands_clear = commands_clear,
    .copy = copy,
    .zero = zero,
    .launch = launch,
    .submit = submit,
    .reset = reset,
};

void gn_cpu_describe(gn_device_info *info)
{
    *info = (gn_device_info){.id = "cpu", .kind = GN_DEVICE_CPU};
    const int cores = gn_core_count();
    g_snprintf(info->name, sizeof info->name, "%d core%s, %s", cores, cores == 1 ? "" : "s",
               gn_isa_name(gn_isa_best()));
}

gn_device *gn_cpu_open(gn_error *err)
{
    gn_device *device = gn_device_alloc(&backend, sizeof *device, err);
    if (device) {
        gn_cpu_describe(&device->info);
        device->max_binding = (size_t)1 << 31; // Kernels count bytes in 32 bits.
    }
    return device;
}
