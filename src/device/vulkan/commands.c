// Command lists on Vulkan, our own and the application's.
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "device/vulkan/vulkan.h"

// What kernel.glsl reads before a launch's parameters.
typedef struct launch_header {
    uint32_t skews[GN_MAX_BINDINGS];
    uint32_t groups;
} launch_header;

enum {
    PAGE_DISPATCHES = 32,
    DISPATCH_BYTES = GN_MAX_BATCH * (sizeof(launch_header) + GN_MAX_PARAMS),
};
_Static_assert(DISPATCH_BYTES % 256 == 0, "any device can bind uniforms at such an offset");

// Descriptors and parameters for some dispatches. A list gains pages as it grows, and keeps them.
typedef struct page {
    struct page *next;
    VkDescriptorPool pool;
    gn_buffer *uniforms;
    uint32_t used;
} page;

typedef struct stage {
    VkPipelineStageFlags flags;
    VkAccessFlags reads, writes;
} stage;

static const stage COMPUTE = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                              VK_ACCESS_SHADER_WRITE_BIT};
static const stage TRANSFER = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                               VK_ACCESS_TRANSFER_WRITE_BIT};
static const stage HOST = {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT};
static const stage ANYTHING = {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT,
                               VK_ACCESS_MEMORY_WRITE_BIT};

typedef struct vk_commands {
    gn_commands base;
    VkCommandBuffer handle;
    page *pages;
    stage last; // Of the last command; zero before the first.

    // The rest is zero if the command buffer is the application's.
    VkCommandPool pool;
    VkFence fence;
    VkQueryPool clock;
    gn_vk_queue *queue;
    bool running;
} vk_commands;

static gn_vk_device *device_of(const vk_commands *list)
{
    return (gn_vk_device *)list->base.device;
}

static void barrier(const vk_commands *list, stage from, stage to)
{
    const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = from.writes,
                                    .dstAccessMask = to.reads | to.writes};
    device_of(list)->api.CmdPipelineBarrier(list->handle, from.flags, to.flags, 0, 1, &memory, 0,
                                            NULL, 0, NULL);
}

// Each barrier names only the stages before and after it. Together they form a chain.
static void before_command(vk_commands *list, stage next)
{
    if (!list->pool)
        barrier(list, ANYTHING, next);
    else if (list->last.flags)
        barrier(list, list->last, next);
    list->last = next;
}

// The application may record anything next, or end its command buffer.
static void after_command(const vk_commands *list)
{
    const stage any_or_host = {ANYTHING.flags | HOST.flags, ANYTHING.reads, ANYTHING.writes};
    if (!list->pool)
        barrier(list, list->last, any_or_host);
}

static bool copy(gn_commands *commands, gn_address to, gn_address from, size_t size,
                 G_GNUC_UNUSED gn_error *err)
{
    vk_commands *list = (vk_commands *)commands;
    before_command(list, TRANSFER);
    device_of(list)->api.CmdCopyBuffer(list->handle, gn_vulkan_buffer(from.buffer),
                                       gn_vulkan_buffer(to.buffer), 1,
                                       &(VkBufferCopy){from.offset, to.offset, size});
    after_command(list);
    return true;
}

static bool zero(gn_commands *commands, gn_address to, size_t size, G_GNUC_UNUSED gn_error *err)
{
    vk_commands *list = (vk_commands *)commands;
    before_command(list, TRANSFER);
    device_of(list)->api.CmdFillBuffer(list->handle, gn_vulkan_buffer(to.buffer), to.offset, size,
                                       0);
    after_command(list);
    return true;
}

static void destroy_page(const gn_vk_device *vk, page *p)
{
    vk->api.DestroyDescriptorPool(vk->handle, p->pool, NULL);
    gn_buffer_destroy(p->uniforms);
    free(p);
}

static page *create_page(gn_vk_device *vk, gn_error *err)
{
    const VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, PAGE_DISPATCHES},
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, PAGE_DISPATCHES * GN_MAX_BINDINGS * GN_MAX_BATCH},
    };
    const VkDescriptorPoolCreateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = PAGE_DISPATCHES, .poolSizeCount = 2,
                                             .pPoolSizes = sizes};
    page *p = gn_zalloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    p->uniforms = gn_vk_uniform_buffer(&vk->base, (size_t)PAGE_DISPATCHES * DISPATCH_BYTES, err);
    if (p->uniforms && gn_vk_check(vk->api.CreateDescriptorPool(vk->handle, &info, NULL, &p->pool),
                                   "allocate descriptors", err))
        return p;
    destroy_page(vk, p);
    return NULL;
}

static page *page_with_room(vk_commands *list, gn_error *err)
{
    page **link = &list->pages;
    while (*link && (*link)->used == PAGE_DISPATCHES)
        link = &(*link)->next;
    return *link ? *link : (*link = create_page(device_of(list), err));
}

