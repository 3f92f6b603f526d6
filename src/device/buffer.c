#include <glib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "device/device.h"

enum { STAGING_SIZE = 8 << 20 };

gn_buffer *gn_buffer_alloc(gn_device *device, size_t size, gn_error *err)
{
    gn_buffer *buffer = gn_zalloc(1, device->backend->buffer_size, err);
    if (buffer)
        *buffer = (gn_buffer){.device = device, .size = size};
    return buffer;
}

gn_buffer *gn_buffer_create(gn_device *device, size_t size, gn_memory memory, gn_error *err)
{
    gn_buffer *buffer = gn_buffer_alloc(device, size, err);
    if (buffer && !device->backend->buffer_init(buffer, memory, err))
        g_clear_pointer(&buffer, gn_buffer_destroy);
    return buffer;
}

gn_buffer *gn_buffer_import(gn_device *device, const void *data, size_t size, gn_error *err)
{
    if (gn_device_is_cpu(device))
        return gn_buffer_wrap(device, (void *)data, size, err);
    gn_buffer *buffer = gn_buffer_create(device, size, GN_MEMORY_DEVICE, err);
    if (buffer && !gn_buffer_write((gn_address){buffer}, data, size, err))
        g_clear_pointer(&buffer, gn_buffer_destroy);
    return buffer;
}

void gn_buffer_destroy(gn_buffer *buffer)
{
    if (buffer)
        buffer->device->backend->buffer_clear(buffer);
    free(buffer);
}

size_t gn_buffer_size(const gn_buffer *buffer)
{
    return buffer->size;
}

void *gn_buffer_data(const gn_buffer *buffer)
{
    return buffer->data;
}

bool gn_range_check(const gn_device *device, gn_range range, size_t alignment, const char *name,
                    gn_error *err)
{
    const gn_buffer *buffer = range.at.buffer;
    if (!buffer)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: no buffer is given", name);
    if (buffer->device != device)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: the buffer is another device's", name);
    if (range.at.offset > buffer->size || range.size > buffer->size - range.at.offset)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s: a buffer of %zu bytes is too short for %zu at offset %zu", name,
                       buffer->size, range.size, range.at.offset);
    if ((buffer->origin + range.at.offset) % alignment)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: not aligned to %zu bytes", name, alignment);
    return true;
}

static uint64_t start_of(const gn_access *access)
{
    return access->range.at.buffer->origin + access->range.at.offset;
}

static uint64_t space_of(const gn_access *access)
{
    return access->range.at.buffer->space;
}

static int compare_accesses(const void *a, const void *b)
{
    if (space_of(a) != space_of(b))
        return space_of(a) < space_of(b) ? -1 : 1;
    return (start_of(a) > start_of(b)) - (start_of(a) < start_of(b));
}

bool gn_accesses_check(gn_access *accesses, size_t count, gn_error *err)
{
    qsort(accesses, count, sizeof *accesses, compare_accesses);
    uint64_t ends[2] = {0}; // Of all that has been read, and written, in this space.
    for (const gn_access *access = accesses; access < accesses + count; access++) {
        if (access > accesses && space_of(access) != space_of(access - 1))
            ends[false] = ends[true] = 0;
        if (access->range.size == 0)
            continue;
        const uint64_t start = start_of(access);
        if (start < ends[true] || (access->writes && start < ends[false]))
            return gn_fail(err, GN_ERROR_ARGUMENT, "an output overlaps %s",
                           access->writes && start < ends[true] ? "another output" : "an input");
        ends[access->writes] = MAX(ends[access->writes], start + access->range.size);
    }
    return true;
}

static bool copy_now(gn_commands *commands, gn_address to, gn_address from, size_t size,
                     gn_error *err)
{
    return gn_commands_reset(commands, err) && gn_commands_copy(commands, to, from, size, err) &&
           gn_commands_run(commands, err);
}

static bool transfer_staged(gn_address address, char *host, size_t size, bool upload, gn_error *err)
{
    gn_device *device = address.buffer->device;
    GN_LOCKED(&device->staging_lock);
    if (!device->staging_commands && !(device->staging_commands = gn_commands_create(device, err)))
        return false;
    if (!device->staging &&
        !(device->staging = gn_buffer_create(device, STAGING_SIZE, GN_MEMORY_HOST, err)))
        return false;

    const gn_address staging = {device->staging};
    for (size_t done = 0; done < size; done += STAGING_SIZE) {
        const size_t bytes = MIN(size - done, STAGING_SIZE);
        const gn_address part = gn_address_plus(address, done);
        if (upload)
            memcpy(staging.buffer->data, host + done, bytes);
        if (!copy_now(device->staging_commands, upload ? part : staging, upload ? staging : part,
                      bytes, err))
            return false;
        if (!upload)
            memcpy(host + done, staging.buffer->data, bytes);
    }
    return true;
}

static bool transfer(gn_address address, void *host, size_t size, bool upload, gn_error *err)
{
    const gn_device *device = address.buffer ? address.buffer->device : NULL;
    if (!gn_range_check(device, (gn_range){address, size}, 1, upload ? "write" : "read", err))
        return false;
    if (size == 0)
        return true;
    if (!gn_buffer_data(address.buffer))
        return transfer_staged(address, host, size, upload, err);
    void *mapped = gn_address_data(address);
    memcpy(upload ? mapped : host, upload ? host : mapped, size);
    return true;
}

bool gn_buffer_write(gn_address to, const void *from, size_t size, gn_error *err)
{
    return transfer(to, (void *)from, size, true, err);
}

bool gn_buffer_read(void *to, gn_address from, size_t size, gn_error *err)
{
    return transfer(from, to, size, false, err);
}
