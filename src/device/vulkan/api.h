// The Vulkan functions that we call, loaded per device so that nothing is global.
#pragma once

#define VK_NO_PROTOTYPES
#include <gnomon/vulkan.h>

// clang-format off
#define GN_VK_INSTANCE_FUNCTIONS(X)                                                                \
    X(CreateDevice) X(DestroyInstance) X(EnumeratePhysicalDevices) X(GetDeviceProcAddr)            \
    X(GetPhysicalDeviceFeatures) X(GetPhysicalDeviceMemoryProperties)                              \
    X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)                                 \
    X(GetPhysicalDeviceQueueFamilyProperties) X(EnumerateDeviceExtensionProperties)

#define GN_VK_DEVICE_FUNCTIONS(X)                                                                  \
    X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit)                                              \
    X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory)            \
    X(AllocateMemory) X(FreeMemory) X(MapMemory) X(GetMemoryFdKHR)                                 \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline)      \
    X(CreatePipelineLayout) X(DestroyPipelineLayout)                                               \
    X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout)                                     \
    X(CreateDescriptorPool) X(DestroyDescriptorPool) X(ResetDescriptorPool)                        \
    X(AllocateDescriptorSets) X(UpdateDescriptorSets)                                              \
    X(CreateCommandPool) X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers)       \
    X(BeginCommandBuffer) X(EndCommandBuffer)                                                      \
    X(CreateFence) X(DestroyFence) X(ResetFences) X(WaitForFences)                                 \
    X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)                                  \
    X(CmdBindDescriptorSets) X(CmdBindPipeline) X(CmdCopyBuffer) X(CmdDispatch) X(CmdFillBuffer)   \
    X(CmdPipelineBarrier) X(CmdResetQueryPool) X(CmdWriteTimestamp)
// clang-format on

typedef struct gn_vk_api {
#define GN_VK_MEMBER(name) PFN_vk##name name;
    GN_VK_INSTANCE_FUNCTIONS(GN_VK_MEMBER)
    GN_VK_DEVICE_FUNCTIONS(GN_VK_MEMBER)
#undef GN_VK_MEMBER
} gn_vk_api;

// Opens the system's loader, makes an instance and loads its functions.
VkInstance gn_vk_start(gn_vk_api *api, gn_error *err);

bool gn_vk_load_instance(gn_vk_api *api, PFN_vkGetInstanceProcAddr get, VkInstance instance,
                         gn_error *err);
void gn_vk_load_device(gn_vk_api *api, VkDevice device);

// True on success. Otherwise the error is "Vulkan could not `action`" and the cause.
bool gn_vk_check(VkResult result, const char *action, gn_error *err);
