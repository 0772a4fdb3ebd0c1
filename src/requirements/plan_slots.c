/* Matches a job's bindings to the descriptors that a shader uses, and checks each one. */
#include <inttypes.h>
#include <stdlib.h>

#include "data/format.h"
#include "job/resource.h"
#include "requirements/plan.h"

enum {
    BINDING_KIND_COUNT = GP_BINDING_STORAGE_BUFFER_DYNAMIC + 1,
    MAX_BINDING = (1 << 20) - 1,
};

static const gp_descriptor_kind descriptor_kinds[BINDING_KIND_COUNT] = {
    [GP_BINDING_SAMPLER] = GP_DESCRIPTOR_SAMPLER,
    [GP_BINDING_COMBINED_IMAGE_SAMPLER] = GP_DESCRIPTOR_COMBINED_IMAGE_SAMPLER,
    [GP_BINDING_SAMPLED_IMAGE] = GP_DESCRIPTOR_SAMPLED_IMAGE,
    [GP_BINDING_STORAGE_IMAGE] = GP_DESCRIPTOR_STORAGE_IMAGE,
    [GP_BINDING_UNIFORM_TEXEL_BUFFER] = GP_DESCRIPTOR_UNIFORM_TEXEL_BUFFER,
    [GP_BINDING_STORAGE_TEXEL_BUFFER] = GP_DESCRIPTOR_STORAGE_TEXEL_BUFFER,
    [GP_BINDING_UNIFORM_BUFFER] = GP_DESCRIPTOR_UNIFORM_BUFFER,
    [GP_BINDING_STORAGE_BUFFER] = GP_DESCRIPTOR_STORAGE_BUFFER,
    [GP_BINDING_UNIFORM_BUFFER_DYNAMIC] = GP_DESCRIPTOR_UNIFORM_BUFFER,
    [GP_BINDING_STORAGE_BUFFER_DYNAMIC] = GP_DESCRIPTOR_STORAGE_BUFFER,
};

/* A shader may use either half of a combined image sampler alone. */
static bool kind_serves(gp_binding_kind given, gp_descriptor_kind wanted)
{
    return descriptor_kinds[given] == wanted ||
           (given == GP_BINDING_COMBINED_IMAGE_SAMPLER &&
            (wanted == GP_DESCRIPTOR_SAMPLED_IMAGE || wanted == GP_DESCRIPTOR_SAMPLER));
}

static bool check_alignment(const gp_binding *binding, VkDeviceSize alignment, const char *name,
                            gp_error *error)
{
    bool is_aligned = binding->offset % alignment == 0 && binding->dynamic_offset % alignment == 0;
    return is_aligned ||
           gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "the device's %s is %" PRIu64 ", and the offset is no multiple of that", name,
                   alignment);
}

static bool check_buffer(const VkPhysicalDeviceLimits *limits, const gp_descriptor *descriptor,
                         gp_binding *binding, gp_error *error)
{
    /* A buffer may be smaller than its block, as long as the shader stays inside it. */
    uint64_t needed = GP_MIN(descriptor->block->size, binding->range);
    /* Vulkan has no empty range, but one byte holds no element of a runtime array either. */
    binding->range = GP_MAX(binding->range, 1);
    if (descriptor->kind == GP_DESCRIPTOR_STORAGE_BUFFER)
        return gp_vk_check_limit(binding->range, limits->maxStorageBufferRange,
                                 "maxStorageBufferRange", error) &&
               check_alignment(binding, limits->minStorageBufferOffsetAlignment,
                               "minStorageBufferOffsetAlignment", error);
    /* A uniform block has a fixed size, so what lies past the limit is out of its reach. */
    binding->range = GP_MIN(binding->range, limits->maxUniformBufferRange);
    return gp_vk_check_limit(needed, limits->maxUniformBufferRange, "maxUniformBufferRange",
                             error) &&
           check_alignment(binding, limits->minUniformBufferOffsetAlignment,
                           "minUniformBufferOffsetAlignment", error);
}

static bool check_texel_buffer(const VkPhysicalDeviceLimits *limits, const gp_format *format,
                               gp_binding *binding, gp_error *error)
{
    uint64_t texels = binding->range / format->size;
    if (texels == 0)
        return gp_fail(error, GP_ERROR_INPUT, "the buffer is smaller than one texel");
    binding->range = texels * format->size;
    return gp_vk_check_limit(texels, limits->maxTexelBufferElements, "maxTexelBufferElements",
                             error) &&
           check_alignment(binding, limits->minTexelBufferOffsetAlignment,
                           "minTexelBufferOffsetAlignment", error);
}

