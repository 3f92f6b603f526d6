// Pipelines, in the layout that kernel.glsl declares.
#include "base/error.h"
#include "base/memory.h"
#include "device/vulkan/vulkan.h"

static bool create_layouts(const gn_vk_device *vk, gn_vk_pipeline *pipeline, gn_error *err)
{
    VkDescriptorSetLayoutBinding bindings[1 + GN_MAX_BINDINGS] = {
        {0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
    for (uint32_t i = 1; i <= pipeline->bindings; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                                     pipeline->batch, VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set_info = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1 + pipeline->bindings,
        .pBindings = bindings};
    const VkPipelineLayoutCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = 1,
                                             .pSetLayouts = &pipeline->set_layout};
    VkResult result =
        vk->api.CreateDescriptorSetLayout(vk->handle, &set_info, NULL, &pipeline->set_layout);
    if (result == VK_SUCCESS)
        result = vk->api.CreatePipelineLayout(vk->handle, &info, NULL, &pipeline->layout);
    return gn_vk_check(result, "lay out a kernel", err);
}

static bool compile(const gn_vk_device *vk, gn_vk_pipeline *pipeline, gn_error *err)
{
    const VkShaderModuleCreateInfo module_info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                                  .codeSize = pipeline->shader->size,
                                                  .pCode = pipeline->shader->code};
    VkShaderModule module;
    if (!gn_vk_check(vk->api.CreateShaderModule(vk->handle, &module_info, NULL, &module),
                     "load a kernel", err))
        return false;

    const uint32_t constants[] = {pipeline->batch, pipeline->variant};
    const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}};
    const VkSpecializationInfo specialization = {2, entries, sizeof constants, constants};
    const VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main",
                  .pSpecializationInfo = &specialization},
        .layout = pipeline->layout,
    };
    const VkResult result = vk->api.CreateComputePipelines(vk->handle, VK_NULL_HANDLE, 1, &info,
                                                           NULL, &pipeline->handle);
    vk->api.DestroyShaderModule(vk->handle, module, NULL);
    return gn_vk_check(result, "compile a kernel", err);
}

static bool build(const gn_vk_device *vk, gn_vk_pipeline *pipeline, const gn_launch *launch,
                  gn_error *err)
{
    while (pipeline->bindings < GN_MAX_BINDINGS && launch->bindings[pipeline->bindings].at.buffer)
        pipeline->bindings++;

    const uint32_t descriptors = MIN(
        MIN(vk->limits.maxPerStageDescriptorStorageBuffers, vk->limits.maxPerStageResources - 1),
        vk->limits.maxDescriptorSetStorageBuffers);
    pipeline->batch =
        MIN(descriptors / MAX(pipeline->bindings, 1), pipeline->alone ? 1 : GN_MAX_BATCH);
    if (pipeline->batch == 0)
        return gn_fail(err, GN_ERROR_DEVICE, "%s cannot bind %u buffers", vk->base.info.name,
                       pipeline->bindings);
    return create_layouts(vk, pipeline, err) && compile(vk, pipeline, err);
}

static void destroy(const gn_vk_device *vk, gn_vk_pipeline *pipeline)
{
    vk->api.DestroyPipeline(vk->handle, pipeline->handle, NULL);
    vk->api.DestroyPipelineLayout(vk->handle, pipeline->layout, NULL);
    vk->api.DestroyDescriptorSetLayout(vk->handle, pipeline->set_layout, NULL);
    free(pipeline);
}

const gn_vk_pipeline *gn_vk_pipeline_for(gn_vk_device *vk, const gn_launch *launch, bool alone,
                                         gn_error *err)
{
    GN_LOCKED(&vk->pipelines_lock);
    for (const gn_vk_pipeline *known = vk->pipelines; known; known = known->next)
        if (known->shader == launch->kernel->shader && known->variant == launch->variant &&
            known->alone == alone)
            return known;

    gn_vk_pipeline *pipeline = gn_alloc(1, sizeof *pipeline, err);
    if (!pipeline)
        return NULL;
    *pipeline = (gn_vk_pipeline){
        .shader = launch->kernel->shader, .variant = launch->variant, .alone = alone};
    if (!build(vk, pipeline, launch, err)) {
        gn_error_prefix(err, "%s", pipeline->shader->name);
        destroy(vk, pipeline);
        return NULL;
    }
    pipeline->next = vk->pipelines;
    return vk->pipelines = pipeline;
}

void gn_vk_destroy_pipelines(gn_vk_device *vk)
{
    for (gn_vk_pipeline *next; vk->pipelines; vk->pipelines = next) {
        next = vk->pipelines->next;
        destroy(vk, vk->pipelines);
    }
}
