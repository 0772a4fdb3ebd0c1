#include "vulkan/pipelines.h"

#include <string.h>

#include "job/resource.h"
#include "vulkan/resources.h"
#include "vulkan/result.h"

static bool allocate_sets(gp_arena *arena, const gp_vk_device *device, gp_vk_binder *binder,
                          gp_error *error)
{
    const gp_vk_pipeline_plan *plan = binder->plan;
    VkDescriptorPoolSize *sizes = GP_NEW_ARRAY(arena, VkDescriptorPoolSize, plan->slot_count);
    binder->sets = GP_NEW_ARRAY(arena, VkDescriptorSet, plan->set_count);
    if (!sizes || !binder->sets)
        return gp_fail_memory(error);
    for (size_t i = 0; i < plan->slot_count; i++) {
        sizes[i].type = (VkDescriptorType)plan->slots[i].elements[0].kind;
        sizes[i].descriptorCount = plan->slots[i].element_count;
    }
    VkDescriptorPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = plan->set_count,
        .poolSizeCount = (uint32_t)plan->slot_count,
        .pPoolSizes = sizes,
    };
    if (!GP_VK_CREATE(error, vkCreateDescriptorPool, device->handle, &pool, &binder->pool))
        return false;
    VkDescriptorSetAllocateInfo sets = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = binder->pool,
        .descriptorSetCount = plan->set_count,
        .pSetLayouts = binder->pipeline->set_layouts,
    };
    return GP_VK(error, vkAllocateDescriptorSets, device->handle, &sets, binder->sets);
}

/* What a VkWriteDescriptorSet points to; the descriptor's type says which member counts. */
typedef struct {
    VkDescriptorImageInfo image;
    VkDescriptorBufferInfo buffer;
    VkBufferView texels;
} descriptor_value;

static bool describe_image(gp_arena *arena, const gp_vk_resources *resources, gp_vk_binder *binder,
                           const gp_descriptor *descriptor, const gp_binding *binding,
                           descriptor_value *value, gp_error *error)
{
    VkImageView *view = GP_PUSH(arena, binder->image_views, binder->image_view_count);
    if (!view)
        return gp_fail_memory(error);
    if (!gp_vk_image_view_create(resources->device, &resources->items[binding->resource],
                                 descriptor, binding, view, error))
        return false;
    value->image.imageView = *view;
    value->image.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
    if (binding->kind == GP_BINDING_COMBINED_IMAGE_SAMPLER)
        value->image.sampler = resources->items[binding->sampler].sampler;
    return true;
}

static bool describe_texels(gp_arena *arena, const gp_vk_resources *resources, gp_vk_binder *binder,
                            const gp_binding *binding, descriptor_value *value, gp_error *error)
{
    const gp_vk_resource *resource = &resources->items[binding->resource];
    VkBufferViewCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
        .buffer = resource->buffer.handle,
        .format = binding->format ?: resource->source->format,
        .offset = binding->offset,
        .range = binding->range,
    };
    VkBufferView *view = GP_PUSH(arena, binder->buffer_views, binder->buffer_view_count);
    if (!view)
        return gp_fail_memory(error);
    if (!GP_VK_CREATE(error, vkCreateBufferView, resources->device->handle, &info, view))
        return false;
    value->texels = *view;
    return true;
}

static bool describe(gp_arena *arena, const gp_vk_resources *resources, gp_vk_binder *binder,
                     const gp_descriptor *descriptor, const gp_binding *binding,
                     descriptor_value *value, gp_error *error)
{
    if (gp_binds_image(binding->kind))
        return describe_image(arena, resources, binder, descriptor, binding, value, error);
    if (gp_binds_texels(binding->kind))
        return describe_texels(arena, resources, binder, binding, value, error);

    const gp_vk_resource *resource = &resources->items[binding->resource];
    value->image.sampler = resource->sampler;
    value->buffer =
        (VkDescriptorBufferInfo){resource->buffer.handle, binding->offset, binding->range};
    if (binding->kind != GP_BINDING_UNIFORM_BUFFER_DYNAMIC &&
        binding->kind != GP_BINDING_STORAGE_BUFFER_DYNAMIC)
        return true;
    /* Vulkan takes these by set, binding and element, which is the order of the slots. */
    return GP_APPEND(arena, binder->dynamic_offsets, binder->dynamic_offset_count,
                     binding->dynamic_offset) ||
           gp_fail_memory(error);
}

