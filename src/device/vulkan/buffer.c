#include "base/error.h"
#include "device/sharing.h"
#include "device/vulkan/vulkan.h"

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    EXPORTED_AS = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
};

// Drivers list memory types best first, so the first that has the properties is the one.
static VkResult allocate(const gn_vk_device *vk, const VkMemoryRequirements *needs,
                         VkMemoryPropertyFlags properties, gn_vk_buffer *buffer)
{
    const VkExportMemoryAllocateInfo export = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                               .handleTypes = EXPORTED_AS};
    for (uint32_t i = 0; i < vk->memory.memoryTypeCount; i++) {
        const VkMemoryType *type = &vk->memory.memoryTypes[i];
        if (!(needs->memoryTypeBits >> i & 1) || (type->propertyFlags & properties) != properties ||
            needs->size > vk->memory.memoryHeaps[type->heapIndex].size)
            continue;
        const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           buffer->exported ? &export : NULL,
                                           .allocationSize = needs->size, .memoryTypeIndex = i};
        VkDeviceMemory allocated;
        const VkResult result = vk->api.AllocateMemory(vk->handle, &info, NULL, &allocated);
        if (result == VK_SUCCESS)
            buffer->memory = allocated;
        buffer->allocated = needs->size;
        return result;
    }
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static VkResult back_with_memory(const gn_vk_device *vk, gn_vk_buffer *buffer,
                                 VkMemoryPropertyFlags required, VkMemoryPropertyFlags preferred)
{
    VkMemoryRequirements needs;
    vk->api.GetBufferMemoryRequirements(vk->handle, buffer->handle, &needs);
    VkResult result = allocate(vk, &needs, required | preferred, buffer);
    if (result != VK_SUCCESS && preferred)
        result = allocate(vk, &needs, required, buffer);
    if (result == VK_SUCCESS)
        result = vk->api.BindBufferMemory(vk->handle, buffer->handle, buffer->memory, 0);
    if (result == VK_SUCCESS && required & MAPPED)
        result =
            vk->api.MapMemory(vk->handle, buffer->memory, 0, VK_WHOLE_SIZE, 0, &buffer->base.data);
    return result;
}

static void name(gn_vk_buffer *buffer, VkBuffer handle)
{
    buffer->handle = handle;
    buffer->base.space = (uint64_t)handle;
}

static bool create(gn_vk_buffer *buffer, VkBufferUsageFlags usage, VkMemoryPropertyFlags required,
                   VkMemoryPropertyFlags preferred, gn_error *err)
{
    const gn_vk_device *vk = (gn_vk_device *)buffer->base.device;
    const size_t size = buffer->base.size;
    if (size > vk->max_allocation - 16)
        return gn_fail(err, GN_ERROR_MEMORY, "%s cannot hold %.0f MB in one buffer",
                       vk->base.info.name, (double)size / 1e6);
    buffer->capacity = (MAX(size, 1) + 15) / 16 * 16;
    const VkExternalMemoryBufferCreateInfo external = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = EXPORTED_AS};
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     buffer->exported ? &external : NULL, .size = buffer->capacity,
                                     .usage = usage};
    VkBuffer handle;
    if (!gn_vk_check(vk->api.CreateBuffer(vk->handle, &info, NULL, &handle), "make a buffer", err))
        return false;
    name(buffer, handle);
    return gn_vk_check(back_with_memory(vk, buffer, required, preferred), "allocate a buffer", err);
}

bool gn_vk_buffer_init(gn_buffer *buffer, gn_memory memory, gn_error *err)
{
    const VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    return memory == GN_MEMORY_HOST ? create((gn_vk_buffer *)buffer, usage, MAPPED, CACHED, err)
                                    : create((gn_vk_buffer *)buffer, usage, LOCAL, 0, err);
}

gn_buffer *gn_vk_uniform_buffer(gn_device *device, size_t size, gn_error *err)
{
    gn_buffer *buffer = gn_buffer_alloc(device, size, err);
    if (buffer &&
        !create((gn_vk_buffer *)buffer, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, MAPPED, LOCAL, err))
        g_clear_pointer(&buffer, gn_buffer_destroy);
    return buffer;
}

bool gn_device_has_uuid(const gn_device *device, const void *uuid)
{
    return gn_vk_check_device(device, NULL) &&
           memcmp(((const gn_vk_device *)device)->uuid, uuid, VK_UUID_SIZE) == 0;
}

static bool init_exported(gn_vk_buffer *buffer, gn_exported_memory *export, gn_error *err)
{
    const gn_vk_device *vk = (gn_vk_device *)buffer->base.device;
    if (!vk->exports)
        return gn_fail(err, GN_ERROR_DEVICE, "%s cannot share its memory", vk->base.info.name);
    buffer->exported = true;
    if (!gn_vk_buffer_init(&buffer->base, GN_MEMORY_DEVICE, err))
        return false;
    const VkMemoryGetFdInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
                                       .memory = buffer->memory, .handleType = (int)EXPORTED_AS};
    export->size = buffer->allocated;
    return gn_vk_check(vk->api.GetMemoryFdKHR(vk->handle, &info, &export->fd), "share memory", err);
}

gn_buffer *gn_buffer_create_exported(gn_device *device, size_t size, gn_exported_memory *export,
                                     gn_error *err)
{
    gn_buffer *buffer = gn_vk_check_device(device, err) ? gn_buffer_alloc(device, size, err) : NULL;
    if (buffer && !init_exported((gn_vk_buffer *)buffer, export, err))
        g_clear_pointer(&buffer, gn_buffer_destroy);
    return buffer;
}

void gn_vk_buffer_clear(gn_buffer *buffer)
{
    const gn_vk_device *vk = (gn_vk_device *)buffer->device;
    const gn_vk_buffer *ours = (gn_vk_buffer *)buffer;
    if (ours->wrapped)
        return;
    vk->api.DestroyBuffer(vk->handle, ours->handle, NULL);
    vk->api.FreeMemory(vk->handle, ours->memory, NULL);
}

gn_buffer *gn_vulkan_wrap_buffer(gn_device *device, VkBuffer handle, size_t size, void *mapped,
                                 gn_error *err)
{
    if (!gn_vk_check_device(device, err))
        return NULL;
    if (!handle || size == 0 || size % 4) {
        gn_error_set(err, GN_ERROR_ARGUMENT, "wrapping needs a VkBuffer of a multiple of 4 bytes");
        return NULL;
    }
    gn_vk_buffer *buffer = (gn_vk_buffer *)gn_buffer_alloc(device, size, err);
    if (!buffer)
        return NULL;
    name(buffer, handle);
    buffer->capacity = size;
    buffer->wrapped = true;
    buffer->base.data = mapped;
    return &buffer->base;
}

VkBuffer gn_vulkan_buffer(const gn_buffer *buffer)
{
    return gn_vk_check_device(buffer->device, NULL) ? ((const gn_vk_buffer *)buffer)->handle
                                                    : VK_NULL_HANDLE;
}
