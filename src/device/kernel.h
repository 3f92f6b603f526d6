// Running kernels on either device. docs/architecture.md says how to add one.
#pragma once

#include <glib.h>
#include <gnomon/device.h>

#include "base/export.h"
#include "base/isa.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_device, gn_device_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_buffer, gn_buffer_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_commands, gn_commands_destroy)

enum {
    GN_MAX_BINDINGS = 7,
    GN_MAX_PARAMS = 128,         // Bytes.
    GN_MAX_BATCH = 64,           // Launches that can share one dispatch.
    GN_SCRATCH_SIZE = 512 << 10, // Bytes of working memory in each command list.
};

typedef struct gn_range {
    gn_address at;
    size_t size;
} gn_range;

// A launch is split into groups: workgroups on a GPU, tasks of the pool on the CPU.
typedef struct gn_group {
    void *data[GN_MAX_BINDINGS];
    const void *params;
    uint32_t variant;
    uint32_t index, count;
} gn_group;

// src/kernels/NAME.comp becomes gn_NAME_shader.
typedef struct gn_spirv {
    const char *name;
    const uint32_t *code;
    size_t size;
} gn_spirv;

// A kernel that only one kind of device runs leaves the other's member NULL.
typedef struct gn_kernel {
    void (*cpu)(const gn_group *group);
    const gn_spirv *shader;
} gn_kernel;

typedef struct gn_launch {
    const gn_kernel *kernel;
    uint32_t variant; // A constant in the shader, which is compiled once for each value used.
    uint32_t groups;
    // Each at most the device's max_binding, at any offset. The first without a buffer ends them.
    gn_range bindings[GN_MAX_BINDINGS];
    uint32_t params[GN_MAX_PARAMS / 4]; // Set by gn_commands_launch().
    uint32_t params_size;
    // Does not depend on the launches of the same kernel just before it, and may run beside them.
    bool independent;
} gn_launch;

// The number of groups for `work` units, of which it takes `per_group` to be worth a group.
GN_SHARED uint32_t gn_device_groups(const gn_device *device, size_t work, size_t per_group);

// Records a launch. `params` is a struct of 32-bit scalars, which is copied. Launches are held back
// so that they can share a dispatch: end a run of them with gn_commands_flush().
GN_SHARED void gn_commands_launch(gn_commands *commands, const gn_launch *launch,
                                  const void *params, size_t size);

// Fails if anything recorded since the last reset did, or if the list takes no more commands.
GN_SHARED bool gn_commands_flush(gn_commands *commands, gn_error *err);

// GN_SCRATCH_SIZE bytes of device memory, for results that only the next few commands need.
GN_SHARED gn_address gn_commands_scratch(const gn_commands *commands, size_t offset);

// CPU only: records a call of `function` on a copy of `data`, for work with a schedule of its own.
typedef bool gn_host_function(const void *data, gn_error *err);
GN_SHARED bool gn_commands_call(gn_commands *commands, gn_host_function *function, const void *data,
                                size_t size, gn_error *err);

// Checks that a range lies in a buffer of `device`, at a multiple of `alignment`.
GN_SHARED bool gn_range_check(const gn_device *device, gn_range range, size_t alignment,
                              const char *name, gn_error *err);

// A checked range that a command reads or writes.
typedef struct gn_access {
    gn_range range;
    bool writes;
} gn_access;

// Checks that nothing written overlaps anything else. Reorders the list.
GN_SHARED bool gn_accesses_check(gn_access *accesses, size_t count, gn_error *err);

static inline gn_address gn_address_plus(gn_address address, size_t bytes)
{
    return (gn_address){address.buffer, address.offset + bytes};
}

// Where the host sees an address, which it must be able to.
static inline void *gn_address_data(gn_address address)
{
    return (char *)gn_buffer_data(address.buffer) + address.offset;
}

// A group's share of `total` units starts here, and ends where that of the next would start.
static inline size_t gn_share_start(size_t total, uint32_t index, uint32_t count)
{
    return (size_t)((uint64_t)total * index / count);
}
