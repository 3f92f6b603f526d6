// Where pixel work runs: the CPU or a Vulkan GPU, behind one interface.
//
// A device and its buffers may be used from many threads, a command list from one at a time.
// Destroy a device last. Every destructor accepts NULL.
#ifndef GNOMON_DEVICE_H
#define GNOMON_DEVICE_H

#include <gnomon/base.h>

typedef struct gn_device gn_device;
typedef struct gn_buffer gn_buffer;
typedef struct gn_commands gn_commands;

typedef enum gn_device_kind {
    GN_DEVICE_CPU,
    GN_DEVICE_SOFTWARE, // Vulkan, emulated on the CPU.
    GN_DEVICE_INTEGRATED,
    GN_DEVICE_DISCRETE,
} gn_device_kind;

typedef struct gn_device_info {
    char id[24];    // What gn_device_open() takes: "cpu" or "vulkan:N".
    char name[256]; // For people.
    gn_device_kind kind;
    uint64_t memory;   // Bytes of a GPU's own memory; 0 for the CPU.
    const char *lacks; // NULL, or what keeps Gnomon from using the device.
} gn_device_info;

// Describes the CPU and then each Vulkan device, up to `capacity`. Returns how many it described.
GN_API size_t gn_device_list(gn_device_info *devices, size_t capacity);

typedef struct gn_device_params {
    // "auto" (or NULL), "cpu", "vulkan" for the best Vulkan device of any kind, or "vulkan:N".
    // Only "auto" falls back to the CPU, and it never takes a software device.
    const char *name;
    // The seconds that a GPU would save over the whole job. "auto" starts one only if that pays
    // for its start-up, so 0 gives the CPU. INFINITY suits a program that keeps running.
    double gpu_saving;
    int workers; // CPU: threads for each submission. 0: every core. 1: only the calling thread.
    int queues;  // Vulkan: how many command lists may overlap, hardware allowing. 0: one.
} gn_device_params;

// `params` may be NULL.
GN_API gn_device *gn_device_open(const gn_device_params *params, gn_error *err);
GN_API void gn_device_close(gn_device *device);
GN_API const gn_device_info *gn_device_get_info(const gn_device *device);

typedef enum gn_memory {
    GN_MEMORY_DEVICE, // Fastest for kernels. On a GPU the host reaches it only by copies.
    GN_MEMORY_HOST,   // Always mapped and coherent. Copies to and from it run at bus speed.
} gn_memory;

// The contents start undefined.
GN_API gn_buffer *gn_buffer_create(gn_device *device, size_t size, gn_memory memory, gn_error *err);

// The caller's memory as a buffer of the CPU device. The memory must outlive the buffer.
GN_API gn_buffer *gn_buffer_wrap(gn_device *device, void *data, size_t size, gn_error *err);

// A buffer of `data` that is only to be read: wrapped on the CPU, uploaded to a GPU.
GN_API gn_buffer *gn_buffer_import(gn_device *device, const void *data, size_t size, gn_error *err);

GN_API void gn_buffer_destroy(gn_buffer *buffer);
GN_API size_t gn_buffer_size(const gn_buffer *buffer);
GN_API void *gn_buffer_data(const gn_buffer *buffer); // NULL if the host cannot see it.

// A byte in a buffer.
typedef struct gn_address {
    gn_buffer *buffer;
    size_t offset;
} gn_address;

// Blocking copies for any buffer. They do not wait for command lists that use it.
GN_API bool gn_buffer_write(gn_address to, const void *from, size_t size, gn_error *err);
GN_API bool gn_buffer_read(void *to, gn_address from, size_t size, gn_error *err);

// A list of commands. They run in order, and each sees what those before it wrote. Separate lists
// are ordered only by waiting. Buffers must live until the list has finished.
GN_API gn_commands *gn_commands_create(gn_device *device, gn_error *err);
GN_API void gn_commands_destroy(gn_commands *commands); // Waits first.

// Records a copy between regions that do not overlap.
GN_API bool gn_commands_copy(gn_commands *commands, gn_address to, gn_address from, size_t size,
                             gn_error *err);

// Records the zeroing of a region whose offset and size are multiples of 4.
GN_API bool gn_commands_zero(gn_commands *commands, gn_address to, size_t size, gn_error *err);

// Starts the list; the CPU device also finishes it before returning. From now until a reset the
// list takes no more commands, but may be submitted again.
GN_API bool gn_commands_submit(gn_commands *commands, gn_error *err);
GN_API bool gn_commands_wait(gn_commands *commands, gn_error *err);
GN_API bool gn_commands_run(gn_commands *commands, gn_error *err); // Submits and waits.

// Waits, and empties the list for new commands. Its memory is kept.
GN_API bool gn_commands_reset(gn_commands *commands, gn_error *err);

// How long the last finished run took by the device's own clock, or NaN if it cannot say.
GN_API double gn_commands_seconds(const gn_commands *commands);

#endif
