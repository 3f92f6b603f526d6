// Stands in for the Vulkan loader, and passes its devices off as graphics cards.
//
//     FAKE_LOADER       the path of the real one
//     FAKE_SUBMISSIONS  how many submissions succeed before the device is lost
#include <dlfcn.h>
#include <glib.h>
#include <stdatomic.h>
#include <vulkan/vulkan.h>

static void *real(const char *name)
{
    return dlsym(dlopen(g_getenv("FAKE_LOADER"), RTLD_NOW), name);
}

#define REAL(name) ((PFN_##name)real(#name))

static void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
    REAL(vkGetPhysicalDeviceProperties)(device, properties);
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence)
{
    static atomic_int submissions;
    return submissions++ < g_ascii_strtoll(g_getenv("FAKE_SUBMISSIONS"), NULL, 10)
               ? REAL(vkQueueSubmit)(queue, count, info, fence)
               : VK_ERROR_DEVICE_LOST;
}

static PFN_vkVoidFunction get_device_function(VkDevice device, const char *name)
{
    return g_str_equal(name, "vkQueueSubmit") ? (PFN_vkVoidFunction)submit
                                              : REAL(vkGetDeviceProcAddr)(device, name);
}

__attribute__((visibility("default"))) PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                                const char *pName)
{
    if (g_str_equal(pName, "vkGetPhysicalDeviceProperties"))
        return (PFN_vkVoidFunction)get_properties;
    return g_str_equal(pName, "vkGetDeviceProcAddr") ? (PFN_vkVoidFunction)get_device_function
                                                     : REAL(vkGetInstanceProcAddr)(instance, pName);
}
