// Gnomon on an application's own Vulkan device, buffers and command buffers.
// Destroying a wrapper never destroys the application's object, which must outlive it.
#ifndef GNOMON_VULKAN_H
#define GNOMON_VULKAN_H

#include <gnomon/device.h>
#include <vulkan/vulkan_core.h>

typedef struct gn_vulkan_params {
    PFN_vkGetInstanceProcAddr get_proc_address;
    VkInstance instance; // For Vulkan 1.1 or later.
    VkPhysicalDevice physical_device;
    VkDevice device; // With the feature shaderStorageBufferArrayDynamicIndexing enabled.

    // Optional: a compute queue, for blocking calls and gn_commands_create(). The application
    // must not use it while one of those calls, or gn_commands_submit(), is running.
    VkQueue queue;
    uint32_t queue_family;
} gn_vulkan_params;

GN_API gn_device *gn_vulkan_wrap_device(const gn_vulkan_params *params, gn_error *err);

// `buffer` needs the storage usage, and a transfer usage only to be copied or zeroed. `size` is a
// multiple of 4. `mapped` is its coherent mapping, or NULL.
GN_API gn_buffer *gn_vulkan_wrap_buffer(gn_device *device, VkBuffer buffer, size_t size,
                                        void *mapped, gn_error *err);

// The handle of a buffer of a Vulkan device, which has the storage and both transfer usages if
// Gnomon made it.
GN_API VkBuffer gn_vulkan_buffer(const gn_buffer *buffer);

// A list that records straight into `command_buffer`, which the application begins, ends and
// submits, on a compute queue and outside any render pass. The list adds the barriers between its
// commands and the application's, and changes the bound compute pipeline and descriptor set 0.
//
// The list holds descriptors and working memory: keep it until the command buffer has finished,
// and then destroy it or call gn_commands_reset() for the next recording.
GN_API gn_commands *gn_vulkan_wrap_commands(gn_device *device, VkCommandBuffer command_buffer,
                                            gn_error *err);

#endif