static bool write_slot(gp_arena *arena, const gp_vk_resources *resources, gp_vk_binder *binder,
                       const gp_vk_slot *slot, gp_error *error)
{
    for (uint32_t i = 0; i < slot->element_count; i++) {
        const gp_binding *binding = &slot->elements[i];
        descriptor_value value = {0};
        if (!describe(arena, resources, binder, slot->descriptor, binding, &value, error))
            return false;
        if (binding->is_null && gp_job_requires_feature(resources->job, "nullDescriptor"))
            value = (descriptor_value){.image.sampler = value.image.sampler,
                                       .buffer.range = VK_WHOLE_SIZE};
        VkWriteDescriptorSet write = {
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = binder->sets[binding->set],
            .dstBinding = binding->binding,
            .dstArrayElement = i,
            .descriptorCount = 1,
            .descriptorType = (VkDescriptorType)binding->kind,
            .pImageInfo = &value.image,
            .pBufferInfo = &value.buffer,
            .pTexelBufferView = &value.texels,
        };
        vkUpdateDescriptorSets(resources->device->handle, 1, &write, 0, NULL);
    }
    return true;
}

/* What the job leaves out of the shader's block is zero. */
static bool prepare_push(gp_arena *arena, const gp_vk_resources *resources, gp_vk_binder *binder)
{
    const gp_job *job = resources->job;
    gp_bytes given = binder->plan->pipeline->push;
    binder->push = gp_arena_alloc(arena, GP_MAX(given.size, binder->plan->push_size), 1);
    if (!binder->push)
        return false;
    memcpy(binder->push, given.data, given.size);
    for (size_t i = 0; i < job->address_count; i++) {
        const gp_address *address = &job->addresses[i];
        if (address->in_push && &job->steps[address->holder].pipeline == binder->plan->pipeline)
            gp_vk_resources_put_address(resources, address, binder->push);
    }
    return true;
}

bool gp_vk_binder_create(gp_arena *arena, const gp_vk_resources *resources, gp_vk_binder *binder,
                         gp_error *error)
{
    const gp_vk_pipeline_plan *plan = binder->plan;
    if (!prepare_push(arena, resources, binder))
        return gp_fail_memory(error);
    if (plan->slot_count > 0 && !allocate_sets(arena, resources->device, binder, error))
        return false;
    for (size_t i = 0; i < plan->slot_count; i++) {
        if (!write_slot(arena, resources, binder, &plan->slots[i], error))
            return false;
    }
    return true;
}

void gp_vk_binder_destroy(const gp_vk_device *device, gp_vk_binder *binder)
{
    vkDestroyDescriptorPool(device->handle, binder->pool, NULL);
    for (size_t i = 0; i < binder->image_view_count; i++)
        vkDestroyImageView(device->handle, binder->image_views[i], NULL);
    for (size_t i = 0; i < binder->buffer_view_count; i++)
        vkDestroyBufferView(device->handle, binder->buffer_views[i], NULL);
    *binder = (gp_vk_binder){0};
}

void gp_vk_binder_dispatch(const gp_vk_binder *binder, gp_vk_resources *resources,
                           const gp_step *step)
{
    const gp_vk_pipeline_plan *plan = binder->plan;
    for (size_t i = 0; i < plan->slot_count; i++) {
        const gp_vk_slot *slot = &plan->slots[i];
        for (const gp_binding *each = slot->elements; each < slot->elements + slot->element_count;
             each++)
            gp_vk_resources_prepare(resources, each->resource, gp_binds_image(each->kind));
    }
    VkCommandBuffer commands = resources->device->commands;
    VkPipelineLayout layout = binder->pipeline->layout;
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, binder->pipeline->handle);
    if (plan->set_count > 0)
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0,
                                plan->set_count, binder->sets,
                                (uint32_t)binder->dynamic_offset_count, binder->dynamic_offsets);
    if (plan->push_size > 0)
        vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, plan->push_size,
                           binder->push);
    const uint32_t *base = step->base_group;
    const uint32_t *groups = step->groups;
    if (gp_step_has_base(step))
        vkCmdDispatchBase(commands, base[0], base[1], base[2], groups[0], groups[1], groups[2]);
    else
        vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
    for (size_t i = 0; i < plan->slot_count; i++) {
        for (uint32_t element = 0; element < plan->slots[i].element_count; element++)
            gp_vk_resources_settle(resources, &plan->slots[i].elements[element]);
    }
}