/* Also settles the binding's range. */
static bool check_element(const gp_vk_plan *plan, const gp_descriptor *descriptor,
                          gp_binding *binding, gp_error *error)
{
    const VkPhysicalDeviceLimits *limits = &plan->features.physical->properties.limits;
    const gp_resource *resource = &plan->job->resources[binding->resource];
    if (!kind_serves(binding->kind, descriptor->kind))
        return gp_fail(error, GP_ERROR_INPUT, "the job binds a %s where the shader has a %s",
                       gp_descriptor_kind_name(descriptor_kinds[binding->kind]),
                       gp_descriptor_kind_name(descriptor->kind));
    if (binding->kind == GP_BINDING_SAMPLER)
        return true;
    if (gp_binds_image(binding->kind))
        return gp_vk_check_texels(plan, descriptor, binding, error);
    if (binding->range == 0)
        binding->range = resource->contents.size - binding->offset - binding->dynamic_offset;
    if (!gp_binds_texels(binding->kind))
        return check_buffer(limits, descriptor, binding, error);
    return check_texel_buffer(limits, gp_binding_format(plan->job, binding), binding, error) &&
           gp_vk_check_texels(plan, descriptor, binding, error);
}

static int compare_elements(const void *left, const void *right)
{
    uint32_t a = ((const gp_binding *)left)->element;
    uint32_t b = ((const gp_binding *)right)->element;
    return (a > b) - (a < b);
}

static bool gather_elements(gp_arena *arena, const gp_pipeline *pipeline, gp_vk_slot *slot,
                            gp_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        const gp_binding *binding = &pipeline->bindings[i];
        if (binding->set == slot->descriptor->set &&
            binding->binding == slot->descriptor->binding &&
            !GP_APPEND(arena, slot->elements, count, *binding))
            return gp_fail_memory(error);
    }
    if (count == 0)
        return gp_fail(error, GP_ERROR_INPUT,
                       "the shader uses it, and the job binds nothing there");
    qsort(slot->elements, count, sizeof *slot->elements, compare_elements);
    slot->element_count = (uint32_t)count;
    for (uint32_t i = 0; i < slot->element_count; i++) {
        if (slot->elements[i].element != i || slot->elements[i].kind != slot->elements[0].kind)
            return gp_fail(error, GP_ERROR_INPUT,
                           "element %u is missing, bound twice or of another kind", i);
    }
    return true;
}

/* Vulkan wants every element valid, even those that the shader never indexes. */
static bool fill_array(gp_arena *arena, gp_vk_plan *plan, gp_vk_slot *slot, uint32_t length,
                       gp_error *error)
{
    if (!gp_vk_check_limit(length, plan->features.physical->properties.limits.maxPerStageResources,
                           "maxPerStageResources", error))
        return false;
    gp_binding *elements = GP_NEW_ARRAY(arena, gp_binding, length);
    if (!elements)
        return gp_fail_memory(error);
    for (uint32_t i = 0; i < length; i++)
        elements[i] = slot->elements[GP_MIN(i, slot->element_count - 1)];
    plan->note = gp_arena_printf(
        arena, "set %u, binding %u: the job binds %u of %u elements, so the last one is repeated",
        elements->set, elements->binding, slot->element_count, length);
    slot->elements = elements;
    slot->element_count = length;
    return true;
}

static bool shares_binding(const gp_descriptor *a, const gp_descriptor *b)
{
    return a->set == b->set && a->binding == b->binding;
}

/* VUID-vkCmdDispatch-viewType-07752: a descriptor has one view, of one type. */
static bool check_one_view(const gp_descriptor *first, const gp_descriptor *second, gp_error *error)
{
    const gp_image_type *a = &first->image;
    const gp_image_type *b = &second->image;
    return !a->texel || !b->texel || (a->dim == b->dim && a->arrayed == b->arrayed) ||
           gp_fail(error, GP_ERROR_INPUT,
                   "the shader declares it as two types of image, and no view serves both");
}

