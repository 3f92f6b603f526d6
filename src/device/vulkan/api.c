#include "device/vulkan/api.h"

#include "base/error.h"
#include "base/library.h"

static const char *describe(VkResult result)
{
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "out of GPU memory";
    case VK_ERROR_TOO_MANY_OBJECTS: return "too many allocations";
    case VK_ERROR_DEVICE_LOST: return "the device was lost";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no driver is installed";
    case VK_ERROR_INITIALIZATION_FAILED: return "the driver did not start";
    default: return "the driver refused";
    }
}

bool gn_vk_check(VkResult result, const char *action, gn_error *err)
{
    const bool memory =
        result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return result >= VK_SUCCESS ||
           gn_fail(err, memory ? GN_ERROR_MEMORY : GN_ERROR_DEVICE,
                   "Vulkan could not %s: %s (VkResult %d)", action, describe(result), result);
}

bool gn_vk_load_instance(gn_vk_api *api, PFN_vkGetInstanceProcAddr get, VkInstance instance,
                         gn_error *err)
{
#define LOAD(name) api->name = (PFN_vk##name)get(instance, "vk" #name);
    GN_VK_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    return api->GetPhysicalDeviceProperties2 ||
           gn_fail(err, GN_ERROR_DEVICE, "the Vulkan instance is older than version 1.1");
}

void gn_vk_load_device(gn_vk_api *api, VkDevice device)
{
#define LOAD(name) api->name = (PFN_vk##name)api->GetDeviceProcAddr(device, "vk" #name);
    GN_VK_DEVICE_FUNCTIONS(LOAD)
#undef LOAD
}

VkInstance gn_vk_start(gn_vk_api *api, gn_error *err)
{
    static PFN_vkGetInstanceProcAddr get;
    static const gn_symbol symbols[] = {{"vkGetInstanceProcAddr", &get}, {0}};
    static gn_library loader = {"Vulkan", {"libvulkan.so.1"}, .symbols = symbols};
    gn_error cause;
    if (!gn_library_load(&loader, &cause)) {
        gn_error_set(err, GN_ERROR_DEVICE, "%s", cause.message);
        return NULL;
    }
    const PFN_vkCreateInstance create = (PFN_vkCreateInstance)get(NULL, "vkCreateInstance");
    const VkInstanceCreateInfo info = {
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo =
            &(VkApplicationInfo){VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Gnomon",
                                 .apiVersion = VK_API_VERSION_1_1},
    };
    VkInstance instance;
    if (!gn_vk_check(create(&info, NULL, &instance), "start", err))
        return NULL;
    if (gn_vk_load_instance(api, get, instance, err))
        return instance;
    api->DestroyInstance(instance, NULL);
    return NULL;
}
