// Finding, opening and wrapping Vulkan devices.
#include "base/error.h"
#include "device/vulkan/vulkan.h"

enum { MAX_DEVICES = 64, MAX_FAMILIES = 16, GROUP_SIZE = 256 };

typedef struct families {
    uint32_t count;
    VkQueueFamilyProperties all[MAX_FAMILIES];
} families;

static families families_of(const gn_vk_api *api, VkPhysicalDevice physical)
{
    families found = {MAX_FAMILIES};
    api->GetPhysicalDeviceQueueFamilyProperties(physical, &found.count, found.all);
    return found;
}

// A family that computes, if possible one that does not also draw the desktop. -1 without any.
static int compute_family(const families *found)
{
    int best = -1;
    for (int i = 0; i < (int)found->count; i++) {
        const VkQueueFlags flags = found->all[i].queueFlags;
        if (flags & VK_QUEUE_COMPUTE_BIT && (best < 0 || !(flags & VK_QUEUE_GRAPHICS_BIT)))
            best = i;
    }
    return best;
}

static const char *lack_of(const gn_vk_api *api, VkPhysicalDevice physical,
                           const VkPhysicalDeviceProperties *properties)
{
    VkPhysicalDeviceFeatures features;
    api->GetPhysicalDeviceFeatures(physical, &features);
    const families found = families_of(api, physical);
    if (properties->apiVersion < VK_API_VERSION_1_1)
        return "Vulkan 1.1";
    if (compute_family(&found) < 0)
        return "a compute queue";
    if (!features.shaderStorageBufferArrayDynamicIndexing)
        return "arrays of storage buffers";
    if (properties->limits.maxComputeWorkGroupInvocations < GROUP_SIZE ||
        properties->limits.maxComputeWorkGroupSize[0] < GROUP_SIZE)
        return "workgroups of 256";
    return NULL;
}

static gn_device_kind kind_of(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return GN_DEVICE_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return GN_DEVICE_INTEGRATED;
    default: return GN_DEVICE_SOFTWARE;
    }
}

static gn_device_info describe(const gn_vk_api *api, VkPhysicalDevice physical, int index)
{
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    api->GetPhysicalDeviceProperties(physical, &properties);
    api->GetPhysicalDeviceMemoryProperties(physical, &memory);

    gn_device_info info = {.id = "vulkan",
                           .kind = kind_of(properties.deviceType),
                           .lacks = lack_of(api, physical, &properties)};
    if (index >= 0)
        g_snprintf(info.id, sizeof info.id, "vulkan:%d", index);
    g_strlcpy(info.name, properties.deviceName, sizeof info.name);
    for (uint32_t i = 0; i < memory.memoryHeapCount; i++)
        if (memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            info.memory = MAX(info.memory, memory.memoryHeaps[i].size);
    return info;
}

static int enumerate(const gn_vk_api *api, VkInstance instance, VkPhysicalDevice *physical)
{
    uint32_t count = MAX_DEVICES;
    return api->EnumeratePhysicalDevices(instance, &count, physical) >= VK_SUCCESS ? (int)count : 0;
}

size_t gn_vulkan_list(gn_device_info *devices, size_t capacity)
{
    gn_vk_api api;
    const VkInstance instance = gn_vk_start(&api, NULL);
    if (!instance)
        return 0;
    VkPhysicalDevice physical[MAX_DEVICES];
    const size_t found = (size_t)enumerate(&api, instance, physical);
    const size_t count = MIN(found, capacity);
    for (size_t i = 0; i < count; i++)
        devices[i] = describe(&api, physical[i], (int)i);
    api.DestroyInstance(instance, NULL);
    return count;
}

static bool check_usable(const gn_device_info *info, gn_error *err)
{
    return !info->lacks ||
           gn_fail(err, GN_ERROR_DEVICE, "%s (%s) lacks %s", info->id, info->name, info->lacks);
}

static int rank(const gn_device_info *info)
{
    return info->lacks ? 0 : (int)info->kind;
}

static VkPhysicalDevice choose(gn_vk_device *vk, int wanted, gn_error *err)
{
    VkPhysicalDevice physical[MAX_DEVICES], chosen = NULL;
    const int count = enumerate(&vk->api, vk->own_instance, physical);
    for (int i = 0; i < count; i++) {
        const gn_device_info info = describe(&vk->api, physical[i], i);
        if (wanted == GN_VULKAN_BEST_GPU && info.kind == GN_DEVICE_SOFTWARE)
            continue;
        if (wanted >= 0 ? i == wanted : !chosen || rank(&info) > rank(&vk->base.info)) {
            chosen = physical[i];
            vk->base.info = info;
        }
    }
    if (chosen)
        return check_usable(&vk->base.info, err) ? chosen : NULL;
    if (wanted >= 0)
        gn_error_set(err, GN_ERROR_DEVICE, "there is no device vulkan:%d; see `gnomon devices`",
                     wanted);
    else
        gn_error_set(err, GN_ERROR_DEVICE, "there is no Vulkan device; is its driver installed?");
    return NULL;
}

static void learn_limits(gn_vk_device *vk, VkPhysicalDevice physical)
{
    VkPhysicalDeviceIDProperties identity = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties more = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, &identity};
    VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              &more};
    vk->api.GetPhysicalDeviceProperties2(physical, &properties);
    vk->api.GetPhysicalDeviceMemoryProperties(physical, &vk->memory);
    const families found = families_of(&vk->api, physical);

    memcpy(vk->uuid, identity.deviceUUID, sizeof vk->uuid);
    vk->limits = properties.properties.limits;
    vk->max_allocation = more.maxMemoryAllocationSize;
    vk->alignment = MAX(vk->limits.minStorageBufferOffsetAlignment, 16);
    vk->timestamp_bits = vk->family < found.count ? found.all[vk->family].timestampValidBits : 0;
    // A descriptor may reach out to the alignment at both ends of what is bound.
    vk->base.max_binding = MIN(vk->limits.maxStorageBufferRange, 1u << 31) - 2 * vk->alignment;
    vk->base.max_groups = vk->base.info.kind == GN_DEVICE_DISCRETE ? 1024 : 256;
}

