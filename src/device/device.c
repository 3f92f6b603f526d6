#include "device/device.h"

#include <glib.h>

#include "base/error.h"
#include "base/memory.h"

// Vulkan takes up to a quarter of a second to start, and its first pipelines about as long again.
static const double GPU_START_SECONDS = 0.5;

size_t gn_device_list(gn_device_info *devices, size_t capacity)
{
    if (capacity == 0)
        return 0;
    gn_cpu_describe(devices);
    return 1 + gn_vulkan_list(devices + 1, capacity - 1);
}

static gn_device *open_by_name(const gn_device_params *params, gn_error *err)
{
    const char *name = params->name ? params->name : "auto";
    guint64 index;
    if (g_ascii_strcasecmp(name, "auto") == 0) {
        gn_device *gpu = params->gpu_saving > GPU_START_SECONDS
                             ? gn_vulkan_open(GN_VULKAN_BEST_GPU, params->queues, NULL)
                             : NULL;
        return gpu ? gpu : gn_cpu_open(err);
    }
    if (g_ascii_strcasecmp(name, "cpu") == 0)
        return gn_cpu_open(err);
    if (g_ascii_strcasecmp(name, "vulkan") == 0)
        return gn_vulkan_open(GN_VULKAN_BEST, params->queues, err);
    if (g_ascii_strncasecmp(name, "vulkan:", 7) == 0 &&
        g_ascii_string_to_unsigned(name + 7, 10, 0, INT_MAX, &index, NULL))
        return gn_vulkan_open((int)index, params->queues, err);
    gn_error_set(err, GN_ERROR_ARGUMENT, "unknown device '%s'; use auto, cpu, vulkan or vulkan:N",
                 name);
    return NULL;
}

gn_device *gn_device_open(const gn_device_params *params, gn_error *err)
{
    const gn_device_params given = params ? *params : (gn_device_params){0};
    gn_device *device = open_by_name(&given, err);
    if (device)
        device->workers = gn_workers(given.workers);
    return device;
}

gn_device *gn_device_alloc(const gn_backend *backend, size_t size, gn_error *err)
{
    gn_device *device = gn_zalloc(1, size, err);
    if (device)
        *device = (gn_device){
            .backend = backend,
            .isa = gn_isa_best(),
            .workers = gn_core_count(),
            .staging_lock = GN_MUTEX_INIT,
        };
    return device;
}

void gn_device_close(gn_device *device)
{
    if (!device)
        return;
    gn_commands_destroy(device->staging_commands);
    gn_buffer_destroy(device->staging);
    if (device->backend->close)
        device->backend->close(device);
    free(device);
}

const gn_device_info *gn_device_get_info(const gn_device *device)
{
    return &device->info;
}

uint32_t gn_device_groups(const gn_device *device, size_t work, size_t per_group)
{
    // A few groups for each thread even out their loads.
    const size_t most = !gn_device_is_cpu(device) ? device->max_groups
                        : device->workers > 1     ? 4 * (size_t)device->workers
                                                  : 1;
    return (uint32_t)CLAMP(work / per_group, 1, most);
}
