// What the files of the Vulkan backend share.
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "device/device.h"
#include "device/vulkan/api.h"

enum { GN_VK_MAX_QUEUES = 8 };

typedef struct gn_vk_queue {
    VkQueue handle;
    gn_mutex lock;
} gn_vk_queue;

typedef struct gn_vk_pipeline {
    struct gn_vk_pipeline *next;
    const gn_spirv *shader;
    uint32_t variant;
    bool alone; // Made for a single launch, which is quicker to record and to start.
    uint32_t bindings;
    uint32_t batch; // The length of each binding's array of descriptors.
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle;
} gn_vk_pipeline;

typedef struct gn_vk_device {
    gn_device base;
    gn_vk_api api;
    VkInstance own_instance; // NULL if the instance and the device are the application's.
    VkDevice handle;

    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceMemoryProperties memory;
    VkDeviceSize max_allocation;
    VkDeviceSize alignment; // Of descriptors' offsets.

    uint8_t uuid[VK_UUID_SIZE];
    bool exports; // Memory, as file descriptors.

    uint32_t family, timestamp_bits, queue_count;
    gn_vk_queue queues[GN_VK_MAX_QUEUES];
    atomic_uint next_queue;

    gn_mutex pipelines_lock;
    gn_vk_pipeline *pipelines;
} gn_vk_device;

typedef struct gn_vk_buffer {
    gn_buffer base;
    VkBuffer handle;
    VkDeviceSize capacity; // At least its size, and a multiple of 4.
    VkDeviceMemory memory;
    VkDeviceSize allocated;
    bool wrapped, exported;
} gn_vk_buffer;

extern const gn_backend gn_vk_backend;

// Checks that an application gave us a Vulkan device.
bool gn_vk_check_device(const gn_device *device, gn_error *err);
void gn_vk_close(gn_device *device);

bool gn_vk_buffer_init(gn_buffer *buffer, gn_memory memory, gn_error *err);
void gn_vk_buffer_clear(gn_buffer *buffer);

// A mapped buffer that the host only writes and shaders read: on the card, if it allows that.
gn_buffer *gn_vk_uniform_buffer(gn_device *device, size_t size, gn_error *err);

// The pipeline for some launches, compiled on first use. The device owns it.
const gn_vk_pipeline *gn_vk_pipeline_for(gn_vk_device *vk, const gn_launch *launch, bool alone,
                                         gn_error *err);
void gn_vk_destroy_pipelines(gn_vk_device *vk);