static bool has_extension(const gn_vk_api *api, VkPhysicalDevice physical, const char *name)
{
    uint32_t count = 0;
    api->EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    g_autofree VkExtensionProperties *all = g_new0(VkExtensionProperties, count);
    api->EnumerateDeviceExtensionProperties(physical, NULL, &count, all);
    for (uint32_t i = 0; i < count; i++)
        if (g_str_equal(all[i].extensionName, name))
            return true;
    return false;
}

static bool create_device(gn_vk_device *vk, VkPhysicalDevice physical, int queues, gn_error *err)
{
    const families found = families_of(&vk->api, physical);
    vk->family = (uint32_t)compute_family(&found);
    vk->queue_count =
        MIN((uint32_t)CLAMP(queues, 1, GN_VK_MAX_QUEUES), found.all[vk->family].queueCount);
    const float priorities[GN_VK_MAX_QUEUES] = {0};
    const VkDeviceQueueCreateInfo queue_info = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = vk->family,
        .queueCount = vk->queue_count, .pQueuePriorities = priorities};
    const VkPhysicalDeviceFeatures features = {.shaderStorageBufferArrayDynamicIndexing = VK_TRUE};
    const char *const exporting = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
    vk->exports = has_extension(&vk->api, physical, exporting);
    const VkDeviceCreateInfo info = {
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,  .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue_info,      .enabledExtensionCount = vk->exports,
        .ppEnabledExtensionNames = &exporting, .pEnabledFeatures = &features};
    VkDevice handle;
    if (!gn_vk_check(vk->api.CreateDevice(physical, &info, NULL, &handle), "open the device", err))
        return false;
    gn_vk_load_device(&vk->api, vk->handle = handle);
    for (uint32_t i = 0; i < vk->queue_count; i++)
        vk->api.GetDeviceQueue(handle, vk->family, i, &vk->queues[i].handle);
    learn_limits(vk, physical);
    return true;
}

static gn_vk_device *alloc_device(gn_error *err)
{
    gn_vk_device *vk = (gn_vk_device *)gn_device_alloc(&gn_vk_backend, sizeof *vk, err);
    if (!vk)
        return NULL;
    vk->pipelines_lock = (gn_mutex)GN_MUTEX_INIT;
    for (int i = 0; i < GN_VK_MAX_QUEUES; i++)
        vk->queues[i].lock = (gn_mutex)GN_MUTEX_INIT;
    return vk;
}

gn_device *gn_vulkan_open(int index, int queues, gn_error *err)
{
    gn_vk_device *vk = alloc_device(err);
    if (!vk)
        return NULL;
    vk->own_instance = gn_vk_start(&vk->api, err);
    const VkPhysicalDevice physical = vk->own_instance ? choose(vk, index, err) : NULL;
    if (physical && create_device(vk, physical, queues, err))
        return &vk->base;
    gn_device_close(&vk->base);
    return NULL;
}

static bool adopt(gn_vk_device *vk, const gn_vulkan_params *params, gn_error *err)
{
    if (!params->get_proc_address || !params->instance || !params->physical_device ||
        !params->device)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "wrapping a Vulkan device needs its instance, its "
                       "physical device and vkGetInstanceProcAddr");
    if (!gn_vk_load_instance(&vk->api, params->get_proc_address, params->instance, err))
        return false;
    vk->base.info = describe(&vk->api, params->physical_device, -1);
    if (!check_usable(&vk->base.info, err))
        return false;
    gn_vk_load_device(&vk->api, vk->handle = params->device);
    vk->family = params->queue_family;
    vk->queues[0].handle = params->queue;
    vk->queue_count = params->queue ? 1 : 0;
    learn_limits(vk, params->physical_device);
    return true;
}

gn_device *gn_vulkan_wrap_device(const gn_vulkan_params *params, gn_error *err)
{
    gn_vk_device *vk = alloc_device(err);
    if (vk && adopt(vk, params, err))
        return &vk->base;
    gn_device_close((gn_device *)vk);
    return NULL;
}

bool gn_vk_check_device(const gn_device *device, gn_error *err)
{
    return device->backend == &gn_vk_backend ||
           gn_fail(err, GN_ERROR_ARGUMENT, "Vulkan objects need a Vulkan device");
}

void gn_vk_close(gn_device *device)
{
    gn_vk_device *vk = (gn_vk_device *)device;
    gn_vk_destroy_pipelines(vk);
    if (!vk->own_instance)
        return;
    if (vk->handle)
        vk->api.DestroyDevice(vk->handle, NULL);
    vk->api.DestroyInstance(vk->own_instance, NULL);
}
