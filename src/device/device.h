// The device interface from the inside: what a backend provides. Arguments are checked above it.
#pragma once

#include <gnomon/device.h>

#include "base/isa.h"
#include "base/parallel.h"
#include "device/kernel.h"

// A backend's device, buffer and list each begin with the common struct, and are released by
// free().
typedef struct gn_backend {
    size_t buffer_size, commands_size; // The sizes of the backend's structs.
    void (*close)(gn_device *device);

    // The matching clear is called even if init fails.
    bool (*buffer_init)(gn_buffer *buffer, gn_memory memory, gn_error *err);
    void (*buffer_clear)(gn_buffer *buffer);
    bool (*commands_init)(gn_commands *commands, gn_error *err);
    void (*commands_clear)(gn_commands *commands);

    bool (*copy)(gn_commands *commands, gn_address to, gn_address from, size_t size, gn_error *err);
    bool (*zero)(gn_commands *commands, gn_address to, size_t size, gn_error *err);
    bool (*launch)(gn_commands *commands, const gn_launch *batch, size_t count, gn_error *err);
    bool (*submit)(gn_commands *commands, gn_error *err);
    bool (*wait)(gn_commands *commands, gn_error *err);
    bool (*reset)(gn_commands *commands, gn_error *err);
} gn_backend;

struct gn_device {
    const gn_backend *backend;
    gn_device_info info;
    gn_isa isa;
    int workers;
    size_t max_binding;  // The most bytes that a launch may bind at once.
    uint32_t max_groups; // More groups than this, in one launch, gain nothing.

    // For gn_buffer_read() and gn_buffer_write(); made on first use.
    gn_mutex staging_lock;
    gn_commands *staging_commands;
    gn_buffer *staging;
};

struct gn_buffer {
    gn_device *device;
    size_t size;
    void *data;
    // Two buffers can alias only if they are of one space. `origin` is where this one starts in it.
    uint64_t space, origin;
};

struct gn_commands {
    gn_device *device;
    gn_buffer *scratch;
    bool closed; // Submitted, and not reset since.
    double seconds;
    gn_error failure; // The first error in recording. It is kept until a reset.

    gn_launch batch[GN_MAX_BATCH]; // Launches that the backend has not seen yet.
    size_t batched;
};

// The common part of a new object, zeroed but for what every backend sets alike.
gn_device *gn_device_alloc(const gn_backend *backend, size_t size, gn_error *err);
gn_buffer *gn_buffer_alloc(gn_device *device, size_t size, gn_error *err);
gn_commands *gn_commands_alloc(gn_device *device, gn_error *err);

// Backends: each opens a device, and describes those that it has.
gn_device *gn_cpu_open(gn_error *err);
void gn_cpu_describe(gn_device_info *info);

enum { GN_VULKAN_BEST = -1, GN_VULKAN_BEST_GPU = -2 };
gn_device *gn_vulkan_open(int index, int queues, gn_error *err);
size_t gn_vulkan_list(gn_device_info *devices, size_t capacity);

static inline bool gn_device_is_cpu(const gn_device *device)
{
    return device->info.kind == GN_DEVICE_CPU;
}