static VkDescriptorBufferInfo descriptor_for(const gn_vk_device *vk, gn_range range)
{
    const gn_vk_buffer *buffer = (gn_vk_buffer *)range.at.buffer;
    // An empty range may lie at the very end, and a descriptor may not.
    const VkDeviceSize first = MIN(range.at.offset, buffer->capacity - 1);
    const VkDeviceSize start = first & ~(vk->alignment - 1);
    const VkDeviceSize end = (first + MAX(range.size, 1) + 15) / 16 * 16;
    return (VkDescriptorBufferInfo){buffer->handle, start, MIN(end, buffer->capacity) - start};
}

// Points a set at the launches' bindings, and writes their parameters into the page's next slot.
static void fill_set(const gn_vk_device *vk, const gn_vk_pipeline *pipeline, VkDescriptorSet set,
                     page *p, const gn_launch *launches, uint32_t count)
{
    const size_t slot = (size_t)p->used++ * DISPATCH_BYTES;
    const size_t stride = sizeof(launch_header) + (launches->params_size + 15) / 16 * 16;
    VkDescriptorBufferInfo buffers[GN_MAX_BINDINGS][GN_MAX_BATCH];
    char
        records[DISPATCH_BYTES]; // One long write to GPU memory is far faster than many short ones.
    memset(records, 0, count * stride);
    for (uint32_t i = 0; i < count; i++) {
        launch_header header = {.groups = launches[i].groups};
        for (uint32_t b = 0; b < pipeline->bindings; b++) {
            buffers[b][i] = descriptor_for(vk, launches[i].bindings[b]);
            header.skews[b] = (uint32_t)(launches[i].bindings[b].at.offset - buffers[b][i].offset);
        }
        char *record = records + i * stride;
        memcpy(record, &header, sizeof header);
        memcpy(record + sizeof header, launches[i].params, launches[i].params_size);
    }

    memcpy((char *)p->uniforms->data + slot, records, count * stride);

    const VkDescriptorBufferInfo uniforms = {gn_vulkan_buffer(p->uniforms), slot,
                                             pipeline->batch * stride};
    VkWriteDescriptorSet writes[1 + GN_MAX_BINDINGS] = {
        {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
         .descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, .pBufferInfo = &uniforms}};
    for (uint32_t b = 0; b < pipeline->bindings; b++) {
        for (uint32_t i = count; i < pipeline->batch; i++)
            buffers[b][i] = buffers[b][0]; // Even descriptors that go unused must be valid.
        writes[1 + b] = (VkWriteDescriptorSet){VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                               .dstSet = set,
                                               .dstBinding = 1 + b,
                                               .descriptorCount = pipeline->batch,
                                               .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                               .pBufferInfo = buffers[b]};
    }
    vk->api.UpdateDescriptorSets(vk->handle, 1 + pipeline->bindings, writes, 0, NULL);
}

static bool dispatch(vk_commands *list, const gn_vk_pipeline *pipeline, const gn_launch *launches,
                     uint32_t count, gn_error *err)
{
    const gn_vk_device *vk = device_of(list);
    page *p = page_with_room(list, err);
    if (!p)
        return false;
    const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              .descriptorPool = p->pool, .descriptorSetCount = 1,
                                              .pSetLayouts = &pipeline->set_layout};
    VkDescriptorSet set;
    if (!gn_vk_check(vk->api.AllocateDescriptorSets(vk->handle, &info, &set), "bind buffers", err))
        return false;
    fill_set(vk, pipeline, set, p, launches, count);

    uint32_t groups = 0;
    for (uint32_t i = 0; i < count; i++)
        groups = MAX(groups, launches[i].groups);
    before_command(list, COMPUTE);
    vk->api.CmdBindPipeline(list->handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    vk->api.CmdBindDescriptorSets(list->handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0,
                                  1, &set, 0, NULL);
    vk->api.CmdDispatch(list->handle, groups, count, 1);
    after_command(list);
    return true;
}

static bool launch(gn_commands *commands, const gn_launch *batch, size_t count, gn_error *err)
{
    vk_commands *list = (vk_commands *)commands;
    const gn_vk_pipeline *pipeline = gn_vk_pipeline_for(device_of(list), batch, count == 1, err);
    if (!pipeline)
        return false;
    for (size_t i = 0; i < count; i += pipeline->batch)
        if (!dispatch(list, pipeline, batch + i, (uint32_t)MIN(count - i, pipeline->batch), err))
            return false;
    return true;
}

static bool begin(vk_commands *list, gn_error *err)
{
    const gn_vk_device *vk = device_of(list);
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    if (!gn_vk_check(vk->api.BeginCommandBuffer(list->handle, &info), "begin recording", err))
        return false;
    if (list->clock) {
        vk->api.CmdResetQueryPool(list->handle, list->clock, 0, 2);
        vk->api.CmdWriteTimestamp(list->handle, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, list->clock, 0);
    }
    return true;
}

static bool end(vk_commands *list, gn_error *err)
{
    const gn_vk_device *vk = device_of(list);
    if (list->clock)
        vk->api.CmdWriteTimestamp(list->handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, list->clock,
                                  1);
    before_command(list, HOST);
    list->base.closed = true;
    if (gn_vk_check(vk->api.EndCommandBuffer(list->handle), "end recording", &list->base.failure))
        return true;
    return gn_fail(err, list->base.failure.status, "%s", list->base.failure.message);
}

