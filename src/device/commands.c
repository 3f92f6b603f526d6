#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "device/device.h"

gn_commands *gn_commands_alloc(gn_device *device, gn_error *err)
{
    gn_commands *commands = gn_zalloc(1, device->backend->commands_size, err);
    if (!commands)
        return NULL;
    commands->device = device;
    commands->seconds = NAN;
    commands->scratch = gn_buffer_create(device, GN_SCRATCH_SIZE, GN_MEMORY_DEVICE, err);
    if (!commands->scratch)
        g_clear_pointer(&commands, free);
    return commands;
}

gn_commands *gn_commands_create(gn_device *device, gn_error *err)
{
    gn_commands *commands = gn_commands_alloc(device, err);
    if (commands && !device->backend->commands_init(commands, err))
        g_clear_pointer(&commands, gn_commands_destroy);
    return commands;
}

void gn_commands_destroy(gn_commands *commands)
{
    if (!commands)
        return;
    gn_commands_wait(commands, NULL);
    commands->device->backend->commands_clear(commands);
    gn_buffer_destroy(commands->scratch);
    free(commands);
}

gn_address gn_commands_scratch(const gn_commands *commands, size_t offset)
{
    return (gn_address){commands->scratch, offset};
}

static void send_batch(gn_commands *commands)
{
    if (commands->batched && !commands->closed && commands->failure.status == GN_OK)
        commands->device->backend->launch(commands, commands->batch, commands->batched,
                                          &commands->failure);
    commands->batched = 0;
}

static bool check_recording(const gn_commands *commands, gn_error *err)
{
    if (commands->failure.status != GN_OK && err)
        *err = commands->failure;
    return commands->failure.status == GN_OK;
}

bool gn_commands_flush(gn_commands *commands, gn_error *err)
{
    send_batch(commands);
    if (commands->closed)
        return gn_fail(err, GN_ERROR_ARGUMENT, "the command list was submitted; reset it first");
    return check_recording(commands, err);
}

void gn_commands_launch(gn_commands *commands, const gn_launch *launch, const void *params,
                        size_t size)
{
    g_assert(size <= GN_MAX_PARAMS);
    const gn_launch *first = commands->batch;
    if (!launch->independent || launch->kernel != first->kernel ||
        launch->variant != first->variant || commands->batched == GN_MAX_BATCH)
        send_batch(commands);
    gn_launch *queued = &commands->batch[commands->batched++];
    *queued = *launch;
    queued->params_size = (uint32_t)size;
    memcpy(queued->params, params, size);
}

bool gn_commands_copy(gn_commands *commands, gn_address to, gn_address from, size_t size,
                      gn_error *err)
{
    const gn_device *device = commands->device;
    gn_access accesses[] = {{{to, size}, true}, {{from, size}, false}};
    return gn_range_check(device, accesses[0].range, 1, "the copy's target", err) &&
           gn_range_check(device, accesses[1].range, 1, "the copy's source", err) &&
           gn_accesses_check(accesses, 2, err) && gn_commands_flush(commands, err) &&
           (size == 0 || device->backend->copy(commands, to, from, size, err));
}

bool gn_commands_zero(gn_commands *commands, gn_address to, size_t size, gn_error *err)
{
    if (size % 4)
        return gn_fail(err, GN_ERROR_ARGUMENT, "cannot zero %zu bytes: not a multiple of 4", size);
    return gn_range_check(commands->device, (gn_range){to, size}, 4, "zeroing", err) &&
           gn_commands_flush(commands, err) &&
           (size == 0 || commands->device->backend->zero(commands, to, size, err));
}

bool gn_commands_submit(gn_commands *commands, gn_error *err)
{
    send_batch(commands);
    if (!check_recording(commands, err) || !gn_commands_wait(commands, err))
        return false;
    return commands->device->backend->submit(commands, err);
}

bool gn_commands_wait(gn_commands *commands, gn_error *err)
{
    const gn_backend *backend = commands->device->backend;
    return !backend->wait || backend->wait(commands, err);
}

bool gn_commands_run(gn_commands *commands, gn_error *err)
{
    return gn_commands_submit(commands, err) && gn_commands_wait(commands, err);
}

bool gn_commands_reset(gn_commands *commands, gn_error *err)
{
    if (!gn_commands_wait(commands, err) || !commands->device->backend->reset(commands, err))
        return false;
    commands->batched = 0;
    commands->closed = false;
    commands->failure.status = GN_OK;
    return true;
}

double gn_commands_seconds(const gn_commands *commands)
{
    return commands->seconds;
}