/* Variables that alias a binding share its slot, and each is checked against it. */
static bool add_descriptor(gp_arena *arena, gp_vk_plan *plan, gp_vk_pipeline_plan *planned,
                           const gp_descriptor *descriptor, gp_error *error)
{
    if (descriptor->kind == GP_DESCRIPTOR_OTHER)
        return gp_fail(error, GP_ERROR_LIMIT, "gpuprobe cannot bind this kind of descriptor");
    gp_vk_slot *slot = planned->slot_count ? &planned->slots[planned->slot_count - 1] : NULL;
    if (!slot || !shares_binding(slot->descriptor, descriptor)) {
        slot = GP_PUSH(arena, planned->slots, planned->slot_count);
        if (!slot)
            return gp_fail_memory(error);
        slot->descriptor = descriptor;
        if (!gather_elements(arena, planned->pipeline, slot, error))
            return false;
    }
    if (slot->descriptor->kind == GP_DESCRIPTOR_SAMPLER)
        slot->descriptor = descriptor; /* an image's variable says what view to make */
    if (!check_one_view(slot->descriptor, descriptor, error))
        return false;
    if (slot->element_count < descriptor->count &&
        !fill_array(arena, plan, slot, descriptor->count, error))
        return false;
    for (uint32_t i = 0; i < slot->element_count; i++) {
        if (!check_element(plan, descriptor, &slot->elements[i], error))
            return false;
    }
    return true;
}

static bool check_counts(const VkPhysicalDeviceLimits *limits, const gp_vk_pipeline_plan *planned,
                         gp_error *error)
{
    uint64_t of[BINDING_KIND_COUNT] = {0};
    uint64_t total = 0;
    for (size_t i = 0; i < planned->slot_count; i++) {
        const gp_vk_slot *slot = &planned->slots[i];
        of[slot->elements[0].kind] += slot->element_count;
        total += slot->elements[0].kind == GP_BINDING_SAMPLER ? 0 : slot->element_count;
    }
#define WITHIN(count, limit) gp_vk_check_limit(count, limits->limit, #limit, error)
#define WITHIN_BOTH(count, kind)                                                                   \
    (WITHIN(count, maxPerStageDescriptor##kind) && WITHIN(count, maxDescriptorSet##kind))
    uint64_t combined = of[GP_BINDING_COMBINED_IMAGE_SAMPLER];
    return WITHIN_BOTH(of[GP_BINDING_STORAGE_BUFFER] + of[GP_BINDING_STORAGE_BUFFER_DYNAMIC],
                       StorageBuffers) &&
           WITHIN_BOTH(of[GP_BINDING_UNIFORM_BUFFER] + of[GP_BINDING_UNIFORM_BUFFER_DYNAMIC],
                       UniformBuffers) &&
           WITHIN(of[GP_BINDING_STORAGE_BUFFER_DYNAMIC], maxDescriptorSetStorageBuffersDynamic) &&
           WITHIN(of[GP_BINDING_UNIFORM_BUFFER_DYNAMIC], maxDescriptorSetUniformBuffersDynamic) &&
           WITHIN_BOTH(of[GP_BINDING_STORAGE_IMAGE] + of[GP_BINDING_STORAGE_TEXEL_BUFFER],
                       StorageImages) &&
           WITHIN_BOTH(of[GP_BINDING_SAMPLED_IMAGE] + of[GP_BINDING_UNIFORM_TEXEL_BUFFER] +
                           combined,
                       SampledImages) &&
           WITHIN_BOTH(of[GP_BINDING_SAMPLER] + combined, Samplers) &&
           WITHIN(total, maxPerStageResources);
#undef WITHIN_BOTH
#undef WITHIN
}

/* Vulkan sets no highest binding, but lets a layout take memory for every number below the highest
 * one. A driver that runs out of memory for that is not at fault. */
static bool check_place(const VkPhysicalDeviceLimits *limits, const gp_descriptor *descriptor,
                        gp_error *error)
{
    if (descriptor->binding > MAX_BINDING)
        return gp_fail(error, GP_ERROR_LIMIT,
                       "a driver may take memory for every binding below it, so gpuprobe gives "
                       "drivers none above %d",
                       MAX_BINDING);
    return gp_vk_check_limit((uint64_t)descriptor->set + 1, limits->maxBoundDescriptorSets,
                             "maxBoundDescriptorSets", error);
}

bool gp_vk_plan_slots(gp_arena *arena, gp_vk_plan *plan, gp_vk_pipeline_plan *pipeline,
                      gp_error *error)
{
    const VkPhysicalDeviceLimits *limits = &plan->features.physical->properties.limits;
    for (size_t i = 0; i < pipeline->shader.descriptor_count; i++) {
        const gp_descriptor *descriptor = &pipeline->shader.descriptors[i];
        if (!check_place(limits, descriptor, error) ||
            !add_descriptor(arena, plan, pipeline, descriptor, error))
            return gp_fail_in(error, "set %u, binding %u", descriptor->set, descriptor->binding);
        pipeline->set_count = descriptor->set + 1;
    }
    return check_counts(limits, pipeline, error);
}