static bool submit(gn_commands *commands, gn_error *err)
{
    vk_commands *list = (vk_commands *)commands;
    const gn_vk_device *vk = device_of(list);
    if (!list->pool)
        return gn_fail(err, GN_ERROR_ARGUMENT, "the application submits its own command buffer");
    if (!commands->closed && !end(list, err))
        return false;
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                               .pCommandBuffers = &list->handle};
    GN_LOCKED(&list->queue->lock);
    VkResult result = vk->api.ResetFences(vk->handle, 1, &list->fence);
    if (result == VK_SUCCESS)
        result = vk->api.QueueSubmit(list->queue->handle, 1, &info, list->fence);
    return list->running = gn_vk_check(result, "submit work", err);
}

static void read_clock(vk_commands *list)
{
    const gn_vk_device *vk = device_of(list);
    uint64_t ticks[2];
    if (vk->api.GetQueryPoolResults(vk->handle, list->clock, 0, 2, sizeof ticks, ticks,
                                    sizeof *ticks, VK_QUERY_RESULT_64_BIT) != VK_SUCCESS)
        return;
    const uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - vk->timestamp_bits);
    list->base.seconds = (double)elapsed * vk->limits.timestampPeriod * 1e-9;
}

static bool wait(gn_commands *commands, gn_error *err)
{
    vk_commands *list = (vk_commands *)commands;
    const gn_vk_device *vk = device_of(list);
    if (!list->running)
        return true;
    if (!gn_vk_check(vk->api.WaitForFences(vk->handle, 1, &list->fence, VK_TRUE, UINT64_MAX),
                     "finish its work", err))
        return false;
    list->running = false;
    if (list->clock)
        read_clock(list);
    return true;
}

static bool reset(gn_commands *commands, gn_error *err)
{
    vk_commands *list = (vk_commands *)commands;
    const gn_vk_device *vk = device_of(list);
    list->last = (stage){0};
    for (page *p = list->pages; p && p->used; p = p->next) {
        vk->api.ResetDescriptorPool(vk->handle, p->pool, 0);
        p->used = 0;
    }
    return !list->pool ||
           (gn_vk_check(vk->api.ResetCommandPool(vk->handle, list->pool, 0), "reset a list", err) &&
            begin(list, err));
}

static VkResult create_objects(const gn_vk_device *vk, vk_commands *list)
{
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = vk->family};
    const VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    const VkQueryPoolCreateInfo clock = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                         .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2};
    VkResult result = vk->api.CreateCommandPool(vk->handle, &pool, NULL, &list->pool);
    const VkCommandBufferAllocateInfo buffer = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = list->pool, .commandBufferCount = 1};
    if (result == VK_SUCCESS)
        result = vk->api.AllocateCommandBuffers(vk->handle, &buffer, &list->handle);
    if (result == VK_SUCCESS)
        result = vk->api.CreateFence(vk->handle, &fence, NULL, &list->fence);
    if (result == VK_SUCCESS && vk->timestamp_bits)
        result = vk->api.CreateQueryPool(vk->handle, &clock, NULL, &list->clock);
    return result;
}

static bool commands_init(gn_commands *commands, gn_error *err)
{
    vk_commands *list = (vk_commands *)commands;
    gn_vk_device *vk = device_of(list);
    if (vk->queue_count == 0)
        return gn_fail(err, GN_ERROR_ARGUMENT, "the Vulkan device was wrapped without a queue");
    list->queue = &vk->queues[vk->next_queue++ % vk->queue_count];
    return gn_vk_check(create_objects(vk, list), "make a command list", err) && begin(list, err);
}

static void commands_clear(gn_commands *commands)
{
    vk_commands *list = (vk_commands *)commands;
    const gn_vk_device *vk = device_of(list);
    vk->api.DestroyCommandPool(vk->handle, list->pool, NULL);
    vk->api.DestroyFence(vk->handle, list->fence, NULL);
    vk->api.DestroyQueryPool(vk->handle, list->clock, NULL);
    for (page *next; list->pages; list->pages = next) {
        next = list->pages->next;
        destroy_page(vk, list->pages);
    }
}

gn_commands *gn_vulkan_wrap_commands(gn_device *device, VkCommandBuffer command_buffer,
                                     gn_error *err)
{
    gn_commands *commands = gn_vk_check_device(device, err) ? gn_commands_alloc(device, err) : NULL;
    if (commands)
        ((vk_commands *)commands)->handle = command_buffer;
    return commands;
}

const gn_backend gn_vk_backend = {
    .buffer_size = sizeof(gn_vk_buffer),
    .commands_size = sizeof(vk_commands),
    .close = gn_vk_close,
    .buffer_init = gn_vk_buffer_init,
    .buffer_clear = gn_vk_buffer_clear,
    .commands_init = commands_init,
    .commands_clear = commands_clear,
    .copy = copy,
    .zero = zero,
    .launch = launch,
    .submit = submit,
    .wait = wait,
    .reset = reset,
};
