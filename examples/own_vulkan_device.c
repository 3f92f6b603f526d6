// An application with its own Vulkan device, buffer and command buffer draws a batch of images each
// frame, and has Gnomon find their display limits in the same submission.
#include <gnomon/stats.h>
#include <gnomon/vulkan.h>
#include <stdio.h>
#include <stdlib.h>

enum { IMAGES = 2, SIDE = 64, FRAMES = 3 };

// The application's one buffer.
typedef struct contents {
    uint32_t images[IMAGES][SIDE][SIDE];
    uint32_t ranges[IMAGES][2], limits[IMAGES][2];
    uint32_t shown[IMAGES][2];
} contents;

typedef struct app {
    gn_vulkan_params vk;
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *mapped;
    VkCommandPool pool;
    VkCommandBuffer command_buffer;
    VkQueue queue;
} app;

static void check(VkResult result)
{
    if (result < VK_SUCCESS) {
        fprintf(stderr, "error: VkResult %d\n", result);
        exit(1);
    }
}

static void open_device(app *a)
{
    const VkApplicationInfo about = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &about};
    check(vkCreateInstance(&instance, NULL, &a->vk.instance));
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(a->vk.instance, &count, &a->vk.physical_device));
    check(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);

    // For brevity: the first queue family computes on every common driver.
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueCount = 1, .pQueuePriorities = &(float){1}};
    const VkPhysicalDeviceFeatures features = {.shaderStorageBufferArrayDynamicIndexing = VK_TRUE};
    const VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                                       .pEnabledFeatures = &features};
    check(vkCreateDevice(a->vk.physical_device, &device, NULL, &a->vk.device));
    vkGetDeviceQueue(a->vk.device, 0, 0, &a->queue);
    a->vk.get_proc_address = vkGetInstanceProcAddr;

    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    check(vkCreateCommandPool(a->vk.device, &pool, NULL, &a->pool));
    const VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = a->pool, .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(a->vk.device, &commands, &a->command_buffer));
}

static void create_buffer(app *a)
{
    const VkBufferCreateInfo buffer = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = sizeof(contents),
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    check(vkCreateBuffer(a->vk.device, &buffer, NULL, &a->buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties offer;
    vkGetBufferMemoryRequirements(a->vk.device, a->buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(a->vk.physical_device, &offer);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(offer.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        type++;
    const VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                         .allocationSize = needs.size, .memoryTypeIndex = type};
    check(vkAllocateMemory(a->vk.device, &memory, NULL, &a->memory));
    check(vkBindBufferMemory(a->vk.device, a->buffer, a->memory, 0));
    check(vkMapMemory(a->vk.device, a->memory, 0, VK_WHOLE_SIZE, 0, &a->mapped));
}

static void close_device(app *a)
{
    vkDestroyBuffer(a->vk.device, a->buffer, NULL);
    vkFreeMemory(a->vk.device, a->memory, NULL);
    vkDestroyCommandPool(a->vk.device, a->pool, NULL);
    vkDestroyDevice(a->vk.device, NULL);
    vkDestroyInstance(a->vk.instance, NULL);
}

// The application's own work before the statistics: it draws stripes.
static void draw(const app *a, uint32_t frame)
{
    for (uint32_t row = 0; row < IMAGES * SIDE; row++)
        vkCmdFillBuffer(a->command_buffer, a->buffer, row * sizeof(uint32_t[SIDE]),
                        sizeof(uint32_t[SIDE]), (frame + 1) * row);
}

// And after them: it takes the limits to where its display reads them.
static void present(const app *a)
{
    const VkBufferCopy copy = {offsetof(contents, limits), offsetof(contents, shown),
                               sizeof(uint32_t[IMAGES][2])};
    vkCmdCopyBuffer(a->command_buffer, a->buffer, a->buffer, 1, &copy);
    const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(a->command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT,
                         VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
}

static bool run_frame(const app *a, gn_stats *stats, gn_buffer *buffer, gn_commands *commands,
                      uint32_t frame, gn_error *err)
{
    static const gn_interval fractions = {0.1, 0.9};
    gn_stats_request requests[IMAGES];
    for (size_t i = 0; i < IMAGES; i++)
        requests[i] = (gn_stats_request){
            .samples = {{buffer, i * sizeof(uint32_t[SIDE][SIDE])}, GN_U32, SIDE, SIDE},
            .options.fractions = &fractions,
            .range = {buffer, offsetof(contents, ranges) + i * sizeof(uint32_t[2])},
            .limits = {buffer, offsetof(contents, limits) + i * sizeof(uint32_t[2])},
        };
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkResetCommandPool(a->vk.device, a->pool, 0));
    check(vkBeginCommandBuffer(a->command_buffer, &begin));
    draw(a, frame);
    if (!gn_commands_reset(commands, err) ||
        !gn_stats_encode(stats, commands, requests, IMAGES, err))
        return false;
    present(a);
    check(vkEndCommandBuffer(a->command_buffer));

    const VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                 .pCommandBuffers = &a->command_buffer};
    check(vkQueueSubmit(a->queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(a->queue));
    const contents *result = a->mapped;
    for (int i = 0; i < IMAGES; i++)
        printf("frame %u, image %d: limits %u to %u\n", frame, i, result->shown[i][0],
               result->shown[i][1]);
    return true;
}

int main(void)
{
    app a = {0};
    open_device(&a);
    create_buffer(&a);

    gn_error err;
    gn_device *device = NULL;
    gn_stats *stats = NULL;
    gn_buffer *buffer = NULL;
    gn_commands *commands = NULL;
    bool ok =
        (device = gn_vulkan_wrap_device(&a.vk, &err)) && (stats = gn_stats_create(device, &err)) &&
        (buffer = gn_vulkan_wrap_buffer(device, a.buffer, sizeof(contents), a.mapped, &err)) &&
        (commands = gn_vulkan_wrap_commands(device, a.command_buffer, &err));
    for (uint32_t frame = 0; ok && frame < FRAMES; frame++)
        ok = run_frame(&a, stats, buffer, commands, frame, &err);
    if (!ok)
        fprintf(stderr, "error: %s\n", err.message);

    gn_commands_destroy(commands);
    gn_buffer_destroy(buffer);
    gn_stats_destroy(stats);
    gn_device_close(device);
    close_device(&a);
    return !ok;
}
